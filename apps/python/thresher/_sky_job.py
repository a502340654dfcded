"""Runs the operations of `thresher sht` from files to a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._keywords import as_text
from ._sky_plan import Fit, fits_of

_Path: TypeAlias = str | os.PathLike[str]


class Verification(NamedTuple):
    """Holds the largest differences from the second computation and from direct sums, each with its bound."""

    whole: float
    whole_bound: float
    sampled: float
    sampled_bound: float


@dataclass(frozen=True)
class Summary:
    """Holds what the command prints at its end."""

    nside: int
    """This is 0 for a CAR map."""
    lmax: int
    mmax: int
    components: int
    """This is 1 for T, and 3 for T with its polarisation."""
    fits: list[list[Fit]]
    """Each input has a fit for each map that was analysed."""
    sky_fractions: list[list[float]]
    """An input with a mask or unseen pixels has the mean square of its weights, in T and in any polarisation."""
    spectrum: NDArray[np.float64]
    """This is the first sky's C_l of TT, or of EE if it has no T. After `decouple` it has their bandpowers."""
    ell: NDArray[np.float64]
    """This is the mean l of each of those bandpowers."""
    notices: list[str]
    seconds: float
    verification: Verification | None
    timings: dict[str, float]
    """With `timings=True`, this has the seconds of each stage and kernel."""


def run(
    operation: Literal["map2alm", "alm2map", "anafast", "decouple", "smooth", "rotate", "synfast"],
    inputs: _Path | Sequence[_Path],
    *,
    output: _Path,
    **options: Any,
) -> Summary:
    """Runs `thresher sht OPERATION`, with the command's options as keywords: `--fwhm-arcmin 30` is `fwhm_arcmin=30`.

    A fault in a file raises OSError, an unknown option TypeError, and a wrong value ValueError. Neither an error nor
    Ctrl-C leaves a partial file.
    """
    keywords = {"inputs": inputs, "output": output} | options
    listed = ", ".join(f"{name}={value!a}" for name, value in keywords.items())
    found = _core.run_sky_job(operation, as_text(keywords), f"thresher.sht.run({operation!a}, {listed})")
    skies, notices, verified = found.pop("inputs"), found.pop("notices"), found.pop("verified")
    return Summary(
        fits=[fits_of(fits) for fits, _ in skies],
        sky_fractions=[fractions for _, fractions in skies],
        notices=[notice.decode(errors="backslashreplace") for notice in notices],
        verification=Verification(*verified) if verified else None,
        **found,
    )
