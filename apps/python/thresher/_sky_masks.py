"""Undoes a mask's coupling of multipoles, with the conventions of NaMaster."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._call import REAL, Buffer, Call, whole
from ._libraries import Array, to_numpy
from ._sky_plan import Fields, band_of, fields_named, unmasked

Taper: TypeAlias = Literal["C1", "C2"]
_Path: TypeAlias = str | os.PathLike[str]
_Table: TypeAlias = NDArray[np.float64]


def _int(value: Any, name: str, low: int) -> int:
    if not low <= (number := whole(value, name)) < 2**31:
        raise ValueError(f"{name} is {number}")
    return number


def _apodisation(degrees: float, taper: Taper) -> _core.Apodisation:
    if taper not in _core.Taper.__members__:
        raise ValueError(f"taper is {taper!r}, but must be 'C1' or 'C2'")
    return _core.Apodisation(float(degrees), _core.Taper[taper])


def _take_mask(call: Call, mask: Array) -> Buffer:
    array = call.adopt(unmasked(mask), "the mask", REAL)
    if array.ndim != 1:
        raise TypeError(f"the mask has the shape {tuple(array.shape)}, but must be one map")
    return call.take(array)


def _real(values: Any) -> _Table:
    return np.ascontiguousarray(to_numpy(values).astype(np.float64, casting="same_kind"))


def _up_to(lmax: int, values: Any, name: str) -> _Table:
    """Returns rows of a function of l, or no values for None."""
    table = np.empty((0, lmax + 1)) if values is None else _real(values)
    if table.ndim > 2 or table.shape[-1] <= lmax:
        raise ValueError(f"{name} has the shape {table.shape}, but needs one or more rows from l = 0 to {lmax}")
    return np.ascontiguousarray(np.atleast_2d(table)[:, : lmax + 1])


def apodise(mask: Array, degrees: float, taper: Taper = "C1") -> Array:
    """Returns a HEALPix mask in RING order with its edges tapered over `degrees`, as NaMaster's `mask_apodization`."""
    call = Call(mask)
    given = _take_mask(call, mask)
    tapered = call.empty(given.shape, np.float64)
    _core.apodise(call.where, given.core, tapered.core, _apodisation(degrees, taper))
    return call.give(tapered)


def coupling_matrix(mask_cl: Array, lmax: int, spins: tuple[int, int] = (0, 0)) -> Array:
    """Returns M[l, l'], by which the mean pseudo-spectrum of two fields is `M @ cl`.

    `mask_cl` is the (cross) spectrum of their masks. If neither spin is 0, M+ and M- are stacked: the pseudo-EE is
    M+ EE + M- BB, and the pseudo-EB is M+ EB - M- BE.
    """
    call, size = Call(mask_cl), band_of(lmax).lmax + 1
    if len(spins) != 2:
        raise ValueError(f"spins is {spins!r}, but must be two")
    spins = _int(spins[0], "a spin", 0), _int(spins[1], "a spin", 0)
    if (spectrum := _real(mask_cl)).ndim != 1:
        raise ValueError(f"mask_cl has the shape {spectrum.shape}, but must have one value for each l")
    matrix = call.empty((2, size, size) if min(spins) > 0 else (size, size), np.float64)
    _core.coupling_matrix(call.where, spectrum.tolist(), spins, matrix.core)
    return call.give(matrix)


class Bins:
    """Gathers the degrees up to lmax into bandpowers. Each is the weighted mean of f_l C_l over its bin.

    Args:
        bins: The bin of each l from 0 to lmax, counted from 0. A degree with -1 is left out.
        weights: For each l; by default they are equal.
        factors: f_l for each l, such as l (l + 1) / 2 pi; by default 1. Decoupling takes f_l C_l to be flat in a bin.
    """

    def __init__(self, bins: ArrayLike, weights: ArrayLike | None = None, factors: ArrayLike | None = None) -> None:
        numbers = [_int(each, "a bin", -1) for each in to_numpy(bins).tolist()]
        tables = (np.ones(len(numbers)) if each is None else _real(each) for each in (weights, factors))
        self._core = _core.Bins(numbers, *tables)

    @classmethod
    def _of(cls, core: _core.Bins, dl: bool = False) -> Self:
        bins = cls.__new__(cls)
        bins._core = core.of_dl() if dl else core
        return bins

    def __reduce__(self) -> tuple[Any, ...]:
        return Bins, (self._core.bin_of, self._core.weights, self._core.factors)

    @classmethod
    def linear(cls, lmax: int, width: int, *, lmin: int = 2, dl: bool = False) -> Self:
        """Makes as many whole bins of `width` degrees as fit from `lmin` to `lmax`. With `dl` they hold D_l."""
        return cls._of(_core.Bins.linear(whole(lmax, "lmax"), whole(width, "width"), whole(lmin, "lmin")), dl)

    @classmethod
    def from_edges(cls, edges: Sequence[int], lmax: int | None = None, *, dl: bool = False) -> Self:
        """Bin i has the degrees from `edges[i]` to `edges[i + 1] - 1`. By default lmax is the last of those."""
        numbers = [whole(edge, "an edge") for edge in edges]
        last = max([1, *numbers]) - 1 if lmax is None else whole(lmax, "lmax")
        return cls._of(_core.Bins.from_edges(last, numbers), dl)

    @property
    def lmax(self) -> int:
        return len(self._core.bin_of) - 1

    @property
    def ell(self) -> _Table:
        """This is the weighted mean of l in each bin."""
        return np.array(self._core.centres())

    def bin(self, cl: ArrayLike) -> _Table:
        """Returns the plain bandpowers of spectra. A masked sky's are compared through `Workspace.windows` instead."""
        rows = _up_to(self.lmax, cl, "cl") * self._core.shares()
        places = np.array(self._core.bin_of) + 1
        binned = np.array([np.bincount(places, row)[1:] for row in rows], np.float64)
        return binned.reshape(*np.shape(cl)[:-1], -1)


class Measurement(NamedTuple):
    """Holds the spectra of one masked sky or of two. For scalar fields there is still an axis of spectra."""

    cl: _Table
    """These are the bandpowers, as [spectrum, bin]."""
    pseudo_cl: _Table
    """These are [spectrum, l], with the mask and the beams in them."""
    covariance: _Table | None
    """This is [spectrum, bin, spectrum, bin], if it was asked for."""
    spectra: list[str]
    """These are their names, such as TT, EE, BB, TE, EB and TB."""


class Workspace:
    """Holds masks, their inverted coupling and the plans, to measure the bandpowers of any number of skies.

    It stays on the backend that is chosen as it is made, and its results are NumPy's. Maps and masks are HEALPix's, in
    RING order. One sky has the spectra TT, EE, BB, TE, EB and TB, and two skies go on with ET, BE and BT. It raises
    ValueError if the bins are too narrow for the mask.

    Args:
        mask: The weight of each pixel.
        bins: These also give lmax.
        fields: Says what a sky is: one scalar map, Q and U, or T, Q and U.
        mask_pol: Another mask for Q and U.
        beam: b_l from l = 0, with any pixel window in it: one row, or one for each row of a sky.
        mask2, mask2_pol, beam2: Those of the second sky of cross spectra, where they are not the first's.
        apodise_deg, taper: Tapers the masks first, as `apodise` does.
        purify_e, purify_b: Keeps the other mode from leaking in. That needs an apodised mask.
        mask_lmax: Of the masks' spectra; by default 3 nside - 1.
        iter: Iterations of each analysis.
    """

    def __init__(
        self,
        mask: Array,
        bins: Bins,
        fields: Fields = "scalar",
        *,
        mask_pol: Array = None,
        beam: Array = None,
        mask2: Array = None,
        mask2_pol: Array = None,
        beam2: Array = None,
        apodise_deg: float = 0,
        taper: Taper = "C1",
        purify_e: bool = False,
        purify_b: bool = False,
        mask_lmax: int | None = None,
        iter: int = 3,
    ) -> None:
        if not isinstance(bins, Bins):
            raise TypeError(f"bins is {bins!r}, but must be a Bins, such as Bins.linear(lmax, width)")
        given = [mask, mask_pol, mask2, mask2_pol]
        masks = list({id(each): each for each in given if each is not None}.values()) or [mask]
        numbers = [next((i for i, own in enumerate(masks) if own is each), -1) for each in given]
        beams = _up_to(bins.lmax, beam, "beam"), _up_to(bins.lmax, beam2, "beam2")
        workspace = _core.SkyWorkspace(
            fields_named(fields),
            bins._core,
            _core.observations_of(numbers, *beams),
            -1 if mask_lmax is None else _int(mask_lmax, "mask_lmax", 0),
            _int(iter, "iter", 0),
            (bool(purify_e), bool(purify_b)),
        )
        self._start(workspace, masks, _apodisation(apodise_deg, taper), "")

    def _start(
        self, workspace: _core.SkyWorkspace, masks: list[Array], apodisation: _core.Apodisation, coordinates: str
    ) -> None:
        call = Call(masks[0])
        buffers = [_take_mask(call, mask).core for mask in masks]
        self._decoupler = _core.Decoupler.make(call.where, workspace, buffers, apodisation)
        self._backend, self._coordinates = call.backend, coordinates
        self.bins = Bins._of(workspace.bins)
        self.ell = self.bins.ell
        self.sky_fractions = [self._decoupler.sky_fraction(row) for row in range(workspace.fields.value)]
        """These are the mean products of the two skies' masks, for each row of a sky."""

    @classmethod
    def load(cls, path: _Path) -> Self:
        """Reads what `save` has written, or `thresher sht decouple --keep-workspace`."""
        workspace, masks, pixels, coordinates = _core.load_workspace(Call().where, Path(path))
        loaded = cls.__new__(cls)
        loaded._start(workspace, list(masks.reshape(-1, pixels)), _apodisation(0, "C1"), coordinates)
        return loaded

    def save(self, path: _Path, *, overwrite: bool = False) -> None:
        """Writes an HDF5 file with the masks and the matrices, which the command's `--workspace` takes too."""
        self._decoupler.save(Call(backend=self._backend).where, Path(path), overwrite, self._coordinates)

    def measure(
        self, maps: Array, maps2: Array = None, *, remove_monopole: bool = False, covariance: bool = False
    ) -> Measurement:
        """Returns the bandpowers of one sky, or the cross spectra of two. The maps are given without the mask.

        A pixel that is unseen or not finite where the mask is not 0 raises ValueError.

        Args:
            remove_monopole: Subtracts from T its mean under the mask.
            covariance: Estimates it from the maps' own pseudo-spectra, divided by the mean products of the masks.
        """
        call = Call(maps, self._backend)
        skies = [
            call.take(call.adopt(unmasked(sky), "the map", REAL)).core
            for sky in (maps, maps2)[: 1 if maps2 is None else 2]
        ]
        cl, pseudo, spread = self._decoupler.measure(call.where, skies, bool(remove_monopole), bool(covariance))
        names = self._decoupler.workspace.names(maps2 is not None).split()
        shape = len(names), len(self.ell)
        return Measurement(
            cl.reshape(shape), pseudo.reshape(len(names), -1), spread.reshape(shape * 2) if covariance else None, names
        )

    def decouple(self, pseudo_cl: Array) -> _Table:
        """Returns the bandpowers of pseudo-spectra [spectrum, l], such as a measurement's less those of its noise."""
        rows = _up_to(self.bins.lmax, pseudo_cl, "pseudo_cl")
        return self._decoupler.workspace.decouple(rows).reshape(len(rows), -1)

    def windows(self, cross: bool = False) -> _Table:
        """Returns [spectrum, bin, spectrum, l], for one sky or for two.

        A theory's C_l, without the beam, has the mean bandpowers `numpy.tensordot(windows, cl)`.
        """
        count = len(self._decoupler.workspace.names(bool(cross)).split())
        return self._decoupler.workspace.windows(bool(cross)).reshape(count, len(self.ell), count, -1)

    def covariance(self, cl: Array, cl2: Array = None, cross: Array = None) -> _Table:
        """Returns the bandpowers' Gaussian covariance, as [spectrum, bin, spectrum, bin].

        The spectra are those that the maps would have without a mask, with their beams and their noise. Cross spectra
        need those of the first sky, of the second, and between them.
        """
        given = {"cl": cl, "cl2": cl2, "cross": cross}
        tables = [_up_to(self.bins.lmax, values, name) for name, values in given.items()]
        found = self._decoupler.covariance(Call(backend=self._backend).where, *tables)
        return found.reshape((len(tables[0 if cross is None else 2]), len(self.ell)) * 2)
