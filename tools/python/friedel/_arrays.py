"""DLPack in both directions."""

from typing import Any, Protocol

import numpy as np

from friedel import _core
from friedel._errors import UsageError

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13


class SupportsDLPack(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or the like."""

    def __dlpack__(self, *, stream: Any = None) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


def capsule_for(engine: _core.Engine, frames: Any) -> Any:
    """The frames' own memory. On a GPU, their producer makes the engine's stream wait for its current one."""
    if not hasattr(frames, "__dlpack__"):
        raise TypeError(f"the frames must be an array with __dlpack__, and not {type(frames).__name__}")
    place, card = frames.__dlpack_device__()
    if place not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
        raise UsageError("the frames are neither on the host nor on an NVIDIA GPU. Copy them to one of those.")
    stream = engine.stream_on(card) if place in (CUDA, CUDA_MANAGED) else None
    try:
        try:
            # Only version 1 can pass an array that is read-only.
            return frames.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return frames.__dlpack__(stream=stream)
    except BufferError as error:
        raise UsageError(f"the frames cannot be shared ({error}). Pass a copy as int32, in C order.") from error


class DeviceArray:
    """Frames on a GPU. `torch.from_dlpack` and `cupy.from_dlpack` take them with no copy."""

    def __init__(self, memory: Any, shape: tuple[int, ...], dtype: np.dtype[Any], card: int) -> None:
        self._memory = memory
        self.shape = shape
        self.dtype = dtype
        self.card = card

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self.card

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The frames were complete before this object existed, so no stream has anything to wait for."""
        if stream is not None and (not isinstance(stream, int) or stream == 0 or stream < -1):
            raise ValueError(f"{stream!r} is not a CUDA stream as DLPack numbers them")
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError(f"the frames can only be shared where they are, on GPU {self.card}")
        return self._memory.__dlpack__(max_version=max_version)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} of {self.dtype} on GPU {self.card}>"
