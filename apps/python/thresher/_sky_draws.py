"""Translates healpy's lists of spectra into the step of a recipe that draws a_lm."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import COMPLEX, REAL, Buffer, Call
from ._sky_arguments import padded
from ._sky_plan import band_of

_HINT = "; is `new` right for the order of these spectra?"


def _by_diagonals(cls: Any, new: bool) -> list[Any]:
    """Returns n (n + 1) / 2 spectra in the new order."""
    if len(cls) == 4:
        return [*cls, None, None] if new else [cls[0], cls[2], cls[3], cls[1], None, None]
    fields = math.isqrt(2 * len(cls))
    if fields == 0 or fields * (fields + 1) != 2 * len(cls):
        raise TypeError(f"there are {len(cls)} spectra, but must be 4, or n (n + 1) / 2 for n fields")
    first, second = np.triu_indices(fields)
    return list(cls) if new else [cls[int(i)] for i in np.lexsort((first, second - first))]


def _table(rows: list[Any], lmax: int) -> NDArray[np.float64]:
    table = np.stack([padded([] if row is None else row, "a spectrum", lmax) for row in rows])
    if table.dtype in COMPLEX:
        raise TypeError("a spectrum is complex")
    return table


def drawing(
    call: Call, cls: Any, lmax: int | None, mmax: int | None, new: bool, most: int
) -> tuple[_core.Band, Buffer, dict[str, Any]]:
    """Returns the band, room for the a_lm, and the recipe's step that draws them. `most` limits a default lmax."""
    is_alone = len(cls) > 0 and cls[0] is not None and np.ndim(cls[0]) == 0
    rows = [cls] if is_alone else _by_diagonals(cls, new)
    if lmax is None or lmax < 0:
        lmax = min(max((len(row) for row in rows if row is not None), default=0) - 1, most)
    band = band_of(lmax, None if mmax is None or mmax < 0 else mmax)
    fields, power = math.isqrt(2 * len(rows)), _table(rows, band.lmax)
    if fields in (1, 3):
        _core.check_covariance(power.ravel(), band.lmax + 1, _HINT)
        name, values = "power", power
    else:
        name, values = "mixing", _core.mixing_of(power.ravel(), fields, _HINT).reshape(power.shape)
    alm = call.empty((band.size,) if is_alone else (fields, band.size), np.complex128)
    seed = int(np.random.randint(2**63, dtype=np.uint64))
    step = {name: call.take(call.adopt(values, "the spectra", REAL)).core, "seed": seed, "draws_low_degrees": True}
    return band, alm, step
