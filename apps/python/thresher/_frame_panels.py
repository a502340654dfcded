"""Draws frames, and what is found in them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._panel import Panel


def _image(values: NDArray[Any], axes: Any, corner: tuple[int, int] = (0, 0)) -> None:
    """`corner` is the detector's column and row of the first pixel."""
    (left, bottom), (rows, cols) = np.subtract(corner, 0.5), values.shape
    axes.figure.colorbar(axes.imshow(values, origin="lower", extent=(left, left + cols, bottom, bottom + rows)))


def _corner(acquisition: Any) -> tuple[int, int]:
    pedestal, receiver = acquisition["pedestal"].attrs, acquisition.attrs.get("receiver_roi", (0, 0, 0, 0))
    return pedestal["first_column"] + receiver[0], pedestal["first_row"] + receiver[2]


def frame_panels(group: Any) -> Iterator[Panel]:
    for title, name in (("hit map", "hitmap"), ("pedestal", "pedestal/mean"), ("noise", "pedestal/noise")):
        if name in group and "hitmap" in group and "sources" not in group:
            yield title, partial(_image, group[name][:], corner=_corner(group))
    if len(group.get("entry/data/data", ())) > 0:
        yield "first frame", partial(_image, group["entry/data/data"][0])


def clust_panels(path: Path, size: int, dtype: str) -> Iterator[Panel]:
    record = np.dtype([("x", "u2"), ("y", "u2"), ("data", dtype, size * size)])
    centres, sums = [np.empty((2, 0), "u2")], [np.empty(0)]
    with path.open("rb") as file:
        while head := file.read(8):
            count = int.from_bytes(head[4:], "little")
            if len(head) < 8 or count * record.itemsize > path.stat().st_size - file.tell():
                raise ValueError(f"{path} does not hold {size}x{size} clusters of {dtype}; give its size and dtype")
            clusters = np.frombuffer(file.read(count * record.itemsize), record)
            centres.append(np.stack([clusters["y"], clusters["x"]]))
            sums.append(clusters["data"].sum(axis=1, dtype="f8"))
    y, x = np.concatenate(centres, axis=1).astype(int)
    yield "spectrum", lambda axes: axes.hist(np.concatenate(sums), 200)
    sides = [v.max(initial=0) + 1 for v in (x, y)]
    edges = [np.arange(0, side + step, step) - 0.5 for side, step in ((side, -(-side // 2048)) for side in sides)]
    hits = np.histogram2d(x, y, edges)[0].T
    yield "hit map", lambda axes: axes.figure.colorbar(axes.pcolormesh(*edges, hits, rasterized=True))
