"""`--split` writes the payloads to part files, and the output reads as if it had not."""

import resource
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from frame_files import DARKS, LIT, arguments, clean_result, find, make_frames, write_stack
from program import fail, succeed

LARGE = (280, 340)


def parts(stem="out"):
    return sorted(Path().glob(f"{stem}.part*.h5"))


def payloads(path, group="/"):
    with h5py.File(path) as file:
        return file[group]["clusters/data"][:]


@pytest.fixture
def busy():
    """Returns the words of a run whose payloads fill nine stripes."""
    write_stack(make_frames(DARKS, lit=False, shape=LARGE), "dark.h5")
    return arguments(write_stack(make_frames(45, seed=3, shape=LARGE)), "--size", 9)


@pytest.mark.parametrize("count", [1, 2, 5, 64])
def test_the_parts_read_as_one(busy, count, backend):
    succeed(*busy)
    expected = payloads("out.h5")
    assert expected.nbytes > 8 << 20
    succeed(*busy, "--split", count, "--overwrite", "--batch-frames", 3 + 6 * count % 40, "--backend", backend)
    assert len(parts()) == count
    assert Path("out.h5").stat().st_size < expected.nbytes
    Path("moved").mkdir()
    for path in ["out.h5", *parts()]:
        shutil.move(path, "moved")
    np.testing.assert_array_equal(payloads("moved/out.h5"), expected, strict=True)


def test_each_input_has_its_own_rows(busy):
    inputs = [write_stack(make_frames(n, n != 2, n, LARGE), f"{n}.h5") for n in (17, 2, 9)]
    words = ["clusters", *inputs, *busy[2:], "--payload", "int16", "--sigma", 9]
    succeed(*words)
    expected = [payloads("out.h5", f"inputs/{i}") for i in range(3)]
    assert len(expected[1]) == 0
    succeed(*words, "--split", 2, "--overwrite")
    for i in range(3):
        np.testing.assert_array_equal(payloads("out.h5", f"inputs/{i}"), expected[i], strict=True)


def test_any_name_leads_to_its_parts():
    expected = clean_result()["data"]
    Path("far").mkdir()
    Path("link.h5").symlink_to("far/100%b é.h5")
    Path("far/100%b é.h5").touch()
    words = arguments(write_stack(LIT), "--split", 2, "--overwrite")
    succeed(*["link.h5" if word == "out.h5" else word for word in words])
    assert payloads("link.h5").tolist() == payloads("far/100%b é.h5").tolist() == expected


def replace(name, *more):
    succeed(*[name if word == "out.h5" else word for word in arguments("in.h5", "--overwrite", *more)])


@pytest.mark.parametrize("copy", ["copy.h5", "out.hdf5"])
@pytest.mark.parametrize("copy_goes_first", [False, True])
def test_the_parts_go_with_the_last_output_that_needs_them(copy, copy_goes_first):
    expected = find(write_stack(LIT), "--split", 3)["data"]
    shutil.copy("out.h5", copy)
    first, last = (copy, "out.h5") if copy_goes_first else ("out.h5", copy)
    replace(first, "--split", 2, "--max-frames", 9)
    assert payloads(last).tolist() == expected
    replace(last)
    assert len(list(Path().glob("*.part*"))) == 2
    assert 0 < len(payloads(first)) < len(expected)
    assert payloads(first).tolist() == expected[: len(payloads(first))]


def test_the_parts_are_as_private_as_the_output_and_info_misses_one(busy):
    Path("out.h5").touch(0o600)
    succeed(*busy, "--split", 2, "--overwrite")
    assert [part.stat().st_mode & 0o777 for part in parts()] == [0o600, 0o600]
    succeed("info", "out.h5")
    missing = parts()[1]
    missing.unlink()
    fail("info", "out.h5", says=[missing.name])


def test_a_part_that_cannot_be_written_leaves_the_earlier_output_whole(busy):
    succeed(*busy, "--split", 2)
    expected = payloads("out.h5")

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    fail(*busy, "--split", 2, "--overwrite", preexec_fn=limit_files, says=["out.part", "cannot be written"])
    np.testing.assert_array_equal(payloads("out.h5"), expected)


def test_it_needs_payloads_in_hdf5():
    words = arguments(write_stack(LIT), "--split", 2)
    fail(*words, "--payload", "none", status=2, says=["--split needs"])
    fail(*["out.clust" if word == "out.h5" else word for word in words], status=2, says=["--split needs"])
