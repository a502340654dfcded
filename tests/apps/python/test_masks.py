"""Spectra of a masked sky beside plain references, and beside simulations."""

import pickle

import h5py
import numpy as np
import pytest
import thresher
import thresher.sht as ours
from program import fail, succeed
from sky_files import assert_close, random_maps, write_hdf5, write_map

healpy = pytest.importorskip("healpy")

from masked_skies import PAIRS, assert_near_peak, coupling, full_coupling, galactic_mask, pseudo_spectra, tapered  # noqa: E402

LMAX = 10
MASKS = [tapered(galactic_mask(4, tilt, 0.15), 30, "C1") for tilt in (0.2, 0.6, -0.4, 0)]
MASK, MAPS, OTHERS = MASKS[0], random_maps(4), random_maps(4, seed=2)
BINS = ours.Bins.linear(LMAX, 3)
BEAMS = np.exp(-np.outer([1, 2, 3, 4], np.arange(LMAX + 1)) / 40)


@pytest.mark.parametrize("taper", ["C1", "C2"])
def test_apodisation(kind, taper):
    mask = galactic_mask(8) * np.random.default_rng(1).random(768).astype("f4")
    found = kind.back(ours.apodise(kind.make(np.where(mask == 0, ours.UNSEEN, mask)), 20, taper))
    assert_close(found, tapered(mask, 20, taper))
    assert_close(kind.back(ours.apodise(kind.make(mask > 0), 0)), 1.0 * (mask > 0), 0)


@pytest.mark.parametrize("spins", [(0, 0), (0, 2), (2, 2)])
def test_coupling_matrices(kind, spins):
    mask_cl = healpy.anafast(MASK)
    expected = coupling(mask_cl, LMAX, spins)
    assert_close(
        kind.back(ours.coupling_matrix(kind.make(mask_cl), LMAX, spins)), expected if min(spins) else expected[0]
    )


@pytest.mark.parametrize("pure", [(False, False), (False, True), (True, True)])
def test_windows_and_bandpowers_of_two_skies(kind, pure):
    degrees = np.arange(LMAX + 1.0)
    numbers, weights, factors = np.array([-1, -1, 0, 0, 1, 1, 0, 1, 2, 2, 2]), degrees + 1, degrees**2
    bins = pickle.loads(pickle.dumps(ours.Bins(numbers, weights, factors)))
    masks = dict(zip(["mask", "mask_pol", "mask2", "mask2_pol"], map(kind.make, MASKS), strict=True))
    workspace = ours.Workspace(
        bins=bins, fields="tqu", beam=BEAMS[:3], beam2=BEAMS[3], purify_e=pure[0], purify_b=pure[1], **masks
    )

    rows = np.array(MASKS)[[[0, 1, 1], [2, 3, 3]]]
    inside = numbers == np.arange(3)[:, None]
    binning, spreading = inside * weights * factors / (inside @ weights)[:, None], inside / np.maximum(factors, 1)
    full = full_coupling(rows, LMAX, 11, pure) * [BEAMS[a] * BEAMS[3] for a, _ in PAIRS]
    binned = np.einsum("bl,iljk->ibjk", binning, full)
    inverse = np.linalg.inv((binned @ spreading.T).reshape(27, 27)).reshape(9, 3, 9, 3)
    assert_near_peak(workspace.windows(cross=True), np.tensordot(inverse, binned))
    assert_close(workspace.ell, inside @ (weights * degrees) / (inside @ weights))
    assert_close(bins.bin(BEAMS), BEAMS @ binning.T)

    found = workspace.measure(kind.make(MAPS), kind.make(OTHERS))
    assert found.spectra == ["TT", "EE", "BB", "TE", "EB", "TB", "ET", "BE", "BT"]
    plain = slice(1 if any(pure) else 9)
    assert_near_peak(found.pseudo_cl[plain], pseudo_spectra(MAPS * rows[0], OTHERS * rows[1], LMAX)[plain])
    assert_near_peak(found.cl, np.tensordot(inverse, found.pseudo_cl @ binning.T))
    assert_close(workspace.decouple(found.pseudo_cl), found.cl, 1e-14)


def test_one_sky_is_two_equal_ones_and_its_parts_stand_alone():
    workspace = ours.Workspace(MASK, BINS, "tqu", purify_b=True)
    one, two = workspace.measure(MAPS, covariance=True), workspace.measure(MAPS, MAPS, covariance=True)
    assert_near_peak(one.cl, two.cl[:6])
    assert_near_peak(one.covariance, two.covariance[:6, :, :6])
    assert_near_peak(one.covariance, workspace.covariance(one.pseudo_cl / np.mean(MASK**2)))
    assert_close(
        np.tensordot(workspace.windows(), one.pseudo_cl), np.tensordot(workspace.windows(True), two.pseudo_cl)[:6]
    )
    assert_near_peak(ours.Workspace(MASK, BINS).measure(MAPS[0]).cl, one.cl[:1])
    shear = ours.Workspace(MASK, BINS, "qu", purify_b=True).measure(MAPS[1:], covariance=True)
    assert shear.spectra == ["EE", "BB", "EB"]
    assert_near_peak(shear.cl, one.cl[[1, 2, 4]])
    assert_near_peak(shear.covariance, one.covariance[[1, 2, 4]][:, :, [1, 2, 4]])


def test_what_the_mask_hides_does_not_count():
    workspace = ours.Workspace(MASK, BINS, "tqu")
    expected = workspace.measure(MAPS - [[np.average(MAPS[0], weights=MASK)], [0], [0]]).cl
    for hidden in (np.nan, ours.UNSEEN, 1e20):
        assert_close(workspace.measure(np.where(MASK > 0, MAPS, hidden), remove_monopole=True).cl, expected)


def test_the_covariance_of_a_whole_sky_is_the_cosmic_variance():
    cl = np.outer([4, 2, 1, -1.5, 0.5, 0.7], np.arange(LMAX + 1) > 1)
    matrix = np.array([[4, -1.5, 0.7], [-1.5, 2, 0.5], [0.7, 0.5, 1]])
    pairs = [[matrix[a, c] * matrix[b, d] + matrix[a, d] * matrix[b, c] for c, d in PAIRS[:6]] for a, b in PAIRS[:6]]
    expected = np.einsum("ij,ab->iajb", pairs, np.diag(BINS.bin(1 / (2 * np.arange(LMAX + 1) + 1)) / 3))
    assert_near_peak(ours.Workspace(np.ones(3072), BINS, "tqu", mask_lmax=8).covariance(cl), expected, 1e-7)


def test_a_covariance_that_overflows_is_an_error():
    with pytest.raises(ValueError, match="overflows"):
        ours.Workspace(np.ones(3072), BINS, mask_lmax=8).covariance(np.full(LMAX + 1, 1e200))


@pytest.mark.parametrize("purify_b", [False, True])
def test_simulated_skies_have_unbiased_bandpowers_and_the_predicted_scatter(purify_b):
    lmax, count, degrees = 25, 300, np.arange(26)
    cl = np.outer([3, 1, 0.5, 0.8, 0.2, 0], (degrees > 1) / (degrees + 20.0))
    beam = healpy.gauss_beam(0.05, lmax, pol=True).T[:3]
    mask, bins = galactic_mask(16, width=0.15), ours.Bins.linear(lmax, 6)
    workspace = ours.Workspace(mask, bins, "tqu", beam=beam, apodise_deg=25, taper="C2", purify_b=purify_b, iter=1)
    np.random.seed(1)
    found = np.array([workspace.measure(ours.synfast(cl, 16, fwhm=0.05, new=True)).cl for _ in range(count)])
    scatter = found.std(axis=0)
    assert np.abs((found.mean(axis=0) - np.tensordot(workspace.windows(), cl)) / scatter).max() < 4 / count**0.5
    if not purify_b:
        predicted = np.einsum("ibib->ib", workspace.covariance(cl * [beam[a] * beam[b] for a, b in PAIRS[:6]]))
        np.testing.assert_allclose(scatter[:, 1:], predicted[:, 1:] ** 0.5, rtol=0.15)


def test_the_command_gives_the_same_and_shares_its_workspaces(backend):
    sharp, nested = galactic_mask(4, width=0.15), healpy.reorder(MAPS * [[1], [1], [-1]], r2n=True)
    write_hdf5("a.h5", "map", nested, ORDERING="NESTED", POLCCONV="IAU", row_units="K;uK;uK")
    write_map("mask.h5", healpy.reorder(sharp, r2n=True), "NESTED")
    options = ["--mask", "mask.h5", "--apodise-deg", 30, "--taper", "C2", "--purify-b", "--fwhm-arcmin", 600, "--dl"]
    options += ["--bin-edges", "2,5,8,11", "--lmax", LMAX, "--covariance", "--keep-workspace", "--backend", backend]
    summary = succeed("sht", "decouple", "a.h5", *options, "--verify", "-o", "first.h5")
    assert "3 bandpowers from l = 3 to 9" in summary
    assert "verified on openmp" in summary
    beam, bins = healpy.gauss_beam(np.radians(10), LMAX, pol=True).T[:3], ours.Bins.from_edges([2, 5, 8, 11], dl=True)
    workspace = ours.Workspace(sharp, bins, "tqu", beam=beam, apodise_deg=30, taper="C2", purify_b=True)
    expected = workspace.measure(MAPS, covariance=True)
    with h5py.File("first.h5") as file:
        for name, values in (expected._asdict() | {"windows": workspace.windows(), "ell": [[3, 6, 9]]}).items():
            if name != "spectra":
                assert_near_peak(np.atleast_2d(file[name]), np.array(values))
        assert file["cl"].attrs["row_units"].split(";")[3] == "K*uK"
    assert_near_peak(ours.Workspace.load("first.h5").measure(MAPS).cl, expected.cl)

    workspace.save("saved.h5")
    inputs = [write_map("b.h5", OTHERS.astype("f4")), "a.h5"]
    result = ours.run("decouple", inputs, output="sims.h5", workspace="saved.h5", no_windows=True, verify=True)
    assert_close(result.spectrum, workspace.measure(OTHERS.astype("f4")).cl[0])
    assert_close(result.ell, workspace.ell)
    with h5py.File("sims.h5") as file:
        assert_near_peak(file["inputs/1/cl"][:], expected.cl)
        assert "windows" not in file
    assert thresher.plot("first.h5", "first.png").axes[1].get_title() == "EE"
    with pytest.raises(OSError, match="exists"):
        workspace.save("saved.h5")
    with pytest.raises(OSError, match="holds bandpowers"):
        ours.run("synfast", "first.h5", output="sky.h5", nside=2)


def test_the_commands_cross_spectra():
    names = ["mask", "mask_pol", "mask2", "mask2_pol"]
    files = {name: write_map(f"{name}.h5", mask) for name, mask in zip(names, MASKS, strict=True)}
    np.save("beam.npy", BEAMS[3])
    files |= {"map2": write_map("b.h5", OTHERS), "beam2": "beam.npy", "output": "out.h5"}
    ours.run("decouple", write_map("a.h5", MAPS), bin_width=3, lmax=LMAX, keep_workspace=True, **files)
    workspace = ours.Workspace(bins=BINS, fields="tqu", beam2=BEAMS[3], **dict(zip(names, MASKS, strict=True)))
    with h5py.File("out.h5") as file:
        assert_near_peak(file["cl"][:], workspace.measure(MAPS, OTHERS).cl)
    with pytest.raises(OSError, match="give map2"):
        ours.run("decouple", "a.h5", output="again.h5", workspace="out.h5")


def test_the_commands_errors():
    write_map("a.h5", random_maps(8))
    write_map("cap.h5", 1.0 * (np.arange(768) < 84))
    command = "sht", "decouple", "a.h5", "--mask", "cap.h5", "-o", "out.h5"
    fail(*command, "--bin-width", 1, says=["cap.h5: the bins are too narrow for the mask", "make them wider"])
    fail(*command, status=2, says=["--bin-width or --bin-edges"])
    fail(*command, "--workspace", "cap.h5", status=2, says=["excludes"])
    ours.Workspace(np.ones(768), BINS).save("t.h5")
    ours.Workspace(np.ones(768), BINS, "qu").save("qu.h5")
    write_map("holes.h5", np.where(np.arange(768) == 9, np.nan, random_maps(8)))
    for name, options, error, says in [
        ("a.h5", {"workspace": "cap.h5"}, OSError, "holds no workspace"),
        ("a.h5", {"workspace": "t.h5"}, OSError, "for 1 components, but the maps have 3; give no_pol"),
        (write_map("pair.h5", random_maps(8, 2)), {"workspace": "qu.h5"}, OSError, "make it for 'tqu'"),
        (write_map("small.h5", MAPS[0]), {"workspace": "t.h5"}, OSError, "for nside 8, but the maps have 4"),
        ("holes.h5", {"workspace": "t.h5", "no_pol": True}, OSError, "pixel 9 of column 'T' is NaN"),
        ("a.h5", {"mask": "cap.h5", "bin_width": 30}, ValueError, "no bin of 30 degrees fits"),
        ("a.h5", {"mask": "cap.h5", "bin_edges": [2, 9, 9]}, ValueError, "rise"),
        ("a.h5", {"mask": "cap.h5", "bin_width": 9, "output": "out.fits"}, ValueError, "HDF5"),
    ]:
        with pytest.raises(error, match=says):
            ours.run("decouple", name, **{"output": "out.h5"} | options)
    with h5py.File("t.h5", "r+") as file:
        file["workspace/bins"][5] = 3
    with pytest.raises(OSError, match="damaged workspace"):
        ours.Workspace.load("t.h5")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: ours.Workspace(1.0 * (np.arange(768) < 84), ours.Bins.linear(23, 1)), "too narrow"),
        (lambda: ours.Workspace(0 * MASK, BINS), "0 everywhere"),
        (lambda: ours.Workspace(MASK, BINS, mask2=MASK == 0), "no pixel in common"),
        (lambda: ours.Workspace(MASK * np.nan, BINS), "negative, NaN or infinite"),
        (lambda: ours.Workspace(MASK[1:], BINS), "191 pixels"),
        (lambda: ours.Workspace(MASK, BINS, purify_b=True), "only polarised"),
        (lambda: ours.Workspace(MASK, BINS, beam=np.ones(5)), "from l = 0 to 10"),
        (lambda: ours.Workspace(MASK, BINS, beam=np.arange(11) < 8), "around l = 9: the beam is 0"),
        (lambda: ours.Workspace(MASK, ours.Bins.linear(LMAX, 2, lmin=0), "qu"), "below l = 2"),
        (lambda: ours.Workspace(MASK, BINS, beam2=BEAMS[0]).measure(MAPS[0]), "only one was given"),
        (lambda: ours.Workspace(MASK, BINS).measure(MAPS), "3 x 192, but the workspace is for 1 x 192"),
        (lambda: ours.Workspace(MASK, BINS).measure(np.ma.masked_less(MAPS[0], -2)), "add those to the mask"),
        (lambda: ours.Workspace(MASK, BINS).measure(MAPS[0] * 1e200), "overflows"),
        (lambda: ours.Workspace(MASK, BINS, "tqu").covariance(BEAMS), "TT EE BB TE EB TB up to l = 10"),
        (lambda: ours.Workspace(MASK, BINS, "tqu").decouple(BEAMS), "6 spectra"),
        (lambda: ours.Bins([0, 2, 2]), "bin 1 is empty"),
        (lambda: ours.Bins([0, 0], [1, -1]), "weight -1"),
        (lambda: ours.Bins.from_edges([0, 4], dl=True), "D_l is 0 at l = 0"),
        (lambda: ours.Bins.from_edges([2, 20], 10), "beyond lmax 10"),
        (lambda: ours.apodise(MASK, -1), "from 0 to 180"),
        (lambda: ours.apodise(MASK, 1, "Smooth"), "'C1' or 'C2'"),
        (lambda: ours.coupling_matrix([], 4), "finite values"),
        (lambda: ours.coupling_matrix([1.0], 4, (0, 33)), "from 0 to 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(call, says):
    with pytest.raises(ValueError, match=says):
        call()
