"""Hides what differs between NumPy, CuPy and PyTorch. The last two are never imported here, only found."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core

Array: TypeAlias = Any
"""NumPy's, CuPy's or PyTorch's."""

LEGACY_STREAM = 1


class Numpy:
    """Handles NumPy's arrays, and is the pattern for the other libraries."""

    def gpu(self) -> tuple[int, int] | None:
        """The GPU and the current stream, unless the arrays are on the host."""
        return None

    def owns(self, value: object) -> bool:
        return isinstance(value, np.ndarray)

    def array(self, value: Any) -> Array:
        if np.ma.is_masked(value):
            raise TypeError("an array has masked values; fill them first")
        return np.asarray(value)

    def dtype(self, array: Array) -> np.dtype[Any]:
        dtype: np.dtype[Any] = array.dtype
        return dtype

    def plain(self, array: Array, dtype: np.dtype[Any]) -> Array:
        """Contiguous, aligned and of `dtype`: `array` itself if it is so."""
        array = np.require(array, dtype, ["C", "A"])
        # NumPy aligns a complex number only as its parts.
        return array.copy() if dtype.kind == "c" and array.ctypes.data % dtype.itemsize else array

    def is_writable(self, array: Array) -> bool:
        return bool(array.flags.writeable)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return self.receiver(shape, dtype, None)

    def receiver(self, shape: tuple[int, ...], dtype: DTypeLike, source: _core.Where | None) -> Array:
        """An empty array, which may be pinned for a download from `source`."""
        array = np.empty(shape, dtype)  # This checks the shape, and touches no page.
        if array.nbytes < _core.least_reused_bytes:
            return array
        return _core.result_bytes(array.nbytes, source).view(dtype).reshape(shape)

    def stack(self, rows: list[Array]) -> Array:
        return np.stack(rows)

    def concatenate(self, parts: list[Array]) -> Array:
        return np.concatenate(parts)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def lend(self, array: Array) -> _core.Array:
        return _core.lend(array)

    def address(self, array: Array) -> int:
        """Quicker than lending, for a fresh array."""
        return int(array.ctypes.data)


class Cupy(Numpy):
    """Handles CuPy's arrays, on the GPU of `like`."""

    def __init__(self, like: Array) -> None:
        self.cupy = sys.modules["cupy"]
        self.device = like.device
        # Entering a device costs as much as a small array does, so what every call needs leaves it out if it can.
        self.is_current = self.cupy.cuda.runtime.getDevice() == self.device.id

    def gpu(self) -> tuple[int, int]:
        # A thread's default stream has no name on another thread, but is ordered with the legacy one.
        stream = self.cupy.cuda.get_current_stream(self.device.id).ptr
        return self.device.id, stream if stream > 2 else LEGACY_STREAM

    def owns(self, value: object) -> bool:
        return isinstance(value, self.cupy.ndarray) and value.device == self.device

    def array(self, value: Any) -> Array:
        if self.owns(value):
            return value
        host = NUMPY.array(value)
        with self.device:
            return self.cupy.asarray(host.astype(host.dtype.newbyteorder("="), copy=False))

    def plain(self, array: Array, dtype: np.dtype[Any]) -> Array:
        if array.dtype == dtype and array.flags.c_contiguous and array.data.ptr % dtype.itemsize == 0:
            return array
        with self.device:
            return array.astype(dtype, order="C")

    def is_writable(self, array: Array) -> bool:
        return True

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        if self.is_current:
            return self.cupy.ndarray(shape, dtype)
        with self.device:
            return self.cupy.ndarray(shape, dtype)

    def stack(self, rows: list[Array]) -> Array:
        with self.device:
            return self.cupy.stack(rows)

    def concatenate(self, parts: list[Array]) -> Array:
        with self.device:
            return self.cupy.concatenate(parts)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def lend(self, array: Array) -> _core.Array:
        if self.is_current:
            return _core.lend(array.__dlpack__(stream=-1))  # Each call orders the streams itself.
        with self.device:
            return _core.lend(array.__dlpack__(stream=-1))

    def address(self, array: Array) -> int:
        return int(array.data.ptr)


class Torch(Numpy):
    """Handles PyTorch's tensors, on the device of `like`."""

    def __init__(self, like: Array) -> None:
        self.torch = sys.modules["torch"]
        self.device = like.device
        if self.device.type not in ("cpu", "cuda"):
            raise TypeError(f"a tensor is on {self.device}, but must be on the CPU or a CUDA device")

    def gpu(self) -> tuple[int, int] | None:
        if self.device.type == "cpu":
            return None
        return self.device.index, self.torch.cuda.current_stream(self.device).cuda_stream or LEGACY_STREAM

    def owns(self, value: object) -> bool:
        return isinstance(value, self.torch.Tensor) and value.device == self.device

    def array(self, value: Any) -> Array:
        if not isinstance(value, self.torch.Tensor):
            host = NUMPY.array(value)
            return self.torch.from_numpy(host.astype(host.dtype.newbyteorder("="), order="C")).to(self.device)
        if value.requires_grad:
            raise TypeError("a tensor requires its gradient, which thresher does not give; detach it first")
        return value.to(self.device)

    def dtype(self, array: Array) -> np.dtype[Any]:
        return np.dtype(str(array.dtype).removeprefix("torch."))

    def _torch_type(self, dtype: DTypeLike) -> Any:
        return getattr(self.torch, np.dtype(dtype).type.__name__)

    def plain(self, array: Array, dtype: np.dtype[Any]) -> Array:
        array = array.to(self._torch_type(dtype)).resolve_conj().resolve_neg().contiguous()
        return array.clone() if array.data_ptr() % dtype.itemsize else array

    def is_writable(self, array: Array) -> bool:
        return True

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return self.torch.empty(shape, dtype=self._torch_type(dtype), device=self.device)

    def receiver(self, shape: tuple[int, ...], dtype: DTypeLike, source: _core.Where | None) -> Array:
        return self.empty(shape, dtype)

    def stack(self, rows: list[Array]) -> Array:
        return self.torch.stack(rows)

    def concatenate(self, parts: list[Array]) -> Array:
        return self.torch.cat(parts)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu())

    def lend(self, array: Array) -> _core.Array:
        return _core.lend(self.torch.to_dlpack(array))

    def address(self, array: Array) -> int:
        return int(array.data_ptr())


NUMPY = Numpy()


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing `module`, which another thread may be half-way through."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def library_of(value: Any) -> Numpy:
    """That of an array, or of the first in a list of them. All else is NumPy's."""
    if isinstance(value, list | tuple) and value:
        value = value[0]
    if is_instance(value, "cupy", "ndarray"):
        return Cupy(value)
    if is_instance(value, "torch", "Tensor"):
        return Torch(value)
    return NUMPY


def to_numpy(value: Any) -> NDArray[Any]:
    library = library_of(value)
    return library.to_numpy(library.array(value)) if library.owns(value) else np.asarray(NUMPY.array(value))
