"""Reads what `thresher events` writes."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ._histogram import Histogram, read_histogram

_NO_TABLES = {"analysis", "cutflow", "histograms", "skim", "sources"}


class Stage(NamedTuple):
    """Says what is left after a cut."""

    events: int
    weight: float
    variance: float


class Result:
    """Holds the result of an analysis. `columns` and `skim` are read from its file when first used."""

    histograms: dict[str, Histogram]
    cutflow: dict[str, Stage]
    """This has `all`, and then each cut."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        self._identity = self._identify()
        with self._open() as file:
            if "thresher_format" not in file.attrs or "sources" not in file:
                raise ValueError(f"{path} is no result of thresher events")
            self.histograms = {name: read_histogram(group) for name, group in file.get("histograms", {}).items()}
            if "cutflow" in file:
                flow = file["cutflow"]
                sums = (flow.get(name, flow["events"])[:].tolist() for name in ("events", "weights", "variances"))
                self.cutflow = dict(zip(flow["name"].asstr()[:], map(Stage, *sums), strict=True))
            else:
                self.cutflow = {"all": Stage(*[int(file["sources"].attrs["events"])] * 3)}

    def _identify(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns

    def _open(self) -> Any:
        import h5py

        if self._identify() != self._identity:
            raise OSError(f"{self._path}: has changed since this result's histograms were read")
        return h5py.File(self._path)

    @cached_property
    def columns(self) -> dict[str, dict[str, NDArray[Any]]]:
        """Returns each `[columns.NAME]`, or each flavour's `event` and `mass` from the dilepton analysis."""
        with self._open() as file:
            tables = {name: group for name, group in file.items() if name not in _NO_TABLES}
            return {name: {key: values[:] for key, values in group.items()} for name, group in tables.items()}

    @cached_property
    def _buffers(self) -> tuple[str, int, dict[str, NDArray[Any]]] | None:
        with self._open() as file:
            if "skim" not in file:
                return None
            group = file["skim"]
            return group.attrs["form"], int(group.attrs["length"]), {key: group[key][:] for key in group}

    @property
    def skim(self) -> Any:
        """Returns what `[skim]` keeps, as an Awkward array, or None."""
        if self._buffers is None:
            return None
        import awkward as ak

        return ak.from_buffers(*self._buffers)

    def _read_all(self) -> "Result":
        _ = self.columns, self._buffers
        return self
