"""The commands around the finder are held against the simulator's truth, and against NumPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from frame_files import DARK, DARKS, LIT, arguments, find, make_frames, read_output, with_a_line, write_raw, write_stack
from photon_files import clouds, write_clust
from program import IS_SANITIZED, fail, succeed

SIMULATED = ["sim.h5", "--dark", "sim.h5", "--pedestal-frames", 300]
OUT = ["-o", "out.h5", "--overwrite"]


def simulate(frames, rows, cols, *more):
    succeed("simulate", "frames", "-o", "sim.h5", "-n", frames, "--darks", 300, "--rows", rows, "--cols", cols, *more)
    with h5py.File("sim.h5") as file:
        return {name: values[:] for name, values in file["truth"].items()}


def test_photons_from_frames_and_from_clusters_lie_where_they_fell(backend):
    truth = simulate(1500, 24, 32, "--occupancy", 0.005)
    options = ["--list", "--rosenblatt", "--windows", 900, 1500, "--backend", backend, "--verify", *OUT]
    assert "eta_x" in succeed("photons", *SIMULATED, *options)
    x, y, offsets, image = map(read_output, ("photons/x", "photons/y", "photons/offsets", "image/counts"))
    frame = np.repeat(np.arange(1500), np.diff(offsets))
    distance = np.hypot(truth["x"][frame] - x[:, None], truth["y"][frame] - y[:, None]).min(1)
    assert np.nanmedian(distance) < 0.06
    assert np.isnan(x).sum() == read_output("outside_flat") > 0
    assert image.shape == (1, 96, 128)
    assert image.sum() == len(x) - np.isnan(x).sum() - read_output("outside_image")

    Path("out.h5").rename("flat.h5")
    succeed("clusters", *SIMULATED, "-o", "clusters.h5", "--split", 2)
    succeed("select", "clusters.h5", "-o", "clusters.clust")
    for source in (["clusters.h5"], ["clusters.clust"], [*SIMULATED, "--batch-frames", 77]):
        succeed("photons", *source, "--flat", "flat.h5", "--rosenblatt", "--backend", backend, *OUT)
        np.testing.assert_array_equal(read_output("image/counts"), image)
    succeed("photons", "clusters.h5", "clusters.clust", "--only-flat", "--windows", 900, 1500, *OUT)
    with h5py.File("flat.h5") as file:
        np.testing.assert_array_equal(read_output("flat/counts"), 2 * file["flat/counts"][:])
    fail("photons", "clusters.h5", "--flat", "flat.h5", "--eta", "eta3", *OUT, says=["flat.h5", "of eta2"])
    fail("photons", "clusters.h5", "--flat", "sim.h5", *OUT, says=["has no flat field"])
    fail("photons", "clusters.h5", "--size", 5, *OUT, says=["3x3 clusters of int32, and not 5x5"])
    fail("photons", "sim.h5", *OUT, says=["no clusters", "--dark"])


@pytest.mark.skipif(IS_SANITIZED, reason="its 100,000 frames need an optimised build")
@pytest.mark.parametrize(("cloud", "more"), [(0.35, []), (0.05, ["--samples"])])
def test_a_planted_gain_map_comes_back(backend, cloud, more):
    truth = simulate(100000, 12, 12, "--gain-spread", 0.1, "--cloud", cloud, "--occupancy", 0.014)
    mask = np.zeros((12, 12), bool)
    mask[0, 0] = True
    np.save("mask.npy", mask)
    options = ["--energy", 8, "--mask", "mask.npy", "--backend", backend, *more]
    succeed("calibrate", *SIMULATED, *options, *OUT, *(["--verify"] if backend == "cuda" else []))
    error = read_output("gain") / 150 / truth["gain"] - 1
    assert np.sqrt(np.mean(error[2:-2, 2:-2] ** 2)) < 0.005
    assert np.sqrt(np.mean(error[2:-2, [0, -1]] ** 2)) < 0.01
    np.testing.assert_array_equal(read_output("mask"), mask)
    np.testing.assert_allclose(read_output("noise")[~mask], 15, rtol=0.2)

    maps = ["--gain", "out.h5", "--mask", "out.h5", "--max-frames", 500]
    succeed("clusters", *SIMULATED, *maps, "-o", "kev.h5")
    with h5py.File("kev.h5") as file:
        assert np.average(np.arange(70.5, 90) / 10, weights=file["histograms/spectrum/counts"][70:90]) == pytest.approx(
            8, abs=0.08
        )


def test_a_calibration_from_selected_clusters_includes_their_gain():
    simulate(4000, 8, 8, "--occupancy", 0.016)
    np.save("gain.npy", np.full((8, 8), 100.0))
    succeed("clusters", *SIMULATED, "--gain", "gain.npy", "--payload", "float32", "-o", "kev.h5")
    succeed("select", "kev.h5", "-o", "selected.h5")
    succeed("calibrate", "selected.h5", "--energy", 8, *OUT)
    assert read_output("median_gain") == pytest.approx(150, rel=0.03)
    with h5py.File("kev.h5", "a") as file:
        file["maps/gain"][3, 3] = 90
    fail("calibrate", "selected.h5", "kev.h5", "--energy", 8, *OUT, says=["different gains"])
    succeed("select", "selected.h5", "kev.h5", "-o", "mixed.h5")
    fail("calibrate", "mixed.h5", "--energy", 8, *OUT, says=["different gains"])


def test_a_pixel_without_a_peak_gets_no_gain():
    command = ["calibrate", *arguments(write_stack(LIT))[1:], "--energy", 8, "--keep-spectra", "--verify"]
    fail(*command, says=["in.h5", "no pixel has a peak of 20 photons", "--range"])
    assert not Path("out.h5").exists()
    command[1] = write_stack(with_a_line(LIT), "line.h5")
    succeed(*command)
    assert read_output("masked_pixels") == read_output("mask").sum() == np.isnan(read_output("gain")).sum() == 239
    assert read_output("spectra/edges")[50] == pytest.approx(70, rel=0.1)
    assert read_output("spectra/counts").sum() == pytest.approx(read_output("clusters"), rel=0.1)


def test_a_cut_clust_file_or_a_wrong_layout_is_an_error():
    data = clouds(30, 5)[0]
    write_clust("in.clust", 3, 4, data, [10, 0, 20])
    fail("photons", "in.clust", *OUT, says=["in.clust", "would fit 5x5 of int32", "--size"])
    fail("photons", "in.clust", "--size", 5, "--payload", "float32", *OUT, says=["look like int32", "--payload"])
    fail("photons", "in.clust", "--size", 5, "--shape", 4, 4, *OUT, says=["row 4", "4 x 4"])
    fail("photons", "in.clust", "--size", 5, "--gain", "gain.npy", *OUT, status=2, says=["--gain", "--dark"])
    fail("select", "in.clust", "--size", 5, "-o", "in.clust", "--overwrite", says=["is an input"])
    Path("cut.clust").write_bytes(Path("in.clust").read_bytes()[:-3])
    fail("select", "cut.clust", "--size", 5, *OUT, says=["cut.clust", "cut short after 2 whole frames"])
    write_clust("floats.clust", 3, 4, data[:, :3, :3].astype("f4"))
    fail("select", "floats.clust", *OUT, says=["look like float32"])
    Path("empty.clust").touch()
    succeed("select", "empty.clust", *OUT)
    assert (read_output("clusters/offsets").tolist(), read_output("clusters/data").shape) == ([0], (0, 3, 3))
    fail("photons", "out.h5", "-o", "image.h5", says=["flat field is empty"])


def test_selecting_from_several_acquisitions_keeps_their_region():
    succeed("clusters", write_stack(LIT), *arguments("in.h5")[1:-1], "two.h5", "--size", 5, "--roi", 2, 19, 1, 12)
    succeed("select", "two.h5", "--reduce", 3, "--region", 0, 9, 0, 11, "--verify", *OUT)
    with h5py.File("two.h5") as file:
        x, data = (np.concatenate([file[f"inputs/{i}/clusters"][name] for i in (0, 1)]) for name in ("x", "data"))
    np.testing.assert_array_equal(read_output("clusters/data"), data[x < 9, 1:4, 1:4])
    assert (read_output("roi").tolist(), read_output("selected")) == ([2, 19, 1, 12], (x < 9).sum())
    assert "clusters of 3x3 int32 in 60 frames" in succeed("info", "out.h5")
    with h5py.File("out.h5", "a") as file:
        file["clusters/offsets"][5] = -1
    fail("select", "out.h5", "-o", "again.h5", says=["offsets", "out of order"])


def test_the_common_mode_leaves_the_pixels_own_noise(backend):
    truth = simulate(60, 8, 200, "--common-mode", 60, "--occupancy", 0.001)
    options = [*SIMULATED, "--common-mode", "row", "--backend", backend, "--verify", *OUT]
    succeed("correct", *options)
    assert np.median(abs(read_output("entry/data/data"))) == pytest.approx(0.675 * 15, rel=0.05)
    succeed("components", *options, "--seed-sigma", 8)
    assert len(read_output("components/x")) == pytest.approx(truth["x"].size, abs=3)
    assert np.median(read_output("components/energy")) == pytest.approx(1170, abs=40)
    assert read_output("histograms/spectrum/counts").sum() == read_output("clusters")
    succeed("clusters", *options)
    assert np.median(read_output("pedestal/noise")) == pytest.approx(15, rel=0.05)

    whole = read_output("clusters/data")
    succeed("clusters", *options, "--max-frames", 25)
    first = read_output("clusters/data")
    Path("out.h5").rename("first.h5")
    succeed("clusters", "sim.h5", "--pedestal", "first.h5", "--first-frame", 25, *OUT)
    np.testing.assert_array_equal(np.concatenate([first, read_output("clusters/data")]), whole)
    fail("correct", *SIMULATED, "--common-mode", "rows", *OUT, status=2, says=["'rows'", "256x64"])


def test_a_dark_that_never_came_stays_out_of_the_common_mode():
    expected = find(write_stack(LIT), "--common-mode", "row")
    lost = write_stack(np.insert(DARK, 7, 0, axis=0), "lost.h5")
    assert find("in.h5", "--common-mode", "row", dark=lost) == expected


def test_jungfrau_from_its_darks_and_gain_map_to_kev(backend):
    stages = np.array([0, 1, 3], "u2")[:, None, None] << 14
    means = np.array([3000, 14000, 15000], "u2")[:, None, None] + np.arange(1024, dtype="u2") % 50
    darks = np.concatenate([np.broadcast_to((means + step - 2) | stages, (3, 512, 1024)) for step in (0, 4)])
    darks[[1, 4], 9, 9] = 3000
    gains = np.broadcast_to(np.array([40, -1.5, -0.1, 100])[:, None, None], (4, 512, 1024))
    gains.tofile("gains.bin")
    name = write_raw(darks, "dark", **{"Detector Type": "Jungfrau"})
    succeed("pedestal", name, "--gain-maps", "gains.bin", "--hg0", "--backend", backend, "-o", "stages.h5")

    lit = np.broadcast_to(means[0], (2, 512, 1024)).copy()
    lit[0, 5, 50], lit[1, 6, 100], lit[1, 7, 150] = 3800, 1 << 14 | 12500, 3 << 14 | 14000
    maps = [write_stack(lit), "--gain-stages", "stages.h5", "--mask", "stages.h5", "--backend", backend, *OUT]
    succeed("correct", *maps)
    expected = np.zeros(lit.shape)
    expected[0, 5, 50], expected[1, 6, 100], expected[1, 7, 150], expected[:, 9, 9] = 8, 1000, 10000, np.nan
    np.testing.assert_allclose(read_output("entry/data/data"), expected, rtol=1e-6)
    succeed("clusters", *maps)
    assert read_output("clusters/data").sum((1, 2)).tolist() == [8, 1000, 10000]

    fail("pedestal", "in.h5", *OUT, says=["no dark in G1"])
    fail("pedestal", name, "--gain-maps", "in.h5", *OUT, says=["in.h5", "is no gain map"])
    fail("pedestal", name, "--gain-maps", "gains.bin", "gains.bin", *OUT, says=["do not fit 2 gain maps"])


def test_a_pixel_map_by_name():
    rows, cols = np.mgrid[:160, :150]
    places = (rows * 50 + cols % 50) * 3 + (cols // 50 + 1) % 3
    frames = np.concatenate([make_frames(DARKS, False, 2, places.shape), make_frames(2, shape=places.shape)])
    stored = np.empty((len(frames), 1, 24000), "u2")
    stored[:, 0, places] = frames
    options = ["--first-frame", DARKS, "--max-darks", DARKS, "--common-mode", "column"]
    expected = find(write_stack(frames), *options, dark="in.h5")
    assert find(write_stack(stored, "stored.h5"), "--pixel-map", "moench05_1g", *options, dark="stored.h5") == expected
    fail(*arguments("in.h5", "--pixel-map", "moench9", "--overwrite", dark="in.h5"), says=["moench9", "moench03"])
