"""Finds each pixel's gain from where its spectrum has a line of known energy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import whole
from ._libraries import Array
from ._stage import Name, Names, Report, Stage, run_job
from .fit import Fits

__all__ = ["Calibration", "PixelSpectra", "Report", "run"]


def run(inputs: Names, *, energy: float, output: Name, **options: Any) -> Report:
    """Runs `thresher calibrate`, from files of clusters, or of frames with `dark=`, to a file. `energy` is in keV.

    It takes any option of the command with underscores for hyphens, as in `range=(600, 1800)` or `samples=True`.
    """
    return run_job("calibrate", inputs, output, {"energy": energy, **options})


class Calibration(NamedTuple):
    """Holds maps of the pixels. A `ClusterFinder` takes the first two."""

    gain: NDArray[np.float64]
    """This is in ADU per keV, and NaN for a masked pixel."""
    mask: NDArray[np.bool_]
    """This is True for a pixel without a usable peak."""
    fits: Fits
    spectra: NDArray[np.uint32]
    """This is [row, column, bin]."""


class PixelSpectra:
    """Keeps a spectrum for each pixel on the device. Fill it either from clusters or from samples.

    Args:
        shape: The rows and columns of a frame.
        energy: Of the line, in keV.
        range, bins: Of each spectrum, in ADU.
        least_photons: A pixel with fewer under its fitted peak is masked.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        energy: float,
        range: tuple[float, float],
        bins: int = 100,
        *,
        least_photons: float = 20,
    ) -> None:
        rows, cols = (whole(side, "shape") for side in shape)
        options = rows, cols, whole(bins, "bins"), range, float(energy), float(least_photons)
        self._stage = Stage(_core.Stage.spectra, *options)

    def add_clusters(self, clusters: Any) -> None:
        """Counts each cluster's sum at its centre. It takes anything with `x`, `y` and `data`."""
        self._stage.take(data=clusters.data, x=clusters.x, y=clusters.y)

    def add_samples(self, frames: Array) -> None:
        """Counts every sample of float32 frames [frame, row, column], as `frames.Corrector` gives them."""
        self._stage.take(("f4",), frames=frames)

    def calibrate(self) -> Calibration:
        """Fits the spectra as they are now."""
        maps = self._stage.result()[0]
        fits = Fits(maps["fit/parameters"], maps["fit/errors"], maps["fit/chi2"], maps["fit/converged"] != 0)
        return Calibration(maps["gain"], maps["mask"] != 0, fits, maps["spectra/counts"])
