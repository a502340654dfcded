"""Offers spherical harmonic transforms with healpy's names, arguments and defaults: `import thresher.sht as hp`.

Every other name is healpy's own, where that is installed. Results are in double, and of the first argument's kind:
NumPy's, CuPy's or PyTorch's. Each function makes its own plan; a `Plan` serves repeated calls. `verbose` does nothing,
as in healpy. `run` goes from files to a file, as the command does.
"""

import os
from typing import Any, TypeAlias

import numpy as np

from . import _core
from . import _sky_arguments as _arguments
from ._call import COMPLEX, Buffer, Call
from ._libraries import Array
from ._sky_job import Summary, Verification, run
from ._sky_plan import UNSEEN, Fit, Plan

__all__ = [
    "UNSEEN",
    "Fit",
    "Plan",
    "Summary",
    "Verification",
    "alm2cl",
    "alm2map",
    "almxfl",
    "anafast",
    "map2alm",
    "run",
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
    """Returns the a_lm of maps in RING order: T, or T, E and B of T, Q and U. UNSEEN and masked pixels count as 0.

    A pixel that is NaN or infinite raises ValueError, and so does an iteration that diverges.
    """
    _refuse_cut(gal_cut)
    call = Call(maps)
    given = _arguments.take_maps(call, maps)
    analysis = _arguments.Analysis(lmax, mmax, iter, pol, use_weights, use_pixel_weights, datapath)
    alm = _arguments.empty_alm(call, given, analysis.band(given))
    analysis.run(call, [given], [alm])
    return call.give(alm)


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
    """Returns the maps of a_lm, in RING order, after any Gaussian beam (in radians) and pixel window."""
    call = Call(alms)
    array = _arguments.adopt_alm(call, alms)
    band = _arguments.band_of_alm(array.shape[-1], lmax, mmax)
    beam = _arguments.beam(band.lmax, fwhm, sigma)
    if pixwin:
        beam = _arguments.with_pixel_window(beam, nside, band.lmax)
    inplace = inplace and beam is not None and _can_change(call, alms)
    alm = call.take(array) if inplace or beam is None else call.take_copy(array)
    maps = _arguments.synthesise(call, band, alm, nside, pol, filter=_arguments.take_filter(call, beam, pol, alm))
    if inplace:
        _give_back(call, alm, array, alms)
    return maps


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
    """Returns the spectra of a map, or of two: TT, or TT, EE, BB, TE, EB and TB. With `alm`, the a_lm follow them."""
    _refuse_cut(gal_cut)
    call = Call(map1)
    analysis = _arguments.Analysis(lmax, mmax, iter, pol, use_weights, use_pixel_weights, datapath)
    given = [_arguments.take_maps(call, maps) for maps in ([map1] if map2 is None else [map1, map2])]
    alms = [_arguments.empty_alm(call, maps, analysis.band(maps)) for maps in given]
    spectra = _arguments.empty_spectra(call, analysis.band(given[0]), alms[0], alms[-1])
    if given[0].shape[-1] == given[-1].shape[-1]:
        analysis.run(call, given, alms, spectra=spectra.core)
    else:  # Each nside needs a plan of its own.
        analysis.run(call, given[1:], alms[1:])
        analysis.run(call, given[:1], alms, spectra=spectra.core)
    result = call.give(spectra)[:nspec]
    return (result, *map(call.give, alms)) if alm else result


def alm2cl(
    alms1: Array,
    alms2: Array = None,
    lmax: int | None = None,
    mmax: int | None = None,
    lmax_out: int | None = None,
    nspec: int | None = None,
) -> Array:
    """Returns the n (n + 1) / 2 spectra of n rows of a_lm, or of two such sets, diagonal by diagonal."""
    call = Call(alms1)
    first = call.take(_arguments.adopt_alm(call, alms1))
    second = first if alms2 is None else call.take(_arguments.adopt_alm(call, alms2))
    band = _arguments.band_of_alm(first.shape[-1], lmax, mmax)
    if lmax_out is not None and lmax_out < 0:
        raise ValueError(f"lmax_out is {lmax_out}")
    spectra = _arguments.empty_spectra(call, band, first, second)
    _core.run_recipe(call.where, _core.SkySetup(band), _core.Recipe([first.core, second.core], spectra=spectra.core))
    return call.give(spectra)[:nspec][..., : None if lmax_out is None else lmax_out + 1]


def _can_change(call: Call, alms: Any) -> bool:
    return all(call.is_plain(row, COMPLEX[:1]) for row in (alms if isinstance(alms, list | tuple) else [alms]))


def _give_back(call: Call, alm: Buffer, array: Array, alms: Any) -> None:
    """Brings changed a_lm into the caller's `alms`, from which `array` was adopted."""
    call.give(alm, array)
    if isinstance(alms, list | tuple):
        for row, result in zip(alms, array, strict=True):
            row[...] = result


def almxfl(alm: Array, fl: Array, mmax: int | None = None, inplace: bool = False) -> Array:
    """Multiplies a_lm by a real function of l, or 0 beyond its end. Only contiguous complex128 changes in place."""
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
    """Multiplies a_lm by a Gaussian beam in radians, or `beam_window`. Only contiguous complex128 changes in place."""
    call = Call(alms)
    array = _arguments.adopt_alm(call, alms)
    band = _arguments.band_of_alm(array.shape[-1], None, mmax)
    beam = _arguments.beam(band.lmax, fwhm, sigma, beam_window)
    inplace = inplace and _can_change(call, alms)
    alm = call.take(array) if inplace else call.take_copy(array)
    recipe = _core.Recipe([alm.core], filter=_arguments.take_filter(call, beam, pol, alm))
    _core.run_recipe(call.where, _core.SkySetup(band), recipe)
    if not inplace:
        return call.give(alm)
    _give_back(call, alm, array, alms)
    return alms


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
    """Smooths maps by a Gaussian beam (in radians), or `beam_window`. UNSEEN and masked pixels stay so."""
    call = Call(map_in)
    given = _arguments.take_maps(call, map_in)
    analysis = _arguments.Analysis(lmax, mmax, iter, pol, use_weights, use_pixel_weights, datapath)
    band = analysis.band(given)
    alm = _arguments.empty_alm(call, given, band)
    beam = _arguments.take_filter(call, _arguments.beam(band.lmax, fwhm, sigma, beam_window), pol, alm)
    smooth = call.empty((*alm.shape[:-1], given.shape[-1]), np.float64)
    analysis.run(call, [given], [alm], nested=bool(nest), filter=beam, output=smooth.core)
    result = call.give(smooth)
    if any(map(np.ma.isMaskedArray, map_in[:3] if isinstance(map_in, list | tuple) else [map_in])):
        return np.ma.masked_equal(result, UNSEEN, copy=False)
    return result


def synalm(
    cls: Array, lmax: int | None = None, mmax: int | None = None, new: bool = False, verbose: bool = True
) -> Array:
    """Draws Gaussian a_lm of T from one spectrum, or of T, E and B from four or six.

    The order is TT, TE, EE, BB or TT, TE, TB, EE, EB, BB. With `new` it is TT, EE, BB, TE, and then EB and TB.
    `numpy.random.seed` makes them repeat, but they are not the ones that healpy draws from that seed.
    """
    call = Call(cls)
    band, alm, draw = _arguments.drawing(call, cls, lmax, mmax, new, 2**31)
    _core.run_recipe(call.where, _core.SkySetup(band), _core.Recipe([alm.core], **draw))
    return call.give(alm)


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
    """Returns the maps of `synalm`'s a_lm, as `alm2map` makes them. With `alm`, the smoothed a_lm follow them."""
    call = Call(cls)
    band, drawn, draw = _arguments.drawing(call, cls, lmax, mmax, new, max(3 * nside - 1, 0))
    beam = _arguments.beam(band.lmax, fwhm, sigma)
    if pixwin:
        beam = _arguments.with_pixel_window(beam, nside, band.lmax)
    maps = _arguments.synthesise(
        call, band, drawn, nside, pol, filter=_arguments.take_filter(call, beam, pol, drawn), **draw
    )
    return (maps, call.give(drawn)) if alm else maps
