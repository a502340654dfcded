"""Frames that bitshuffle and LZ4 have packed, a chunk each, are unpacked by kernels: on a GPU, or else to verify."""

import os

import h5py
import hdf5plugin
import numpy as np
import pytest
from frame_files import DARKS, LIT, SHAPE, arguments, clean_result, find, make_frames, read_output, write_stack
from program import BUILD, fail, run

SPY = BUILD / "lib" / "libthresher_nvtx_spy.so"
TOOL = next(BUILD.glob("lib*/libthresher_nvtx.so"), None)


def write_packed(frames, name="in.h5", block=0, path="entry/data/data"):
    return write_stack(frames, name, path, chunks=(1, *frames.shape[1:]), **hdf5plugin.Bitshuffle(nelems=block))


def checked(backend, *more):
    return ("--backend", backend, "--verify", *more)


@pytest.mark.parametrize(
    ("dtype", "shape", "block"),
    [
        ("u2", (70, 131), 0),
        ("u2", (70, 131), 16),
        ("u2", (130, 131), 16384),
        ("u2", (130, 131), 16392),
        ("u1", SHAPE, 0),
        (">i4", (33, 67), 0),
        ("f8", (13, 21), 64),
    ],
)
def test_any_type_and_block_gives_the_clusters_of_plain_frames(backend, dtype, shape, block):
    dark, lit = ((make_frames(n, n != DARKS, n, shape) - 60).astype(dtype) for n in (DARKS, 22))
    expected = clean_result(lit, dark, "--roi", 1, 19, 2, 11)
    dark_file = write_packed(dark, "dark.h5", block)
    assert find(write_packed(lit, block=block), *checked(backend, "--roi", 1, 19, 2, 11), dark=dark_file) == expected


@pytest.mark.skipif(not SPY.exists(), reason="built without NVTX or the tests")
def test_either_the_run_or_its_check_unpacks_with_kernels(backend):
    spy = {"NVTX_INJECTION64_PATH": str(SPY)}
    tool = dict.fromkeys(["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"], str(TOOL))
    words = arguments(write_packed(LIT), "--backend", backend, "--overwrite")
    launches = [
        run(*words, *more, env=os.environ | spy | tool).stdout.count("nvtx push thresher::codecs::unpack")
        for more in ([], ["--verify"])
    ]
    assert launches == [1 if backend == "cuda" else 0, 1]


def test_lost_frames_among_packed_ones_are_skipped(backend):
    frames = LIT.copy()
    frames[5], frames[10], frames[17] = 0xFFFF, 0, 77
    with h5py.File("in.h5", "w") as file:
        stack = file.create_dataset(
            "data", LIT.shape, "u2", chunks=(1, *SHAPE), fillvalue=77, **hdf5plugin.Bitshuffle()
        )
        for f in set(range(len(frames))) - {22}:
            stack[f] = frames[f]
        file["frame number"] = 500 + np.arange(len(frames))
        file["is_good_frame"] = (np.arange(len(frames)) != 26).astype("u1")
    kept = np.delete(np.arange(len(frames)), [5, 10, 17, 22, 26])
    expected = clean_result(LIT[kept])
    assert find("in.h5", *checked(backend)) == expected
    assert read_output("clusters/frame_number").tolist() == (500 + kept).tolist()


def test_a_virtual_dataset_of_packed_files_reads_in_its_own_order(backend):
    layout = h5py.VirtualLayout(LIT.shape, "u2")
    for name, frames in {"a.h5": slice(0, 18, 2), "b.h5": slice(1, 18, 2), "c.h5": slice(18, None)}.items():
        layout[frames] = h5py.VirtualSource(write_packed(LIT[frames], name, path="data"), "data", LIT[frames].shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    assert find("in.h5", *checked(backend)) == clean_result()


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_block_names_its_frame(backend, seed):
    dark, lit = (make_frames(n, n != DARKS, n, (70, 131)) for n in (DARKS, 22))
    write_packed(lit)
    with h5py.File("in.h5", "r+") as file:
        stack = file["entry/data/data"].id
        chunk = bytearray(stack.read_direct_chunk((19, 0, 0))[1])
        second = 16 + int.from_bytes(chunk[12:16], "big") + 4
        chunk[second : second + 40] = [b"\xff" * 40, b"\x00" * 40, b"\x1f\x00\xff\x7f" * 10, b"\x0f\x01" * 20][seed]
        stack.write_direct_chunk((19, 0, 0), bytes(chunk))
    words = arguments("in.h5", "--backend", backend, dark=write_stack(dark, "dark.h5"))
    fail(*words, says=["in.h5", "frames 19 to 19 is damaged"])


@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110")])
@pytest.mark.parametrize("limits", [None, (None, *SHAPE), (30, None, 20), (None, None, None)])
@pytest.mark.parametrize("user_block", [0, 512])
def test_every_index_of_chunks_leads_to_the_same_frames(libver, limits, user_block):
    with h5py.File("in.h5", "w", libver=libver, userblock_size=user_block) as file:
        stack = file.create_dataset("data", LIT.shape, "u2", chunks=(1, 5, 8), maxshape=limits)
        for f in np.random.default_rng(1).permutation(len(LIT) - 1):
            stack[f] = LIT[f]
    assert find("in.h5") == clean_result(LIT[:-1])
