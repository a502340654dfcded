"""Translates healpy's arguments into the arrays and settings of the library's recipes."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import COMPLEX, REAL, Buffer, Call, whole
from ._libraries import Array, to_numpy
from ._sky_plan import band_of, unmasked


def _check_rows(array: Array, name: str) -> None:
    if array.ndim not in (1, 2) or len(array) == 0:
        raise TypeError(f"{name} has the shape {tuple(array.shape)}, but must be one row or a sequence of them")


def fields_of(rows: Buffer, pol: bool) -> _core.Fields:
    count = math.prod(rows.shape[:-1])
    if pol and count not in (1, 3):
        raise ValueError(f"there are {count} rows, but pol=True needs T alone, or T with Q and U (E and B)")
    return _core.Fields.tqu if pol and count == 3 else _core.Fields.scalar


def adopt_alm(call: Call, alms: Any) -> Array:
    array = call.adopt(alms, "the a_lm", COMPLEX[:1])
    _check_rows(array, "the a_lm")
    return array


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
    _check_rows(array, "the map")
    return call.take(array)


def nside_of(maps: Buffer) -> int:
    if (nside := _core.nside_of(maps.shape[-1])) == 0:
        raise ValueError(f"a map has {maps.shape[-1]} pixels, which is not 12 nside^2")
    return nside


def empty_alm(call: Call, maps: Buffer, band: _core.Band) -> Buffer:
    """A single row gives a_lm of one dimension."""
    return call.empty((*(() if maps.shape[:-1] == (1,) else maps.shape[:-1]), band.size), np.complex128)


def empty_spectra(call: Call, band: _core.Band, first: Buffer, second: Buffer) -> Buffer:
    if first.shape != second.shape:
        raise ValueError(f"the a_lm have the shapes {first.shape} and {second.shape}")
    return call.empty((*(count * (count + 1) // 2 for count in first.shape[:-1]), band.lmax + 1), np.float64)


def _healpy(purpose: str) -> Any:
    try:
        import healpy
    except ImportError as error:
        raise ImportError(f"{purpose} needs healpy") from error
    return healpy


@dataclass
class Analysis:
    """Holds the arguments by which healpy's functions say how to analyse a map."""

    lmax: int | None
    mmax: int | None
    iter: int
    pol: bool
    use_weights: bool
    use_pixel_weights: bool
    datapath: str | os.PathLike[str] | None

    def _weights(self, call: Call, nside: int) -> tuple[NDArray[np.float64] | None, NDArray[np.float64] | None]:
        """Returns those of the rings and of the pixels."""
        if self.use_weights and self.use_pixel_weights:
            raise ValueError("give either use_weights or use_pixel_weights")
        if self.use_weights:
            folder = self.datapath or _healpy("use_weights without a datapath").sphtfunc.DATAPATH
            return _core.read_weights(call.where, Path(folder, f"weight_ring_n{nside:05}.fits"), False, nside), None
        if not self.use_pixel_weights:
            return None, None
        name = f"full_weights/healpix_full_weights_nside_{nside:04}.fits"
        if self.datapath is None:
            raise ValueError(f"use_pixel_weights needs a datapath with {name}, since thresher downloads nothing")
        return None, _core.read_weights(call.where, Path(self.datapath, name), True, nside)

    def band(self, maps: Buffer) -> _core.Band:
        return band_of(3 * nside_of(maps) - 1 if self.lmax is None else self.lmax, self.mmax)

    def run(self, call: Call, maps: list[Buffer], alm: list[Buffer], **further_steps: Any) -> None:
        """Runs a recipe that begins with the analysis of `maps`, which have one nside."""
        nside, fields = nside_of(maps[0]), fields_of(maps[0], self.pol)
        grid, polarised = _core.Grid.healpix(nside), fields == _core.Fields.tqu
        setup = _core.SkySetup(self.band(maps[0]), grid, polarised, *self._weights(call, nside))
        iterations = 0 if self.use_pixel_weights else whole(self.iter, "iter")
        recipe = _core.Recipe(
            [each.core for each in alm], fields, [each.core for each in maps], iterations=iterations, **further_steps
        )
        _core.run_recipe(call.where, setup, recipe)


def synthesise(call: Call, band: _core.Band, alm: Buffer, nside: int, pol: bool, **earlier_steps: Any) -> Array:
    """Runs a recipe that ends with the maps of `alm`, and returns those."""
    grid, fields = _core.Grid.healpix(whole(nside, "nside")), fields_of(alm, pol)
    maps = call.empty((*alm.shape[:-1], grid.pixels), np.float64)
    recipe = _core.Recipe([alm.core], fields, output=maps.core, **earlier_steps)
    _core.run_recipe(call.where, _core.SkySetup(band, grid, fields == _core.Fields.tqu), recipe)
    return call.give(maps)


def padded(values: Any, name: str, lmax: int) -> NDArray[np.float64]:
    """Returns a function of l up to `lmax`, and 0 beyond its end."""
    given = to_numpy(values)
    if given.dtype.kind == "c":
        raise NotImplementedError(f"{name} is complex, which is not supported")
    if given.ndim != 1:
        raise ValueError(f"{name} has the shape {given.shape}, but must have one value for each l")
    return np.pad(given[: lmax + 1].astype(np.float64), (0, max(lmax + 1 - len(given), 0)))


def beam(lmax: int, fwhm: float, sigma: float | None, window: Any = None) -> NDArray[np.float64] | None:
    """Returns b_l for spin 0 and spin 2, or None if that changes nothing."""
    if window is not None:
        return np.tile(padded(window, "beam_window", lmax), (2, 1))
    width = abs(float(fwhm if sigma is None else sigma * math.sqrt(8 * math.log(2))))
    return _core.gaussian_beam(width, lmax, _core.Fields.tqu).reshape(3, -1)[:2] if width != 0 else None


def with_pixel_window(spins: NDArray[np.float64] | None, nside: int, lmax: int) -> NDArray[np.float64]:
    window = np.stack([padded(row, "the pixel window", lmax) for row in _healpy("pixwin").pixwin(nside, True)])
    return window if spins is None else spins * window


def take_filter(call: Call, spins: NDArray[np.float64] | None, pol: bool, alm: Buffer) -> _core.Array | None:
    """With `pol`, each row of `alm` after the first has spin 2."""
    if spins is None:
        return None
    rows = spins[[0] + [1] * (math.prod(alm.shape[:-1]) - 1 if pol else 0)]
    return call.take(call.adopt(rows, "the filter", REAL)).core


def power_table(cls: Any, new: bool) -> tuple[NDArray[np.float64], int]:
    """Returns TT, or TT, EE, BB, TE, EB and TB, from one of healpy's orders, and how many axes the a_lm have."""
    if len(cls) > 0 and cls[0] is not None and np.ndim(cls[0]) == 0:
        return padded(cls, "the spectrum", len(cls) - 1)[None], 1
    orders = {
        1: "TT",
        4: "TT EE BB TE" if new else "TT TE EE BB",
        6: "TT EE BB TE EB TB" if new else "TT TE TB EE EB BB",
    }
    if len(cls) not in orders:
        raise NotImplementedError(f"there are {len(cls)} spectra, but only 1, 4 or 6 are supported")
    lmax = max(len(row) for row in cls if row is not None) - 1
    named = dict(zip(orders[len(cls)].split(), cls, strict=True))
    rows = [named.get(name) for name in ("TT", "EE", "BB", "TE", "EB", "TB")[: 1 if len(cls) == 1 else 6]]
    return np.stack([np.zeros(lmax + 1) if row is None else padded(row, "a spectrum", lmax) for row in rows]), 2


def drawing(
    call: Call, cls: Any, lmax: int | None, mmax: int | None, new: bool, most: int
) -> tuple[_core.Band, Buffer, dict[str, Any]]:
    """Returns the band, room for the a_lm, and the recipe's step that draws them. `most` limits a default lmax."""
    table, axes = power_table(cls, new)
    lmax = min(table.shape[1] - 1, most) if lmax is None or lmax < 0 else lmax
    band = band_of(lmax, None if mmax is None or mmax < 0 else mmax)
    power = np.stack([padded(row, "a spectrum", band.lmax) for row in table])
    _core.check_covariance(power.ravel(), band.lmax + 1, "; is `new` right for the order of these spectra?")
    alm = call.empty((min(len(power), 3), band.size)[-axes:], np.complex128)
    seed = int(np.random.randint(2**63, dtype=np.uint64))
    return band, alm, {"power": call.take(call.adopt(power, "the spectra", REAL)).core, "seed": seed}
