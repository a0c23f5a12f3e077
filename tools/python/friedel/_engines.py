"""The spot finder and the azimuthal integrator."""

import warnings
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from friedel import _core
from friedel._arrays import SupportsDLPack, capsule_for
from friedel._data import Geometry, Sweep
from friedel._errors import as_warnings
from friedel._options import AzimuthalOptions, Device, ResourceOptions, encoded

# The members of Spot, in common/model/spot.h.
SPOT_DTYPE: np.dtype[np.void] = np.dtype(
    [(name, np.float32) for name in ("x", "y", "z", "xx", "yy", "zz", "xy", "xz", "yz", "counts", "peak", "background")]
    + [(name, np.int32) for name in ("pixels", "first_frame", "last_frame", "clipped")]
)
Spots = NDArray[np.void]


def as_spots(rows: NDArray[np.uint8]) -> Spots:
    return rows.reshape(-1).view(SPOT_DTYPE)


def find_spots(sweep: Sweep, **options: Unpack[ResourceOptions]) -> Spots:
    """A whole sweep's spots, as `process` finds them: without hot pixels and other fixed features."""
    with encoded(options, ResourceOptions) as pairs:
        rows, noted = _core.find_spots(sweep._core, pairs)
    for warning in as_warnings(noted):
        warnings.warn(warning, stacklevel=2)
    return as_spots(rows)


class SpotFinder:
    """Finds spots on frames that are in memory. With `device="auto"` it runs where the frames are."""

    def __init__(self, geometry: Geometry, *, device: Device = "auto") -> None:
        with encoded({"device": device}, ResourceOptions) as pairs:
            self._core = _core.SpotFinder(geometry._core, pairs)

    def find(self, frames: SupportsDLPack, first_frame: int = 0) -> Spots:
        """Of one frame or a stack, which starts at `first_frame` of the scan. A rotation's spots join across it."""
        return as_spots(self._core.find(capsule_for(self._core, frames), first_frame))


@dataclass(frozen=True)
class Profile:
    """`intensity`, `error` and `pixels` go by frame for a stack, by sector for a cake, and then by ring."""

    unit: str
    radius: NDArray[np.float64]
    azimuth: NDArray[np.float64]
    intensity: NDArray[np.float64]
    error: NDArray[np.float64]
    pixels: NDArray[np.float64]


class AzimuthalIntegrator:
    """Integrates frames that are in memory, with the options of `friedel azint`. It runs where the frames are."""

    def __init__(self, geometry: Geometry, **options: Unpack[AzimuthalOptions]) -> None:
        with encoded(options, AzimuthalOptions) as pairs:
            self._core = _core.AzimuthalIntegrator(geometry._core, pairs)
        self._radius = np.array(self._core.radii())
        self._azimuth = np.array(self._core.azimuths())

    def integrate(self, frames: SupportsDLPack) -> Profile:
        """Of one frame, or of each frame of a stack."""
        values, is_stack = self._core.integrate(capsule_for(self._core, frames))
        if len(self._azimuth) == 1:
            values = values[:, :, 0]
        if not is_stack:
            values = values[:, 0]
        intensity, error, pixels = values
        return Profile(self._core.unit(), self._radius.copy(), self._azimuth.copy(), intensity, error, pixels)
