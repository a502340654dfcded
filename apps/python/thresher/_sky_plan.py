"""A Plan serves repeated spherical harmonic transforms."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._call import COMPLEX, REAL, Buffer, Call, whole
from ._libraries import Array, to_numpy

Fields: TypeAlias = Literal["scalar", "qu", "tqu"]

_FIELDS = dict(_core.Fields.__members__)

UNSEEN: float = _core.unseen


class Fit(NamedTuple):
    """Says how well a sky's a_lm describe its maps."""

    residual: float
    """This is |map - synthesis| / |map|."""
    iterations: int
    converged: bool


def fits_of(fits: list[_core.Fit]) -> list[Fit]:
    return [Fit(fit.residual, fit.iterations, fit.converged) for fit in fits]


def band_of(lmax: int, mmax: int | None = None) -> _core.Band:
    return _core.Band.checked(whole(lmax, "lmax"), whole(lmax if mmax is None else mmax, "mmax"))


def unmasked(maps: Any) -> Any:
    """Returns the maps with UNSEEN wherever a masked array hides a pixel."""
    if isinstance(maps, list | tuple) and any(map(np.ma.isMaskedArray, maps)):
        maps = np.ma.stack(maps)
    if not np.ma.isMaskedArray(maps):
        return maps
    return (maps if maps.dtype.kind == "f" and maps.itemsize > 2 else maps + np.float64(0)).filled(UNSEEN)


def _weights(values: Any) -> Array:
    return None if values is None else np.ascontiguousarray(to_numpy(values), np.float64)


class Plan:
    """Holds the tables and workspace for one grid and band, on the backend that is chosen as it is made.

    Maps are [..., pixel] in RING order. UNSEEN and masked pixels count as 0, and NaN or infinity raises ValueError,
    so a call that takes maps waits until they have been computed. a_lm are [..., index] in healpy's order.
    float32 gives complex64 and the reverse; the arithmetic is always in double. `fields` says what the rows are: each a
    scalar, pairs of Q and U (E and B), or triples of T, Q and U.

    Args:
        nside: Chooses a HEALPix grid. It need not be a power of 2.
        lmax: By default 3 nside - 1, or one less than the rings of a Gauss-Legendre grid.
        mmax: By default lmax.
        pol: Lets it take Q and U.
        gauss_legendre: Instead of `nside`, that grid's rings and the pixels of each.
        ring_weights, pixel_weights: For the analysis, as HEALPix's files hold them.
    """

    def __init__(
        self,
        nside: int | None = None,
        lmax: int | None = None,
        mmax: int | None = None,
        *,
        pol: bool = False,
        gauss_legendre: tuple[int, int] | None = None,
        ring_weights: Array = None,
        pixel_weights: Array = None,
    ) -> None:
        if nside is not None and gauss_legendre is None:
            grid, usual = _core.Grid.healpix(whole(nside, "nside")), 3 * nside - 1
        elif gauss_legendre is not None and nside is None:
            grid, usual = _core.Grid.gauss_legendre(*gauss_legendre), gauss_legendre[0] - 1
        else:
            raise ValueError("give either nside or gauss_legendre")
        band = band_of(usual if lmax is None else lmax, mmax)
        self.pixels, self.lmax, self.mmax, self.alm_size = grid.pixels, band.lmax, band.mmax, band.size
        call = Call()
        self._backend = call.backend
        setup = _core.SkySetup(band, grid, bool(pol), _weights(ring_weights), _weights(pixel_weights))
        self._runner = _core.SkyRunner.make(call.where, setup)

    def _begin(self, values: Array, is_alm: bool, fields: Fields) -> tuple[Call, _core.Fields, Buffer, Buffer]:
        if fields not in _FIELDS:
            raise ValueError(f"fields is {fields!r}, but must be 'scalar', 'qu' or 'tqu'")
        call, kind = Call(values, self._backend), _FIELDS[fields]
        name, own, other = ("alm", COMPLEX, REAL) if is_alm else ("maps", REAL, COMPLEX)
        array = call.adopt(values if is_alm else unmasked(values), name, own)
        if fields != "scalar" and tuple(array.shape[-2:-1]) != (kind.value,):
            raise ValueError(f"{name} has the shape {tuple(array.shape)}, but {fields} needs {kind.value} rows a sky")
        given = call.take(array)
        shape = (*given.shape[:-1], self.pixels if is_alm else self.alm_size)
        return call, kind, given, call.empty(shape, other[own.index(given.dtype)])

    def _analyse(self, maps: Array, fields: Fields, **how: Any) -> tuple[Array, list[Fit]]:
        call, kind, given, alm = self._begin(maps, False, fields)
        fits = _core.run_on(call.where, self._runner, _core.Recipe([alm.core], kind, [given.core], **how))
        return call.give(alm), fits_of(fits)

    def synthesis(self, alm: Array, fields: Fields = "scalar") -> Array:
        """Returns the maps of these a_lm."""
        call, kind, given, maps = self._begin(alm, True, fields)
        _core.run_on(call.where, self._runner, _core.Recipe([given.core], kind, output=maps.core, checks_output=False))
        return call.give(maps)

    def adjoint(self, maps: Array, fields: Fields = "scalar") -> Array:
        """Applies the exact adjoint of the synthesis, without weights."""
        return self._analyse(maps, fields, method=_core.Method.adjoint)[0]

    def map2alm(self, maps: Array, fields: Fields = "scalar", *, iter: int = 3) -> Array:
        """Runs healpy's analysis, and raises ValueError if it diverges. On a Gauss-Legendre grid `iter=0` is exact."""
        return self._analyse(maps, fields, iterations=whole(iter, "iter"))[0]

    def least_squares(
        self, maps: Array, fields: Fields = "scalar", *, tolerance: float = 1e-10, max_iterations: int = 20
    ) -> tuple[Array, list[Fit]]:
        """Returns the a_lm whose synthesis is nearest to the maps, and each sky's fit.

        It raises ValueError if a sky has not converged. `tolerance=0` asks for `max_iterations` steps, whatever they
        reach.
        """
        method = _core.Method.least_squares
        return self._analyse(maps, fields, method=method, iterations=max_iterations, tolerance=tolerance)
