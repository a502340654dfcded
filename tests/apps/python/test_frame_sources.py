"""The command, `run` and `ClusterFinder` must agree on the same frames, whether those are files or arrays."""

import dataclasses
from pathlib import Path

import h5py
import numpy as np
import pytest
from frame_files import DARK, DARKS, LIT, SHAPE, arguments, clean_result, find, read_clusters, write_stack
from program import fail, succeed
from thresher.clusters import ClusterFinder, run

NATIVE = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
TYPES = NATIVE + [f">{name}" for name in NATIVE if name[1] != "1"]


def contents(path):
    """Returns every dataset and attribute of an output, apart from what says who wrote it."""
    with h5py.File(path) as file:
        of_writer = ("command_line", "thresher_version", "backend")
        found = {name: value for name, value in file.attrs.items() if name not in of_writer}

        def add(name, node):
            found.update({f"{name}@{key}": value for key, value in node.attrs.items()})
            if isinstance(node, h5py.Dataset):
                found[name], found[f"type of {name}"] = node[:], node.dtype

        file.visititems(add)
    return found


def with_every_bit_set(frames, *where):
    frames.view(f"u{frames.itemsize}")[where] = np.iinfo(f"u{frames.itemsize}").max


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_gives_the_same_from_files_and_arrays(dtype, kind):
    # One-byte types need smaller values, and those with a sign get negative ones.
    offset = 80 if np.dtype(dtype).kind == "u" else 180
    darks, frames = ((stack.astype("i4") - offset).astype(dtype) for stack in (np.vstack([DARK, DARK[:1]]), LIT))
    if frames.dtype.kind == "f":
        frames[1::2] += 0.1
    with_every_bit_set(darks, 3)  # a dark that never arrived
    with_every_bit_set(frames, 4, 5)  # a row of padding
    if not dtype.endswith("u8"):  # There it would be a value that is too large.
        with_every_bit_set(frames, 6, 2, slice(3, 12))  # a shorter stretch, which is padding only in some types
    with_every_bit_set(frames, 9)  # a frame that never arrived

    expected = find(write_stack(frames), dark=write_stack(darks, "dark.h5"))
    result = run("in.h5", dark="dark.h5", output="run.h5", pedestal_frames=DARKS)
    np.testing.assert_equal(contents("run.h5"), contents("out.h5"))
    assert (result.acquisitions[0].frames_unwritten, result.acquisitions[0].clusters) == (1, len(expected["x"]))
    assert 5 not in expected["y"][expected["offsets"][4] : expected["offsets"][5]]

    make = kind.make if frames.dtype.isnative else np.array  # Only NumPy has the other byte order.
    finder = ClusterFinder(SHAPE, pedestal_frames=DARKS)
    finder.add_darks(make(darks))
    back = kind.back if frames.dtype.isnative else np.asarray
    found = {name: back(values).tolist() for name, values in finder.find(make(frames))._asdict().items()}
    assert found["offsets"].pop(10) == found["offsets"][9]  # A file's lost frame is skipped, and an array's is empty.
    assert found == expected
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(finder.pedestal().noise, file["pedestal/noise"])
    np.testing.assert_array_equal(
        finder.spectrum().values(flow=True), result.acquisitions[0].spectrum.values(flow=True)
    )
    for notices in (finder.notices, result.notices):
        assert any("rounded to float32" in notice for notice in notices) == dtype.endswith("f8")


@pytest.mark.parametrize(("dtype", "value", "working"), [("i4", 2**24 + 1, "float32"), (">u8", 2**32, "uint32")])
def test_an_integer_that_would_change_is_the_same_error_everywhere(dtype, value, working):
    frames = LIT.astype(dtype)
    frames[7, 2, 3] = value
    words = f"frame 7 has a value in row 2 that {working} cannot hold"
    fail(*arguments(write_stack(frames)), says=[words])
    with pytest.raises(OSError, match=words):
        run("in.h5", dark="dark.h5", output="out.h5", pedestal_frames=DARKS)
    assert not list(Path().glob("*out.h5*"))
    finder = ClusterFinder(SHAPE, pedestal_frames=DARKS)
    finder.add_darks(DARK)
    with pytest.raises(ValueError, match=words):
        finder.find(frames)


def test_run_takes_the_commands_options_and_returns_its_summary():
    inputs = [Path(write_stack(LIT)), write_stack(LIT[::-1], "second.h5")]
    words = ["--size", 5, "--roi", 2, 19, 1, 11, "--fixed-noise", "--range", 0, 90, "--bins", 9, "--payload", "int16"]
    summary = succeed(*arguments("in.h5", *words, "--stuck-after", 1), "second.h5")
    options = {"size": 5, "roi": (2, 19, 1, 11), "fixed_noise": True, "range": (0, 90), "bins": 9, "payload": "int16"}
    more = {"pedestal_frames": DARKS, "stuck_after": 1, "verify": True, "timings": True, "gain": None}
    result = run(inputs, dark="dark.h5", output="run.h5", **options, **more)
    np.testing.assert_equal(contents("run.h5"), contents("out.h5"))
    assert (result.output, result.verified, result.notices) == (Path("run.h5"), True, [])
    assert result.bytes_read == DARK.nbytes + 2 * LIT.nbytes
    assert 0 < result.timings["thresher::clusters::track"] < result.seconds
    assert len(result.acquisitions) == 2
    for own in result.acquisitions:
        below, above, _ = own.spectrum.flow
        line = f"{own.source}: {own.clusters} clusters (sums below the spectrum {below}, above {above}); "
        assert f"{line}{own.stuck_pixels} stuck pixels" in summary
        assert (own.frames_searched, own.spectrum.values(flow=True).sum()) == (len(LIT), own.clusters)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.seconds = 0


def test_run_goes_on_with_the_options_that_it_is_not_given():
    expected = clean_result(LIT, DARK, "--size", 5, "--fixed-noise")
    first = {"pedestal_frames": DARKS, "size": 5, "fixed_noise": True, "max_frames": 0}
    run("clean.h5", dark="clean_dark.h5", output="first.h5", **first)
    run("clean.h5", pedestal="first.h5", output="out.h5")
    assert read_clusters() == expected
    run("clean.h5", pedestal="first.h5", output="out.h5", overwrite=True, fixed_noise=False)
    assert (contents("out.h5")["fixed_noise"], contents("out.h5")["cluster_size"]) == (0, 5)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"sise": 3}, TypeError, "no option 'sise'"),
        ({"size": 2}, ValueError, "^size: '2'"),
        ({"dark": None}, ValueError, "either dark or pedestal$"),
        ({"roi": (0, 99, 0, 1)}, ValueError, "^roi 0 99 0 1 is empty"),
        ({}, OSError, "but pedestal_frames is 1000"),
        ({"output": "in.h5", "overwrite": True}, OSError, "in.h5"),
    ],
)
def test_the_errors_of_run_name_its_keywords(options, error, words):
    with pytest.raises(error, match=words):
        run(write_stack(LIT), **{"dark": write_stack(DARK, "dark.h5"), "output": "out.h5"} | options)
    assert not list(Path().glob("*out.h5*"))


def test_the_released_outputs_are_still_what_the_job_gives(data):
    released = data / "released" / "format1"
    Path("frames.h5").symlink_to(released / "frames.h5")
    for name in ("clusters.h5", "clusters.clust"):
        run("frames.h5", dark="frames.h5", output=name, pedestal_frames=50, max_frames=20, backend="openmp")
    run("frames.h5", pedestal=released / "clusters.h5", output="resumed.h5", first_frame=20, backend="openmp")
    assert Path("clusters.clust").read_bytes() == (released / "clusters.clust").read_bytes()
    for name in ("clusters.h5", "resumed.h5"):
        old, new = contents(released / name), contents(name)
        np.testing.assert_equal({key: new[key] for key in old}, old)
