"""--model on `process` and `merge`: every reflection file takes the setting of a model that fits."""

import json

import gemmi
import numpy as np
import pytest
from planted_structures import add_residue, protein, reindexed
from validating import codes, saved

COMMON = ["--detector", "384x384", "--background", 0.5]
SWEEP = ["--space-group", "P 41", "--cell", "34,34,46,90,90,90", "--d-min", 3, "--photons", 1500]
SWEEP += ["--width", 1, "--frames", 90, "--distance", 110, *COMMON]
STILLS = ["--space-group", "P 61", "--cell", "46,46,58,90,90,120", "--d-min", 3.2, "--photons", 300]
STILLS += ["--width", 0, "--mosaicity", 0.08, "--frames", 300, "--distance", 120, *COMMON]


def model_of(mtz):
    """Simulated intensities come from no atoms. These atoms are the points of a map with those amplitudes."""
    structure = protein(mtz.spacegroup.hm, mtz.cell.parameters)
    calculator, indices = gemmi.StructureFactorCalculatorX(structure.cell), mtz.make_miller_array()
    del structure[0]["A"][4:]
    phases = np.angle([calculator.calculate_sf_from_model(structure[0], hkl) for hkl in indices.tolist()])
    values = (mtz.column_with_label("F").array * np.exp(1j * phases)).astype(np.complex64)
    grid = gemmi.ComplexAsuData(mtz.cell, mtz.spacegroup, indices, values).transform_f_phi_to_map(sample_rate=2.05)
    del structure[0]["A"][:]
    highest = np.abs(grid.array).max()
    for number, point in enumerate(grid.masked_asu()):
        add_residue(structure[0]["A"], "DUM", number, [("C", "C", grid.point_to_position(point).tolist(), 5)])
        copies = 1 + structure.cell.is_special_position(grid.point_to_position(point), 0.1)
        structure[0]["A"][-1][0].occ = (1 + point.value / highest) / copies
    return structure


def by_index(mtz, label):
    return dict(zip(map(tuple, mtz.make_miller_array().tolist()), mtz.column_with_label(label).array, strict=True))


def agreement(one, other, label):
    first, second = by_index(one, label), by_index(other, label)
    pairs = np.array([(first[hkl], second[hkl]) for hkl in first.keys() & second.keys()])
    assert len(pairs) > 0.95 * len(first)
    return np.corrcoef(pairs[np.isfinite(pairs).all(axis=1)].T)[0, 1]


class Crystal:
    def __init__(self, run_friedel, folder, case):
        self.run_friedel, self.folder = run_friedel, folder
        run_friedel("simulate", "-o", folder, *case)
        self.plain = self.run("process", folder / "images", "plain")

    def run(self, command, source, name, *options):
        self.run_friedel(command, source, "-o", self.folder / name, "--d-min", 3.4, *options)
        return json.loads((self.folder / f"{name}.json").read_text())

    def mtz(self, name):
        return gemmi.read_mtz_file(str(self.folder / f"{name}.mtz"))

    def model(self, operation, space_group):
        """Its file, and the merged data on its axes."""
        expected = reindexed(self.mtz("plain"), operation, space_group)
        return saved(model_of(expected), self.folder / "model"), expected

    def check_files(self, name, result, expected):
        merged = self.mtz(name)
        assert result["models"][0]["verdict"] == "fits" and result["validation"]["setting_changed"]
        assert result["space_group"] == merged.spacegroup.xhm() == expected.spacegroup.xhm()
        assert merged.cell.parameters == pytest.approx(expected.cell.parameters, abs=0.02)
        assert agreement(merged, expected, "IMEAN") > 0.999 and agreement(merged, expected, "DANO") > 0.99
        assert by_index(self.mtz(f"{name}_maps"), "FreeR_flag") == by_index(merged, "FreeR_flag")
        observations = gemmi.Intensities()
        observations.import_mtz(self.mtz(f"{name}_unmerged"), gemmi.DataType.Unmerged)
        observations.merge_in_place(gemmi.DataType.Mean)
        assert agreement(observations.prepare_merged_mtz(with_nobs=False), merged, "IMEAN") > 0.999


@pytest.fixture(scope="module")
def sweep(run_friedel, tmp_path_factory):
    return Crystal(run_friedel, tmp_path_factory.mktemp("sweep"), SWEEP)


def test_a_sweep_takes_the_indexing_and_the_hand_of_the_best_model(sweep):
    model, expected = sweep.model("k,h,-l", "P 43")
    wrong = saved(protein("P 41", expected.cell.parameters), sweep.folder / "wrong")
    result = sweep.run("process", sweep.folder / "images", "fitted", "--model", wrong, "--model", model)
    assert [entry["file"] for entry in result["models"]] == [model, wrong]
    assert result["symmetry"]["source"] == "model" and "model_setting" in codes(result)
    sweep.check_files("fitted", result, expected)

    unmerged = sweep.folder / "plain_unmerged.mtz"
    one, three = (sweep.run("merge", unmerged, "merged", "--model", model, "--workers", n) for n in (1, 3))
    assert one["md5"] == three["md5"] and one["models"] == three["models"]
    assert one["space_group"] == "P 43" and agreement(sweep.mtz("merged"), expected, "IMEAN") > 0.99

    kept = sweep.run("merge", unmerged, "kept", "--model", model, "--reference", sweep.folder / "plain.mtz")
    assert not kept["validation"]["setting_changed"] and "model_setting" in codes(kept)
    assert agreement(sweep.mtz("kept"), sweep.mtz("plain"), "IMEAN") > 0.99
    assert agreement(sweep.mtz("kept_maps"), expected, "IMEAN") > 0.99


def test_a_wrong_model_changes_no_reflection_file(sweep):
    wrong = saved(protein("P 43", sweep.plain["cell"]), sweep.folder / "wrong")
    result = sweep.run("process", sweep.folder / "images", "unfitted", "--model", wrong)
    assert result["md5"] == sweep.plain["md5"]
    assert result["models"][0]["verdict"] == "does_not_fit" and "model_does_not_fit" in codes(result)


def test_stills_take_the_setting_of_the_model(run_friedel, tmp_path):
    stills = Crystal(run_friedel, tmp_path, STILLS)
    model, expected = stills.model("k,h,-l", "P 65")
    stills.check_files("fitted", stills.run("process", tmp_path / "images", "fitted", "--model", model), expected)
