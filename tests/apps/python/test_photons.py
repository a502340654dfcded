"""The stages around the finder are held against aare, on every kind of array."""

from pathlib import Path

import aare
import h5py
import numpy as np
import pytest
from photon_files import clouds, erf, write_clust
from thresher import calibration, clusters, fit, frames, photons

KINDS = ["eta2", "full_eta2", "eta3", "cross_eta3"]
RANDOM = np.random.default_rng(1)


def in_aare(data, x=20, y=30):
    name = write_clust("aare.clust", x, y, data)
    return aare.ClusterFile(name, cluster_size=data.shape[1:], dtype=data.dtype.type).read_frame()


@pytest.mark.parametrize("size", [3, 7])
def test_eta_and_reduction_are_aares(kind, size):
    data = RANDOM.integers(-2, 4, (2000, size, size)).astype("i4")
    theirs = in_aare(data)
    for name in KINDS if size == 3 else KINDS[:2]:
        expected = getattr(aare, f"calculate_{name}")(theirs)
        for own, field in zip(clusters.eta(kind.make(data), name), ("x", "y", "c", "sum"), strict=True):
            np.testing.assert_array_equal(kind.back(own), expected[field])
    for side in (2, 3) if size > 3 else (2,):
        expected = np.array(getattr(aare, f"reduce_to_{side}x{side}")(theirs))["data"]
        np.testing.assert_array_equal(kind.back(clusters.reduce(kind.make(data), side)).ravel(), expected.ravel())


def test_a_block_with_a_nan_is_no_photon(kind):
    blocks = np.where(np.eye(4), np.nan, [1, 2, 5, 3]).reshape(4, 2, 2)
    assert np.isnan(kind.back(clusters.eta(kind.make(blocks)).energy)).all()


def test_a_reduced_photon_keeps_its_eta():
    data = clouds(2000)[0]
    data = data[data.reshape(-1, 9).argmax(1) == 4]
    np.testing.assert_array_equal(clusters.eta(clusters.reduce(data, 2)), clusters.eta(data))


@pytest.mark.parametrize("rosenblatt", [False, True])
@pytest.mark.parametrize("name", KINDS)
def test_photons_lie_where_aare_puts_them(name, rosenblatt):
    data, truth = clouds(20000)
    histogram = photons.EtaHistogram(name, 50, windows=(0, 1180.5, 2000))
    histogram.add(data)
    flat, eta = histogram.flat_field(), clusters.eta(data, name)
    edges = 2 * [np.linspace(*flat.range, 51)] + [np.array(flat.windows)]
    cube = np.histogramdd((eta.x, eta.y, eta.energy), edges)[0].copy()
    np.testing.assert_array_equal(flat.counts, cube)

    tool = aare.Interpolator(cube, *edges)
    if rosenblatt:
        tool.rosenblatttransform(cube)
    theirs = getattr(tool, "interpolate" + ("" if name == "eta2" else f"_{name}"))(in_aare(data))
    placer = photons.Interpolator(flat, np.array([40, 30]), subpixels=5, rosenblatt=rosenblatt)
    ours = placer.add(clusters.Clusters(None, np.full(20000, 20, "u2"), np.full(20000, 30, "u2"), data))
    np.testing.assert_allclose([ours.x, ours.y, ours.energy], [theirs["x"], theirs["y"], theirs["energy"]], rtol=1e-14)
    assert np.sqrt(np.mean((ours.x - 20 - truth[0]) ** 2)) < 0.08
    expected = np.histogramdd((ours.energy, 5 * ours.y, 5 * ours.x), (edges[2], np.arange(201), np.arange(151)))[0]
    np.testing.assert_array_equal(placer.image().counts, expected)


@pytest.mark.parametrize(("size", "dtype"), [(2, "f8"), (3, "i2"), (5, "f4"), (9, "i4")])
def test_clust_files_that_aare_wrote_are_read(size, dtype):
    data = RANDOM.integers(-50, 900, (40, size, size)).astype(dtype)
    x, y = RANDOM.integers(0, 30, (2, 40))
    write_clust("ours.clust", x, y, data)
    name = f"ClusterFile_Cluster{size}x{size}" + {"f8": "d", "i2": "i16", "f4": "f", "i4": "i"}[dtype]
    with getattr(aare._aare, name)("theirs.clust", mode="w") as file:
        for _ in range(2):
            file.write_frame(getattr(aare._aare, name)("ours.clust").read_frame())
    layout = {"size": size, "payload": np.dtype(dtype).name}
    found = clusters.read("theirs.clust", **layout)
    assert (found.offsets.tolist(), found.frame_number.tolist(), found.data.dtype) == ([0, 40, 80], [11, 11], dtype)
    for own, expected in zip(found[1:4], (x, y, data), strict=True):
        np.testing.assert_array_equal(own[40:], expected)
    clusters.run_select("ours.clust", output="ours.h5", **layout)
    clusters.run_select("ours.h5", output="again.clust")
    assert Path("again.clust").read_bytes() == Path("ours.clust").read_bytes()


def test_selection_is_aares(kind):
    data = RANDOM.integers(-20, 60, (3000, 3, 3)).astype("i4")
    x, y = RANDOM.integers(0, 20, (2, 3000)).astype("u2")
    noise = RANDOM.integers(0, 60, (20, 20)).astype("i4")
    np.save("noise.npy", noise / 2)
    file = aare.ClusterFile(write_clust("in.clust", x, y, data))
    file.set_noise_map(noise)
    file.set_roi(aare.ROI(2, 15, 3, 19))
    theirs = np.array(file.read_frame())
    theirs = theirs[theirs["data"].sum((1, 2)) < 250]
    cuts = {"region": (2, 15, 3, 19), "energy": (-np.inf, 250), "noise_factor": 2}
    given = clusters.Clusters(*map(kind.make, (np.array([0, 3000]), x, y, data)))
    from_arrays = clusters.Clusters(*map(kind.back, clusters.select(given, noise=noise / 2, **cuts)))
    for ours in (from_arrays, clusters.read("in.clust", noise="noise.npy", **cuts)):
        assert ours.offsets[1] == len(theirs) > 100
        np.testing.assert_array_equal(ours.data, theirs["data"])
        np.testing.assert_array_equal([ours.x, ours.y], [theirs["x"], theirs["y"]])


def fit_of_aare(function, model, x, y, sigma):
    """Releases from 2026 on have models in place of functions, and a line's offset before its slope."""
    if hasattr(aare, function):
        return getattr(aare, function)(x, y, sigma, n_threads=1)
    settings = {"compute_errors": True, "max_calls": 5000, "tolerance": 1e-6}
    found = aare.fit(getattr(aare, model)(minimizer=aare.Minimizer.LevenbergMarquardt, **settings), x, y, sigma, 1)
    return {name: found[name][..., :: -1 if model == "Pol1" else 1] for name in ("par", "par_err")}


def s_curve(sign):
    return lambda x, p: p[0] + p[1] * x + (1 + sign * erf((x - p[2]) / 2**0.5 / p[3])) * (p[4] + p[5] * (x - p[2])) / 2


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "p"),
    [
        (
            fit.gaussian,
            ("fit_gaus", "Gaussian"),
            lambda x, p: p[0] * np.exp(-0.5 * ((x - p[1]) / p[2]) ** 2),
            (200, 1200, 45),
        ),
        (fit.line, ("fit_pol1", "Pol1"), lambda x, p: p[0] * x + p[1], (0.5, 20)),
        (fit.rising_s_curve, ("fit_scurve", "RisingScurve"), s_curve(1), (20, 0.01, 1200, 30, 1000, 1)),
        (fit.falling_s_curve, ("fit_scurve2", "FallingScurve"), s_curve(-1), (20, 0.01, 1200, 30, 1000, -1)),
    ],
)
def test_fits_are_aares(kind, ours, theirs, model, p):
    x = np.linspace(900, 1500, 100)
    y = np.random.default_rng(1).poisson(model(x, p), (3, 4, 100)).astype(float)
    sigma = np.sqrt(np.maximum(y, 1))
    expected = fit_of_aare(*theirs, x, y, sigma)
    alike = expected["par"][..., min(3, len(p) - 1)] > 0  # aare may turn an S-curve round, with a negative width.
    assert alike.sum() > 6
    for found in (ours(x, kind.make(y), sigma), ours(x, kind.make(y.astype("f4")), counts=True)):
        parameters, errors, chi2, converged = map(kind.back, found)
        assert converged.all()
        assert abs((parameters - expected["par"]) / errors)[alike].max() < 0.01
        np.testing.assert_allclose(errors[alike], expected["par_err"][alike], rtol=0.01)
        assert chi2[2, 3] == pytest.approx((((y[2, 3] - model(x, parameters[2, 3])) / sigma[2, 3]) ** 2).sum())


@pytest.mark.parametrize(
    ("ours", "model", "p", "slope"),
    [
        (fit.line, lambda x, p: p[0] * x + p[1], (0.5, 20), 0),
        (fit.rising_s_curve, s_curve(1), (20, 0.01, 50, 6, 1000, 1), 1),
    ],
)
def test_a_fit_far_from_zero_is_the_same_curve(ours, model, p, slope):
    x, far = np.arange(100.0), 1.7e9
    y = np.random.default_rng(1).poisson(model(x, p), (4, 100)).astype(float)
    near, moved = ours(x, y, counts=True), ours(x + far, y, counts=True)
    assert moved.converged.all()
    np.testing.assert_allclose(moved.chi2, near.chi2, rtol=1e-6)
    np.testing.assert_allclose(moved.parameters[:, slope], near.parameters[:, slope], rtol=1e-4)
    np.testing.assert_allclose(moved.parameters[:, 1 - slope], -far * near.parameters[:, slope], rtol=1e-4)
    np.testing.assert_allclose(moved.errors[:, 1 - slope], far * near.errors[:, slope], rtol=1e-4)


def test_components_are_aares(kind):
    image = RANDOM.normal(0, 15, (60, 80)).astype("f4")
    for data, (row, col) in zip(clouds(90)[0], RANDOM.integers(1, 59, (90, 2)), strict=True):
        image[row - 1 : row + 2, col - 1 : col + 2] += data
    finder = aare.VarClusterFinder(image.shape, 75.0)
    finder.set_noiseMap(noise := np.full(image.shape, 15.0))
    finder.set_peripheralThresholdFactor(3)
    finder.find_clusters_X(image.astype(float))
    theirs = sorted((hit["row"], hit["col"], hit["size"], hit["energy"], hit["max"]) for hit in finder.hits())
    offsets, x, y, size, energy, peak = map(kind.back, clusters.components(kind.make(image[None]), noise))
    assert offsets[1] == len(theirs) > 40
    np.testing.assert_allclose(sorted(zip(y, x, size, energy, peak, strict=True)), theirs, rtol=1e-12)


def test_jungfrau_is_corrected_as_aare_does_it(kind):
    stages = np.array([0, 1, 3], "u2") << 14
    darks = RANDOM.integers(2000, 2100, (30, 8, 40)).astype("u2") | np.tile(stages, 10)[:, None, None]
    lit = RANDOM.integers(0, 16000, (5, 8, 40)).astype("u2") | RANDOM.choice(stages, (5, 8, 40))
    averager = frames.StageAverager((8, 40))
    averager.add(kind.make(darks))
    pedestal, gain = averager.pedestals().pedestal, RANDOM.uniform(-2, 40, (3, 8, 40))
    np.testing.assert_array_equal(pedestal, aare.calculate_pedestal(darks))
    expected = aare.apply_calibration(lit, pd=pedestal.astype("f4"), cal=gain.astype("f4"))
    np.testing.assert_array_equal(kind.back(frames.Corrector(pedestal, gain).correct(kind.make(lit))), expected)


def test_maps_are_aares():
    names = {
        "moench03": "03PixelMap",
        "moench05": "05PixelMap",
        "MOENCH05_1g": "05PixelMap1g",
        "moench05_old": "05PixelMapOld",
    }
    for ours, theirs in names.items():
        np.testing.assert_array_equal(frames.pixel_map(ours), getattr(aare._aare, f"GenerateMoench{theirs}")())
    np.arange(4.0 * 512 * 1024).tofile("gains.bin")
    for hg0 in (False, True):
        np.testing.assert_array_equal(
            frames.gain_maps(2 * ["gains.bin"], hg0)[:, 512:], aare.load_calibration("gains.bin", hg0)
        )


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_gains_come_back_at_the_edges_and_beside_a_masked_pixel(dtype):
    random = np.random.default_rng(2)
    gain = np.pad(random.uniform(0.9, 1.1, (7, 8)), 1)
    gain[4, 4] = 0
    y, x = np.repeat(np.nonzero(gain), 6000, axis=1)
    around = np.lib.stride_tricks.sliding_window_view(gain, (3, 3))[y - 1, x - 1]
    data = clouds(len(x), noise=0)[0] * around + random.normal(0, 15, around.shape) * (around > 0)
    spectra = calibration.PixelSpectra((7, 8), 8, (600, 1800))
    spectra.add_clusters(
        clusters.Clusters(None, (x - 1).astype("u2"), (y - 1).astype("u2"), data.round().astype(dtype))
    )
    found = spectra.calibrate()
    assert np.argwhere(found.mask).tolist() == [[3, 3]]
    error = found.gain / 150 / gain[1:-1, 1:-1] - 1
    for part in (error[[0, -1]], error[:, [0, -1]], error[2:5, 2:5], error[1:-1, 1:-1]):
        assert np.sqrt(np.nanmean(part**2)) < 0.006
    assert np.sqrt(np.nanmean(error**2)) < 0.005


def test_reading_joins_files_whatever_the_threads_and_the_frames():
    data = RANDOM.integers(-9, 900, (120000, 3, 3), "i4")
    x, y = RANDOM.integers(0, 400, (2, len(data)), "u2")
    sizes = [*[0, 3, 1, 60] * 500, 88000]
    names = [write_clust("long.clust", x, y, data, sizes), write_clust("short.clust", x[:5], y[:5], data[:5])]
    for options in ({"readers": 1}, {"readers": 3}, {"verify": True}):
        found = clusters.read([*names, names[0]], **options)
        assert np.diff(found.offsets).tolist() == [*sizes, 5, *sizes]
        for own, written in ((found.x, x), (found.y, y), (found.data, data)):
            np.testing.assert_array_equal(own, np.concatenate([written, written[:5], written]))


def test_a_long_stack_is_corrected_as_its_parts_are():
    shape = (301, 1001)
    raw = np.resize(RANDOM.integers(0, 1 << 16, 100003, "u2"), (57, *shape))
    corrector = frames.Corrector(RANDOM.uniform(900, 1100, (3, *shape)), RANDOM.uniform(1, 40, (3, *shape)))
    whole = corrector.correct(raw)
    for part in (np.s_[:2], np.s_[-2:]):
        np.testing.assert_array_equal(whole[part], corrector.correct(raw[part]))


def test_spectra_of_arrays_give_the_gains_of_the_job():
    x, y = RANDOM.integers(0, 3, (2, 5000)).astype("u2")
    data = clouds(5000)[0]
    spectra = calibration.PixelSpectra((3, 4), 8, (600, 1800))
    spectra.add_clusters(clusters.Clusters(None, x, y, data))
    found = spectra.calibrate()
    name = write_clust("in.clust", x, y, data)
    report = calibration.run(name, energy=8, range=(600, 1800), shape=(3, 4), output="out.h5")
    assert (report.figures["masked_pixels"], report.figures["clusters"], found.spectra.sum()) == (3, 5000, 5000)
    np.testing.assert_allclose(found.gain[~found.mask], 150, rtol=0.01)
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(file["gain"], found.gain)


def test_a_flag_that_is_false_counts_as_not_given():
    x, y = RANDOM.integers(0, 3, (2, 2000)).astype("u2")
    name = write_clust("in.clust", x, y, clouds(2000)[0])
    photons.run(name, output="flat.h5", only_flat=True, list=False)
    plain = photons.run(name, output="plain.h5", flat="flat.h5")
    assert photons.run(name, output="image.h5", flat="flat.h5", only_flat=False).figures == plain.figures
    assert calibration.run(name, energy=8, output="gain.h5", samples=False).figures["clusters"] == 2000
    with pytest.raises(ValueError, match="excludes"):
        photons.run(name, output="both.h5", flat="flat.h5", only_flat=True)


@pytest.mark.parametrize(
    ("call", "error", "says"),
    [
        (lambda: clusters.eta(np.zeros((2, 3, 3)), "eta4"), ValueError, "'eta4'"),
        (lambda: clusters.eta(np.zeros((2, 3, 4))), ValueError, "K, K"),
        (lambda: clusters.reduce(np.zeros((2, 5, 5)), 4), ValueError, "2 or 3"),
        (lambda: fit.gaussian(range(5), np.zeros((2, 4))), ValueError, "5 points"),
        (lambda: frames.Corrector(np.zeros((4, 4))).correct(np.zeros((1, 4, 5), "u2")), ValueError, "4 x 5"),
        (lambda: frames.pixel_map("moench"), ValueError, "moench03"),
        (lambda: photons.run("in.h5", output="out.h5", etta="eta2"), TypeError, "etta"),
        (lambda: clusters.read("absent.clust"), OSError, "absent.clust"),
    ],
)
def test_wrong_arguments(call, error, says):
    with pytest.raises(error, match=says):
        call()
