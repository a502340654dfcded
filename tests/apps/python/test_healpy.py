"""thresher.sht beside healpy."""

import inspect
from functools import partial

import numpy as np
import pytest
import thresher.sht as ours
from sky_files import assert_close, random_alm, random_maps

healpy = pytest.importorskip("healpy")

MAPS = random_maps(8)
HOLES = np.where(np.random.default_rng(2).random(MAPS.shape) < 0.1, healpy.UNSEEN, MAPS)
ALM = random_alm(12)
ALM[1:, [0, 1, 13]] = 0
CUT_ALM = random_alm(12, 1, mmax=5)[0]
WINDOW = np.linspace(1, 0.2, 10)

CASES = [
    ("map2alm", MAPS[0], {}),
    ("map2alm", MAPS[:1], {"lmax": 9}),
    ("map2alm", MAPS[0], {"lmax": 2.5 * 8}),
    ("map2alm", MAPS, {"lmax": 14, "mmax": 6, "iter": 1}),
    ("map2alm", MAPS[:2], {"pol": False, "iter": 0}),
    ("map2alm", HOLES, {"lmax": 12}),
    ("map2alm", HOLES, {"lmax": 24, "iter": 10}),
    ("map2alm", HOLES[0], {"use_weights": True}),
    ("map2alm", MAPS[0], {"lmax": 2, "iter": 40, "use_weights": True}),
    ("map2alm", HOLES[0].astype("f4"), {"lmax": 12, "use_weights": True}),
    ("map2alm", HOLES, {"lmax": 12, "gal_cut": 30}),
    ("map2alm", MAPS[0].astype("f4"), {"gal_cut": 95}),
    ("map2alm", (9 * MAPS[0]).astype("i2"), {"gal_cut": -5}),
    ("anafast", MAPS[0], {"map2": random_maps(4)[0], "lmax": 8, "gal_cut": 12.5}),
    ("almxfl", ALM[0], {"fl": WINDOW * (2 + 1j)}),
    ("smoothalm", ALM, {"beam_window": WINDOW * 1j}),
    ("alm2map_der1", ALM[0], {"nside": 4}),
    ("alm2map_der1", CUT_ALM, {"nside": 8, "lmax": 12, "mmax": 5}),
    ("alm2map", ALM[0], {"nside": 3}),
    ("alm2map", ALM, {"nside": 8, "fwhm": 0.3}),
    ("alm2map", ALM[:2], {"nside": 4, "pol": False, "sigma": 0.1}),
    ("alm2map", CUT_ALM, {"nside": 4, "lmax": 12, "mmax": 5}),
    ("alm2map", ALM[0].astype("c8"), {"nside": 4}),
    ("anafast", MAPS[0], {}),
    ("anafast", HOLES, {"lmax": 16, "nspec": 4}),
    ("anafast", MAPS, {"map2": HOLES, "lmax": 16, "mmax": 3}),
    ("anafast", MAPS[:2], {"pol": False, "lmax": 10}),
    ("anafast", MAPS[0], {"map2": random_maps(4)[0], "lmax": 8}),
    ("alm2cl", ALM[0], {}),
    ("alm2cl", ALM, {"alms2": ALM[::-1], "lmax_out": 7, "nspec": 5}),
    ("alm2cl", ALM[:2], {"lmax_out": 15}),
    ("alm2cl", CUT_ALM, {"lmax": 12, "mmax": 5}),
    ("almxfl", ALM[0], {"fl": WINDOW}),
    ("almxfl", CUT_ALM, {"fl": list(range(30)), "mmax": 5}),
    ("smoothalm", ALM, {"fwhm": 0.2}),
    ("smoothalm", ALM, {"sigma": 0.2, "pol": False, "inplace": False}),
    ("smoothalm", ALM[0], {"beam_window": WINDOW}),
    ("smoothing", MAPS[0], {"fwhm": 0.4}),
    ("smoothing", HOLES, {"fwhm": 0.4, "lmax": 16, "iter": 2}),
    ("smoothing", HOLES[:2], {"beam_window": WINDOW, "pol": False}),
    ("smoothing", MAPS, {"sigma": 0.1, "nest": True, "lmax": 16}),
]
OTHERS = {"synalm", "synfast", "map2alm_spin", "alm2map_spin", "rotate_alm"}


@pytest.mark.parametrize(("name", "first", "options"), CASES, ids=[case[0] for case in CASES])
def test_healpys_answers(kind, name, first, options):
    expected = getattr(healpy, name)(first.copy(), **options)
    given = kind.make(first)
    found = kind.back(getattr(ours, name)(given, **options))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found == healpy.UNSEEN, expected == healpy.UNSEEN)
    assert_close(*(np.where(values == healpy.UNSEEN, 0, values) for values in (found, expected)))
    changes = name == "smoothalm" and "inplace" not in options
    np.testing.assert_array_equal(kind.back(given), found if changes else first)


@pytest.mark.parametrize("name", sorted({case[0] for case in CASES} | OTHERS))
def test_healpys_arguments_and_defaults(name):
    def listed(module):
        return [(each.name, each.default) for each in inspect.signature(getattr(module, name)).parameters.values()]

    assert getattr(ours, name) is not getattr(healpy, name)
    assert listed(ours) == listed(healpy)


def test_other_names_are_healpys():
    assert (ours.read_map, ours.Alm, ours.UNSEEN) == (healpy.read_map, healpy.Alm, healpy.UNSEEN)
    with pytest.raises(AttributeError, match="frobnicate"):
        ours.frobnicate  # noqa: B018


def test_lists_of_rows_and_masked_arrays(kind):
    rows = [kind.make(row) for row in ALM]
    assert ours.smoothalm(rows, 0.3) is rows
    assert_close(np.array([kind.back(row) for row in rows]), healpy.smoothalm(ALM.copy(), 0.3))
    masked = healpy.ma(HOLES)
    assert_close(ours.map2alm(list(masked), 12), healpy.map2alm(HOLES, 12))
    smooth = ours.smoothing(masked[0], 0.3)
    np.testing.assert_array_equal(smooth.mask, masked[0].mask)
    assert_close(smooth.filled(0), healpy.smoothing(masked[0], 0.3).filled(0))


def test_unseen_pixels_of_a_nested_map_stay_in_their_place():
    expected = healpy.reorder(healpy.smoothing(healpy.reorder(HOLES[0], n2r=True), 0.3), r2n=True)
    np.testing.assert_allclose(ours.smoothing(HOLES[0], 0.3, nest=True), expected, atol=1e-12)


def test_a_real_sky_with_weights_and_a_pixel_window(data, monkeypatch):
    folder = str(data / "sky")
    maps = ours.read_map(f"{folder}/wmap_band_iqumap_r9_7yr_W_v4_udgraded32_masked.fits", (0, 1, 2))
    for weights in ("use_weights", "use_pixel_weights"):
        options = {"lmax": 48, "alm": True, "datapath": folder, weights: True}
        for found, expected in zip(ours.anafast(maps, **options), healpy.anafast(maps, **options), strict=True):
            assert_close(found, expected)
    window = healpy.pixwin(32, True, datapath=folder)
    for module in (healpy, healpy.sphtfunc):
        monkeypatch.setattr(module, "pixwin", lambda nside, pol: window)
    assert_close(ours.alm2map(ALM, 32, pixwin=True, fwhm=0.1), healpy.alm2map(ALM, 32, pixwin=True, fwhm=0.1))


TT, EE, BB, TE = np.outer([4, 2, 1, -1.5], np.ones(200))


@pytest.mark.parametrize(
    ("cls", "new"), [([TT, TE, EE, BB], False), ([TT, EE, BB, TE], True), ([TT, TE, None, EE, 0 * TT, BB], False)]
)
def test_random_skies_have_their_spectra(kind, cls, new):
    cls = [row if row is None else kind.make(row) for row in cls]
    np.random.seed(1)
    alm = kind.back(ours.synalm(cls, new=new))
    assert healpy.alm2cl(alm)[:, 50:].mean(axis=1) == pytest.approx([4, 2, 1, -1.5, 0, 0], abs=0.1)
    np.random.seed(1)
    maps, smooth = map(kind.back, ours.synfast(cls, 128, new=new, alm=True, fwhm=0.02))
    assert_close(smooth, healpy.smoothalm(alm, 0.02))
    assert_close(maps, healpy.alm2map(smooth, 128))
    assert not np.array_equal(kind.back(ours.synalm(cls, new=new)), alm)


@pytest.mark.parametrize("new", [False, True])
def test_random_skies_have_their_eb_and_tb(new):
    cls = np.outer([4, 2, 1, -1.5, 0.5, 0.7] if new else [4, -1.5, 0.7, 2, 0.5, 1], np.ones(200))
    np.random.seed(1)
    found, expected = (healpy.alm2cl(peer.synalm(cls, new=new))[:, 50:].mean(axis=1) for peer in (ours, healpy))
    assert found == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("fields", [2, 5])
@pytest.mark.parametrize("new", [False, True])
def test_any_number_of_correlated_fields(kind, fields, new):
    mixing = np.random.default_rng(fields).normal(size=(fields, fields - 1)) / fields**0.5
    covariance, (rows, columns) = mixing @ mixing.T, np.triu_indices(fields)
    by_diagonals = np.concatenate([np.diag(covariance, apart) for apart in range(fields)])
    cls = np.outer(by_diagonals if new else covariance[rows, columns], np.ones(200))
    np.random.seed(1)
    maps, alm = map(kind.back, ours.synfast(kind.make(cls), 4, lmax=199, alm=True, pol=False, new=new))
    assert healpy.alm2cl(alm)[:, 100:].mean(axis=1) == pytest.approx(by_diagonals, abs=0.03)
    assert np.linalg.matrix_rank(alm, 1e-4) == fields - 1
    assert_close(maps, healpy.alm2map(alm, 4, pol=False), 1e-11)


def test_three_fields_have_their_lowest_degrees_as_in_healpy():
    assert np.all(ours.synalm([TT, EE, BB, TE], 2, new=True) != 0)


@pytest.mark.parametrize(("rows", "pol"), [(1, True), (3, True), (3, False), (7, False)])
def test_measured_spectra_can_be_drawn_from(kind, rows, pol):
    maps = random_maps(4, rows)
    maps[-1] = -2 * maps[0]
    cls = ours.anafast(kind.make(maps), pol=pol, mmax=2)
    assert kind.back(ours.synfast(cls, 4, pol=pol, new=True)).shape == maps.squeeze().shape


def test_pixel_weights_are_found_as_healpy_finds_them(data, monkeypatch, tmp_path):
    from astropy.config import set_temp_cache

    def fetch_from(folder):
        for name in ("DATAURL", "DATAURL_MIRROR"):
            monkeypatch.setattr(healpy.sphtfunc, name, f"{folder.as_uri()}/", raising=False)

    fetch_from(data / "sky")
    maps = random_maps(32, 1)[0]
    with set_temp_cache(tmp_path):
        found = ours.map2alm(maps, 40, use_pixel_weights=True)
        assert_close(found, healpy.map2alm(maps, 40, use_pixel_weights=True, datapath=str(data / "sky")))
        fetch_from(tmp_path)
        with pytest.raises(OSError, match="give a datapath"):
            ours.map2alm(MAPS, use_pixel_weights=True)


def test_lists_of_numbers_and_rows_of_mixed_types():
    assert_close(ours.map2alm(MAPS.tolist(), 12), healpy.map2alm(MAPS, 12))
    mixed = (MAPS[0].astype(">f4"), MAPS[1], healpy.ma(HOLES[2]))
    assert_close(ours.anafast(mixed, lmax=12), healpy.anafast([*mixed[:2], HOLES[2]], lmax=12))
    assert_close(ours.alm2map(ALM.tolist(), 4), healpy.alm2map(ALM, 4))


def test_random_skies_have_healpys_shapes():
    for name, arguments in [("synalm", (TT,)), ("synalm", ([TT], 100)), ("synfast", (list(TT), 4))]:
        assert getattr(ours, name)(*arguments).shape == getattr(healpy, name)(*arguments).shape
    assert ours.synalm([TT], 100, 4).shape == (1, healpy.Alm.getsize(100, 4))  # healpy's own corrupts its heap


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_pixel_that_is_not_finite_is_refused(kind, value, dtype):
    maps = HOLES.astype(dtype)
    maps[2, -1] = value
    plan = ours.Plan(8, 12)
    second = partial(ours.anafast, kind.make(MAPS))
    for call in (ours.map2alm, ours.anafast, second, ours.smoothing, plan.map2alm, plan.adjoint, plan.least_squares):
        with pytest.raises(ValueError, match="NaN or infinite in 1 of"):
            call(kind.make(maps))
    hidden = np.ma.masked_invalid(maps)
    assert_close(ours.map2alm(hidden, 12), healpy.map2alm(hidden.astype(float).filled(0), 12))


def test_a_lm_that_are_not_finite_are_refused_where_they_count(kind):
    alm = ALM.copy()
    alm[1, 0] = np.nan  # E has no monopole.
    assert_close(kind.back(ours.alm2map(kind.make(alm), 4)), healpy.alm2map(ALM, 4))
    alm[1, 5] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        ours.alm2map(kind.make(alm), 4)


def test_an_iteration_that_diverges_is_refused(kind):
    for call in (ours.map2alm, ours.anafast, ours.smoothing, lambda maps, lmax: ours.Plan(8, lmax).map2alm(maps)):
        with pytest.raises(ValueError, match="diverged, because lmax 40 is too high for nside 8"):
            call(kind.make(MAPS), lmax=40)


@pytest.mark.parametrize("pol", [False, True])
def test_a_stalled_iteration_is_refused_only_where_it_spoils_low_degrees(pol):
    degrees = np.arange(129)
    beam = np.exp(-((degrees / 64) ** 2) / 2) * (degrees > 1)
    alm = np.array([healpy.almxfl(row, beam) for row in random_alm(128)]) * [[1e3], [1], [0.1]]
    maps = healpy.alm2map(alm, 64)
    maps = np.array([0 * maps[0], *maps[1:]]) if pol else maps[0]
    truth = np.atleast_2d(healpy.alm2cl(alm[1 if pol else 0]))[0, 2:65]

    def error(peer, lmax):
        return np.abs(np.atleast_2d(peer.anafast(maps, lmax=lmax))[int(pol), 2:65] / truth - 1).max()

    assert error(ours, 256) < 0.03
    assert error(healpy, 282) > 0.07
    with pytest.raises(ValueError, match=r"changed C_l by over 5% .* lmax 282 is too high for nside 64"):
        error(ours, 282)


@pytest.mark.parametrize("lmax", [95, 96, 112, 128])
def test_ordinary_maps_are_analysed_up_to_four_nside(lmax):
    noise = random_maps(32)
    smooth = healpy.smoothing(noise, 0.1)
    mask = np.abs(healpy.pix2vec(32, np.arange(12288))[2]) > 0.3
    for maps in (noise, smooth, smooth * mask, smooth + 1, 1.0 * mask, np.ones(12288), np.zeros(12288)):
        assert_close(ours.anafast(maps, lmax=lmax), healpy.anafast(maps, lmax=lmax), 1e-10)


def test_spectra_may_be_rounded_as_in_print():
    exact = np.array([1.000499, 1.001499, 0, 1.000998])
    assert np.isfinite(ours.synfast(np.outer(exact.round(3), np.ones(9)), 4, new=True)).all()
    with pytest.raises(ValueError, match="TE"):
        ours.synfast(np.outer([1, 1, 0, 1.002], np.ones(9)), 4, new=True)


def test_a_mapped_file_is_smoothed_in_place():
    np.save("alm.npy", ALM[0])
    alm = np.load("alm.npy", mmap_mode="c")
    ours.smoothalm(alm, 0.3)
    assert_close(alm, healpy.smoothalm(ALM[0].copy(), 0.3))


@pytest.mark.parametrize(
    ("call", "error", "says"),
    [
        (lambda: ours.map2alm(MAPS, gal_cut=np.nan), ValueError, "cut is at"),
        (lambda: ours.synalm(1j * TT), TypeError, "complex"),
        (lambda: ours.synalm([TT, TT, TT, TT, -TT, TT], new=True), ValueError, "contradict"),
        (lambda: ours.synalm([TT] * 5), TypeError, "5 spectra"),
        (lambda: ours.synalm([TT, TT, BB]), ValueError, "more than fully correlated at l = 0"),
        (lambda: ours.synalm([TT, TT, None]), ValueError, "more than fully"),
        (lambda: ours.synalm([TT, None, TE]), ValueError, "not negative"),
        (lambda: ours.synfast([TT] * 3, 4), ValueError, "2 rows"),
        (lambda: ours.synalm([TT, EE, BB, TE]), ValueError, "not negative"),
        (lambda: ours.synalm([TT, TT, BB, BB]), ValueError, "`new`"),
        (lambda: ours.map2alm(np.ones(50)), ValueError, "50 pixels"),
        (lambda: ours.map2alm(MAPS[:2]), ValueError, "2 rows"),
        (lambda: ours.map2alm(1.0), TypeError, "shape"),
        (lambda: ours.map2alm(MAPS, lmax=2**40), ValueError, "lmax"),
        (lambda: ours.map2alm(MAPS, iter=-1), ValueError, "iterations"),
        (lambda: ours.map2alm(MAPS, use_pixel_weights=True, datapath="."), OSError, "healpix_full_weights_nside_0008"),
        (lambda: ours.map2alm(MAPS, use_weights=True, datapath="."), OSError, "weight_ring_n00008"),
        (lambda: ours.alm2map(ALM[0, :-1], 4), ValueError, "90 a_lm"),
        (lambda: ours.alm2map(ALM, 2.5), TypeError, "nside is 2.5"),
        (lambda: ours.alm2map(ALM, 0), ValueError, "nside"),
        (lambda: ours.smoothing(MAPS, fwhm=30), ValueError, "fwhm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(call, error, says):
    with pytest.raises(error, match=says):
        call()
