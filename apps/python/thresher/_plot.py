"""Draws the files that thresher writes."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import sht
from ._histogram import Histogram, read_histogram

Panel: TypeAlias = tuple[str, Callable[[Any], None]]
"""A title, and what draws on its axes."""

MAX_PANELS = 36


def _histogram(histogram: Histogram, axes: Any) -> None:
    edges = [axis.edges for axis in histogram.axes]
    if len(edges) == 1:
        axes.stairs(histogram.values(), edges[0], fill=True)
    else:
        axes.figure.colorbar(axes.pcolormesh(*edges, histogram.values().T, rasterized=True))


def _image(values: NDArray[Any], axes: Any, corner: tuple[int, int] = (0, 0)) -> None:
    """`corner` is the detector's column and row of the first pixel."""
    (left, bottom), (rows, cols) = np.subtract(corner, 0.5), values.shape
    axes.figure.colorbar(axes.imshow(values, origin="lower", extent=(left, left + cols, bottom, bottom + rows)))


def _corner(acquisition: Any) -> tuple[int, int]:
    pedestal, receiver = acquisition["pedestal"].attrs, acquisition.attrs.get("receiver_roi", (0, 0, 0, 0))
    return pedestal["first_column"] + receiver[0], pedestal["first_row"] + receiver[2]


def _cut_flow(names: list[str], events: NDArray[np.int64], axes: Any) -> None:
    axes.barh(range(len(names)), events, tick_label=names)
    axes.yaxis.set_inverted(True)


def _spectrum(cl: NDArray[np.float64], axes: Any) -> None:
    degrees = np.arange(len(cl))
    axes.plot(degrees, degrees * (degrees + 1) * cl / (2 * np.pi), linewidth=0.8)
    axes.set(xlabel="l", ylabel="l (l + 1) C_l / 2π")


def _sky(pixels: NDArray[Any], nested: bool, axes: Any) -> None:
    import healpy

    nside = healpy.npix2nside(len(pixels))
    image = healpy.projector.MollweideProj(xsize=1000).projmap(pixels, partial(healpy.vec2pix, nside, nest=nested))
    image = np.ma.masked_where(~np.isfinite(image) | healpy.mask_bad(image), image)
    axes.figure.colorbar(axes.imshow(image, origin="lower", cmap="RdBu_r"), orientation="horizontal", shrink=0.7)
    axes.set_axis_off()


def _sky_panels(kind: str, rows: Any, nested: bool = False, mmax: int | None = None) -> Iterator[Panel]:
    if kind == "map":
        return ((name, partial(_sky, row, nested)) for name, row in zip("TQU", rows, strict=False))
    spectra = sht.alm2cl(rows[:], mmax=mmax) if kind == "alm" else rows
    names = ["TT", "EE", "BB", "TE", "EB", "TB"]
    return ((name, partial(_spectrum, row)) for name, row in zip(names, spectra, strict=False))


def _group_panels(group: Any) -> Iterator[Panel]:
    for name, histogram in group.get("histograms", {}).items():
        yield name, partial(_histogram, read_histogram(histogram))
    if "cutflow" in group and (len(group["cutflow/name"]) > 1 or "histograms" not in group):
        yield "cut flow", partial(_cut_flow, list(group["cutflow/name"].asstr()), group["cutflow/events"][:])
    for title, name in (("hit map", "hitmap"), ("pedestal", "pedestal/mean"), ("noise", "pedestal/noise")):
        if name in group and "hitmap" in group and "sources" not in group:
            yield title, partial(_image, group[name][:], corner=_corner(group))
    if len(group.get("entry/data/data", ())) > 0:
        yield "first frame", partial(_image, group["entry/data/data"][0])
    for kind in {"map", "alm", "cl"} & set(group) if "sources" not in group else ():
        facts = group[kind].attrs
        yield from _sky_panels(kind, group[kind], facts.get("ORDERING") == "NESTED", facts["mmax"])


def _simulated_event_panels(path: Path) -> Iterator[Panel]:
    from . import events

    for name, histogram in events.run(path).histograms.items():
        yield name, partial(_histogram, histogram)


def _hdf5_panels(path: Path) -> Iterator[Panel]:
    import h5py

    with h5py.File(path) as file:
        if "thresher_format" not in file.attrs:
            raise ValueError(f"{path} was not written by thresher")
        if "inputs" in file and "sources" not in file:
            for number in sorted(file["inputs"], key=int):
                yield from ((f"{number}: {title}", draw) for title, draw in _group_panels(file["inputs"][number]))
            return
        panels = list(_group_panels(file))
        is_frames = "entry" in file
    yield from panels if panels or is_frames else _simulated_event_panels(path)


def _fits_panels(path: Path) -> Iterator[Panel]:
    from astropy.io import fits

    with fits.open(path) as file:
        if "THRESHER" not in file[0].header:
            raise ValueError(f"{path} was not written by thresher")
        header, table = file[1].header, file[1].data
        if "INDEX" in table.names:
            alm = np.stack([part.data["REAL"] + 1j * part.data["IMAG"] for part in file[1:]])
            yield from _sky_panels("alm", alm, mmax=header["MAX-MPOL"])
        else:
            rows = [np.array(table[name]).ravel() for name in table.names]
            yield from _sky_panels("map" if "PIXTYPE" in header else "cl", rows, header.get("ORDERING") == "NESTED")


def _clust_panels(path: Path, size: int, dtype: str) -> Iterator[Panel]:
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


def plot(
    file: str | os.PathLike[str], output: str | os.PathLike[str] | None = None, *, size: int = 3, dtype: str = "int32"
) -> Any:
    """Draws a file that thresher wrote, with up to 36 panels, and returns matplotlib's figure.

    Args:
        file: HDF5, FITS or `.clust`.
        output: Saves the picture there, instead of leaving it for `matplotlib.pyplot.show`.
        size, dtype: Of the clusters in a `.clust` file, which does not record them.
    """
    try:
        import matplotlib as mpl
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "thresher.plot needs matplotlib and healpy: install thresher with its extra [plot]"
        ) from error

    path = Path(file)
    with path.open("rb") as opened:
        is_fits = opened.read(6) == b"SIMPLE"
    is_clust = path.suffix.lower() == ".clust"
    found = _fits_panels(path) if is_fits else _clust_panels(path, size, dtype) if is_clust else _hdf5_panels(path)
    panels = [panel for _, panel in zip(range(MAX_PANELS), found, strict=False)]
    if not panels:
        raise ValueError(f"{path} has nothing to draw")
    columns = len(panels) if len(panels) < 5 else max(3, math.isqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):  # Names from a file stay text.
        figure = pyplot.figure(figsize=(4 * columns, 3 * rows), layout="constrained")
        for place, (title, draw) in enumerate(panels, 1):
            draw(figure.add_subplot(rows, columns, place, title=title))
        if output is not None:
            figure.savefig(output)
            pyplot.close(figure)
    return figure
