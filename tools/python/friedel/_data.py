"""Data sets, their sweeps and their geometry."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, SupportsIndex, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from friedel import _core
from friedel._arrays import DeviceArray
from friedel._errors import DataWarning, UsageError, as_warnings
from friedel._options import GeometryOptions, Inputs, OpenOptions, encode_paths, encoded

Selection = SupportsIndex | slice | Iterable[int]


class Geometry:
    """The beam, the detector with its mask, and the rotation. It comes from a sweep, or from `make_geometry`."""

    def __init__(self, core: _core.Geometry) -> None:
        self._core = core

    @property
    def shape(self) -> tuple[int, int]:
        """A frame's rows and columns."""
        return self._core.shape()

    @property
    def pixel_size(self) -> tuple[float, float]:
        """In mm, fast then slow."""
        return self._core.pixel_size()

    @property
    def beam_centre(self) -> tuple[float, float]:
        """In pixels from the first pixel's outer corner, fast then slow."""
        return self._core.beam_centre()

    @property
    def distance(self) -> float:
        """In mm."""
        return self._core.distance()

    @property
    def wavelength(self) -> float:
        """In Å."""
        return self._core.wavelength()

    @property
    def axis(self) -> tuple[float, float, float]:
        """Of the rotation, in the imgCIF frame."""
        return self._core.axis()

    @property
    def start(self) -> float:
        """The angle at which frame 0 begins, in degrees."""
        return self._core.start()

    @property
    def rotation_step(self) -> float:
        """Degrees in one frame; 0 for stills."""
        return self._core.rotation_step()

    @property
    def mask(self) -> NDArray[np.bool_]:
        """A copy, which is true where a pixel is excluded."""
        return self._core.mask()

    def resolution(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The d in Å at positions in the image."""
        positions = np.stack(np.broadcast_arrays(x, y), axis=-1).astype(np.float64)
        lengths = np.linalg.norm(self._core.scattering_vectors(positions.reshape(-1, 2)), axis=1)
        with np.errstate(divide="ignore"):
            return np.reshape(1 / lengths, positions.shape[:-1])

    def __repr__(self) -> str:
        x, y = self.beam_centre
        return f"<Geometry {self.shape}, {self.wavelength:g} Å, {self.distance:.2f} mm, centre {x:.2f}, {y:.2f}>"


def make_geometry(shape: tuple[int, int], **options: Unpack[GeometryOptions]) -> Geometry:
    """A flat detector of `shape` rows and columns, for frames that come from no file.

    It needs `wavelength`, `pixel_size`, `distance` and `beam_centre`, or a `poni` file that has them.
    """
    rows, columns = map(operator.index, shape)
    with encoded(options, GeometryOptions) as pairs:
        return Geometry(_core.make_geometry(rows, columns, pairs))


class Sweep:
    """Frames that share a geometry, counted from 0. `sweep[i]` and `sweep[a:b]` read them."""

    def __init__(self, core: _core.Sweep) -> None:
        self._core = core
        self.name = core.name()
        self.format = core.format()
        self.dtype: np.dtype[Any] = np.dtype(core.dtype())
        self.geometry = Geometry(core.geometry())
        self.first_frame_number = core.first_frame_number()

    def __len__(self) -> int:
        return self._core.frame_count()

    def __getitem__(self, frames: Selection) -> NDArray[Any]:
        """The stored values, with no mask applied."""
        chosen, shape = self._select(frames)
        return self._core.read_bytes(chosen).view(self.dtype).reshape(shape)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[i] for i in range(len(self)))

    def to_gpu(self, frames: Selection = slice(None), card: int = 0) -> DeviceArray:
        """The same values as `sweep[frames]`, on the GPU that CUDA gives that number."""
        chosen, shape = self._select(frames)
        return DeviceArray(self._core.read_to_gpu(chosen, shape, card), shape, self.dtype, card)

    def _select(self, frames: Any) -> tuple[list[int], tuple[int, ...]]:
        if isinstance(frames, tuple):
            raise UsageError("a sweep takes one index, for the frames. Write sweep[frames][...] to choose pixels.")
        every = range(len(self))
        try:
            if isinstance(frames, slice):
                chosen = list(every[frames])
            elif np.ndim(frames) == 1 and np.asarray(frames).dtype == bool:
                chosen = np.arange(len(self))[frames].tolist()
            elif np.iterable(frames):
                chosen = [every[frame] for frame in frames]
            else:
                return [every[frames]], self.geometry.shape
        except IndexError:
            raise IndexError(f"{self.name} has the frames 0 to {len(self) - 1}") from None
        return chosen, (len(chosen), *self.geometry.shape)

    def __repr__(self) -> str:
        return f"<Sweep {self.name}: {len(self)} frames of {self.geometry.rotation_step:g}°>"


@dataclass(frozen=True)
class DataSet:
    sweeps: list[Sweep]
    warnings: list[DataWarning]


def open(inputs: Inputs, **options: Unpack[OpenOptions]) -> DataSet:
    """Reads the headers of whatever `friedel process` takes. The options overrule them, as the command's do."""
    with encoded(options, OpenOptions) as pairs:
        sweeps, warnings = _core.open(encode_paths(inputs), pairs)
    return DataSet([Sweep(sweep) for sweep in sweeps], as_warnings(warnings))
