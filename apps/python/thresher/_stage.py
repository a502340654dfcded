"""Gives arrays to the stages around the cluster finder, and files to their jobs."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._call import Call
from ._keywords import as_text
from ._libraries import Array, to_numpy

Name: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = Name | Iterable[Name]

_ALLOWED = {
    "offsets": ("i8",),
    "x": ("u2",),
    "y": ("u2",),
    "data": ("i2", "i4", "f4", "f8"),
    "frames": ("u2", "u4", "f4"),
}


@dataclass(frozen=True)
class Report:
    """Holds what a command's summary shows. Its product is in the file `output`."""

    output: Path
    figures: dict[str, float]
    """These are the counts and figures that the output has as attributes, such as `frames_searched`."""
    notices: list[str]
    backend: str
    seconds: float
    """This is the time from opening the inputs to naming the output, less any verification."""
    verified: bool
    timings: dict[str, float]
    """With `timings=True`, this has the seconds of each stage and kernel."""


def run_job(command: str, inputs: Names, output: Name, options: Mapping[str, Any]) -> Report:
    fields = _core.run_detector_job(command, as_text({"inputs": inputs, "output": output, **options}))
    fields["notices"] = [*map(os.fsdecode, fields["notices"])]
    fields["figures"] = {name: int(value) if value % 1 == 0 else value for name, value in fields["figures"].items()}
    return Report(Path(os.fsdecode(output)), **fields)


def host_columns(columns: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    return {name: values.view(dtype).reshape(shape) for name, (values, dtype, shape) in columns.items()}


def host_map(value: Any, name: str, shape: Sequence[int] | None = None, dtype: DTypeLike = "f8") -> NDArray[Any]:
    """Returns a per-pixel map as C++ takes it. None gives an empty one, and without `shape` any rows and columns do."""
    if value is None:
        return np.empty(0, dtype)
    array = to_numpy(value)
    if array.ndim != 2 if shape is None else array.shape != tuple(shape):
        raise ValueError(f"{name} has the shape {array.shape}, but must have {shape or 'rows and columns'}")
    return array.astype(dtype, order="C", casting="same_kind")


class Stage:
    """Keeps one stage of the engine, on the backend that suits `like`."""

    def __init__(self, make: Callable[..., _core.Stage], *options: Any, like: Array = None) -> None:
        self._host = Call(backend=Call(like).backend)
        self._stage = make(self._host.where, *options)

    def take(self, allowed: Sequence[str] | None = None, /, **batch: Array) -> dict[str, Array]:
        """Returns arrays of the first column's kind. The columns may have the `allowed` types, or their usual ones."""
        call = Call(next(iter(batch.values())), self._host.backend)
        buffers = {
            name: call.take(call.adopt(value, name, [*map(np.dtype, allowed or _ALLOWED[name])]))
            for name, value in batch.items()
        }
        given: dict[str, Array] = {}

        def make(name: str, dtype: str, shape: list[int]) -> _core.Array:
            given[name] = call.library.empty(tuple(shape), dtype)
            return call.library.lend(given[name])

        self._stage.take(call.where, {name: buffer.core for name, buffer in buffers.items()}, make, call.is_staged)
        return given

    def result(self) -> tuple[dict[str, NDArray[Any]], dict[str, int]]:
        """Returns the arrays and the counts that all batches so far add up to."""
        columns, sums = self._stage.result(self._host.where)
        return host_columns(columns), {name: values[0] for name, values in sums.items()}
