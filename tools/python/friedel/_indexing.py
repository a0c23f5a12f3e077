"""The indexer."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from friedel import _core
from friedel._data import Geometry
from friedel._engines import SPOT_DTYPE, Spots
from friedel._errors import DataWarning, UsageError, as_warnings
from friedel._options import IndexOptions, encoded


@dataclass(frozen=True)
class Crystal:
    """On a primitive cell. The columns of `basis` are a*, b* and c*, with the goniometer at zero."""

    cell: tuple[float, ...]
    basis: NDArray[np.float64]
    frame: int | None
    """Of a still; None for a sweep."""


@dataclass(frozen=True)
class Indexing:
    geometry: Geometry
    """Refined."""
    crystals: list[Crystal]
    crystal: NDArray[np.int32]
    """For each spot, its place in `crystals`, or -1."""
    hkl: NDArray[np.int32]
    """For each spot; zeros where it has no crystal."""
    rmsd_px: float
    warnings: list[DataWarning]


def index(geometry: Geometry, spots: Spots, **options: Unpack[IndexOptions]) -> Indexing:
    """Finds the lattice of a sweep's spots, or the crystals on stills, and refines the geometry."""
    if not isinstance(spots, np.ndarray) or spots.dtype != SPOT_DTYPE or spots.ndim != 1:
        raise UsageError("the spots must be a one-dimensional NumPy array of friedel.SPOT_DTYPE")
    rows = np.ascontiguousarray(spots).view(np.uint8).reshape(-1, SPOT_DTYPE.itemsize)
    with encoded(options, IndexOptions) as pairs:
        refined, found, owners, hkl, rmsd_px, warnings = _core.index(geometry._core, rows, pairs)
    crystals = [Crystal(tuple(cell), np.array(basis), frame) for cell, basis, frame in found]
    return Indexing(Geometry(refined), crystals, owners, hkl, rmsd_px, as_warnings(warnings))
