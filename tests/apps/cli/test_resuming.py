"""`--pedestal` takes over the options of the run that wrote it."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from frame_files import DARK, LIT, SHAPE, arguments, clean_result, find, read_clusters, read_output, write_stack
from program import fail, succeed


def resume(*options, output="rest.h5"):
    succeed("clusters", "clean.h5", "--pedestal", "out.h5", "--first-frame", 13, "-o", output, "--overwrite", *options)


@pytest.mark.parametrize(
    "options",
    [
        "--size 5 --sigma 3.5 --state float32 --pedestal-interval 4 --payload int16 --bins 7 --range -5 90",
        "--fixed-noise --roi 2 19 1 9 --mask mask.npy --gain gain.npy --payload float32 --stuck-after 1",
        "--pixel-map map.npy --roi 0 19 0 9 --gain-stages stages.h5 --keep-incomplete",
    ],
)
def test_every_option_that_is_not_given(options):
    random = np.random.default_rng(1)
    np.save("mask.npy", random.random(SHAPE) < 0.1)
    np.save("gain.npy", random.uniform(1, 3, SHAPE))
    np.save("map.npy", random.permutation(240).reshape(SHAPE))
    for name in ("gain", "pedestal"):
        write_stack(random.uniform(1, 3, (3, *SHAPE)), "stages.h5", name)
    whole = clean_result(LIT, DARK, *options.split())
    start = find("clean.h5", "--max-frames", 13, *options.split())
    for name in ("mask.npy", "gain.npy", "map.npy", "stages.h5"):
        Path(name).unlink()
    resume()
    assert start["data"] + read_clusters("rest.h5")["data"] == whole["data"]
    with h5py.File("out.h5") as first, h5py.File("rest.h5") as second:
        for name in set(first.attrs) - {"command_line", "frames_searched", "stuck_pixels"}:
            np.testing.assert_array_equal(first.attrs[name], second.attrs[name])
        np.testing.assert_array_equal(first["histograms/spectrum/edges"], second["histograms/spectrum/edges"])
        assert first["clusters/data"].dtype == second["clusters/data"].dtype


def test_options_that_are_given_win():
    np.save("gain.npy", np.full(SHAPE, 2))
    write_stack(LIT, "clean.h5")
    succeed(*arguments("clean.h5", "--size", 5, "--fixed-noise", "--gain", "gain.npy", "--payload", "none"))
    resume("--size", 3, "--no-fixed-noise", "--gain", "")
    with h5py.File("rest.h5") as file:
        assert (file["clusters/data"].shape[1], file.attrs["fixed_noise"], "maps" in file) == (3, 0, False)
        assert file["histograms/spectrum/edges"][-1] == 10000


def test_the_outputs_of_the_first_release(data):
    released = data / "released" / "format1"
    shutil.copyfile(released / "clusters.h5", "first.h5")
    command = ["clusters", released / "frames.h5", "--pedestal", "first.h5", "--first-frame", 20, "-o", "out.h5"]
    succeed(*command)
    assert read_clusters() == read_clusters(released / "resumed.h5")
    with h5py.File("first.h5", "a") as file:
        file.attrs["command_line"] += " --fixed-noise --mask mask.npy"
    succeed(*command, "--overwrite")
    assert read_output("fixed_noise") == 1
    with h5py.File("first.h5", "a") as file:
        file.attrs["command_line"] += " --gain=gain.npy"
    fail(*command, "--overwrite", says=["first.h5", "give --gain again"])


def test_a_region_is_stored_and_a_clust_file_has_the_frames_coordinates():
    found = find(write_stack(LIT), "--roi", 2, 19, 1, 9)
    assert read_output("roi").tolist() == [2, 19, 1, 9]
    succeed(*arguments("in.h5")[:-1], "out.clust", "--roi", 2, 19, 1, 9)
    words = np.fromfile("out.clust", "u4")
    first = 2 * np.flatnonzero(np.diff(found["offsets"]))[0] + 2
    assert words[first : first + 1].view("u2").tolist() == [found["x"][0] + 2, found["y"][0] + 1]
