"""ducc's transforms, on as many threads as OMP_NUM_THREADS says."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.step import Prepared, threads


def scrambled(size: int) -> NDArray[np.float64]:
    """The values of `scrambled` in device_step.hpp."""
    mixed = (np.arange(size, dtype=np.uint64) + np.uint64(1 << 40)) * np.uint64(0x9E3779B97F4A7C15)
    values: NDArray[np.uint64] = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(60)
    return values.astype(np.float64)


def with_ducc(adjoint: bool, spin: int, size: str) -> Prepared:
    import ducc0

    nside, rows = int(size), 1 + spin // 2
    lmax = 2 * nside
    ducc0.misc.resize_thread_pool(threads())
    alm = scrambled(rows * (lmax + 1) * (lmax + 2)).view(np.complex128).reshape(rows, -1)
    alm[:, : lmax + 1].imag = 0
    maps = scrambled(rows * 12 * nside**2).reshape(rows, -1)
    geometry = ducc0.healpix.Healpix_Base(nside, "RING").sht_info()
    transform = ducc0.sht.adjoint_synthesis if adjoint else ducc0.sht.synthesis
    result = (alm.view(np.float64) if adjoint else maps).ravel()

    def run() -> None:
        transform(alm=alm, map=maps, lmax=lmax, spin=spin, nthreads=threads(), **geometry)

    return Prepared(alm.nbytes + maps.nbytes, run, lambda: float(result[result.size // 3]))
