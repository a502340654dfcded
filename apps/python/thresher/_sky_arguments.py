"""Translates healpy's arguments into the arrays and settings of the library's recipes."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _core
from . import _sky_gradients as _gradients
from ._call import COMPLEX, REAL, Buffer, Call, whole
from ._libraries import Array, to_numpy
from ._sky_cache import Weights, kept_plan
from ._sky_plan import Fields, Plan, band_of, unmasked


def check_rows(array: Array, name: str) -> None:
    if array.ndim not in (1, 2) or len(array) == 0:
        raise TypeError(f"{name} has the shape {tuple(array.shape)}, but must be one row or a sequence of them")


def fields_of(rows: Buffer, pol: bool, is_pair: bool = False) -> _core.Fields:
    count = math.prod(rows.shape[:-1])
    if is_pair and count != 2:
        raise ValueError(f"there are {count} rows, but a field with spin has 2")
    if is_pair:
        return _core.Fields.qu
    if pol and count not in (1, 3):
        raise ValueError(f"there are {count} rows, but pol=True needs T alone, or T with Q and U (E and B)")
    return _core.Fields.tqu if pol and count == 3 else _core.Fields.scalar


def adopt_alm(call: Call, alms: Any) -> Array:
    """A tensor that requires its gradient keeps track of it."""
    array = (
        _gradients.tensor(alms).cdouble() if _gradients.is_tracked(alms) else call.adopt(alms, "the a_lm", COMPLEX[:1])
    )
    check_rows(array, "the a_lm")
    return array


def give_back(call: Call, alm: Buffer, array: Array, alms: Any) -> None:
    """Brings changed a_lm into the caller's `alms`, from which `array` was adopted."""
    call.give(alm, array)
    if isinstance(alms, list | tuple):
        for row, result in zip(alms, array, strict=True):
            row[...] = result
    elif not call.is_plain(alms, COMPLEX[:1]):
        alms[...] = array


def band_of_alm(size: int, lmax: int | None, mmax: int | None) -> _core.Band:
    """Works out what is None or negative."""
    mmax = None if mmax is None or mmax < 0 else whole(mmax, "mmax")
    if lmax is None or lmax < 0:
        lmax = (
            (math.isqrt(8 * size + 1) - 3) // 2 if mmax is None else (size + mmax * (mmax + 1) // 2) // (mmax + 1) - 1
        )
    if lmax < (mmax or 0) or band_of(lmax, mmax).size != size:
        raise ValueError(f"there are {size} a_lm, which does not fit lmax {lmax} and mmax {mmax}; give both")
    return band_of(lmax, mmax)


def take_maps(call: Call, maps: Any) -> Buffer:
    array = call.adopt(unmasked(maps), "the map", REAL)
    check_rows(array, "the map")
    return call.take(array)


def nside_of(maps: Buffer) -> int:
    if (nside := _core.nside_of(maps.shape[-1])) == 0:
        raise ValueError(f"a map has {maps.shape[-1]} pixels, which is not 12 nside^2")
    return nside


def empty_alm(call: Call, maps: Buffer, band: _core.Band) -> Buffer:
    """A single row gives a_lm of one dimension."""
    return call.empty((*(() if maps.shape[:-1] == (1,) else maps.shape[:-1]), band.size), np.complex128)


def check_same_shapes(first: Array, second: Array) -> None:
    if first.shape != second.shape:
        raise ValueError(f"the a_lm have the shapes {tuple(first.shape)} and {tuple(second.shape)}")


def empty_spectra(call: Call, band: _core.Band, first: Buffer, second: Buffer) -> Buffer:
    check_same_shapes(first, second)
    return call.empty((*(count * (count + 1) // 2 for count in first.shape[:-1]), band.lmax + 1), np.float64)


def _healpy(purpose: str) -> Any:
    try:
        import healpy
    except ImportError as error:
        raise ImportError(f"{purpose} needs healpy") from error
    return healpy


def _cached_by_healpy(name: str) -> Path:
    """Finds a file where healpy does: in astropy's cache, into which the first use downloads it."""
    sphtfunc = _healpy("use_pixel_weights without a datapath").sphtfunc
    from astropy.utils import data

    mirror = getattr(sphtfunc, "DATAURL_MIRROR", sphtfunc.DATAURL)
    try:
        with data.conf.set_temp("dataurl", sphtfunc.DATAURL), data.conf.set_temp("dataurl_mirror", mirror):
            return Path(data.get_pkg_data_filename(name, package="healpy", remote_timeout=30))
    except OSError as error:
        raise OSError(f"{name} is not in astropy's cache, and cannot be downloaded; give a datapath") from error


@dataclass
class Analysis:
    """Holds the arguments by which healpy's functions say how to analyse a map. A `spin` makes it one of pairs."""

    lmax: int | None
    mmax: int | None
    iter: int
    pol: bool = True
    use_weights: bool = False
    use_pixel_weights: bool = False
    datapath: str | os.PathLike[str] | None = None
    gal_cut: float | None = 0
    spin: int | None = None

    def _weights(self, nside: int) -> Weights | None:
        if self.use_weights and self.use_pixel_weights:
            raise ValueError("give either use_weights or use_pixel_weights")
        if self.use_weights:
            folder = self.datapath or _healpy("use_weights without a datapath").sphtfunc.DATAPATH
            return Weights(Path(folder, f"weight_ring_n{nside:05}.fits"), False)
        if not self.use_pixel_weights:
            return None
        name = f"full_weights/healpix_full_weights_nside_{nside:04}.fits"
        return Weights(_cached_by_healpy(name) if self.datapath is None else Path(self.datapath, name), True)

    def _plan(self, call: Call, maps: Buffer) -> tuple[Plan, _core.Fields, int]:
        """Returns the iterations too."""
        nside, fields = nside_of(maps), fields_of(maps, self.pol, self.spin is not None)
        spin, rows = 2 if self.spin is None else self.spin, math.prod(maps.shape[:-1])
        plan = kept_plan(call, nside, self.band(maps), fields, rows, spin, self._weights(nside))
        return plan, fields, 0 if self.use_pixel_weights else whole(self.iter, "iter")

    def _cut(self, call: Call, maps: Buffer) -> Array:
        """Returns the mask of `gal_cut`, or None."""
        if not self.gal_cut:
            return None
        first, end = _core.Grid.healpix(nside_of(maps)).pixels_near_equator(float(self.gal_cut))
        mask = call.library.empty((maps.shape[-1],), np.float64)
        mask[:] = 1
        mask[first:end] = 0
        return mask

    def band(self, maps: Buffer) -> _core.Band:
        return band_of(3 * nside_of(maps) - 1 if self.lmax is None else self.lmax, self.mmax)

    def run(self, call: Call, maps: list[Buffer], alm: list[Buffer], **further_steps: Any) -> None:
        """Runs a recipe that begins with the analysis of `maps`, which have one nside."""
        plan, fields, iterations = self._plan(call, maps[0])
        if (cut := self._cut(call, maps[0])) is not None:
            further_steps["mask"] = call.take(cut).core
        inputs, outputs = [each.core for each in maps], [each.core for each in alm]
        plan._run(call, _core.Recipe(outputs, fields, inputs, iterations=iterations, **further_steps))

    def alm_of(self, maps: Any) -> Array:
        """Returns the a_lm, and keeps track of a tensor's gradient."""
        if not _gradients.is_tracked(maps):
            call = Call(maps)
            given = take_maps(call, maps)
            alm = empty_alm(call, given, self.band(given))
            self.run(call, [given], [alm])
            return call.give(alm)
        maps = _gradients.tensor(maps)
        check_rows(maps, "the map")
        if maps.is_complex():
            raise TypeError("the map is complex")
        call, maps = Call(maps), maps.squeeze(0).double()
        plan, fields, iterations = self._plan(call, maps)
        if (cut := self._cut(call, maps)) is not None:
            maps = maps.masked_fill(cut == 0, 0)
        return plan.map2alm(maps, cast(Fields, fields.name), iter=iterations)


def synthesise(
    call: Call,
    band: _core.Band,
    alm: Array,
    nside: int,
    pol: bool,
    spin: int | None = None,
    has_t: bool = False,
    **earlier_steps: Any,
) -> Array:
    """Runs a recipe that ends with the maps of `alm`, and returns those. They are a Buffer, or a tracked tensor.

    With a `spin` they are a pair of rows, which follow a scalar one if `has_t`.
    """
    fields, rows = fields_of(alm, pol, spin is not None and not has_t), math.prod(alm.shape[:-1])
    plan = kept_plan(call, whole(nside, "nside"), band, fields, rows, 2 if spin is None else spin)
    if not isinstance(alm, Buffer):
        return plan.synthesis(alm, cast(Fields, fields.name))
    maps = call.empty((*alm.shape[:-1], plan.pixels), np.float64)
    plan._run(call, _core.Recipe([alm.core], fields, output=maps.core, **earlier_steps))
    return call.give(maps)


def padded(values: Any, name: str, lmax: int) -> NDArray[Any]:
    """Returns a real or complex function of l up to `lmax`, and 0 beyond its end."""
    given = to_numpy(values)
    if given.ndim != 1:
        raise ValueError(f"{name} has the shape {given.shape}, but must have one value for each l")
    given = given[: lmax + 1].astype(np.complex128 if given.dtype.kind == "c" else np.float64)
    return np.pad(given, (0, lmax + 1 - len(given)))


def beam(lmax: int, fwhm: float, sigma: float | None, window: Any = None) -> NDArray[Any] | None:
    """Returns b_l for spin 0 and spin 2, or None if that changes nothing."""
    if window is not None:
        return np.tile(padded(window, "beam_window", lmax), (2, 1))
    width = abs(float(fwhm if sigma is None else sigma * math.sqrt(8 * math.log(2))))
    return _core.gaussian_beam(width, lmax, _core.Fields.tqu).reshape(3, -1)[:2] if width != 0 else None


def with_pixel_window(spins: NDArray[np.float64] | None, nside: int, lmax: int) -> NDArray[np.float64]:
    window = np.stack([padded(row, "the pixel window", lmax) for row in _healpy("pixwin").pixwin(nside, True)])
    return window if spins is None else spins * window


def _filter_rows(spins: NDArray[Any], pol: bool, alm: Array) -> NDArray[Any]:
    """With `pol`, each row of `alm` after the first has spin 2."""
    return spins[[0] + [1] * (math.prod(alm.shape[:-1]) - 1 if pol else 0)]


def take_filter(call: Call, spins: NDArray[Any] | None, pol: bool, alm: Buffer) -> _core.Array | None:
    if spins is None:
        return None
    return call.take(call.adopt(_filter_rows(spins, pol, alm), "the filter", REAL[:1] + COMPLEX[:1])).core


def filter_tracked(alm: Array, band: _core.Band, spins: NDArray[Any] | None, pol: bool) -> Array:
    """Returns a tensor's a_lm after the filter, and keeps track of their gradient."""
    return alm if spins is None else _gradients.filtered(alm, band, _filter_rows(spins, pol, alm)).reshape(alm.shape)
