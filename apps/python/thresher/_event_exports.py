"""Arranges a result's histograms by process and variation, and hands them to hist and to ROOT files."""

import re
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._histogram import Histogram

if TYPE_CHECKING:
    from ._event_results import Result


@dataclass
class Process:
    """Holds one histogram of each of a process's samples, under the variation that the sample stands for."""

    name: str
    is_data: bool
    samples: dict[str, list[Histogram]] = field(default_factory=dict)

    @property
    def variations(self) -> list[str]:
        """Lists the variations that apply to it, without the nominal one."""
        names = [*(name for each in self.samples.get("nominal", []) for name in each.variations), *self.samples]
        return [name for name in dict.fromkeys(names) if name != "nominal"]

    def any_histogram(self) -> Histogram:
        return next(iter(self.samples.values()))[0]

    def under(self, variation: str) -> list[Histogram]:
        """Returns the histograms that add up to the process under a variation."""
        if variation not in self.samples and "nominal" not in self.samples:
            raise ValueError(f"the process {self.name} has samples only for variations, and no nominal one")
        return self.samples.get(variation) or [each.variations.get(variation, each) for each in self.samples["nominal"]]

    def cells(self, variation: str) -> NDArray[np.float64]:
        """Returns the values and variances with their flows, as boost-histogram takes them."""
        pairs = [np.stack([each.values(True), each.variances(True)], axis=-1) for each in self.under(variation)]
        return np.asarray(np.sum(pairs, axis=0, dtype=float))


def histograms_of(result: "Result") -> list[tuple[str | None, str]]:
    """Lists each histogram's region and name."""
    first = next(iter(result.samples.values()), result)
    regional = [(region, name) for region, each in first.regions.items() for name in each.histograms]
    return [*((None, name) for name in first.histograms), *regional]


def processes_of(result: "Result", name: str, region: str | None) -> list[Process]:
    """A result without samples has the one process `events`."""
    known = histograms_of(result)
    if (region, name) not in known:
        there = ", ".join(each if place is None else f"{each} in {place}" for place, each in known)
        raise KeyError(f"there is no histogram {name}{f' in {region}' if region else ''}; there are {there}")
    if not result.samples:
        owner = result if region is None else result.regions[region]
        return [Process("events", False, {"nominal": [owner.histograms[name]]})]
    processes: dict[str, Process] = {}
    for sample in result.samples.values():
        histogram = (sample if region is None else sample.regions[region]).histograms[name]
        process = processes.setdefault(sample.process, Process(sample.process, sample.is_data))
        process.samples.setdefault(sample.variation, []).append(histogram)
    return [*processes.values()]


def to_hist(processes: list[Process]) -> Any:
    import hist

    variations = [*dict.fromkeys(["nominal", *(name for process in processes for name in process.variations)])]
    result: Any = hist.Hist(
        *processes[0].any_histogram()._boost_axes(),
        # hist keeps the name "sample" for itself.
        hist.axis.StrCategory([each.name for each in processes], name="process", label="sample", overflow=False),
        hist.axis.StrCategory(variations, name="variation", overflow=False),
        storage=hist.storage.Weight(),
    )
    view = result.view(flow=True)
    for p, process in enumerate(processes):
        for v, variation in enumerate(variations):
            view.value[..., p, v], view.variance[..., p, v] = np.moveaxis(process.cells(variation), -1, 0)
    return result


def _templates(processes: list[Process]) -> dict[str, NDArray[np.float64]]:
    """Returns the cells of each template, under the name that Combine looks for."""
    data = [process.cells("nominal") for process in processes if process.is_data]
    templates = {"data_obs": np.sum(data, axis=0)} if data else {}
    for process in processes:
        for variation in [] if process.is_data else ["nominal", *process.variations]:
            ending = re.sub(r"_(up|down)$", lambda found: found[1].title(), variation)
            name = process.name if variation == "nominal" else f"{process.name}_{ending}"
            if name in templates:
                raise ValueError(f"two histograms would be named {name}; rename a process or a variation")
            templates[name] = process.cells(variation)
    return templates


def _root_histogram(axes: list[Any], cells: NDArray[np.float64]) -> Any:
    import hist
    import uproot

    histogram: Any = hist.Hist(*axes, storage=hist.storage.Weight())
    histogram[...] = cells
    model = uproot.to_writable(histogram)
    if any(axis.traits.discrete for axis in axes):
        # Categories have no underflow, and uproot then drops the flows of all axes.
        padded = np.pad(cells, [*((int(axis.traits.discrete), 0) for axis in axes), (0, 0)])
        (values,) = model.base(uproot.models.TArray.Model_TArray)
        np.asarray(values)[:], np.asarray(model.member("fSumw2"))[:] = padded.T.reshape(2, -1)
    return model


def to_root(result: "Result", path: Path, overwrite: bool) -> None:
    import uproot

    if path.exists() and not overwrite:
        raise FileExistsError(f"{path}: exists; pass overwrite=True to replace it")
    with tempfile.TemporaryDirectory(prefix=".thresher-", dir=path.parent) as folder:
        partial = Path(folder, "partial.root")
        with uproot.recreate(partial) as file:
            for region, name in histograms_of(result):
                processes = processes_of(result, name, region)
                axes = processes[0].any_histogram()._boost_axes()
                if len(axes) > 3:
                    warnings.warn(f"{name} is left out, as ROOT's histograms have at most three axes", stacklevel=3)
                    continue
                for template, cells in _templates(processes).items():
                    file["/".join(filter(None, [region, name, template]))] = _root_histogram(axes, cells)
        partial.replace(path)
