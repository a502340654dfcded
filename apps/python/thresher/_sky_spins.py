"""Offers healpy's transforms of any spin."""

import numpy as np

from . import _sky_arguments as _arguments
from ._call import Call, whole
from ._libraries import Array
from ._sky_gradients import filtered, is_tracked


def map2alm_spin(maps: Array, spin: int, lmax: int | None = None, mmax: int | None = None) -> list[Array]:
    """Returns E and B of two maps of any spin, in RING order. As in healpy, there is no iteration."""
    analysis = _arguments.Analysis(lmax, mmax, iter=0, spin=whole(spin, "spin"))
    return list(analysis.alm_of(maps))


def alm2map_spin(alms: Array, nside: int, spin: int, lmax: int, mmax: int | None = None) -> list[Array]:
    """Returns the two maps of E and B of any spin. Spin 2 gives Q and U, and spin 0 the maps of -E and -B."""
    call = Call(alms)
    array = _arguments.adopt_alm(call, alms)
    band = _arguments.band_of_alm(array.shape[-1], lmax, mmax)
    alm = array if is_tracked(array) else call.take(array)
    return list(_arguments.synthesise(call, band, alm, nside, True, whole(spin, "spin")))


def alm2map_der1(alm: Array, nside: int, lmax: int | None = None, mmax: int | None = None) -> Array:
    """Returns the map of a_lm, its derivative by theta, and that by phi divided by sin(theta)."""
    call = Call(alm)
    array = _arguments.adopt_alm(call, alm)
    if array.ndim != 1:
        raise TypeError(f"the a_lm have the shape {tuple(array.shape)}, but must be one row")
    band = _arguments.band_of_alm(len(array), lmax, mmax)
    degrees = np.arange(band.lmax + 1.0)
    factors = np.stack([degrees**0, np.sqrt(degrees * (degrees + 1)), 0 * degrees])
    # A monopole alone has no harmonic of spin 1, and the same zeros with any other.
    spin = min(band.lmax, 1)
    if is_tracked(array):
        return _arguments.synthesise(call, band, filtered(array, band, factors), nside, True, spin, has_t=True)
    rows = call.take(call.library.stack([array] * 3))
    step = call.take(call.library.array(factors)).core
    return _arguments.synthesise(call, band, rows, nside, True, spin, has_t=True, filter=step)
