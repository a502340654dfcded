"""Turns a detector's raw frames into energies, and makes the maps for that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import whole
from ._keywords import as_text
from ._libraries import Array, to_numpy
from ._stage import Name, Names, Report, Stage, host_map, run_job

__all__ = [
    "Corrector",
    "Report",
    "StageAverager",
    "StagePedestals",
    "gain_maps",
    "pixel_map",
    "run_correct",
    "run_pedestal",
]


def run_correct(inputs: Names, *, output: Name, **options: Any) -> Report:
    """Runs `thresher correct`. It takes any option of the command, as in `dark="dark.h5"` or `common_mode="row"`."""
    return run_job("correct", inputs, output, options)


def run_pedestal(inputs: Names, *, output: Name, **options: Any) -> Report:
    """Runs `thresher pedestal` on darks that force JUNGFRAU's stages. It takes any option of the command."""
    return run_job("pedestal", inputs, output, options)


def pixel_map(name: str) -> NDArray[np.int64]:
    """Returns each pixel's place in a stored frame, for moench03, moench05, moench05_1g or moench05_old."""
    places, cols = _core.pixel_map(name)
    return places.reshape(-1, cols)


def gain_maps(modules: Names, hg0: bool = False) -> NDArray[np.float64]:
    """Reads PSI's binary gain maps as ADU per keV [3, rows, 1024], with the modules below each other."""
    return _core.gain_maps(as_text({"modules": modules, "backend": "openmp"}), hg0).reshape(3, -1, 1024)


class StagePedestals(NamedTuple):
    """Holds what the darks show. Each is [3, rows, columns], and the first two are NaN without a sample."""

    pedestal: NDArray[np.float64]
    noise: NDArray[np.float64]
    samples: NDArray[np.int64]


class StageAverager:
    """Sums a JUNGFRAU's darks for each pixel and stage. They may force the stages in any order."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._stage = Stage(_core.Stage.averager, *(whole(side, "shape") for side in shape))

    def add(self, darks: Array) -> None:
        """Takes uint16 [frame, row, column]."""
        self._stage.take(("u2",), frames=darks)

    def pedestals(self) -> StagePedestals:
        """Returns the pedestals of all darks so far."""
        return StagePedestals(**self._stage.result()[0])


class Corrector:
    """Computes (value - pedestal - common mode) / gain in float32. Frames on a GPU stay there.

    Args:
        pedestal: [rows, columns], or [3, rows, columns] for JUNGFRAU's stages. It is NaN for a pixel to leave out.
        gain: ADU per keV in the same shape. Without it the result is in ADU.
        common_mode: "row", "column", "frame", or a block's rows and columns such as "256x64".
        pixel_map: For each pixel, its place in a stored frame.
    """

    def __init__(
        self, pedestal: Array, gain: Array = None, *, common_mode: str | None = None, pixel_map: Array = None
    ) -> None:
        shape = to_numpy(pedestal).shape
        if len(shape) < 2 or shape[:-2] not in ((), (3,)):
            raise ValueError(f"pedestal has the shape {shape}, but must be [rows, columns] or [3, rows, columns]")
        maps = host_map(pedestal, "pedestal", shape), host_map(gain, "gain", shape)
        places = host_map(pixel_map, "pixel_map", shape[-2:], np.int64)
        self._stage = Stage(_core.Stage.corrector, *shape[-2:], *maps, places, common_mode or "")

    def correct(self, frames: Array) -> Array:
        """Takes uint16, uint32 or float32 [frame, row, column]. A sample that never arrived becomes NaN."""
        return self._stage.take(frames=frames)["frames"]
