"""Masks, bandpowers, windows and covariances beside NaMaster's."""

import numpy as np
import pytest
import thresher.sht as ours

healpy = pytest.importorskip("healpy")
nmt = pytest.importorskip("pymaster")

from masked_skies import PAIRS, assert_near_peak, galactic_mask  # noqa: E402
from sky_files import random_maps  # noqa: E402


def place(spectrum):
    """Returns the kinds of a spectrum's two fields, and its number among NaMaster's spectra of those."""
    a, b = PAIRS[spectrum]
    return (min(a, 1), min(b, 1)), max(a - 1, 0) * (2 if b else 1) + max(b - 1, 0)


def fields(maps, masks, beam=None, pure=(False, False), **options):
    return [
        nmt.NmtField(masks[0], maps[:1], beam=beam, **options),
        nmt.NmtField(masks[1], maps[1:], beam=beam, purify_e=pure[0], purify_b=pure[1], **options),
    ]


def assert_theirs(workspace, found, first, second, bins):
    """Returns their workspaces."""
    theirs = {(a, b): nmt.NmtWorkspace.from_fields(first[a], second[b], bins) for a in (0, 1) for b in (0, 1)}
    places = [place(i) for i in range(9)]
    pseudo = {(a, b): nmt.compute_coupled_cell(first[a], second[b]) for a, b in theirs}
    count = len(found.cl)
    assert_near_peak(found.pseudo_cl, [pseudo[kinds][i] for kinds, i in places[:count]])
    assert_near_peak(found.cl, [theirs[kinds].decouple_cell(pseudo[kinds])[i] for kinds, i in places[:count]], 1e-9)
    np.testing.assert_allclose(workspace.ell, bins.get_effective_ells())
    windows = np.zeros((9, len(workspace.ell), 9, bins.lmax + 1))
    for i, j in np.ndindex(9, 9):
        if places[i][0] == places[j][0]:
            windows[i, :, j] = theirs[places[i][0]].get_bandpower_windows()[places[i][1], :, places[j][1]]
    assert_near_peak(workspace.windows(cross=True), windows, 1e-9)
    return theirs


@pytest.mark.parametrize("taper", ["C1", "C2"])
def test_apodisation(taper):
    mask = galactic_mask(32) * (np.random.default_rng(1).random(12288) > 0.002)
    np.testing.assert_allclose(ours.apodise(mask, 7, taper), nmt.mask_apodization(mask, 7, taper), atol=1e-11)


@pytest.mark.parametrize("spins", [(0, 0), (0, 2), (2, 2), (1, 2), (3, 0), (1, 1)])
def test_coupling_matrices(spins):
    mask = galactic_mask(32)
    first, second = (nmt.NmtField(mask, None, spin=spin) for spin in spins)
    matrix = nmt.NmtWorkspace.from_fields(first, second, nmt.NmtBin.from_lmax_linear(95, 8)).get_coupling_matrix()
    count = first.nmaps * second.nmaps
    expected = np.array([matrix[::4, ::4], matrix[::4, 3::4]]) if count == 4 else matrix[::count, ::count]
    np.testing.assert_allclose(ours.coupling_matrix(healpy.anafast(mask), 95, spins), expected, atol=1e-12)


@pytest.mark.parametrize(("pure", "degrees", "width"), [((False, False), 0, 1), ((False, True), 8, 8)])
def test_wmap(data, pure, degrees, width):
    w, v = (
        healpy.read_map(data / f"sky/wmap_band_iqumap_r9_7yr_{band}_v4_udgraded32.fits", (0, 1, 2)) for band in "WV"
    )
    mask = healpy.read_map(data / "sky/wmap_temperature_analysis_mask_r9_7yr_v4_udgraded32.fits")
    bins = ours.Bins.linear(95, width)
    workspace = ours.Workspace(mask, bins, "tqu", apodise_deg=degrees, taper="C2", purify_b=pure[1])
    first, second = (fields(maps, [nmt.mask_apodization(mask, degrees, "C2")] * 2, pure=pure) for maps in (w, v))
    assert_theirs(workspace, workspace.measure(w), first, first, nmt.NmtBin.from_lmax_linear(95, width))
    assert_theirs(workspace, workspace.measure(w, v), first, second, nmt.NmtBin.from_lmax_linear(95, width))


@pytest.mark.parametrize("pure", [(False, False), (True, False), (True, True)])
def test_cross_spectra_with_their_own_masks_and_beams(pure):
    lmax, degrees = 36, np.arange(37)
    masks = [ours.apodise(galactic_mask(16, tilt, 0.2), 20) for tilt in (0.2, 0.5, -0.3, 0)]
    beams = [healpy.gauss_beam(width, lmax) for width in (0.05, 0.1)]
    numbers, weights = np.maximum(degrees - 3, -1) // 7, 2.0 * degrees + 1
    numbers[20] = 0
    factors = degrees * (degrees + 1.0)
    mask_lmax = lmax if any(pure) else None
    more = {"mask_pol": masks[1], "mask2": masks[2], "mask2_pol": masks[3], "beam": beams[0], "beam2": beams[1]}
    workspace = ours.Workspace(
        masks[0],
        ours.Bins(numbers, weights, factors),
        "tqu",
        purify_e=pure[0],
        purify_b=pure[1],
        mask_lmax=mask_lmax,
        **more,
    )
    maps = random_maps(16), random_maps(16, seed=2)
    skies = [fields(maps[i], masks[2 * i :], beams[i], pure, lmax=lmax, lmax_mask=mask_lmax) for i in (0, 1)]
    bins = nmt.NmtBin(bpws=numbers, ells=degrees, weights=weights, f_ell=factors)
    theirs = assert_theirs(workspace, workspace.measure(*maps), *skies, bins)

    mixing = np.random.default_rng(3).normal(size=(6, 6, 1)) + np.random.default_rng(4).normal(size=(6, 6, 1)) / (
        degrees + 1
    )
    cl = np.einsum("ikl,jkl->ijl", mixing, mixing)
    rows, columns = np.transpose(PAIRS)
    found = workspace.covariance(cl[rows, columns][:6], cl[3 + rows, 3 + columns][:6], cl[rows, 3 + columns])

    def between(*pair):
        first, second = ([3 * sky + row for row in ([1, 2] if kind else [0])] for sky, kind in pair)
        return cl[np.ix_(first, second)].reshape(-1, lmax + 1)

    expected = np.zeros_like(found)
    for (a, b), (c, d) in ((x, y) for x in theirs for y in theirs):
        own = nmt.NmtCovarianceWorkspace.from_fields(skies[0][a], skies[1][b], skies[0][c], skies[1][d])
        spectra = [between(x, y) for x in ((0, a), (1, b)) for y in ((0, c), (1, d))]
        block = nmt.gaussian_covariance(own, 2 * a, 2 * b, 2 * c, 2 * d, *spectra, theirs[a, b], theirs[c, d])
        block = block.reshape(5, len(block) // 5, 5, -1)
        for i, j in np.ndindex(9, 9):
            if (place(i)[0], place(j)[0]) == ((a, b), (c, d)):
                expected[i, :, j] = block[:, place(i)[1], :, place(j)[1]]
    assert_near_peak(found, expected, 1e-9)
