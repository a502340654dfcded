"""Places photons within their pixels, by how their charge is shared."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import whole
from ._libraries import Array
from ._stage import Name, Names, Report, Stage, run_job

__all__ = ["EtaHistogram", "FlatField", "Image", "Interpolator", "Photons", "Report", "run"]


def run(inputs: Names, *, output: Name, **options: Any) -> Report:
    """Runs `thresher photons`, from files of clusters, or of frames with `dark=`, to a file.

    It takes any option of the command with underscores for hyphens, as in `flat="flat.h5"` or `windows=(900, 1500)`.
    """
    return run_job("photons", inputs, output, options)


@dataclass(frozen=True)
class FlatField:
    """Is the histogram of eta under even light."""

    kind: str
    counts: NDArray[np.int64]
    """This is [eta x, eta y, window]."""
    range: tuple[float, float]
    """Both etas have equal bins from the first value to the second."""
    windows: tuple[float, ...]
    """These are the edges of the windows of energy."""

    @staticmethod
    def read(file: Name) -> "FlatField":
        """Returns the flat field in an output of `thresher photons`."""
        import h5py

        with h5py.File(os.fspath(file)) as opened:
            if "flat" not in opened:
                raise OSError(f"{file}: has no flat field; name an output of thresher photons")
            flat = opened["flat"]
            edges, windows = flat["eta_edges"][:].tolist(), flat["energy_edges"][:].tolist()
            return FlatField(flat.attrs["eta"], flat["counts"][:], (edges[0], edges[-1]), tuple(windows))


class Photons(NamedTuple):
    """Holds a photon for each cluster, in pixels from the frame's corner. One outside the flat field is at NaN."""

    x: Array
    y: Array
    energy: Array


class Image(NamedTuple):
    """Counts the photons by where they fell."""

    counts: NDArray[np.int64]
    """This is [window, row, column]."""
    outside_flat: int
    """These have no position, since their eta or their energy lies outside the flat field's bins."""
    outside_image: int
    """These lie beyond the edge of the frame, or in none of the image's windows."""


def _edges(windows: Sequence[float] | None) -> list[float]:
    return [] if windows is None else [*map(float, windows)]


class EtaHistogram:
    """Fills a flat field.

    Args:
        kind: eta2, full_eta2, eta3 or cross_eta3.
        bins, range: Of each eta. The range is by default -0.5 to 1.5, or -1 to 1 for the 3x3 kinds.
        windows: The edges of the windows of energy. By default there is one for all.
    """

    def __init__(
        self,
        kind: str = "eta2",
        bins: int = 200,
        range: tuple[float, float] | None = None,
        windows: Sequence[float] | None = None,
    ) -> None:
        self._kind = kind
        self._empty = _core.FlatField(kind, whole(bins, "bins"), range, _edges(windows), np.empty(0, np.int64))
        self._stage = Stage(_core.Stage.flat, self._empty)

    def add(self, data: Array) -> None:
        """Counts payloads [cluster, K, K]."""
        self._stage.take(data=data)

    def flat_field(self) -> FlatField:
        """Returns the histogram of all payloads so far."""
        counts, empty = self._stage.result()[0]["counts"], self._empty
        return FlatField(self._kind, counts, (empty.low, empty.high), tuple(empty.windows))

    def outside(self) -> int:
        """Counts the payloads that fell into no bin."""
        return self._stage.result()[1]["outside_flat"]


class Interpolator:
    """Places photons by a flat field, and counts them in an image. Clusters on a GPU stay there.

    Args:
        flat: What an `EtaHistogram` gives, or `FlatField.read`.
        shape: The rows and columns of a frame. Without them there is no image.
        subpixels: The image's bins along each side of a pixel.
        windows: The edges of the image's windows of energy, if they are not those of the flat field.
        rosenblatt: Removes the correlation of eta x and eta y.
    """

    def __init__(
        self,
        flat: FlatField,
        shape: tuple[int, int] | None = None,
        *,
        subpixels: int = 4,
        windows: Sequence[float] | None = None,
        rosenblatt: bool = False,
    ) -> None:
        counts = np.ascontiguousarray(flat.counts, np.int64)
        own = _core.FlatField(flat.kind, len(counts), flat.range, _edges(flat.windows), counts)
        rows, cols = (whole(side, "shape") for side in ((0, 0) if shape is None else shape))
        options = bool(rosenblatt), rows, cols, whole(subpixels, "subpixels"), _edges(windows), True
        self._stage = Stage(_core.Stage.interpolator, own, *options)

    def add(self, clusters: Any) -> Photons:
        """Takes anything with `x`, `y` and `data`, as a finder gives it. The photons are arrays of the same kind."""
        return Photons(**self._stage.take(data=clusters.data, x=clusters.x, y=clusters.y))

    def image(self) -> Image:
        """Returns the image of all photons so far."""
        columns, outside = self._stage.result()
        return Image(columns["counts"], **outside)
