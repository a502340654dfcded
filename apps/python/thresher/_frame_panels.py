"""Draws frames, and what is found in them."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import clusters
from ._panel import Panel

MAX_SIDE = 2048
MAX_LISTED = 1 << 24
"""Only the first so many clusters of an HDF5 file are drawn."""
SUM = "sum of a cluster"


def _image(values: NDArray[Any], axes: Any, corner: tuple[int, int] = (0, 0), subpixels: int = 1) -> None:
    """`corner` is the detector's column and row of the first pixel."""
    (left, bottom), (rows, cols) = np.subtract(corner, 0.5), np.divide(values.shape, subpixels)
    axes.figure.colorbar(axes.imshow(values, origin="lower", extent=(left, left + cols, bottom, bottom + rows)))


def _distribution(values: NDArray[Any], labels: tuple[str, str], axes: Any, bins: Any = 200) -> None:
    axes.hist(values[np.isfinite(values)], bins)
    axes.set(xlabel=labels[0], ylabel=labels[1])


def with_labels(group: Any, panel: Panel) -> Panel:
    """Names the axes of a detector job's histogram, for which its file has no labels."""
    title, draw = panel
    if "sources" in group or "cutflow" in group or title not in ("spectrum", "eta_x"):
        return panel
    return title, partial(_labelled, draw, _sum_label(group) if title == "spectrum" else "eta x")


def _labelled(draw: Callable[[Any], None], label: str, axes: Any) -> None:
    draw(axes)
    axes.set(xlabel=label, ylabel="clusters")


def _sum_label(group: Any) -> str:
    """Only an output of the finder itself records that it had no gain."""
    if "maps/gain" in group or "maps/gain_stages" in group:
        return f"{SUM} (keV)"
    return f"{SUM} (ADU)" if "pedestal/state" in group else SUM


def _eta_map(flat: Any) -> Panel:
    edges, counts = flat["eta_edges"][:], flat["counts"][:].sum(axis=2).T

    def draw(axes: Any) -> None:
        axes.figure.colorbar(axes.pcolormesh(edges, edges, counts, rasterized=True))
        axes.set(xlabel="eta x", ylabel="eta y")

    return flat.attrs["eta"], draw


def _hit_map(x: NDArray[Any], y: NDArray[Any]) -> Panel:
    sides = [int(v.max(initial=0)) + 1 for v in (x, y)]
    edges = [np.arange(0, side + step, step) - 0.5 for side, step in ((side, -(-side // MAX_SIDE)) for side in sides)]
    hits = np.histogram2d(x, y, edges)[0].T
    return "hit map", lambda axes: axes.figure.colorbar(axes.pcolormesh(*edges, hits, rasterized=True))


def _cluster_panels(x: NDArray[Any], y: NDArray[Any], data: NDArray[Any], label: str = SUM) -> Iterator[Panel]:
    yield "spectrum", partial(_distribution, data.sum(axis=(1, 2), dtype="f8"), (label, "clusters"))
    yield _hit_map(x, y)


def _corner(group: Any) -> tuple[int, int]:
    receiver, roi = (group.attrs.get(name, (0, 0, 0, 0)) for name in ("receiver_roi", "roi"))
    pedestal = group["pedestal"].attrs if "pedestal" in group else {}
    return pedestal.get("first_column", roi[0]) + receiver[0], pedestal.get("first_row", roi[2]) + receiver[2]


def _maps(group: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yields each map of the pixels, with its title."""
    titles = {"hitmap": "hit map", "pedestal/mean": "pedestal", "pedestal/noise": "noise"}
    if "mask" in group and "noise" in group and group["noise"].ndim == 3:
        for name in filter(group.__contains__, ("pedestal", "noise", "gain")):
            yield from ((f"G{stage} {name}", plane) for stage, plane in enumerate(group[name]))
        titles = {"mask": "mask"}
    elif "gain" in group and "fit" in group:
        titles = {"gain": "gain", "noise": "noise", "mask": "mask"}
    yield from ((title, group[name][:]) for name, title in titles.items() if name in group)


def frame_panels(group: Any) -> Iterator[Panel]:
    if "sources" in group:
        return
    for title, values in _maps(group):
        yield title, partial(_image, values, corner=_corner(group))
    if "gain" in group and "fit" in group:
        yield "gains", partial(_distribution, group["gain"][:].ravel(), ("gain (ADU per keV)", "pixels"))
    if "flat" in group:
        yield _eta_map(group["flat"])
    if "image" in group:
        image = group["image"]
        for counts, (low, high) in zip(image["counts"], pairwise(image["energy_edges"][:]), strict=True):
            title = "photons" if np.isinf([low, high]).all() else f"photons from {low:g} to {high:g}"
            yield title, partial(_image, counts, corner=_corner(group), subpixels=image.attrs["subpixels"])
    if "components" in group:
        x, y, size = (group["components"][name][:MAX_LISTED] for name in ("x", "y", "size"))
        edges = np.arange(min(size.max(initial=1), 500) + 1) + 0.5
        yield "sizes", partial(_distribution, size, ("pixels in a cluster", "clusters"), bins=edges)
        yield _hit_map(x, y)
    if "clusters" in group and "hitmap" not in group:
        x, y, data = (group["clusters"][name][:MAX_LISTED] for name in ("x", "y", "data"))
        yield from _cluster_panels(x, y, data, _sum_label(group))
    if len(group.get("entry/data/data", ())) > 0:
        yield "first frame", partial(_image, group["entry/data/data"][0], corner=_corner(group))


def clust_panels(path: Path, size: int, dtype: str) -> Iterator[Panel]:
    try:
        found = clusters.read(path, size=size, payload=np.dtype(dtype).name, backend="openmp")
    except OSError as error:
        raise ValueError(re.sub("payload$", "dtype", str(error))) from None
    yield from _cluster_panels(found.x, found.y, found.data)
