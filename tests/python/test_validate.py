"""`friedel validate` gives back what was planted."""

import shutil

import gemmi
import numpy as np
import pytest
from planted_structures import (
    add_residue,
    atoms_and_mask,
    displaced,
    distance,
    intensity_mtz,
    place_in_solvent,
    protein,
    reindexed,
)
from validating import codes, rmsd_from, validate

ORTHORHOMBIC = ("P 21 21 21", (27, 32, 36, 90, 90, 90))
TETRAGONAL = ("P 41", (32, 32, 30, 90, 90, 90))


def highest_point(maps, amplitude, phase):
    grid = maps.transform_f_phi_to_map(amplitude, phase, sample_rate=5)
    return grid.get_position(*map(int, np.unravel_index(grid.array.argmax(), grid.shape))).tolist()


def test_5wkd_has_the_r_factors_that_gemmi_finds(run_friedel, shared, tmp_path):
    model, data = (shutil.copy(shared / "real/model" / name, tmp_path) for name in ("5wkd.pdb", "r5wkdsf.ent"))
    structure, block = gemmi.read_structure(model), gemmi.as_refln_blocks(gemmi.cif.read(data))[0]
    mtz = gemmi.CifToMtz().convert_block_to_mtz(block)
    mtz.set_data(mtz.array[np.array(block.block.find_values("_refln.status")) == "o"])
    mtz.update_reso()
    work = mtz.get_value_sigma("FP", "SIGFP")
    r_factors = []
    for radii in (gemmi.AtomicRadiiSet.Refmac, gemmi.AtomicRadiiSet.Cctbx, gemmi.AtomicRadiiSet.VanDerWaals):
        atoms, mask = atoms_and_mask(structure, mtz.resolution_high() - 1e-3, radii)
        scaling = gemmi.Scaling(structure.cell, structure.find_spacegroup())
        scaling.use_solvent = True
        scaling.prepare_points(atoms, work, mask)
        scaling.fit_isotropic_b_approximately()
        scaling.fit_parameters()
        r_factors.append(scaling.calculate_r_factor())

    result = validate(run_friedel, tmp_path, data, model)
    best = result["models"][0]
    print(f"R-work {best['r_work']}, R-free {best['r_free']}; gemmi's R-work {r_factors}")
    assert best["verdict"] == "fits"
    assert abs(best["r_work"] - min(r_factors)) < 0.01
    assert (result["validation"]["reflections"], result["validation"]["free_reflections"]) == (367, 22)

    # The deposited coefficients are Refmac's.
    theirs = gemmi.CifToMtz().convert_block_to_mtz(block).transform_f_phi_to_map("FWT", "PHWT", sample_rate=3)
    maps = gemmi.read_mtz_file(result["validation"]["maps_file"])
    ours = maps.transform_f_phi_to_map("FWT", "PHWT", exact_size=theirs.shape)
    assert np.corrcoef(ours.array.ravel(), theirs.array.ravel())[0, 1] > 0.93


@pytest.mark.parametrize(
    ("space_group", "cell", "operation", "labelled"),
    [
        (*TETRAGONAL, "k,h,-l", "P 43"),
        ("P 32", (32, 32, 28, 90, 90, 120), "-h,-k,l", "P 31"),
        ("H 3", (48, 48, 30, 90, 90, 120), "k,h,-l", "H 3"),
    ],
)
def test_a_moved_model_returns_against_data_indexed_the_other_way(
    run_friedel, tmp_path, space_group, cell, operation, labelled
):
    truth = protein(space_group, cell)
    data = reindexed(intensity_mtz(truth, b_aniso=(0, 0, 15)), operation, labelled)
    # No amplitude depends on a shift along the polar axis, so this one is across it.
    result = validate(run_friedel, tmp_path, data, displaced(truth, (0.6, -0.8, 0), 3))
    best = result["models"][0]
    print(f"{space_group}: {rmsd_from(truth, result):.3f} Å, R-work {best['r_work']}")
    assert rmsd_from(truth, result) < 0.1
    assert best["r_work"] < 0.08 and best["r_free"] < 0.09
    assert best["change_of_basis"] != "h,k,l"
    assert (best["shift"], best["rotation"]) == pytest.approx((1, 3), abs=0.1)
    assert result["validation"]["setting_changed"] and "model_setting" in codes(result)

    # The file holds the data in the model's setting.
    maps = gemmi.read_mtz_file(result["validation"]["maps_file"])
    assert maps.spacegroup == truth.find_spacegroup()
    assert np.corrcoef(maps.column_with_label("F").array, maps.column_with_label("FC").array)[0, 1] > 0.95


def test_chains_that_moved_apart_each_return(run_friedel, tmp_path):
    truth = protein(*ORTHORHOMBIC, chains=2)
    moved = displaced(displaced(truth, (0.9, 0, 0.4), 4, chain="A"), (-0.5, 0.8, 0), -3, chain="B")
    assert rmsd_from(truth, validate(run_friedel, tmp_path, intensity_mtz(truth), moved)) < 0.05


def test_models_are_ranked_and_wrong_ones_are_called_wrong(run_friedel, tmp_path):
    truth = protein(*TETRAGONAL)
    part, fragment = truth.clone(), truth.clone()
    del part[0]["A"][:5]
    del fragment[0]["A"][: len(truth[0]["A"]) * 6 // 10]
    others = [protein(*ORTHORHOMBIC, seed=3), protein(*TETRAGONAL, seed=2)]
    result = validate(run_friedel, tmp_path, intensity_mtz(truth), *others, fragment, part, truth)
    verdicts = {model["file"][-5]: model["verdict"] for model in result["models"]}
    assert list(verdicts)[:3] == ["4", "3", "2"]
    assert verdicts == {"4": "fits", "3": "fits", "2": "fits_poorly", "1": "does_not_fit", "0": "wrong_cell"}


def test_a_wrong_model_changes_no_setting_and_shows_no_ligand(run_friedel, tmp_path):
    result = validate(run_friedel, tmp_path, intensity_mtz(protein(*TETRAGONAL)), protein(*TETRAGONAL, seed=2))
    assert "does not fit" in result["stdout"] and "model_does_not_fit" in codes(result)
    assert result["models"][0]["r_work"] > 0.4
    assert not result["validation"]["setting_changed"] and not result["validation"]["blobs"]


def test_a_perfect_twin_keeps_its_indexing_and_is_pointed_out(run_friedel, tmp_path):
    truth = protein(*TETRAGONAL)
    data, other = intensity_mtz(truth), reindexed(intensity_mtz(truth), "k,h,-l", "P 41")
    data.sort()
    other.sort()
    data.array[:, 4:] = (data.array[:, 4:] + other.array[:, 4:]) / 2
    result = validate(run_friedel, tmp_path, data, truth)
    assert result["models"][0]["verdict"] != "does_not_fit"
    assert "model_ambiguous" in codes(result)


def test_an_omitted_ligand_is_the_top_blob(run_friedel, tmp_path):
    model = protein(*ORTHORHOMBIC)
    truth, centre, water = model.clone(), place_in_solvent(model, 4.5, 1), place_in_solvent(model, 3, 5)
    ring = [centre + 1.4 * np.array([np.cos(turn), np.sin(turn), 0]) for turn in np.arange(6) * np.pi / 3]
    add_residue(truth[0]["A"], "BNZ", 900, [(f"C{i}", "C", point, 35) for i, point in enumerate(ring)])
    add_residue(truth[0]["A"], "HOH", 901, [("O", "O", water, 20)])
    result = validate(run_friedel, tmp_path, intensity_mtz(truth), displaced(model, (0.3, 0.3, -0.3), 1))
    blob, peaks = result["validation"]["blobs"][0], result["validation"]["difference_peaks"]
    assert distance(model, blob["position"], centre) < 0.7
    assert sum(distance(model, peak["position"], water) < 0.4 for peak in peaks) == 1

    # The position is beside the atom that it names, and no copy of an atom is nearer.
    chain, residue, name = blob["atom"].split("/")
    atom = model[0][chain][residue.split()[1]][0][name][0]
    assert atom.pos.dist(gemmi.Position(*blob["position"])) == pytest.approx(blob["distance"], abs=0.1)
    nearest = min(distance(model, blob["position"], site.atom.pos.tolist()) for site in model[0].all())
    assert nearest == pytest.approx(blob["distance"], abs=0.1)

    maps = gemmi.read_mtz_file(result["validation"]["maps_file"])
    summit = highest_point(maps, "DELFWT", "PHDELWT")
    assert distance(model, summit, peaks[0]["position"]) < 0.5


def test_an_atom_too_many_is_a_hole(run_friedel, tmp_path):
    truth = protein(*ORTHORHOMBIC)
    model = truth.clone()
    add_residue(model[0]["A"], "HOH", 901, [("O", "O", place_in_solvent(truth, 3, 5), 15)])
    peak = validate(run_friedel, tmp_path, intensity_mtz(truth), model)["validation"]["difference_peaks"][0]
    assert peak["height"] < -6 and peak["atom"] == "A/HOH 901/O" and peak["distance"] < 0.3


@pytest.mark.parametrize("operation", ["h,k,l", "k,h,-l"])
def test_planted_anomalous_atoms_are_the_top_peaks(run_friedel, tmp_path, operation):
    truth = protein(*TETRAGONAL)
    for number in (3, 20, 41):
        atom = truth[0]["A"][number - 1]["CB"][0]
        atom.name, atom.element = "SG", gemmi.Element("S")
    data = reindexed(intensity_mtz(truth, anomalous=("S", 0.56)), operation, "P 41")
    result = validate(run_friedel, tmp_path, data, displaced(truth, (0.5, 0, 0), 2))
    peaks = result["validation"]["anomalous_peaks"]
    assert {peak["atom"] for peak in peaks[:3]} == {"A/ALA 3/SG", "A/ALA 20/SG", "A/ALA 41/SG"}
    assert all(peak["distance"] < 0.4 for peak in peaks[:3]) and all(peak["height"] < 5 for peak in peaks[3:])
    summit = highest_point(gemmi.read_mtz_file(result["validation"]["maps_file"]), "FAN", "PHAN")
    assert min(distance(truth, summit, peak["position"]) for peak in peaks[:3]) < 0.5
