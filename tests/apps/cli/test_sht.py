"""thresher sht against Fortran HEALPix's results, healpy and ducc."""

import ducc0
import h5py
import healpy as hp
import numpy as np
import pytest
from program import fail, succeed
from sky_files import assert_close, random_alm, random_maps, sht, write_hdf5, write_map

WMAP = "sky/wmap_band_iqumap_r9_7yr_{}_v4_udgraded32{}.fits"
SPECTRA = "sky/cl_wmap_band_iqumap_r9_7yr_{}_v4_udgraded32_{}_lmax64_rmmono_3iter{}.fits"


def test_wmap_spectra_are_fortrans(data, backend):
    options = ["--lmax", 64, "--remove-monopole", "--backend", backend]
    w, v = (data / WMAP.format(band, "_masked") for band in "WV")
    found, about = sht("anafast", w, *options)
    expected = hp.read_cl(data / SPECTRA.format("W", "IQU", ""))[[0, 1, 2, 3, 5, 4]]
    np.testing.assert_allclose(found[:3, 2:], expected[:3, 2:], rtol=3e-7)
    assert np.all(np.abs(found - expected)[3:].max(axis=1) < 1e-7 * np.abs(expected[3:]).max())
    assert (about["kind"], about["sky_fraction"]) == ("pseudo", pytest.approx(np.mean(hp.read_map(w) > -1e30)))
    assert "pseudo-spectra" in about["summary"]

    mask = data / "sky/wmap_temperature_analysis_mask_r9_7yr_v4_udgraded32.fits"
    assert_close(sht("anafast", data / WMAP.format("W", ""), "--mask", mask, *options)[0], found)
    cross, _ = sht("anafast", w, "--map2", v, "--no-pol", *options)
    np.testing.assert_allclose(cross[0, 2:], hp.read_cl(data / SPECTRA.format("WVxspec", "II", ""))[2:], rtol=3e-7)
    whole, about = sht("anafast", data / WMAP.format("W", ""), "--no-pol", *options)
    np.testing.assert_allclose(whole[0, 2:], hp.read_cl(data / SPECTRA.format("W", "II", "_nomask"))[2:], rtol=3e-7)
    assert (about["kind"], about["sky_fraction"]) == ("full sky", 1)


@pytest.mark.parametrize("masked", ["", "_masked"])
def test_wmap_smoothing_is_fortrans(data, backend, masked):
    source = data / WMAP.format("W", masked)
    found, _ = sht("smooth", source, "--lmax", 64, "--fwhm-arcmin", 600, "--backend", backend)
    expected = hp.read_map(data / WMAP.format("W", masked + "_smoothed10deg_fortran"), (0, 1, 2))
    unseen = hp.mask_bad(hp.read_map(source, (0, 1, 2)))
    assert np.array_equal(found == hp.UNSEEN, unseen)
    assert np.abs(found - expected)[~unseen].max() < 4.5e-8


@pytest.mark.parametrize(
    ("nside", "lmax", "mmax", "iterations"),
    [(1, 2, 2, 3), (3, 8, 8, 0), (16, 47, 20, 3), (4, 32, 32, 0), (8, 24, 24, 3), (8, 28, 28, 3)],
)
def test_analysis_is_healpys(backend, nside, lmax, mmax, iterations):
    maps = random_maps(nside)
    options = ["--lmax", lmax, "--mmax", mmax, "--iter", iterations, "--backend", backend, "--verify"]
    found, about = sht("map2alm", write_map("map.h5", maps), *options)
    assert_close(found, hp.map2alm(maps, lmax, mmax, iterations))
    assert (about["lmax"], about["mmax"], "verified" in about["summary"]) == (lmax, mmax, True)
    left = maps - hp.alm2map(found, nside, lmax, mmax)
    assert about["residual"] == pytest.approx(np.linalg.norm(left) / np.linalg.norm(maps), rel=1e-9)


def test_weights_are_healpys(data, backend):
    maps, sky = random_maps(32), data / "sky"
    source = write_map("map.h5", maps)
    found, _ = sht("map2alm", source, "--ring-weights", sky / "weight_ring_n00032.fits", "--backend", backend)
    assert_close(found, hp.map2alm(maps, use_weights=True, datapath=str(sky)))
    weights = sky / "full_weights/healpix_full_weights_nside_0032.fits"
    found, about = sht("map2alm", source, "--pixel-weights", weights, "--backend", backend)
    assert_close(found, hp.map2alm(maps.copy(), use_pixel_weights=True, datapath=str(sky)))
    assert about["iterations"] == 0


def test_least_squares_is_duccs(backend):
    maps = random_maps(8, 1)
    geometry = ducc0.healpix.Healpix_Base(8, "RING").sht_info()
    expected = ducc0.sht.pseudo_analysis(map=maps, lmax=20, spin=0, maxiter=200, epsilon=1e-13, **geometry)[0]
    source = write_map("map.h5", maps)
    found, about = sht("map2alm", source, "--lmax", 20, "--tolerance", 1e-12, "--max-iter", 200, "--backend", backend)
    assert_close(found, expected, 1e-10)
    assert about["converged"] == 1
    early = [source, "--lmax", 20, "--max-iter", 2, "--backend", backend]
    fail("sht", "map2alm", *early, "--tolerance", 1e-12, "-o", "x.h5", says=["map.h5", "not converged", "--max-iter"])
    _, about = sht("map2alm", *early, "--tolerance", 0, "--verify")
    assert (about["converged"], about["iterations"]) == (0, 2)


@pytest.mark.parametrize(
    ("nside", "lmax", "slope"), [(1, 0, 0), (3, 24, 0), (128, 383, 0), (128, 256, -3), (64, 512, 0)]
)
def test_synthesis_is_duccs(backend, nside, lmax, slope):
    alm = random_alm(lmax) * (1.0 + hp.Alm.getlm(lmax)[0]) ** slope
    found, _ = sht("alm2map", write_hdf5("alm.h5", "alm", alm), "--nside", nside, "--backend", backend)
    geometry = ducc0.healpix.Healpix_Base(nside, "RING").sht_info()
    assert_close(found[:1], ducc0.sht.synthesis(alm=alm[:1], lmax=lmax, spin=0, **geometry))
    if lmax < 2:
        assert not found[1:].any()
    else:
        assert_close(found[1:], ducc0.sht.synthesis(alm=alm[1:], lmax=lmax, spin=2, **geometry))


def test_filters_are_healpys(data, backend):
    alm, sky = random_alm(64), data / "sky"
    source = write_hdf5("alm.h5", "alm", alm)
    window = sky / "pixel_window_functions/pixel_window_n0032.fits"
    found, _ = sht(
        "alm2map", source, "--nside", 32, "--fwhm-arcmin", 90, "--pixel-window", window, "--backend", backend
    )
    t, p = hp.read_cl(window)
    filtered = np.array([hp.almxfl(row, b) for row, b in zip(alm, (t, p, p), strict=True)])
    assert_close(found, hp.alm2map(filtered, 32, fwhm=np.radians(1.5)))
    gaussian, _ = sht("alm2map", source, "--nside", 32, "--fwhm-arcmin", 10)
    assert_close(
        sht("alm2map", source, "--nside", 32, "--beam", sky / "gaussbeam_10arcmin_lmax512_pol.fits")[0], gaussian, 1e-9
    )
    np.savetxt("beam.txt", np.column_stack([np.arange(65), hp.gauss_beam(np.radians(1 / 6), 64, pol=True)]))
    assert_close(sht("alm2map", source, "--nside", 32, "--beam", "beam.txt")[0], gaussian)


def test_cross_spectra_mix_orderings_and_masks(backend):
    first, second, mask = random_maps(8), random_maps(8, seed=2), np.random.default_rng(3).random(768)
    second[:, :100] = hp.UNSEEN
    hp.write_map("second.fits", hp.reorder(second, r2n=True), nest=True, dtype=float)
    hp.write_map("mask.fits", mask, dtype=float)
    found, about = sht(
        "anafast", write_map("first.h5", first), "--map2", "second.fits", "--mask", "mask.fits", "--backend", backend
    )
    assert_close(found, hp.anafast(first * mask, np.where(second == hp.UNSEEN, 0, second) * mask))
    assert about["sky_fraction"] == pytest.approx(np.sum(mask[100:] ** 2) / 768)


def test_healpy_reads_what_is_written():
    maps = random_maps(16)
    source = write_map("map.h5", maps)
    succeed("sht", "map2alm", source, "-o", "alm.fits", "--mmax", 30)
    alm, mmax = hp.read_alm("alm.fits", (1, 2, 3), return_mmax=True)
    assert_close(alm, hp.map2alm(maps, mmax=mmax))
    succeed("sht", "anafast", source, "-o", "cl.FITS")
    assert_close(hp.read_cl("cl.FITS"), hp.anafast(maps))
    for nside, options, bound in ((16, ["--nested"], 1e-12), (3, ["--dtype", "float32"], 1e-7)):
        succeed("sht", "alm2map", "alm.fits", "-o", "é.fits", "--overwrite", "--nside", nside, *options)
        assert_close(hp.read_map("é.fits", (0, 1, 2)), hp.alm2map(alm, nside, mmax=30, lmax=47), bound)


def test_a_drawn_sky_has_its_spectra_and_depends_only_on_the_seed(backend):
    succeed("simulate", "sky", "-o", "sky.h5", "--nside", 64, "--lmax", 128, "--seed", 4, "--backend", backend)
    with h5py.File("sky.h5") as file:
        maps, truth = file["map"][:], file["truth/cl"][:]
    ratios = hp.anafast(maps, lmax=128)[:3, 20:] / truth[:3, 20:]
    assert np.abs(ratios.mean(axis=1) - 1).max() < 0.05
    degrees = np.arange(129)
    table = np.column_stack([degrees, *(truth[[0, 3, 1, 2]] * degrees * (degrees + 1) / (2 * np.pi))])
    np.savetxt("planck.txt", table[2:], header="   L    TT             TE             EE             BB")
    hp.write_cl("cl.fits", truth, dtype=float)
    for source in ("planck.txt", "cl.fits", "sky.h5:/truth/cl"):
        assert_close(sht("synfast", source, "--nside", 64, "--seed", 4)[0], maps)
    assert_close(sht("synfast", "cl.fits", "--nside", 64, "--seed", 4, "--no-pol")[0], maps[:1])
    assert abs(np.corrcoef(sht("synfast", "cl.fits", "--nside", 64)[0][2], maps[2])[0, 1]) < 0.5


def test_several_inputs_and_thread_counts_give_the_same_bits(backend, monkeypatch):
    sources = [write_map(f"map{i}.h5", random_maps(32, seed=i), ("RING", "NESTED")[i % 2]) for i in range(7)]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    succeed("sht", "smooth", *sources, "-o", "all.h5", "--fwhm-arcmin", 300, "--backend", backend)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with h5py.File("all.h5") as file:
        for i in (0, 5, 6):
            alone, about = sht("smooth", sources[i], "--fwhm-arcmin", 300, "--backend", backend)
            assert np.array_equal(file[f"inputs/{i}/map"], alone)
            assert about["ORDERING"] == ("RING", "NESTED")[i % 2]
    assert_close(alone, hp.smoothing(random_maps(32, seed=6), np.radians(5)))
