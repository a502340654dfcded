"""Reads what `thresher events` writes."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from . import _event_exports
from ._histogram import Axis, Histogram, read_histogram

_NO_TABLES = {"analysis", "cutflow", "histograms", "skim", "sources"}


class Stage(NamedTuple):
    """Says what is left after a cut."""

    events: int
    weight: float
    variance: float


class Region(NamedTuple):
    """Holds the results of one region. Its cut flow starts with the cuts that all regions share."""

    histograms: dict[str, Histogram]
    cutflow: dict[str, Stage]


class _Variations(Mapping[str, Histogram]):
    """Reads each variation of a histogram when it is first used, since a file may hold very many."""

    def __init__(self, group: Any, axes: Sequence[Axis], open_file: Callable[[], Any]) -> None:
        self._group, self._axes, self._open_file = group.name, axes, open_file
        self._known: dict[str, Histogram | None] = dict.fromkeys(group)

    def __getitem__(self, name: str) -> Histogram:
        if (histogram := self._known[name]) is None:
            with self._open_file() as file:
                histogram = self._known[name] = read_histogram(file[self._group][name], self._axes)
        return histogram

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


def _read_region(group: Any, open_file: Callable[[], Any]) -> Region:
    histograms = {}
    for name, each in group.get("histograms", {}).items():
        histogram = histograms[name] = read_histogram(each)
        if "variations" in each:
            histogram.variations = _Variations(each["variations"], histogram.axes, open_file)
    if "cutflow" not in group:
        return Region(histograms, {"all": Stage(*[int(group["sources"].attrs["events"])] * 3)})
    flow = group["cutflow"]
    sums = (flow.get(name, flow["events"])[:].tolist() for name in ("events", "weights", "variances"))
    return Region(histograms, dict(zip(flow["name"].asstr()[:], map(Stage, *sums), strict=True)))


def _has_regions(group: Any) -> bool:
    """An analysis without regions may have columns of that name."""
    return any(hasattr(each, "keys") for each in group.get("regions", {}).values())


class _Contents:
    """Holds the results in one group of a file. Variations, `columns` and `skim` are read when first used."""

    histograms: dict[str, Histogram]
    cutflow: dict[str, Stage]
    """This has `all`, and then each cut."""
    regions: dict[str, Region]
    skipped: list[str]
    """These inputs could not be read, and were left out."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        self._identity = self._identify()
        self._group: str | None = None
        self.histograms, self.cutflow, self.regions, self.skipped = {}, {}, {}, []

    def _read(self, group: Any) -> None:
        self._group = group.name
        self.histograms, self.cutflow = _read_region(group, self._open)
        if _has_regions(group):
            self.regions = {name: _read_region(each, self._open) for name, each in group["regions"].items()}
        self.skipped = [*map(os.fsdecode, group["sources"].get("skipped", []))]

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
            others = _NO_TABLES | ({"regions"} if self.regions else set())
            groups = file[self._group].items() if self._group else []
            tables = {name: group for name, group in groups if name not in others}
            return {name: {key: values[:] for key, values in group.items()} for name, group in tables.items()}

    @cached_property
    def _buffers(self) -> tuple[str, int, dict[str, NDArray[Any]]] | None:
        with self._open() as file:
            if not self._group or "skim" not in file[self._group]:
                return None
            group = file[self._group]["skim"]
            return group.attrs["form"], int(group.attrs["length"]), {key: group[key][:] for key in group}

    @property
    def skim(self) -> Any:
        """Returns what `[skim]` keeps, as an Awkward array, or None."""
        if self._buffers is None:
            return None
        import awkward as ak

        return ak.from_buffers(*self._buffers)


class Sample(_Contents):
    """Holds the results of one sample. Those of simulation have been multiplied by `scale`."""

    def __init__(self, path: str | os.PathLike[str], group: Any) -> None:
        super().__init__(path)
        self._read(group)
        self.process: str = group.attrs["process"]
        self.variation: str = group.attrs["variation"]
        self.is_data = bool(group.attrs["is_data"])
        self.scale = float(group.attrs["scale"])


class Result(_Contents):
    """Holds the result of an analysis. If that has samples, each has its own histograms, regions and so on."""

    samples: dict[str, Sample]

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self.samples = {}
        with self._open() as file:
            if "part" in file.attrs:
                raise ValueError(f"{path} is only part {file.attrs['part']}; merge the parts first")
            if "thresher_format" not in file.attrs or not ("sources" in file or "samples" in file):
                raise ValueError(f"{path} is no result of thresher events")
            if "sources" in file:
                self._read(file)
                return
            for name, group in sorted(file["samples"].items(), key=lambda item: item[1].attrs["place"]):
                self.samples[name] = Sample(path, group)
                self.skipped += self.samples[name].skipped

    def to_hist(self, name: str, region: str | None = None) -> Any:
        """Returns a `hist.Hist` with the histogram's own axes, and then `process` and `variation`.

        The samples of one process are added. Where a variation does not apply, it has the nominal values.
        """
        return _event_exports.to_hist(_event_exports.processes_of(self, name, region))

    def to_root(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the histograms as `REGION/NAME/PROCESS` and `PROCESS_VARIATION`, and the data as `data_obs`.

        A variation's `_up` and `_down` become `Up` and `Down`, as Combine needs them.
        """
        if os.path.exists(path) and os.path.exists(self._path) and os.path.samefile(path, self._path):
            raise OSError(f"{path}: is the result itself, and is never overwritten")
        _event_exports.to_root(self, Path(path), overwrite)

    def _read_all(self) -> "Result":
        for each in (self, *self.samples.values()):
            _ = each.columns, each._buffers
            for histograms in (each.histograms, *(region.histograms for region in each.regions.values())):
                for histogram in histograms.values():
                    histogram.variations = dict(histogram.variations)
        return self
