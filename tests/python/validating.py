"""Runs `friedel validate` on gemmi's objects or on files."""

import json

import gemmi
import numpy as np
from planted_structures import positions


def saved(thing, path):
    """Writes an Mtz or a Structure; a path stays as it is."""
    if isinstance(thing, gemmi.Mtz):
        thing.write_to_file(f"{path}.mtz")
        return f"{path}.mtz"
    if isinstance(thing, gemmi.Structure):
        thing.write_pdb(f"{path}.pdb")
        return f"{path}.pdb"
    return thing


def validate(run_friedel, folder, data, *models, options=()):
    files = [saved(model, folder / f"model{i}") for i, model in enumerate(models)]
    run = run_friedel("validate", saved(data, folder / "data"), *files, "-o", folder / "out", *options)
    return {**json.loads((folder / "out.json").read_text()), "stdout": run.stdout}


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def rmsd_from(truth, result):
    placed = gemmi.read_structure(result["validation"]["model_file"])
    return np.sqrt(((positions(placed) - positions(truth)) ** 2).sum(axis=1).mean())
