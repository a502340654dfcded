"""Draws histograms and cut flows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._histogram import Histogram, read_histogram
from ._panel import Panel


def _histogram(histogram: Histogram, axes: Any) -> None:
    edges = [axis.edges for axis in histogram.axes]
    if len(edges) == 1:
        axes.stairs(histogram.values(), edges[0], fill=True)
    else:
        axes.figure.colorbar(axes.pcolormesh(*edges, histogram.values().T, rasterized=True))


def _cut_flow(names: list[str], events: NDArray[np.int64], axes: Any) -> None:
    axes.barh(range(len(names)), events, tick_label=names)
    axes.yaxis.set_inverted(True)


def event_panels(group: Any) -> Iterator[Panel]:
    for name, histogram in group.get("histograms", {}).items():
        yield name, partial(_histogram, read_histogram(histogram))
    if "cutflow" in group and (len(group["cutflow/name"]) > 1 or "histograms" not in group):
        yield "cut flow", partial(_cut_flow, list(group["cutflow/name"].asstr()), group["cutflow/events"][:])


def simulated_event_panels(path: Path) -> Iterator[Panel]:
    from . import events

    for name, histogram in events.run(path).histograms.items():
        yield name, partial(_histogram, histogram)
