"""Fits one model to many curves at once, by Levenberg-Marquardt, from start values that it takes from the data.

`x` is [point], `y` is [..., point], and `sigma` has the points' errors in the shape of `y`. With `counts=True` the
errors are sqrt(max(y, 1)). A point is left out if its value is not finite, or its error is not positive. Curves on a
GPU stay there.
"""

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._libraries import Array, to_numpy
from ._stage import Stage

__all__ = ["Fits", "falling_s_curve", "gaussian", "line", "rising_s_curve"]


class Fits(NamedTuple):
    """Holds the outcome for each curve, as arrays of the kind of `y`."""

    parameters: Array
    """This is [..., parameter]."""
    errors: Array
    """Without errors of the points, these come from the scatter about the fit. They are NaN unless it converged."""
    chi2: Array
    converged: Array


def _fit(model: _core.FitModel, x: Any, y: Array, sigma: Array, counts: bool, near_peak: bool = False) -> Fits:
    points = np.array(to_numpy(x), np.float64)
    if points.ndim != 1:
        raise ValueError(f"x has the shape {points.shape}, but must have one axis")
    stage = Stage(_core.Stage.fitter, model, points, bool(counts), bool(near_peak), like=y)
    found = stage.take(("f8", "f4", "u4"), y=y, **({} if sigma is None else {"sigma": sigma}))
    return Fits(**found | {"converged": found["converged"] != 0})


def gaussian(x: Any, y: Array, sigma: Array = None, *, counts: bool = False, near_peak: bool = False) -> Fits:
    """Fits p0 exp(-(x - p1)² / (2 p2²)). `near_peak` ends with the points from 1.5 widths below the peak to 3 above."""
    return _fit(_core.FitModel.gaussian, x, y, sigma, counts, near_peak)


def line(x: Any, y: Array, sigma: Array = None, *, counts: bool = False) -> Fits:
    """Fits p0 x + p1."""
    return _fit(_core.FitModel.line, x, y, sigma, counts)


def rising_s_curve(x: Any, y: Array, sigma: Array = None, *, counts: bool = False) -> Fits:
    """Fits p0 + p1 x + (1 + erf((x - p2) / (√2 p3))) (p4 + p5 (x - p2)) / 2."""
    return _fit(_core.FitModel.rising_s_curve, x, y, sigma, counts)


def falling_s_curve(x: Any, y: Array, sigma: Array = None, *, counts: bool = False) -> Fits:
    """Fits p0 + p1 x + (1 - erf((x - p2) / (√2 p3))) (p4 + p5 (x - p2)) / 2."""
    return _fit(_core.FitModel.falling_s_curve, x, y, sigma, counts)
