"""Offers element-wise arithmetic, reductions and random fills, on float32 or float64 arrays of any shape.

An `out`, and the `y` of `axpy`, must be contiguous and writable. Reductions compute in double, wait, and return floats.
"""

from typing import Any, NamedTuple

from . import _core
from ._call import REAL, Buffer, Call
from ._libraries import Array

__all__ = [
    "Moments",
    "add",
    "axpy",
    "dot",
    "fill_normal",
    "fill_uniform",
    "max",
    "min",
    "moments",
    "norm",
    "root_plus_sine",
    "sum",
]


class Moments(NamedTuple):
    """Holds the mean and the standard deviation of an array."""

    mean: float
    deviation: float
    """As `numpy.std` gives it."""


def _read(call: Call, value: Any, name: str, like: Buffer | None = None) -> Buffer:
    buffer = call.take(call.adopt(value, name, REAL))
    _check_alike(buffer, name, like or buffer)
    return buffer


def _check_alike(buffer: Buffer, name: str, like: Buffer) -> None:
    if buffer.shape != like.shape:
        raise ValueError(f"{name} has the shape {buffer.shape}, but the other array {like.shape}")
    if buffer.dtype != like.dtype:
        raise TypeError(f"{name} is of {buffer.dtype}, but the other array of {like.dtype}")


def _check_writable(call: Call, out: Array, name: str) -> None:
    if not call.is_plain(out, REAL):
        raise ValueError(f"{name} must be a contiguous, writable float32 or float64 array of the same kind as the rest")


def _output(call: Call, out: Array, like: Buffer | None = None) -> Buffer:
    if out is None and like:
        return call.empty(like.shape, like.dtype)
    _check_writable(call, out, "out")
    buffer = call.empty(tuple(out.shape), call.library.dtype(out), out)
    _check_alike(buffer, "out", like or buffer)
    return buffer


def add(a: Array, b: Array, out: Array = None) -> Array:
    """a + b"""
    call = Call(a)
    first = _read(call, a, "a")
    second, result = _read(call, b, "b", first), _output(call, out, first)
    _core.add(call.where, first.core, second.core, result.core)
    return call.give(result, out)


def axpy(alpha: float, x: Array, y: Array) -> Array:
    """Sets y to alpha x + y, rounded once, and returns it."""
    call = Call(y)
    _check_writable(call, y, "y")
    result = call.take(y)
    _core.axpy(call.where, float(alpha), _read(call, x, "x", result).core, result.core)
    return call.give(result, y)


def root_plus_sine(a: Array, out: Array = None) -> Array:
    """sqrt(a^2 + 1) + sin(a)"""
    call = Call(a)
    values = _read(call, a, "a")
    result = _output(call, out, values)
    _core.root_plus_sine(call.where, values.core, result.core)
    return call.give(result, out)


def _reduce(reduction: _core.Reduction, x: Array) -> list[float]:
    call = Call(x)
    values = _read(call, x, "x").core
    return _core.reduce(call.where, reduction, values, values)


def sum(x: Array) -> float:
    """0 when empty."""
    return _reduce(_core.Reduction.sum, x)[0]


def dot(x: Array, y: Array) -> float:
    """The sum of x y over all elements."""
    call = Call(x)
    first = _read(call, x, "x")
    return _core.reduce(call.where, _core.Reduction.dot, first.core, _read(call, y, "y", first).core)[0]


def norm(x: Array) -> float:
    """sqrt(dot(x, x))"""
    return _reduce(_core.Reduction.norm, x)[0]


def min(x: Array) -> float:
    """NaN if any element is, and infinity when empty."""
    return _reduce(_core.Reduction.min, x)[0]


def max(x: Array) -> float:
    """NaN if any element is, and -infinity when empty."""
    return _reduce(_core.Reduction.max, x)[0]


def moments(x: Array) -> Moments:
    """The mean and standard deviation, in one pass. Both are NaN when empty."""
    return Moments(*_reduce(_core.Reduction.moments, x))


def fill_uniform(out: Array, *, seed: int = 0, stream: int = 0, low: float = 0, high: float = 1) -> Array:
    """Fills `out` from [low, high), alike on every backend. A seed has an independent sequence for each `stream`."""
    call = Call(out)
    result = _output(call, out)
    _core.fill_uniform(call.where, result.core, seed, stream, low, high)
    return call.give(result, out)


def fill_normal(out: Array, *, seed: int = 0, stream: int = 0, mean: float = 0, deviation: float = 1) -> Array:
    """As `fill_uniform`, from a normal distribution."""
    call = Call(out)
    result = _output(call, out)
    _core.fill_normal(call.where, result.core, seed, stream, mean, deviation)
    return call.give(result, out)
