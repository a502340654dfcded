"""A Plan serves repeated spherical harmonic transforms."""

import math
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from . import _core
from . import _sky_gradients as _gradients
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


def fields_named(fields: Fields) -> _core.Fields:
    if fields not in _FIELDS:
        raise ValueError(f"fields is {fields!r}, but must be 'scalar', 'qu' or 'tqu'")
    return _FIELDS[fields]


def unmasked(maps: Any) -> Any:
    """Returns the maps with UNSEEN wherever a masked array hides a pixel."""
    if isinstance(maps, list | tuple) and any(map(np.ma.isMaskedArray, maps)):
        maps = np.ma.stack(maps)
    if not np.ma.isMaskedArray(maps):
        return maps
    return (maps if maps.dtype.kind == "f" and maps.itemsize > 2 else maps + np.float64(0)).filled(UNSEEN)


def _weights(values: Any) -> Array:
    return None if values is None else np.ascontiguousarray(to_numpy(values), np.float64)


def _car_grid(shape: tuple[int, ...], wcs: Any) -> _core.Grid:
    if len(shape) < 2:
        raise ValueError(f"the shape is {shape}, but a CAR map has rows and columns")
    keys = dict(wcs.to_header() if hasattr(wcs, "to_header") else wcs)
    texts = {name: value.strip() for name, value in keys.items() if isinstance(value, str)}
    numbers = {name: float(value) for name, value in keys.items() if isinstance(value, int | float | np.number)}
    return _core.Grid.car(whole(shape[-2], "the rows"), whole(shape[-1], "the columns"), texts, numbers)


class Plan:
    """Holds the tables and workspace for one grid and band, on the backend that is chosen as it is made.

    Maps are [..., pixel] in RING order. UNSEEN and masked pixels count as 0, and NaN or infinity raises ValueError,
    so a call that takes maps waits until they have been computed. a_lm are [..., index] in healpy's order.
    float32 gives complex64 and the reverse; the arithmetic is always in double. `fields` says what the rows are: each a
    scalar, pairs of Q and U (E and B), or triples of T, Q and U. PyTorch can differentiate all but `least_squares`.

    Args:
        nside: Chooses a HEALPix grid. It need not be a power of 2.
        lmax: By default 3 nside - 1, or one less than the rings of a Gauss-Legendre grid or of a whole sky in CAR.
        mmax: By default lmax.
        pol: Lets it take Q and U.
        spin: Lets it take pairs of maps of this spin instead, as `alm2map_spin` defines them.
        gauss_legendre: Instead of `nside`, that grid's rings and the pixels of each.
        car: Instead of `nside`, pixell's `(shape, wcs)`. The second may be any mapping of FITS keys. Maps are then
            [..., row, column].
        ring_weights, pixel_weights: For the analysis, as HEALPix's files hold them.
        batch: How many maps a call usually has; any number works, with the same bits. From 8 on, a plan without `pol`
            or `spin` may take more of a GPU's memory, to synthesise eight maps at once on the tensor cores.
    """

    def __init__(
        self,
        nside: int | None = None,
        lmax: int | None = None,
        mmax: int | None = None,
        *,
        pol: bool = False,
        spin: int | None = None,
        gauss_legendre: tuple[int, int] | None = None,
        car: tuple[tuple[int, ...], Any] | None = None,
        ring_weights: Array = None,
        pixel_weights: Array = None,
        batch: int = 1,
    ) -> None:
        if nside is not None and gauss_legendre is None and car is None:
            grid = _core.Grid.healpix(whole(nside, "nside"))
        elif gauss_legendre is not None and nside is None and car is None:
            grid = _core.Grid.gauss_legendre(*gauss_legendre)
        elif car is not None and nside is None and gauss_legendre is None:
            grid = _car_grid(*car)
        else:
            raise ValueError("give either nside, gauss_legendre or car")
        band = band_of(grid.usual_lmax if lmax is None else lmax, mmax)
        has_pairs, spin = bool(pol) or spin is not None, 2 if spin is None else whole(spin, "spin")
        weights = _weights(ring_weights), _weights(pixel_weights)
        self._start(Call(), _core.SkySetup(band, grid, has_pairs, *weights, spin, whole(batch, "batch")))

    @classmethod
    def _of(cls, call: Call, setup: _core.SkySetup) -> Self:
        plan = cls.__new__(cls)
        plan._start(call, setup)
        return plan

    def _start(self, call: Call, setup: _core.SkySetup) -> None:
        self._shape, self._backend = tuple(setup.map_shape), call.backend
        self.pixels, self.alm_size = math.prod(self._shape), setup.band.size
        self.lmax, self.mmax = setup.band.lmax, setup.band.mmax
        self._runner = _core.SkyRunner.make(call.where, setup)

    def _run(self, call: Call, recipe: _core.Recipe) -> list[Fit]:
        return fits_of(_core.run_on(call.where, self._runner, recipe))

    def _begin(self, values: Array, is_alm: bool, fields: Fields) -> tuple[Call, _core.Fields, Buffer, Buffer]:
        kind, call = fields_named(fields), Call(values, self._backend)
        name, own, other = ("alm", COMPLEX, REAL) if is_alm else ("maps", REAL, COMPLEX)
        array = call.adopt(values if is_alm else unmasked(values), name, own)
        if not is_alm and len(self._shape) == 2:
            if tuple(array.shape[-2:]) != self._shape:
                raise ValueError(f"maps has the shape {tuple(array.shape)}, but must end with {self._shape}")
            array = array.reshape(*array.shape[:-2], self.pixels)
        if fields != "scalar" and tuple(array.shape[-2:-1]) != (kind.value,):
            raise ValueError(f"{name} has the shape {tuple(array.shape)}, but {fields} needs {kind.value} rows a sky")
        given = call.take(array)
        shape = (*given.shape[:-1], self.pixels if is_alm else self.alm_size)
        return call, kind, given, call.empty(shape, other[own.index(given.dtype)])

    def _analyse(self, maps: Array, fields: Fields, **how: Any) -> tuple[Array, list[Fit]]:
        call, kind, given, alm = self._begin(maps, False, fields)
        fits = self._run(call, _core.Recipe([alm.core], kind, [given.core], **how))
        return call.give(alm), fits

    def _to_alm(self, maps: Array, fields: Fields, **how: Any) -> Array:
        return self._analyse(maps, fields, **how)[0]

    def _to_maps(self, alm: Array, fields: Fields, **how: Any) -> Array:
        call, kind, given, maps = self._begin(alm, True, fields)
        self._run(call, _core.Recipe([given.core], kind, output=maps.core, checks_output=False, **how))
        made = call.give(maps)
        return made if len(self._shape) == 1 else made.reshape(*made.shape[:-1], *self._shape)

    def synthesis(self, alm: Array, fields: Fields = "scalar") -> Array:
        """Returns the maps of these a_lm."""
        if not _gradients.is_tracked(alm):
            return self._to_maps(alm, fields)
        adjoint = partial(self._to_alm, fields=fields, method=_core.Method.adjoint, trusts_pixels=True)
        return _gradients.to_maps(alm, self.lmax, partial(self._to_maps, fields=fields), adjoint)

    def adjoint(self, maps: Array, fields: Fields = "scalar") -> Array:
        """Applies the exact adjoint of the synthesis, without weights."""
        operator = partial(self._to_alm, fields=fields, method=_core.Method.adjoint)
        if not _gradients.is_tracked(maps):
            return operator(maps)
        return _gradients.to_alm(maps, self.lmax, operator, partial(self._to_maps, fields=fields))

    def map2alm(self, maps: Array, fields: Fields = "scalar", *, iter: int = 3) -> Array:
        """Runs healpy's analysis, and raises ValueError if it diverges.

        `iter=0` is exact on a Gauss-Legendre grid, and on a whole sky in CAR up to half of the default lmax.
        """
        operator = partial(self._to_alm, fields=fields, iterations=whole(iter, "iter"))
        if not _gradients.is_tracked(maps):
            return operator(maps)
        adjoint = partial(self._to_maps, fields=fields, iterations=whole(iter, "iter"), reverses_analysis=True)
        return _gradients.to_alm(maps, self.lmax, operator, adjoint)

    def least_squares(
        self, maps: Array, fields: Fields = "scalar", *, tolerance: float = 1e-10, max_iterations: int = 20
    ) -> tuple[Array, list[Fit]]:
        """Returns the a_lm whose synthesis is nearest to the maps, and each sky's fit.

        It raises ValueError if a sky has not converged. `tolerance=0` asks for `max_iterations` steps, whatever they
        reach.
        """
        method = _core.Method.least_squares
        return self._analyse(maps, fields, method=method, iterations=max_iterations, tolerance=tolerance)
