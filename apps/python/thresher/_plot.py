"""Draws the files that thresher writes."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._event_panels import event_panels, simulated_event_panels
from ._frame_panels import clust_panels, frame_panels, with_labels
from ._panel import Panel
from ._sky_panels import fits_panels, sky_panels

MAX_PANELS = 36


def _group_panels(group: Any) -> Iterator[Panel]:
    yield from (with_labels(group, panel) for panel in event_panels(group))
    for panels in (frame_panels, sky_panels):
        yield from panels(group)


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
        has_events = "events" in file or "nMuon" in file
    yield from simulated_event_panels(path) if has_events and not panels else panels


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
    found = fits_panels(path) if is_fits else clust_panels(path, size, dtype) if is_clust else _hdf5_panels(path)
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
