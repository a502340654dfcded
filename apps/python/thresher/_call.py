"""Takes a call's arrays to the kernels and back."""

import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple, SupportsInt, cast

import numpy as np
from numpy.typing import DTypeLike

from . import _backend, _core
from ._libraries import Array, library_of

REAL = (np.dtype("float64"), np.dtype("float32"))
COMPLEX = (np.dtype("complex128"), np.dtype("complex64"))

STAGED = {"cuda"}
"""The backends that cannot reach the host's arrays."""


def whole(value: Any, name: str) -> int:
    """Takes 1e3 too."""
    if not (isinstance(value, Real) or hasattr(value, "__index__")) or value % 1 != 0:
        raise TypeError(f"{name} is {value!r}, but must be a whole number")
    if abs(number := int(cast(SupportsInt, value))) > sys.maxsize:
        raise ValueError(f"{name} is {number}, which is too large")
    return number


class Buffer(NamedTuple):
    """Holds an array where the kernels reach it."""

    core: _core.Array
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    source: Array = None
    """The caller's array, where that is the same memory."""


class Call:
    """Moves one call's arrays. It takes its library, device and stream from `like`, and `backend` is a plan's."""

    def __init__(self, like: Any = None, backend: str | None = None) -> None:
        self.library = library_of(like)
        gpu = self.library.gpu()
        self.on_gpu = gpu is not None
        self.backend = backend or ("cuda" if gpu else _backend.chosen())
        if gpu and (_core.why_no_cuda() or self.backend != "cuda"):
            raise TypeError(f"an array is on a GPU, but {_core.why_no_cuda() or 'this was made for OpenMP'}")
        self.where = _core.Where(True, *gpu) if gpu else _backend.HOST[self.backend]
        self.is_staged = not gpu and self.backend in STAGED

    def adopt(self, value: Any, name: str, dtypes: Sequence[np.dtype[Any]]) -> Array:
        """`value` as a plain array of its own type if that is among `dtypes`, or else of the first that holds it."""
        library = self.library
        if isinstance(value, list | tuple) and value and getattr(value[0], "ndim", 0) > 0:
            value = library.stack([library.array(row) for row in value])
        array = library.array(value)
        own = library.dtype(array).newbyteorder("=")
        dtype = own if own in dtypes else next((each for each in dtypes if np.can_cast(own, each)), None)
        if dtype is None:
            raise TypeError(f"{name} is of {own}, but must be of {' or '.join(map(str, dtypes))}")
        return library.plain(array, dtype)

    def is_plain(self, value: Any, dtypes: Sequence[np.dtype[Any]]) -> bool:
        """Whether the kernels can write to `value` itself."""
        library = self.library
        if not library.owns(value) or library.dtype(value) not in dtypes or not library.is_writable(value):
            return False
        array = library.array(value)
        return library.plain(array, library.dtype(value)) is array

    def take(self, array: Array) -> Buffer:
        """An adopted array, to be read."""
        shape, dtype, lent = tuple(array.shape), self.library.dtype(array), self.library.lend(array)
        if not self.is_staged:
            return Buffer(lent, shape, dtype, array)
        buffer = self.empty(shape, dtype)
        _core.upload(self.where, lent, buffer.core)
        return buffer

    def take_copy(self, array: Array) -> Buffer:
        """An adopted array, to be changed without changing it."""
        return self.take(array if self.is_staged else self.library.stack([array])[0])

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike, into: Array = None) -> Buffer:
        """For a result that `give` is to return, `into` a plain array if there is one."""
        dtype = np.dtype(dtype)
        if self.is_staged:
            return Buffer(_core.allocate(self.where, dtype.kind, dtype.itemsize, shape), shape, dtype)
        array = self.library.empty(shape, dtype) if into is None else into
        return Buffer(self.library.lend(array), shape, dtype, array)

    def give(self, buffer: Buffer, into: Array = None) -> Array:
        if buffer.source is not None:
            return buffer.source
        array = self.library.receiver(buffer.shape, buffer.dtype, self.where) if into is None else into
        _core.download(self.where, buffer.core, self.library.lend(array))
        return array
