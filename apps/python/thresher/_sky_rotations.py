"""Rotates a_lm and maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from . import _sky_arguments as _arguments
from ._call import COMPLEX, Call
from ._libraries import Array, to_numpy


def _angles(psi: float, theta: float, phi: float, matrix: Any) -> _core.EulerAngles:
    if matrix is None:
        return _core.EulerAngles(float(psi), float(theta), float(phi))
    if psi or theta or phi:
        raise ValueError("give either the angles or the matrix")
    if (given := to_numpy(matrix)).shape != (3, 3):
        raise ValueError(f"the matrix has the shape {given.shape}, but must be 3 x 3")
    return _core.EulerAngles.of(given.astype(float).ravel().tolist())


def rotate_alm(
    alm: Array,
    psi: float = 0.0,
    theta: float = 0.0,
    phi: float = 0.0,
    matrix: Array = None,
    lmax: int | None = None,
    mmax: int | None = None,
) -> None:
    """Rotates complex a_lm in place, as the sky turns by psi about z, theta about the fixed y, and phi about z.

    The angles are in radians. A `matrix`, such as `Rotator(coord="GC").mat`, may take their place.
    """
    call = Call(alm)
    library, rows = call.library, alm if isinstance(alm, list | tuple) else [alm]
    if not all(library.owns(row) and library.dtype(row) in COMPLEX and library.is_writable(row) for row in rows):
        raise ValueError("the a_lm are rotated in place, so they must be complex arrays that can be written")
    array = call.adopt(alm, "the a_lm", COMPLEX[:1])
    _arguments.check_rows(array, "the a_lm")
    band, rotation = _arguments.band_of_alm(array.shape[-1], lmax, mmax), _angles(psi, theta, phi, matrix)
    buffer = call.take(array)
    _core.run_recipe(call.where, _core.SkySetup(band), _core.Recipe([buffer.core], rotation=rotation))
    _arguments.give_back(call, buffer, array, alm)


def rotate_map(
    maps: Array,
    coord: Sequence[str] | None = None,
    *,
    psi: float = 0.0,
    theta: float = 0.0,
    phi: float = 0.0,
    matrix: Array = None,
    lmax: int | None = None,
    iter: int = 3,
    pol: bool = True,
    nest: bool = False,
) -> Array:
    """Returns T, or T, Q and U, in other coordinates. It goes through the a_lm, so unseen pixels become zeros.

    Args:
        coord: Two of G (Galactic), E (ecliptic) and C (equatorial): "GC" goes from Galactic to equatorial.
        psi, theta, phi, matrix: Instead of `coord`, as for `rotate_alm`.
        lmax, iter, pol, nest: As for `smoothing`.
    """
    if coord is None:
        rotation = _angles(psi, theta, phi, matrix)
    elif len(coord) != 2 or any(len(frame) != 1 for frame in coord) or psi or theta or phi or matrix is not None:
        raise ValueError(f"coord is {coord!r}, but must be two of G, E and C, and comes without angles or a matrix")
    else:
        rotation = _core.EulerAngles.between(coord[0].upper(), coord[1].upper())
    call = Call(maps)
    given, analysis = _arguments.take_maps(call, maps), _arguments.Analysis(lmax, None, iter, pol)
    alm = _arguments.empty_alm(call, given, analysis.band(given))
    rotated = call.empty(given.shape, np.float64)
    analysis.run(call, [given], [alm], nested=bool(nest), rotation=rotation, output=rotated.core)
    return call.give(rotated)
