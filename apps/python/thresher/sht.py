"""Spherical harmonic transforms with healpy's names, arguments and defaults: `import thresher.sht as hp`.

Every other name is healpy's own, where that is installed. Results are in double, and of the first argument's kind:
NumPy's, CuPy's or PyTorch's. Each function makes its own plan; a `Plan` serves repeated calls. `verbose` does nothing,
as in healpy.
"""

import os
from typing import Any, TypeAlias

import numpy as np

from . import _core
from . import _sky_steps as _steps
from ._call import COMPLEX, Buffer, Call
from ._libraries import Array
from ._sky_plan import UNSEEN, Fit, Plan, band_of
from ._sky_steps import Quadrature, Transform

__all__ = [
    "UNSEEN",
    "Fit",
    "Plan",
    "alm2cl",
    "alm2map",
    "almxfl",
    "anafast",
    "map2alm",
    "smoothalm",
    "smoothing",
    "synalm",
    "synfast",
]

_Folder: TypeAlias = str | os.PathLike[str] | None


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        import healpy
    except ImportError as error:
        raise AttributeError(f"{__name__} has no {name!r} of its own, and healpy is not installed") from error
    return getattr(healpy, name)


def _refuse_cut(gal_cut: float) -> None:
    if gal_cut:
        raise NotImplementedError("gal_cut is not supported; mask the map instead")


def map2alm(
    maps: Array,
    lmax: int | None = None,
    mmax: int | None = None,
    iter: int = 3,
    pol: bool = True,
    use_weights: bool = False,
    datapath: _Folder = None,
    gal_cut: float = 0,
    use_pixel_weights: bool = False,
    verbose: bool = True,
) -> Array:
    """The a_lm of maps in RING order: T, or T, E and B of T, Q and U. UNSEEN and masked pixels count as 0.

    A pixel that is NaN or infinite raises ValueError, and so does an iteration that diverges.
    """
    _refuse_cut(gal_cut)
    call = Call(maps)
    given = _steps.take_maps(call, maps)
    quadrature = Quadrature(iter, use_weights, use_pixel_weights, datapath)
    return call.give(Transform.for_maps(call, given, lmax, mmax, pol, quadrature).analyse(given))


def alm2map(
    alms: Array,
    nside: int,
    lmax: int | None = None,
    mmax: int | None = None,
    pixwin: bool = False,
    fwhm: float = 0.0,
    sigma: float | None = None,
    pol: bool = True,
    inplace: bool = False,
    verbose: bool = True,
) -> Array:
    """The maps of a_lm, in RING order, after any Gaussian beam (in radians) and pixel window."""
    call = Call(alms)
    array = _steps.adopt_alm(call, alms)
    band = _steps.band_of_alm(array.shape[-1], lmax, mmax)
    beam = _steps.beam(band.lmax, fwhm, sigma)
    if pixwin:
        beam = _steps.with_pixel_window(beam, nside, band.lmax)
    alm = call.take(array) if beam is None else _filtered(call, alms, array, band, beam, pol, inplace)[0]
    return call.give(Transform(call, nside, band, _steps.fields_of(alm, pol)).synthesise(alm))


def anafast(
    map1: Array,
    map2: Array = None,
    nspec: int | None = None,
    lmax: int | None = None,
    mmax: int | None = None,
    iter: int = 3,
    alm: bool = False,
    pol: bool = True,
    use_weights: bool = False,
    datapath: _Folder = None,
    gal_cut: float = 0,
    use_pixel_weights: bool = False,
) -> Any:
    """The spectra of a map, or of two: TT, or TT, EE, BB, TE, EB and TB. With `alm`, a tuple with the a_lm too."""
    _refuse_cut(gal_cut)
    call = Call(map1)
    quadrature = Quadrature(iter, use_weights, use_pixel_weights, datapath)
    alms, transform = [], None
    for maps in [map1] if map2 is None else [map1, map2]:
        given = _steps.take_maps(call, maps)
        if transform is None or transform.nside != _steps.nside_of(given):
            transform = Transform.for_maps(call, given, lmax, mmax, pol, quadrature)
        alms.append(transform.analyse(given))
        band = transform.band
    spectra = _steps.spectra(call, band, alms[0], alms[-1], nspec)
    return (spectra, *map(call.give, alms)) if alm else spectra


def alm2cl(
    alms1: Array,
    alms2: Array = None,
    lmax: int | None = None,
    mmax: int | None = None,
    lmax_out: int | None = None,
    nspec: int | None = None,
) -> Array:
    """The n (n + 1) / 2 spectra of n rows of a_lm, or of two such sets, diagonal by diagonal."""
    call = Call(alms1)
    first = call.take(_steps.adopt_alm(call, alms1))
    second = first if alms2 is None else call.take(_steps.adopt_alm(call, alms2))
    band = _steps.band_of_alm(first.shape[-1], lmax, mmax)
    if lmax_out is not None and lmax_out < 0:
        raise ValueError(f"lmax_out is {lmax_out}")
    return _steps.spectra(call, band, first, second, nspec)[..., : None if lmax_out is None else lmax_out + 1]


def _filtered(
    call: Call, alms: Any, array: Array, band: _core.Band, beam: Any, pol: bool, inplace: bool
) -> tuple[Buffer, bool]:
    """Filters `array`, which was adopted from `alms`. Says too whether `alms` has been changed in place."""
    rows = alms if isinstance(alms, list | tuple) else [alms]
    inplace = inplace and all(call.is_plain(row, COMPLEX[:1]) for row in rows)
    alm = call.take(array) if inplace else call.take_copy(array)
    _steps.apply_filter(call, band, beam, pol, alm)
    if inplace:
        call.give(alm, array)
    if inplace and rows is alms:
        for row, result in zip(rows, array, strict=True):
            row[...] = result
    return alm, inplace


def almxfl(alm: Array, fl: Array, mmax: int | None = None, inplace: bool = False) -> Array:
    """a_lm times a real function of l, which is 0 beyond its end. Only contiguous complex128 changes in place."""
    return smoothalm(alm, beam_window=fl, mmax=mmax, inplace=inplace)


def smoothalm(
    alms: Array,
    fwhm: float = 0.0,
    sigma: float | None = None,
    beam_window: Array = None,
    pol: bool = True,
    mmax: int | None = None,
    verbose: bool = True,
    inplace: bool = True,
) -> Array:
    """a_lm times a Gaussian beam (in radians), or `beam_window`. Only contiguous complex128 changes in place."""
    call = Call(alms)
    array = _steps.adopt_alm(call, alms)
    band = _steps.band_of_alm(array.shape[-1], None, mmax)
    alm, changed = _filtered(call, alms, array, band, _steps.beam(band.lmax, fwhm, sigma, beam_window), pol, inplace)
    return alms if changed else call.give(alm)


def smoothing(
    map_in: Array,
    fwhm: float = 0.0,
    sigma: float | None = None,
    beam_window: Array = None,
    pol: bool = True,
    iter: int = 3,
    lmax: int | None = None,
    mmax: int | None = None,
    use_weights: bool = False,
    use_pixel_weights: bool = False,
    datapath: _Folder = None,
    verbose: bool = True,
    nest: bool = False,
) -> Array:
    """Maps smoothed by a Gaussian beam (in radians), or `beam_window`. UNSEEN and masked pixels stay so."""
    call = Call(map_in)
    given = _steps.take_maps(call, map_in)
    quadrature = Quadrature(iter, use_weights, use_pixel_weights, datapath)
    transform = Transform.for_maps(call, given, lmax, mmax, pol, quadrature)
    beam = _steps.beam(transform.band.lmax, fwhm, sigma, beam_window)
    alm = transform.analyse(_steps.reordered(call, given, True) if nest else given)
    _steps.apply_filter(call, transform.band, beam, pol, alm)
    smooth = _steps.reordered(call, transform.synthesise(alm), False) if nest else transform.synthesise(alm)
    _core.mark_unseen(call.where, given.core, smooth.core)
    result = call.give(smooth)
    if any(map(np.ma.isMaskedArray, map_in[:3] if isinstance(map_in, list | tuple) else [map_in])):
        return np.ma.masked_equal(result, UNSEEN, copy=False)
    return result


def _random_alm(
    call: Call, cls: Any, lmax: int | None, mmax: int | None, new: bool, most: int
) -> tuple[Buffer, _core.Band]:
    table, axes = _steps.power_table(cls, new)
    lmax = min(table.shape[1] - 1, most) if lmax is None or lmax < 0 else lmax
    band = band_of(lmax, None if mmax is None or mmax < 0 else mmax)
    return _steps.draw(call, band, table, axes), band


def synalm(
    cls: Array, lmax: int | None = None, mmax: int | None = None, new: bool = False, verbose: bool = True
) -> Array:
    """Gaussian a_lm of T from one spectrum, or of T, E and B from four or six.

    The order is TT, TE, EE, BB or TT, TE, TB, EE, EB, BB. With `new` it is TT, EE, BB, TE, and then EB and TB.
    `numpy.random.seed` makes them repeat, but they are not the ones that healpy draws from that seed.
    """
    call = Call(cls)
    return call.give(_random_alm(call, cls, lmax, mmax, new, 2**31)[0])


def synfast(
    cls: Array,
    nside: int,
    lmax: int | None = None,
    mmax: int | None = None,
    alm: bool = False,
    pol: bool = True,
    pixwin: bool = False,
    fwhm: float = 0.0,
    sigma: float | None = None,
    new: bool = False,
    verbose: bool = True,
) -> Any:
    """The maps of `synalm`'s a_lm, as `alm2map` makes them. With `alm`, a tuple with the smoothed a_lm too."""
    call = Call(cls)
    drawn, band = _random_alm(call, cls, lmax, mmax, new, max(3 * nside - 1, 0))
    beam = _steps.beam(band.lmax, fwhm, sigma)
    _steps.apply_filter(call, band, _steps.with_pixel_window(beam, nside, band.lmax) if pixwin else beam, pol, drawn)
    maps = call.give(Transform(call, nside, band, _steps.fields_of(drawn, pol)).synthesise(drawn))
    return (maps, call.give(drawn)) if alm else maps
