"""What healpy's and NaMaster's users call, on NumPy's T, Q and U, with lmax = 2 nside."""

import importlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.peers.step import Prepared, threads

FWHM = 0.002
BIN_WIDTH = 32
WARM_UPS = 3
"""A loop's first two results get fresh memory, and the next two pin it."""


def noise_maps(nside: int) -> Any:
    return np.random.default_rng(1).standard_normal((3, 12 * nside**2))


def flat_spectra(lmax: int) -> Any:
    return np.outer([4, 2, 1, 0.5], np.arange(lmax + 1) > 1)


def size_of(values: Any) -> float:
    return float(np.std(np.ravel(values)[::7]))


def call_of(function: str, hp: Any, nside: int, xp: Any = np) -> Callable[[], Any]:
    lmax = 2 * nside
    if function == "synfast":
        spectra = xp.asarray(flat_spectra(lmax))
        return lambda: hp.synfast(spectra, nside, lmax, new=True)
    maps = xp.asarray(noise_maps(nside))
    return lambda: hp.anafast(maps, lmax=lmax) if function == "anafast" else hp.smoothing(maps, FWHM, lmax=lmax)


def summary_of(function: str) -> Callable[[Any], float]:
    """Each library draws other skies, whose scatter agrees to a percent or so."""
    return (lambda maps: round(np.log2(size_of(maps)))) if function == "synfast" else size_of


def like_healpy(function: str, backend: str | None, size: str) -> Prepared:
    hp = importlib.import_module("thresher.sht" if backend else "healpy")
    prepared = Prepared.of(call_of(function, hp, int(size)), summary_of(function), backend)
    return replace(prepared, warm_ups=WARM_UPS if backend == "cuda" else 0)


def copies_and_kernels(function: str, size: str) -> Prepared:
    """The floor is the same call on CuPy's arrays, with bare copies of the maps from and to pinned memory."""
    import cupy as cp
    import cupyx
    import thresher.sht as hp

    call, shape = call_of(function, hp, int(size), cp), (3, 12 * int(size) ** 2)
    pinned, device = cupyx.zeros_pinned(shape), cp.zeros(shape)

    def work() -> Any:
        if function != "synfast":
            device.set(pinned)
        result = call()
        return result.get() if function == "anafast" else result.get(out=pinned)

    return replace(Prepared.of(work, summary_of(function), "cuda"), warm_ups=WARM_UPS)


def reading_alone(path: str) -> Prepared:
    """Reads a file's bytes on all cores, into memory that is used again."""
    file, memory, pool = (
        os.open(path, os.O_RDONLY),
        np.empty(os.path.getsize(path), "u1"),
        ThreadPoolExecutor(threads()),
    )
    piece = -(-memory.size // threads())

    def read(first: int) -> int:
        own = range(first, min(first + piece, memory.size), 1 << 30)  # One call reads under 2 GiB.
        return sum(os.preadv(file, [memory[at : min(at + own.step, own.stop)].data], at) for at in own)

    return Prepared.of(lambda: sum(pool.map(read, range(0, memory.size, piece))), int)


def with_ducc(function: str, size: str) -> Prepared:
    """Takes healpy's steps with ducc's transforms, and NumPy for the rest."""
    import ducc0

    nside, lmax = int(size), 2 * int(size)
    ducc0.misc.resize_thread_pool(threads())
    options = {"lmax": lmax, "nthreads": threads(), **ducc0.healpix.Healpix_Base(nside, "RING").sht_info()}
    degrees = np.concatenate([np.arange(m, lmax + 1) for m in range(lmax + 1)])
    maps, area, rows = noise_maps(nside), np.pi / (3 * nside**2), {0: slice(0, 1), 2: slice(1, 3)}

    def synthesis(alm: Any) -> Any:
        made = np.empty_like(maps)
        for spin, own in rows.items():
            ducc0.sht.synthesis(alm=alm[own], map=made[own], spin=spin, **options)
        return made

    def analysis(given: Any) -> Any:
        alm = np.empty((3, len(degrees)), complex)
        for spin, own in rows.items():
            ducc0.sht.adjoint_synthesis(map=given[own], alm=alm[own], spin=spin, **options)
        return np.multiply(alm, area, out=alm)

    def work() -> Any:
        if function == "synfast":
            drawn = np.random.default_rng().standard_normal((3, 2 * len(degrees))).view(complex)
            return synthesis(np.multiply(drawn, np.sqrt(flat_spectra(lmax)[:3] / 2)[:, degrees], out=drawn))
        alm = analysis(maps)
        for _ in range(3):
            made = synthesis(alm)
            alm += analysis(np.subtract(maps, made, out=made))
        if function == "smoothing":
            ell = np.arange(lmax + 1)
            beam = np.exp(-(ell * (ell + 1) - np.array([[0], [4], [4]])) * FWHM**2 / (16 * np.log(2)))
            return synthesis(np.multiply(alm, beam[:, degrees], out=alm))
        products = [(alm[a] * alm[b].conj()).real for a, b in ((0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2))]
        return [(2 * np.bincount(degrees, p) - p[: lmax + 1]) / (2 * np.arange(lmax + 1) + 1) for p in products]

    return Prepared.of(work, summary_of(function))


def band_mask(nside: int) -> Any:
    """Hides the sky near the equator, with a smooth edge."""
    height = abs(np.linspace(-1, 1, 12 * nside**2))
    return np.sin(np.pi / 2 * np.clip((height - 0.2) / 0.1, 0, 1)) ** 2


def bandpowers(backend: str, size: str) -> Prepared:
    from thresher import sht

    nside = int(size)
    maps, mask, bins = noise_maps(nside), band_mask(nside), sht.Bins.linear(2 * nside, BIN_WIDTH)
    return Prepared.of(
        lambda: sht.Workspace(mask, bins, "tqu", mask_lmax=2 * nside).measure(maps).cl, lambda cl: cl[1].sum(), backend
    )


def with_namaster(size: str) -> Prepared:
    import pymaster as nmt

    nside, lmax = int(size), 2 * int(size)
    maps, mask, bins = noise_maps(nside), band_mask(nside), nmt.NmtBin.from_lmax_linear(lmax, BIN_WIDTH)

    def work() -> Any:
        t, p = (nmt.NmtField(mask, rows, lmax=lmax, lmax_mask=lmax) for rows in (maps[:1], maps[1:]))
        return [
            nmt.NmtWorkspace.from_fields(a, b, bins).decouple_cell(nmt.compute_coupled_cell(a, b))
            for a, b in ((t, t), (t, p), (p, p))
        ]

    return Prepared.of(work, lambda spectra: spectra[2][0].sum())
