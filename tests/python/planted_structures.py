"""Crystals with known atoms, whose data gemmi calculates: none of it is Friedel's own arithmetic."""

import gemmi
import numpy as np

ATOM_NAMES = ["N", "CA", "C", "O", "CB"]


def add_residue(chain, name, number, atoms):
    """`atoms` are (name, element, position, B)."""
    residue = gemmi.Residue()
    residue.name, residue.seqid = name, gemmi.SeqId(number, " ")
    for atom_name, element, position, b in atoms:
        atom = gemmi.Atom()
        atom.name, atom.element, atom.b_iso = atom_name, gemmi.Element(element), b
        atom.pos = gemmi.Position(*position)
        residue.add_atom(atom)
    chain.add_residue(residue)


def protein(space_group, cell, seed=1, chains=1):
    """Chains of atoms that fill half of the asymmetric unit, in neighbouring balls."""
    random = np.random.default_rng(seed)
    structure = gemmi.Structure()
    structure.cell, structure.spacegroup_hm = gemmi.UnitCell(*cell), space_group
    volume = structure.cell.volume / len(gemmi.SpaceGroup(space_group).operations()) / 2 / chains
    radius = (3 * volume / (4 * np.pi)) ** (1 / 3)
    centre = np.array(structure.cell.orthogonalize(gemmi.Fractional(0.31, 0.12, 0.17)).tolist())
    model = gemmi.Model(1)
    for name in "ABCD"[:chains]:
        points = []
        while len(points) < volume / 17 // 5 * 5:
            point = random.uniform(-radius, radius, 3)
            if np.linalg.norm(point) < radius and (not points or np.linalg.norm(points - point, axis=1).min() > 1.5):
                points.append(point)
        chain = gemmi.Chain(name)
        for number, five in enumerate(np.reshape(points, (-1, 5, 3)) + centre, start=1):
            atoms = [(n, n[0], p, random.uniform(12, 30)) for n, p in zip(ATOM_NAMES, five, strict=True)]
            add_residue(chain, "ALA", number, atoms)
        model.add_chain(chain)
        centre = centre + [0, 1.2 * radius, 1.2 * radius]
    structure.add_model(model)
    structure.setup_cell_images()
    return structure


def positions(structure):
    return np.array([site.atom.pos.tolist() for site in structure[0].all()])


def displaced(structure, shift, degrees, chain=None):
    """A copy in which the model, or one chain, is turned about its centre and shifted."""
    result = structure.clone()
    atoms = [site.atom for site in result[0].all() if chain in (None, site.chain.name)]
    points = np.array([atom.pos.tolist() for atom in atoms])
    axis, angle, arms = np.array([1, -2, 2]) / 3, np.radians(degrees), points - points.mean(axis=0)
    turn = np.sin(angle) * np.cross(axis, arms) + (1 - np.cos(angle)) * np.cross(axis, np.cross(axis, arms))
    for atom, point in zip(atoms, points + turn + shift, strict=True):
        atom.pos = gemmi.Position(*point)
    return result


def place_in_solvent(structure, clearance, seed):
    """A point about `clearance` from the nearest atom, and far from its own copies."""
    random = np.random.default_rng(seed)
    search = gemmi.NeighborSearch(structure[0], structure.cell, 8).populate()
    while True:
        point = structure.cell.orthogonalize(gemmi.Fractional(*random.uniform(0, 1, 3)))
        is_clear = not search.find_atoms(point, radius=clearance) and search.find_atoms(point, radius=clearance + 1)
        if is_clear and not structure.cell.is_special_position(point, 8):
            return np.array(point.tolist())


def distance(structure, one, other):
    """Between two points or any of their copies."""
    return structure.cell.find_nearest_image(gemmi.Position(*one), gemmi.Position(*other)).dist()


def atoms_and_mask(structure, d_min, radii=gemmi.AtomicRadiiSet.Cctbx):
    density = gemmi.DensityCalculatorX()
    density.d_min = d_min
    density.set_refmac_compatible_blur(structure[0])
    density.grid.setup_from(structure)
    density.put_model_density_on_grid(structure[0])
    atoms = gemmi.transform_map_to_f_phi(density.grid).prepare_asu_data(dmin=d_min, unblur=density.blur)
    grid = gemmi.FloatGrid()
    grid.setup_from(structure, spacing=0.6)
    gemmi.SolventMasker(radii).put_mask_on_float_grid(grid, structure[0])
    return atoms, gemmi.transform_map_to_f_phi(grid).prepare_asu_data(dmin=d_min)


def anomalous_part(structure, indices, element, f_double_prime):
    total = np.zeros(len(indices), complex)
    s_squared = structure.cell.calculate_1_d2_array(indices)
    for atom in (site.atom for site in structure[0].all() if site.atom.element.name == element):
        place = structure.cell.fractionalize(atom.pos).tolist()
        for operation in structure.find_spacegroup().operations():
            phases = 2j * np.pi * (indices @ operation.apply_to_xyz(place))
            total += atom.occ * f_double_prime * np.exp(phases - atom.b_iso * s_squared / 4)
    return total


def measured(structure, d_min=2.0, anomalous=None, b_aniso=(0, 0, 0)):
    """The indices, and noisy I(+) and I(-) with their sigmas. `anomalous` is an element and its f''."""
    atoms, mask = atoms_and_mask(structure, d_min)
    indices = atoms.miller_array
    s = indices @ np.array(structure.cell.frac.mat)
    factors = atoms.value_array + 0.35 * np.exp(-45 * (s * s).sum(axis=1) / 4) * mask.value_array
    extra = 1j * anomalous_part(structure, indices, *anomalous) if anomalous else 0
    random = np.random.default_rng(7)
    columns = []
    for sign in (1, -1):
        intensity = 0.01 * np.abs(factors + sign * extra) ** 2 * np.exp(-(s * s) @ b_aniso / 2)
        sigma = np.hypot(0.05 * intensity, 0.03 * np.median(intensity))
        columns += [intensity + sigma * random.normal(size=len(sigma)), sigma]
    return indices, np.array(columns).T


def as_mtz(structure, indices, columns):
    """`columns` maps 'label type' to values."""
    mtz = gemmi.Mtz(with_base=True)
    mtz.spacegroup = structure.find_spacegroup()
    mtz.add_dataset("planted")
    mtz.set_cell_for_all(structure.cell)
    for name in columns:
        mtz.add_column(*name.split())
    mtz.set_data(np.column_stack([indices, *columns.values()]).astype(np.float32))
    return mtz


def intensity_mtz(structure, **options):
    indices, values = measured(structure, **options)
    columns = dict(zip(["I(+) K", "SIGI(+) M", "I(-) K", "SIGI(-) M"], values.T, strict=True))
    flags = np.random.default_rng(3).integers(0, 20, len(indices))
    return as_mtz(structure, indices, {"FreeR_flag I": flags, **columns})


def reindexed(mtz, operation, space_group=None):
    mtz.reindex(gemmi.Op(operation))
    if space_group:
        mtz.spacegroup = gemmi.SpaceGroup(space_group)
    mtz.ensure_asu()
    return mtz
