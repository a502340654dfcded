"""Draws sky maps and their spectra."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import sht
from ._panel import Panel


def _spectrum(cl: NDArray[np.float64], axes: Any) -> None:
    degrees = np.arange(len(cl))
    axes.plot(degrees, degrees * (degrees + 1) * cl / (2 * np.pi), linewidth=0.8)
    axes.set(xlabel="l", ylabel="l (l + 1) C_l / 2π")


def _bandpowers(ell: NDArray[np.float64], cl: NDArray[np.float64], axes: Any) -> None:
    axes.plot(ell, cl, ".")
    axes.set(xlabel="l", ylabel="bandpower")


def _sky(pixels: NDArray[Any], nested: bool, axes: Any) -> None:
    if pixels.ndim == 2:  # A CAR map is drawn as it is stored.
        axes.figure.colorbar(
            axes.imshow(np.ma.masked_values(pixels, sht.UNSEEN), origin="lower", cmap="RdBu_r"),
            orientation="horizontal",
            shrink=0.7,
        )
        return
    import healpy

    nside = healpy.npix2nside(len(pixels))
    image = healpy.projector.MollweideProj(xsize=1000).projmap(pixels, partial(healpy.vec2pix, nside, nest=nested))
    image = np.ma.masked_where(~np.isfinite(image) | healpy.mask_bad(image), image)
    axes.figure.colorbar(axes.imshow(image, origin="lower", cmap="RdBu_r"), orientation="horizontal", shrink=0.7)
    axes.set_axis_off()


def _row_panels(kind: str, rows: Any, nested: bool = False, mmax: int | None = None) -> Iterator[Panel]:
    if kind == "map":
        return ((name, partial(_sky, row, nested)) for name, row in zip("TQU", rows, strict=False))
    spectra = sht.alm2cl(rows[:], mmax=mmax) if kind == "alm" else rows
    names = ["TT", "EE", "BB", "TE", "EB", "TB"]
    return ((name, partial(_spectrum, row)) for name, row in zip(names, spectra, strict=False))


def sky_panels(group: Any) -> Iterator[Panel]:
    if "pseudo_cl" in group:
        for name, row in zip(group["cl"].attrs["spectra"].split(), group["cl"], strict=True):
            yield name, partial(_bandpowers, group["ell"][:], row)
        return
    for kind in {"map", "alm", "cl"} & set(group) if "sources" not in group else ():
        facts = group[kind].attrs
        yield from _row_panels(kind, group[kind], facts.get("ORDERING") == "NESTED", facts["mmax"])


def fits_panels(path: Path) -> Iterator[Panel]:
    from astropy.io import fits

    with fits.open(path) as file:
        if "THRESHER" not in file[0].header:
            raise ValueError(f"{path} was not written by thresher")
        if (image := file[0].data) is not None:
            yield from _row_panels("map", np.array(image, float).reshape(-1, *image.shape[-2:]))
            return
        header, table = file[1].header, file[1].data
        if "INDEX" in table.names:
            alm = np.stack([part.data["REAL"] + 1j * part.data["IMAG"] for part in file[1:]])
            yield from _row_panels("alm", alm, mmax=header["MAX-MPOL"])
        else:
            rows = [np.array(table[name]).ravel() for name in table.names]
            yield from _row_panels("map" if "PIXTYPE" in header else "cl", rows, header.get("ORDERING") == "NESTED")
