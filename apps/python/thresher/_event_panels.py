"""Draws histograms and cut flows."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._event_exports import Process, histograms_of, processes_of
from ._event_results import Result
from ._histogram import Axis, Histogram, read_histogram
from ._panel import Panel


def _label(side: Any, axis: Axis) -> None:
    side.set_label_text(axis.label)
    if axis.categories:
        side.set_ticks(axis.edges[:-1] + 0.5, [*map(str, axis.categories)])


def _histogram(histogram: Histogram, axes: Any) -> None:
    """Axes beyond the second are summed over."""
    edges = [axis.edges for axis in histogram.axes[:2]]
    values = histogram.values().sum(axis=tuple(range(2, len(histogram.axes))))
    if len(edges) == 1:
        axes.stairs(values, edges[0], fill=True)
    else:
        axes.figure.colorbar(axes.pcolormesh(*edges, values.T, rasterized=True))
    for side, axis in zip((axes.xaxis, axes.yaxis), histogram.axes, strict=False):
        _label(side, axis)


def _along_first(process: Process, variation: str = "nominal") -> NDArray[np.float64]:
    """Returns the values and the variances, summed over the other axes."""
    sums = np.sum([[each.values(), each.variances()] for each in process.under(variation)], axis=0, dtype=float)
    return np.asarray(sums.reshape(2, sums.shape[1], -1).sum(axis=2))


def _band(simulated: list[Process]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns the band's ends. Variations that differ only in an ending of up, down or a number give their envelope,
    and those add in quadrature to the statistical error."""
    total, variance = np.sum([*map(_along_first, simulated)], axis=0)
    shifts: dict[str, list[NDArray[np.float64]]] = {}
    for variation in dict.fromkeys(name for process in simulated for name in process.variations):
        shift = np.sum([_along_first(process, variation)[0] for process in simulated], axis=0) - total
        shifts.setdefault(re.sub(r"(?i)(_?up|_?down|_\d+)$", "", variation), [0 * total]).append(shift)
    below, above = (variance + sum(end(each, axis=0) ** 2 for each in shifts.values()) for end in (np.min, np.max))
    return total - np.sqrt(below), total + np.sqrt(above)


def _stack(processes: list[Process], axes: Any) -> None:
    axis = processes[0].any_histogram().axes[0]
    edges, centres = axis.edges, (axis.edges[1:] + axis.edges[:-1]) / 2
    simulated = [process for process in processes if not process.is_data]
    total = np.zeros(len(axis))
    for process in simulated:
        below, total = total, total + _along_first(process)[0]
        axes.stairs(total, edges, baseline=below, fill=True, label=process.name)
    hatched = {"fill": True, "facecolor": "none", "edgecolor": "0.3", "hatch": "////", "linewidth": 0}
    dots = {"fmt": "k.", "linewidth": 1}
    data = [_along_first(process) for process in processes if process.is_data]
    observed, variance = np.sum(data, axis=0) if data else np.zeros((2, len(axis)))
    if observed.any():
        axes.errorbar(centres, observed, np.sqrt(variance), label="data", **dots)
    lowest = axes
    if simulated:
        low, high = _band(simulated)
        axes.stairs(high, edges, baseline=low, label="uncertainty", **hatched)
        rows = axes.get_subplotspec().subgridspec(2, 1, height_ratios=(3, 1))
        axes.set_subplotspec(rows[0])
        lowest = axes.figure.add_subplot(rows[1], sharex=axes, ylim=(0.5, 1.5), ylabel="ratio")
        axes.tick_params(labelbottom=False)
        inverse = np.divide(1, total, out=np.full_like(total, np.nan), where=total > 0)
        lowest.stairs(
            np.nan_to_num(high * inverse, nan=1), edges, baseline=np.nan_to_num(low * inverse, nan=1), **hatched
        )
        lowest.axhline(1, color="0.5", linewidth=0.5)
        if observed.any():
            lowest.errorbar(centres, observed * inverse, np.sqrt(variance) * inverse, **dots)
    _label(lowest.xaxis, axis)
    axes.set_xlim(edges[0], edges[-1])
    axes.legend(fontsize="xx-small", frameon=False)


def _cut_flow(names: list[str], events: NDArray[np.int64], axes: Any) -> None:
    axes.barh(range(len(names)), events, tick_label=names)
    axes.yaxis.set_inverted(True)


def event_panels(group: Any) -> Iterator[Panel]:
    if group.name == "/" and "analysis" in group:
        result = Result(group.file.filename)
        for region, name in histograms_of(result):
            title = name if region is None else f"{region}: {name}"
            if result.samples:
                yield title, partial(_stack, processes_of(result, name, region))
            elif region is not None:
                yield title, partial(_histogram, result.regions[region].histograms[name])
        for region, (_, flow) in result.regions.items():
            yield f"{region}: cut flow", partial(_cut_flow, [*flow], np.array([each.events for each in flow.values()]))
    for name, histogram in group.get("histograms", {}).items():
        yield name, partial(_histogram, read_histogram(histogram))
    if "cutflow" in group and (len(group["cutflow/name"]) > 1 or "histograms" not in group):
        yield "cut flow", partial(_cut_flow, list(group["cutflow/name"].asstr()), group["cutflow/events"][:])


def simulated_event_panels(path: Path) -> Iterator[Panel]:
    from . import events

    for name, histogram in events.run(path).histograms.items():
        yield name, partial(_histogram, histogram)
