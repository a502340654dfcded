import resource
from pathlib import Path

import aare
import h5py
import numpy as np
import pytest
from frame_files import DARK, DARKS, LIT, SHAPE, arguments, clean_result, find, read_clusters, write_raw, write_stack
from program import fail, succeed


@pytest.mark.parametrize("size", [3, 4, 9])
def test_the_clusters_that_aare_found(data, backend, size):
    frames = data / "frames"
    options = ["--size", size, "--backend", backend, "--verify", "--batch-frames", 37]
    assert "same clusters" in succeed(
        "clusters", frames / "lit.h5", "--dark", frames / "dark.h5", "-o", "out.h5", *options
    )
    with h5py.File("out.h5") as file, h5py.File(frames / "aare_clusters.h5") as expected:
        ours, theirs = file["clusters"], expected[f"{size}x{size}"]
        for name in ("offsets", "x", "y"):
            np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
        # At even sizes aare's payloads see pedestals that its scan has already updated.
        difference = np.abs(ours["data"][:] - theirs["data"][:]).max(axis=(1, 2))
        assert (np.count_nonzero(difference), difference.max()) == ((140, 1) if size == 4 else (0, 0))
        hits = np.histogram2d(ours["y"], ours["x"], (32, 44), [(0, 32), (0, 44)])[0]
        np.testing.assert_array_equal(file["hitmap"], hits)
        np.testing.assert_array_equal(ours["frame_number"], np.arange(400))
        assert file["pedestal/mean"].shape == file["pedestal/noise"].shape == (32, 44)


def simulate(*options):
    succeed("simulate", "frames", "-o", "sim.h5", "--rows", 40, "--cols", 56, *options)
    with h5py.File("sim.h5") as file:
        return file["entry/dark/data"][:], file["entry/data/data"][:], file["truth/x"][:], file["truth/y"][:]


@pytest.mark.parametrize("size", [3, 5, 7, 9])
def test_aare_finds_the_same_and_reads_our_clust_file(backend, size):
    # Bright photons: at the threshold, releases of aare that update pedestals during their scan can decide otherwise.
    darks, frames, *_ = simulate("-n", 150, "--drift", 0.02, "--occupancy", 0.004)
    finder = aare.ClusterFinder(frames.shape[1:], cluster_size=(size, size), n_sigma=5, dtype=np.float64)
    for dark in darks:
        finder.push_pedestal_frame(dark)
    fixed = ["--fixed-noise"] if hasattr(finder, "update_threshold") else []
    options = ["--size", size, "--backend", backend, *fixed]
    succeed("clusters", write_raw(frames, per_file=100), "--dark", "sim.h5", "-o", "out.clust", *options)
    reader = aare.ClusterFile("out.clust", cluster_size=(size, size))
    total = 0
    for f, frame in enumerate(frames):
        finder.find_clusters(frame)
        theirs, ours = finder.steal_clusters(True), reader.read_frame()
        assert ours.frame_number == 101 + f
        for name in ("x", "y"):
            np.testing.assert_array_equal(np.array(ours)[name], np.array(theirs)[name])
        # Unrounded, since some releases of aare truncate their integer payloads. They also update a quiet pixel's
        # pedestal before they read its payload, which takes one part in N off it.
        exact = np.array(theirs)["data"]
        np.testing.assert_allclose(np.array(ours)["data"], exact, rtol=1.002e-3, atol=0.5 + 1e-9)
        total += ours.size
    assert total > 700


def test_photons_are_recovered_under_drift_that_a_frozen_pedestal_cannot_follow(backend):
    *_, x, y = simulate("-n", 3000, "--drift", 0.04, "--occupancy", 1 / 2240)
    command = ["clusters", "sim.h5", "--dark", "sim.h5", "-o", "out.h5", "--overwrite", "--backend", backend]
    succeed(*command, "--pedestal-frames", 100, "--sigma", 6, "--range", 0, 2000, "--bins", 20, "--payload", "float32")
    with h5py.File("out.h5") as file:
        clusters, spectrum = file["clusters"], file["histograms/spectrum/counts"][:]
        frame = np.repeat(np.arange(3000), np.diff(clusters["offsets"]))
        near = np.hypot(clusters["x"][:] + 0.5 - x[frame, 0], clusters["y"][:] + 0.5 - y[frame, 0]) < 0.8
        sums = clusters["data"][:].sum(axis=(1, 2), dtype=float)
    assert (len(set(frame[near])), np.count_nonzero(~near) < 10) == (3000, True)
    assert 1200 < np.median(sums) < 1200 + 9 * 4  # The pedestal lags by up to 100 frames.
    np.testing.assert_array_equal(spectrum, np.histogram(sums, 20, (0, 2000))[0])
    succeed(*command, "--pedestal-frames", 100, "--sigma", 6, "--pedestal-interval", 3000)
    assert len(read_clusters()["x"]) > 100_000


@pytest.mark.parametrize("options", [[], ["--state", "float32", "--pedestal-interval", 4], ["--fixed-noise"]], ids=str)
def test_a_run_resumed_from_an_output_gives_the_same(backend, options):
    whole = clean_result(LIT, DARK, *options)
    start = find("clean.h5", "--max-frames", 13, "--backend", backend, *options)
    succeed("clusters", "clean.h5", "--pedestal", "out.h5", "--first-frame", 13, "-o", "rest.h5", *options)
    assert start["data"] + read_clusters("rest.h5")["data"] == whole["data"]
    fail("clusters", "clean.h5", "--pedestal", "out.h5", "--roi", 0, 5, 0, 5, "-o", "o.h5", says=["another --roi"])
    fail("clusters", "clean.h5", "--pedestal", "clean.h5", "-o", "o.h5", says=["no saved pedestal"])


def test_each_input_starts_from_the_darks():
    succeed(*arguments(write_stack(LIT)), write_stack(LIT[::-1], "second.h5"), "--verify")
    found = [read_clusters(root=f"inputs/{i}") for i in (0, 1)]
    assert found == [clean_result(), clean_result(LIT[::-1])]


def test_a_region_with_a_mask_and_a_gain_of_the_whole_frame():
    mask, gain = np.arange(240).reshape(SHAPE) % 7 == 0, np.linspace(1, 3, 240, dtype=">f4").reshape(SHAPE)
    np.save("mask.npy", mask)
    write_stack(gain, "maps.h5", "Gain")
    write_stack(mask[1:9, 2:19], "maps.h5", "mask")
    write_stack(gain[1:9, 2:19], "maps.h5", "small")
    found = find(write_stack(LIT), "--roi", 2, 19, 1, 9, "--mask", "mask.npy", "--gain", "maps.h5")
    assert not mask[1:9, 2:19][found["y"], found["x"]].any()
    assert found == clean_result(LIT[:, 1:9, 2:19], DARK[:, 1:9, 2:19], "--mask", "maps.h5", "--gain", "maps.h5:/small")
    fail(*arguments("in.h5", "--mask", "maps.h5"), says=["maps.h5:/mask", "[8, 17]", "[12, 20]"])
    fail(*arguments("in.h5", "--roi", 0, 21, 0, 5), says=["--roi", "20 columns"])


def test_jungfrau_energies_are_aares(backend):
    frames = LIT.copy()
    frames[3, 5, 5:8] = 0x4000 + 9000, 0xC000 + 7000, 0x8000 + 500
    pedestal = np.stack([DARK.mean(axis=0), np.full(SHAPE, 14000.5), np.full(SHAPE, 15000.25)])
    gain = np.array([40, -1.5, -0.1])[:, None, None] * np.linspace(0.9, 1.1, 240).reshape(SHAPE)
    master = write_raw(frames[3:], **{"Detector Type": "Jungfrau"})
    fail(*arguments(master), says=["frame 0", "--gain-stages"])
    fail(*arguments(write_stack(frames, path="data/JF01T03V01/data")), says=["frame 3", "--gain-stages"])
    write_stack(pedestal, "stages.h5", "pedestal")
    write_stack(gain, "stages.h5", "gain")
    found = find(
        master, "--gain-stages", "stages.h5", "--payload", "float32", "--backend", backend, "--size", 5, "--verify"
    )
    energies = aare.apply_calibration(frames[3:4], pd=pedestal, cal=gain)[0]
    cluster = list(zip(found["x"], found["y"], strict=True)).index((6, 5))
    np.testing.assert_allclose(found["data"][cluster], energies[3:8, 4:9], rtol=1e-6, atol=1e-6)


def test_only_the_spectrum_and_maps_and_a_stuck_pixel():
    frames = LIT.copy()
    frames[10:, 4, 4] -= 60
    summary = succeed(*arguments(write_stack(frames), "--payload", "none", "--stuck-after", 20))
    with h5py.File("out.h5") as file:
        assert "clusters" not in file
        assert f"{file['hitmap'][:].sum()} clusters" in summary
        assert file["histograms/spectrum/counts"][:].sum() == file["hitmap"][:].sum() > 0
        assert np.argwhere(file["frames_since_quiet"][:] >= 20).tolist() == [[4, 4]]
    assert "; 1 stuck pixels" in summary


def test_outputs_longer_than_a_chunk_and_empty_ones(backend):
    flat = np.zeros((DARKS, 100, 130), "u2")
    succeed(
        *arguments(
            write_stack(flat[:9] + 5), "--backend", backend, "--batch-frames", 2, dark=write_stack(flat, "flat.h5")
        )
    )
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(file["clusters/offsets"], 13000 * np.arange(10))
        np.testing.assert_array_equal(file["clusters/data"][:, 1, 1], np.full(117000, 5))
    succeed(*arguments("in.h5", "--overwrite", "--max-frames", 0, "--payload", "int16", dark="flat.h5"))
    with h5py.File("out.h5") as file:
        assert (file["clusters/data"].shape, file["clusters/data"].dtype, list(file["clusters/offsets"])) == (
            (0, 3, 3),
            "i2",
            [0],
        )


def test_faults_get_one_error_and_leave_nothing():
    write_stack(LIT)
    fail(*arguments("in.h5", dark=write_stack(DARK[:9], "few.h5")), says=["few.h5", "9 darks", "--pedestal-frames"])
    fail(*arguments("in.h5", dark=write_stack(DARK[:, :, :8], "narrow.h5")), says=["narrow.h5", "12 x 8", "12 x 20"])
    fail(*arguments(write_stack(LIT + 40000, "bright.h5"), "--payload", "int16"), says=["does not fit the int16"])
    fail(*arguments(write_stack(LIT.astype("i4") + 2**25, "wide.h5")), says=["frame 0", "float32 cannot hold"])
    for name in ("out.h5", "out.clust"):
        full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))}
        fail(*arguments("in.h5")[:-1], name, says=[name, "cannot be written"], **full)
    fail("clusters", "in.h5", "-o", "out.h5", status=2, says=["--dark"])
    fail(*arguments("in.h5", "--size", 10), status=2, says=["--size"])
    fail(*arguments("in.h5")[:-1], "out.clust", "--payload", "none", status=2, says=["int32"])
    assert not list(Path().glob("out*"))
