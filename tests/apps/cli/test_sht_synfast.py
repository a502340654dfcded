"""`thresher sht synfast` draws the whole covariance of T, E and B, from spectra as each program stores them."""

import healpy as hp
import numpy as np
import pytest
from astropy.table import Table
from program import fail, succeed
from sky_files import assert_close, random_maps, sht, write_hdf5, write_map

DEGREES = np.arange(24)
# TT, EE, BB, TE, EB and TB. With the last two exchanged it is still a covariance, but another one.
SPECTRA = np.outer([4, 2, 1, -1.5, 0.1, 0.4], 1 / (DEGREES + 1))


def draw(source, *options):
    return sht("synfast", source, "--nside", 8, *options)[0]


def alm_for(levels, *options, lmax=128):
    source = write_hdf5("cl.h5", "cl", np.outer(levels, np.ones(lmax + 1)))
    return hp.map2alm(sht("synfast", source, "--nside", lmax // 2, *options)[0], lmax, iter=10)


def test_a_sky_has_all_six_spectra(backend):
    levels = [4, 2, 1, -1.5, 0.5, 0.7]
    alm = alm_for(levels, "--backend", backend)
    assert hp.alm2cl(alm)[:, 30:].mean(axis=1) == pytest.approx(levels, abs=0.1)
    assert_close(alm[:2], alm_for(levels[:4])[:2], 1e-8)


@pytest.mark.parametrize("of_t", [0.3, 1])
def test_a_turned_polarisation_has_b_in_proportion_to_e(backend, of_t):
    """The covariance is singular, and twice so where E follows T fully."""
    c, s = np.cos(0.2), np.sin(0.2)
    levels = [1, c * c, s * s, of_t * c, c * s, of_t * s]
    _, e, b = alm_for(levels, "--backend", backend, "--verify", lmax=16)
    assert_close(b, e * s / c, 1e-6)
    _, e, b = alm_for([float(f"{level:.4g}") for level in levels], "--backend", backend, "--verify", lmax=16)
    assert_close(b, e * s / c, 0.05)


def test_each_programs_order_of_eb_and_tb_is_known():
    expected = draw(write_hdf5("cl.h5", "cl", SPECTRA))
    tb_first = SPECTRA[[0, 1, 2, 3, 5, 4]]
    hp.write_cl("healpy.fits", SPECTRA)
    Table(list(tb_first), names=["TEMPERATURE", "GRADIENT", "CURL", "G-T", "C-T", "C-G"]).write("fortran.fits")
    names = ["Temperature C_l", "E-mode C_l", "B-mode C_l", "T-E cross-corr.", "T-B cross-corr.", "E-B cross-corr."]
    Table(list(tb_first), names=names).write("cxx.fits")
    dl = tb_first * DEGREES * (DEGREES + 1) / (2 * np.pi)
    np.savetxt("cl.txt", np.c_[DEGREES, SPECTRA[0], dl[1:].T], header="l Cl_TT Dl_EE Dl_BB Dl_TE Dl_TB Dl_BE")
    for source in ("healpy.fits", "fortran.fits", "cxx.fits", "cl.txt"):
        assert_close(draw(source), expected)
    hp.write_cl("copied.fits", hp.read_cl("fortran.fits"))
    assert_close(draw("copied.fits", "--columns", "TT,EE,BB,TE,TB,EB"), expected)
    assert_close(draw("cl.h5", "--columns", "TT,EE,BB,TE"), draw(write_hdf5("four.h5", "cl", SPECTRA[:4])))


def test_the_ascii_tables_of_healpixs_fortran_are_read(data):
    source = data / "sky/cl_wmap_band_iqumap_r9_7yr_W_v4_udgraded32_IQU_lmax64_rmmono_3iter.fits"
    spectra = hp.read_cl(source)[[0, 1, 2, 3, 5, 4]]
    assert_close(draw(source), draw(write_hdf5("cl.h5", "cl", spectra)), 1e-6)


def test_measured_spectra_give_the_same_sky_from_either_format():
    source = write_map("map.h5", random_maps(8))
    for name in ("cl.h5", "cl.fits"):
        succeed("sht", "anafast", source, "-o", name)
    assert_close(draw("cl.fits"), draw("cl.h5"))


@pytest.mark.parametrize(
    ("levels", "says"),
    [([1, 1, 0, 0, 0.1, 0], "EB^2"), ([1, 1, 1, 0, 0, 1.01], "TB^2"), ([1, 1, 1, 0.6, -0.6, 0.6], "contradict")],
)
def test_spectra_that_no_sky_has_are_refused(levels, says):
    source = write_hdf5("cl.h5", "cl", np.outer(levels, np.ones(9)))
    fail("sht", "synfast", source, "--nside", 4, "-o", "x.h5", says=[source, says, "l = 2"])
