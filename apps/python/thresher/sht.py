"""Offers spherical harmonic transforms with healpy's names, arguments and defaults: `import thresher.sht as hp`.

Every other name is healpy's own, where that is installed. Results are in double, and of the first argument's kind:
NumPy's, CuPy's or PyTorch's. PyTorch can differentiate the transforms. The functions keep their last plans, until
`drop_plans`, and a `Plan` adds batches and other grids. `verbose` does nothing, as in healpy. A `Workspace` undoes a
mask, and `run` goes from files to a file, as the command does.
"""

import os
from typing import Any, TypeAlias

import numpy as np

from . import _core
from . import _sky_arguments as _arguments
from . import _sky_gradients as _gradients
from ._call import COMPLEX, Call
from ._libraries import Array
from ._sky_cache import drop_plans, keep_plans
from ._sky_draws import drawing as _drawing
from ._sky_job import Summary, Verification, run
from ._sky_masks import Bins, Measurement, Workspace, apodise, coupling_matrix
from ._sky_plan import UNSEEN, Fit, Plan
from ._sky_rotations import rotate_alm, rotate_map
from ._sky_spins import alm2map_der1, alm2map_spin, map2alm_spin

__all__ = [
    "UNSEEN",
    "Bins",
    "Fit",
    "Measurement",
    "Plan",
    "Summary",
    "Verification",
    "Workspace",
    "alm2cl",
    "alm2map",
    "alm2map_der1",
    "alm2map_spin",
    "almxfl",
    "anafast",
    "apodise",
    "coupling_matrix",
    "drop_plans",
    "keep_plans",
    "map2alm",
    "map2alm_spin",
    "rotate_alm",
    "rotate_map",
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

    So do those less than `gal_cut` degrees from the equator. A pixel that is NaN or infinite raises ValueError, and so
    does an iteration that diverges.
    """
    return _arguments.Analysis(lmax, mmax, iter, pol, use_weights, use_pixel_weights, datapath, gal_cut).alm_of(maps)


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
    if _gradients.is_tracked(array):
        return _arguments.synthesise(call, band, _arguments.filter_tracked(array, band, beam, pol), nside, pol)
    inplace = inplace and beam is not None and _can_change(call, alms)
    alm = call.take(array) if inplace or beam is None else call.take_copy(array)
    maps = _arguments.synthesise(call, band, alm, nside, pol, filter=_arguments.take_filter(call, beam, pol, alm))
    if inplace:
        _arguments.give_back(call, alm, array, alms)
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
    analysis = _arguments.Analysis(lmax, mmax, iter, pol, use_weights, use_pixel_weights, datapath, gal_cut)
    skies = [map1] if map2 is None else [map1, map2]
    if _gradients.is_tracked(*skies):
        tracked = [analysis.alm_of(maps) for maps in skies]
        found = alm2cl(tracked[0], tracked[-1], lmax, mmax, nspec=nspec)
        return (found, *tracked) if alm else found
    call = Call(map1)
    given = [_arguments.take_maps(call, maps) for maps in skies]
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
    if lmax_out is not None and lmax_out < 0:
        raise ValueError(f"lmax_out is {lmax_out}")
    call = Call(alms2 if _gradients.is_tracked(alms2) else alms1)
    arrays = [_arguments.adopt_alm(call, alms) for alms in ([alms1] if alms2 is None else [alms1, alms2])]
    band = _arguments.band_of_alm(arrays[0].shape[-1], lmax, mmax)
    if _gradients.is_tracked(*arrays):
        _arguments.check_same_shapes(arrays[0], arrays[-1])
        found = _gradients.spectra(arrays[0], arrays[-1], band)
    else:
        alms = [call.take(array) for array in arrays]
        spectra = _arguments.empty_spectra(call, band, alms[0], alms[-1])
        _core.run_recipe(
            call.where, _core.SkySetup(band), _core.Recipe([each.core for each in alms], spectra=spectra.core)
        )
        found = call.give(spectra)
    return found[:nspec][..., : None if lmax_out is None else lmax_out + 1]


def _can_change(call: Call, alms: Any) -> bool:
    return all(call.is_plain(row, COMPLEX[:1]) for row in (alms if isinstance(alms, list | tuple) else [alms]))


def almxfl(alm: Array, fl: Array, mmax: int | None = None, inplace: bool = False) -> Array:
    """Multiplies a_lm by a function of l, or 0 beyond its end. Only contiguous complex128 changes in place."""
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
    """Multiplies a_lm by a Gaussian beam in radians, or `beam_window`. Only contiguous complex128 changes in place.

    A tensor that requires its gradient never does.
    """
    call = Call(beam_window if _gradients.is_tracked(beam_window) else alms)
    array = _arguments.adopt_alm(call, alms)
    band = _arguments.band_of_alm(array.shape[-1], None, mmax)
    if _gradients.is_tracked(beam_window) and np.ndim(beam_window) == 1:
        return _gradients.filtered(array, band, beam_window)
    beam = _arguments.beam(band.lmax, fwhm, sigma, beam_window)
    if _gradients.is_tracked(array):
        return _arguments.filter_tracked(array, band, beam, pol)
    inplace = inplace and _can_change(call, alms)
    alm = call.take(array) if inplace else call.take_copy(array)
    recipe = _core.Recipe([alm.core], filter=_arguments.take_filter(call, beam, pol, alm))
    _core.run_recipe(call.where, _core.SkySetup(band), recipe)
    if not inplace:
        return call.give(alm)
    _arguments.give_back(call, alm, array, alms)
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
    analysis = _arguments.Analysis(lmax, mmax, iter, pol, use_weights, use_pixel_weights, datapath)
    if _gradients.is_tracked(map_in, beam_window):
        if nest:
            raise ValueError("gradients need maps in RING order")
        maps = _gradients.tensor(map_in, beam_window if _gradients.is_tracked(beam_window) else None).squeeze(0)
        tracked = smoothalm(analysis.alm_of(maps), fwhm, sigma, beam_window, pol, mmax)
        made = alm2map(tracked, _arguments.nside_of(maps), lmax, mmax, pol=pol)
        return made.masked_fill(_gradients.is_unseen(maps), UNSEEN)
    call = Call(map_in)
    given = _arguments.take_maps(call, map_in)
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
    """Draws Gaussian a_lm of T from one spectrum, or of T, E and B from four or six, or of n fields from n (n + 1) / 2.

    The order is TT, TE, EE, BB or TT, TE, TB, EE, EB, BB. With `new` it is that of `anafast`, diagonal by diagonal: TT,
    EE, BB, TE, and then EB and TB. A spectrum that is None is 0.
    `numpy.random.seed` makes them repeat, but they are not the ones that healpy draws from that seed.
    """
    call = Call(cls)
    band, alm, draw = _drawing(call, cls, lmax, mmax, new, 2**31)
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
    band, drawn, draw = _drawing(call, cls, lmax, mmax, new, max(3 * nside - 1, 0))
    beam = _arguments.beam(band.lmax, fwhm, sigma)
    if pixwin:
        beam = _arguments.with_pixel_window(beam, nside, band.lmax)
    maps = _arguments.synthesise(
        call, band, drawn, nside, pol, filter=_arguments.take_filter(call, beam, pol, drawn), **draw
    )
    return (maps, call.give(drawn)) if alm else maps
