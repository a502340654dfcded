"""Whatever h5py reads as a stack of frames is read alike: chains of filters, virtual datasets and SWMR files."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
from frame_files import DARK, DARKS, LIT, SHAPE, arguments, clean_result, find, make_frames, read_output, write_stack
from h5py import h5d, h5p, h5s, h5t
from program import fail

NO_PLUGINS = os.environ | {"HDF5_PLUGIN_PATH": "/none"}
FILTERS = {
    "shuffle": lambda creation: creation.set_shuffle(),
    "fletcher32": lambda creation: creation.set_fletcher32(),
    "deflate": lambda creation: creation.set_deflate(4),
    "scaleoffset": lambda creation: creation.set_scaleoffset(h5py.h5z.SO_INT, 0),
    "lzf": lambda creation: creation.set_filter(h5py.h5z.FILTER_LZF, h5py.h5z.FLAG_OPTIONAL),
    "lz4": lambda creation: creation.set_filter(hdf5plugin.LZ4_ID, 0, (0,)),
    "bitshuffle": lambda creation: creation.set_filter(hdf5plugin.BSHUF_ID, 0, (0, 0)),
    "bitshuffle+lz4": lambda creation: creation.set_filter(hdf5plugin.BSHUF_ID, 0, (0, 2)),
}


def write_filtered(chain):
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk((7, 12, 13))
    for name in chain.split():
        FILTERS[name](creation)
    with h5py.File("in.h5", "w") as file:
        stack = h5d.create(file.id, b"data", h5t.NATIVE_UINT16, h5s.create_simple(LIT.shape), dcpl=creation)
        h5py.Dataset(stack)[:] = LIT
        return stack.get_chunk_info(1)


@pytest.mark.parametrize(
    "chain",
    [
        "shuffle lzf fletcher32",
        "fletcher32 shuffle lzf",
        "bitshuffle+lz4 fletcher32",
        "fletcher32 bitshuffle+lz4",
        "lz4 fletcher32 deflate",
        "bitshuffle lz4 shuffle lzf deflate",
        "scaleoffset lz4 fletcher32",
    ],
)
def test_any_chain_of_filters_needs_no_plugin(chain):
    chunk = write_filtered(chain)
    assert find("in.h5", env=NO_PLUGINS) == clean_result()
    with Path("in.h5").open("r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"\x55\xaa\x55")
    fail(*arguments("in.h5"), env=NO_PLUGINS, says=["in.h5:/data"])


def write_virtual(mappings, shape=LIT.shape, unlimited=False):
    """Each mapping is the blocks here, a file, the source's shape and the blocks there, or None for all of it."""
    creation = h5p.create(h5p.DATASET_CREATE)

    def space(shape, blocks):
        made = h5s.create_simple(shape, (h5s.UNLIMITED, *shape[1:]) if unlimited else None)
        for i, block in enumerate(blocks or []):
            made.select_hyperslab(*block, op=h5s.SELECT_OR if i else h5s.SELECT_SET)
        return made

    for here, name, source_shape, there in mappings:
        creation.set_virtual(space(shape, here), name.encode(), b"data", space(source_shape, there))
    with h5py.File("in.h5", "w") as file:
        h5d.create(file.id, b"data", h5t.NATIVE_UINT16, space(shape, None), dcpl=creation)
    return "in.h5"


def places(shape, blocks):
    """Where HDF5's blocks lie, worked out with NumPy."""
    chosen = np.zeros(shape, bool)
    for block in blocks:
        along = [
            (start + stride * np.arange(count)[:, None] + np.arange(side)).ravel()
            for start, count, stride, side in zip(*block, strict=True)
        ]
        chosen[np.ix_(*along)] = True
    return chosen


def random_blocks(random, shape):
    sides = [random.integers(1, extent // 2 + 2) for extent in shape]
    strides = [side + random.integers(0, 3) for side in sides]
    starts = [random.integers(0, extent - side + 1) for extent, side in zip(shape, sides, strict=True)]
    counts = [(e - s - b) // t + 1 for e, s, b, t in zip(shape, starts, sides, strides, strict=True)]
    return tuple(tuple(map(int, each)) for each in (starts, counts, strides, sides))


@pytest.mark.parametrize("seed", range(12))
def test_random_mappings_from_sources_of_any_rank(seed):
    """Later mappings lie over a first one, whose source holds nonsense in just those places."""
    random = np.random.default_rng(seed)
    below, mappings = LIT.copy(), []
    for source in range(3):
        here = [random_blocks(random, LIT.shape) for _ in range(random.integers(1, 3))]
        values = LIT[places(LIT.shape, here)]
        below[places(LIT.shape, here)] = 9999
        sides = [len(values)]
        for factor in random.permutation([2, 2, 2, 3, 3, 5])[: random.integers(0, 6)]:
            sides = [int(factor), *sides[:-1], sides[-1] // factor] if sides[-1] % factor == 0 else sides
        sides = [int(side) for side in random.permutation(sides)]
        steps = [int(step) for step in random.integers(1, 3, len(sides))]
        shape = tuple(1 + side * step for side, step in zip(sides, steps, strict=True))
        there = [(len(shape) * (1,), tuple(sides), tuple(steps), len(shape) * (1,))]
        stored = np.full(shape, 9999, random.choice(["<u2", ">u2", "i4"]))
        stored[places(shape, there)] = values
        chunks = tuple(int(random.integers(1, 3) if side < 9 else side // 3) for side in shape)
        write_stack(stored, f"{source}.h5", "data", **[{}, {"chunks": chunks, "compression": "lzf"}][seed % 2])
        mappings.append((here, f"{source}.h5", shape, there))
    write_virtual([(None, write_stack(below, "below.h5", "data"), LIT.shape, None), *mappings])
    assert find("in.h5", env=NO_PLUGINS) == clean_result()


def test_frames_from_a_scan_from_modules_and_from_single_images():
    scan = write_stack(LIT[:20].reshape(2, 10, 2, 6, 20), "scan.h5", "data", chunks=(1, 3, 1, 6, 20))
    layout = h5py.VirtualLayout(LIT.shape, "u2")
    for point, module in np.ndindex(2, 2):
        part = h5py.VirtualSource(scan, "data", (2, 10, 2, 6, 20))[point, :, module]
        layout[10 * point : 10 * point + 10, 6 * module : 6 * module + 6] = part
    for f in range(20, 30):
        layout[f] = h5py.VirtualSource(write_stack(LIT[f], f"{f}.h5", "data"), "data", SHAPE)
    with h5py.File("in.h5", "w") as file:
        np.testing.assert_array_equal(file.create_virtual_dataset("data", layout), LIT)
    assert find("in.h5") == find(write_stack(LIT[:, None], "one.h5", chunks=(4, 1, 5, 20))) == clean_result()


@pytest.mark.parametrize("chunks", [None, (1, 3, 130), (4, 3, 130)])
def test_wide_modules_side_by_side_of_which_one_stopped_early(chunks):
    frames = make_frames(DARKS + 30, shape=(3, 260))
    layout = h5py.VirtualLayout(frames.shape, "u2")
    for side in (0, 1):
        columns = np.s_[130 * side : 130 * side + 130]
        with h5py.File(f"{side}.h5", "w") as file:
            module = file.create_dataset("data", (len(frames), 3, 130), "u2", chunks=chunks, fillvalue=7)
            module[: len(frames) - 5 * side] = frames[: len(frames) - 5 * side, :, columns]
            layout[:, :, columns] = h5py.VirtualSource(module)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    options = ["--first-frame", DARKS, "--max-darks", DARKS, "--sigma", 3]
    expected = find(write_stack(frames[:-5], "whole.h5"), *options, dark="whole.h5")
    assert find("in.h5", *options, dark="in.h5") == expected
    assert read_output("frames_incomplete") == 5


def endless(first_row, rows, frames=1):
    return [((0, first_row, 0), (h5s.UNLIMITED, 1, 1), (frames, 1, 1), (frames, rows, 20))]


def test_unlimited_mappings_with_a_module_that_stopped_early():
    write_stack(LIT[:, :6], "0.h5", "data", maxshape=(None, 6, 20))
    write_stack(LIT[:26, 6:], "6.h5", "data", maxshape=(None, 6, 20))
    write_virtual([(endless(row, 6), f"{row}.h5", (0, 6, 20), endless(0, 6)) for row in (0, 6)], (0, *SHAPE), True)
    assert find("in.h5") == clean_result(LIT[:26])


def test_a_numbered_series_of_sources():
    for row, part in [(0, part) for part in range(6)] + [(6, part) for part in range(5)]:
        write_stack(LIT[5 * part : 5 * part + 5, row : row + 6], f"{row}%_{part}.h5", "data")
    write_virtual([(endless(row, 6, 5), f"{row}%%_%b.h5", (5, 6, 20), None) for row in (0, 6)], (0, *SHAPE), True)
    assert find("in.h5") == clean_result(LIT[:25])
    Path("0%_2.h5").unlink()
    fail(*arguments("in.h5"), says=["0%_2.h5 is missing"])


@pytest.mark.parametrize("prefix", ["${ORIGIN}/parts", "/none:parts"])
def test_the_prefix_of_the_sources(prefix):
    Path("parts").mkdir()
    write_stack(LIT, "parts/part.h5", "data")
    write_virtual([(None, "part.h5", LIT.shape, None)])
    fail(*arguments("in.h5"), says=["part.h5 is missing"])
    assert find("in.h5", env=os.environ | {"HDF5_VDS_PREFIX": prefix}) == clean_result()


SWMR_WRITER = """
import sys, h5py, numpy as np
file = h5py.File("live.h5", "w", libver=("v110", "v110"))
frames = np.load("frames.npy")
data = file.create_dataset("data", (0, 12, 20), "u2", maxshape=(None, 12, 20), chunks=(1, 12, 20), compression="lzf")
numbers = file.create_dataset("frame number", (0,), "u8", maxshape=(None,))
file.swmr_mode = True
for dataset, values in ((data, frames), (numbers, np.arange(len(frames) - 1))):
    dataset.resize(len(values), axis=0)
    dataset[:] = values
    dataset.flush()
print(flush=True)
sys.stdin.read()
"""


def test_files_that_are_or_were_open_for_swmr():
    np.save("frames.npy", LIT)
    whole, numbered = clean_result(), clean_result(LIT[:-1], DARK)
    with h5py.File("link.h5", "w") as file:
        file["entry/data/data_000001"] = h5py.ExternalLink("live.h5", "data")
    write_virtual([(endless(0, 12), "live.h5", (0, *SHAPE), endless(0, 12))], (0, *SHAPE), True)
    with subprocess.Popen([sys.executable, "-c", SWMR_WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        for _ in ("while it is written", "after its writer was killed"):
            assert (find("live.h5"), find("link.h5"), find("in.h5")) == (numbered, whole, whole)
            writer.kill()
            writer.wait()
