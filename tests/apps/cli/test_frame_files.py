import json
import os
from pathlib import Path

import aare
import h5py
import hdf5plugin
import numpy as np
import pytest
from frame_files import DARK, LIT, SHAPE, arguments, clean_result, find, read_clusters, write_raw, write_stack
from program import fail, succeed


@pytest.mark.parametrize(
    "options",
    [
        *({"dtype": dtype} for dtype in ("u1", ">u2", "u4", "u8", "i2", ">i4", "f2", "f4", "f8")),
        {"chunks": (1, *SHAPE), **hdf5plugin.Bitshuffle()},
        {"chunks": (7, *SHAPE), **hdf5plugin.LZ4()},
        {"chunks": (9, 5, 8), "compression": "gzip", "shuffle": True},
        {"chunks": (64, 16, 32), "maxshape": (None, None, None)},
        {"chunks": (3, 12, 7), "fletcher32": True},
    ],
    ids=str,
)
def test_any_type_chunking_and_filter(options):
    frames = np.minimum(LIT, 254)
    assert find(write_stack(frames, **options)) == clean_result(frames)


@pytest.mark.parametrize("path", ["data", "entry/data/Data", "data/MOENCH/data", "frames", "data_f000000000000"])
def test_the_usual_places(path):
    write_stack(LIT, path=path)
    write_stack(DARK, path="calibration/dark")
    assert find("in.h5", dark="in.h5") == clean_result()
    assert "reads 30 frames of 12 x 20 uint16" in succeed("info", "in.h5")


def test_darks_beside_the_data_and_frames_of_zeros():
    write_stack(np.insert(LIT, 9, 0, axis=0), path="exchange/data")
    write_stack(np.insert(DARK, [0, 0, 0, 0, 0, 7, 40], 0, axis=0), path="exchange/data_dark")
    summary = succeed(*arguments("in.h5", dark="in.h5"))
    assert "data_dark: skipped 7 frames that are all 0" in summary
    assert "data: skipped 1 frames that are all 0" in summary
    assert find("in.h5", dark="in.h5") == clean_result()


def test_frames_that_lack_a_module_are_skipped_but_gaps_between_modules_do_no_harm():
    def write(frames, name, written):
        layout = h5py.VirtualLayout(frames.shape, "u2")
        for rows, count in ((slice(0, 5), len(frames)), (slice(6, 12), written)):
            part = write_stack(frames[:count, rows], f"{rows.start}{name}", "data")
            layout[:, rows] = h5py.VirtualSource(part, "data", frames[:, rows].shape)
        with h5py.File(name, "w") as file:
            file.create_virtual_dataset("JF01/data", layout)
        return name

    np.save("gap.npy", np.indices(SHAPE)[0] == 5)
    found = find(write(LIT, "in.h5", 25), dark=write(DARK, "d.h5", 40))
    assert found == clean_result(LIT[:25], DARK, "--mask", "gap.npy")


def test_several_places_are_listed():
    write_stack(LIT, path="data/one/data")
    write_stack(LIT[:9], path="data/two/data")
    fail(*arguments("in.h5"), says=["/data/one/data, /data/two/data", "in.h5:/data/one/data"])
    assert find("in.h5:/data/one") == find("in.h5:/data/one/data") == clean_result()
    fail(*arguments(write_stack(LIT[0], "flat.h5"), "--overwrite"), says=["flat.h5:/", "no frames"])


def test_a_series_of_links():
    with h5py.File("in.h5", "w") as file:
        for part in range(10):
            write_stack(LIT[3 * part : 3 * part + 3], f"part{part}.h5")
            file[f"entry/data/data_{part + 1}"] = h5py.ExternalLink(f"part{part}.h5", "entry/data/data")
    assert find("in.h5") == clean_result()
    Path("part9.h5").unlink()
    fail(*arguments("in.h5"), says=["in.h5:/entry/data/data_10", "leads nowhere"])
    with h5py.File("in.h5", "a") as file:
        del file["entry/data/data_4"]
    fail(*arguments("in.h5"), says=["between data_3 and data_5"])


def test_an_slsdetector_master_with_ports_lost_packets_and_an_early_end():
    layout = h5py.VirtualLayout((40, *SHAPE), "u2")
    for port, part in np.ndindex(2, 2):
        tile = LIT[20 * part : 20 * part + 20, :, 10 * port : 10 * port + 10]
        write_stack(tile, f"d{port}_f{part}.h5", "data", chunks=(1, 12, 10), maxshape=(None, 12, 10))
        source = h5py.VirtualSource(f"d{port}_f{part}.h5", "data", (20, 12, 10))
        layout[20 * part : 20 * part + 20, :, 10 * port : 10 * port + 10] = source
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("entry/data/data", layout, fillvalue=65535)
        file["entry/data/frame number"] = np.repeat(np.arange(500, 540), 2).reshape(40, 2)
        file["entry/data/packets caught"] = np.where(np.arange(80) == 11, 19, 20).reshape(40, 2).astype("u4")
    summary = succeed(*arguments("in.h5"))
    assert "skipped 10 frames that were never written" in summary
    assert "skipped 1 frames that lost packets" in summary
    with h5py.File("out.h5") as file:
        assert list(file["clusters/frame_number"]) == [*range(500, 505), *range(506, 530)]
    assert read_clusters() == clean_result(np.delete(LIT, 5, axis=0))
    assert find("in.h5", "--keep-incomplete") == clean_result()
    fail(*arguments("in.h5")[:-1], "d0_f1.h5", "--overwrite", says=["is an input"])
    Path("d1_f1.h5").unlink()
    fail(*arguments("in.h5"), says=["d1_f1.h5 is missing"])


def test_chunks_that_were_never_written_are_skipped():
    with h5py.File("in.h5", "w") as file:
        stack = file.create_dataset("data", (50, *SHAPE), "u2", chunks=(1, *SHAPE))
        stack[:10], stack[25:45] = LIT[:10], LIT[10:]
    assert find("in.h5") == clean_result()


def test_a_missing_filter_is_named_with_its_package():
    write_stack(LIT, chunks=(1, *SHAPE), **hdf5plugin.BZip2())
    fail(*arguments("in.h5"), env=os.environ | {"HDF5_PLUGIN_PATH": "/none"}, says=["bzip2", "hdf5-filter-plugin"])


@pytest.mark.parametrize("ports", [(1, 1), (2, 1), (2, 2)])
@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_raw_files_that_aare_reads_too(ports, dtype):
    master = write_raw(LIT.astype(dtype), ports=ports, **{"Detector Type": "Jungfrau"})
    np.testing.assert_array_equal(aare.File(master).read_n(len(LIT)), LIT)
    assert find(master, dark=write_raw(DARK, "dark")) == clean_result()
    assert "30 frames of 12 x 20" in succeed("info", master)


def test_a_newer_master_with_a_receiver_roi():
    roi = {"xmin": 3, "xmax": 8, "ymin": 2, "ymax": 10}
    newer = {
        "Version": 8.0,
        "Image Size": 120,
        "Image Size in bytes": None,
        "Receiver Roi": None,
        "Receiver Rois": [roi],
    }
    master = write_raw(LIT, ports=(2, 2), roi=tuple(roi.values()), **newer)
    Path(master).write_text("\ufeff" + json.dumps(json.loads(Path(master).read_text()), indent=1), newline="\r\n")
    dark = write_stack(DARK[:, 2:11, 3:9], "small.h5")
    assert find(master, dark=dark) == clean_result(LIT[:, 2:11, 3:9], DARK[:, 2:11, 3:9])


def test_raw_frames_and_darks_that_lost_packets_are_skipped():
    master = write_raw(LIT, ports=(2, 1), packets={(0, 0): 39, (13, 1): 0})
    dark = write_raw(np.insert(DARK, 3, 9999, axis=0), "dark", packets={(3, 0): 12})
    assert find(master, dark=dark) == clean_result(np.delete(LIT, [0, 13], axis=0))
    fail(
        *arguments(master, "--max-darks", 40, "--keep-incomplete", dark=dark),
        says=["dark_master_0.json", "39 darks", "--pedestal-frames"],
    )


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda: os.truncate("run_d1_f4_0.raw", 400), "run_d1_f4_0.raw: is cut short"),
        (lambda: os.remove("run_d0_f2_0.raw"), "run_d0_f2_0.raw: cannot be opened"),
        (lambda: os.remove("run_d1_f0_0.raw"), "run_d1_f0_0.raw: is missing"),
        (lambda: os.truncate("run_master_0.json", 50), "run_master_0.json: is not JSON"),
        (lambda: Path("run_d1_f0_0.raw").write_bytes(Path("run_d1_f1_0.raw").read_bytes()), "108 on port 1"),
        (lambda: Path("run_master_0.json").write_text("[" * 99), "nests deeper"),
    ],
)
def test_raw_files_that_are_damaged(damage, says):
    master = write_raw(LIT, ports=(2, 1))
    damage()
    fail(*arguments(master), says=[says])


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"Frames in File": None}, "has no 'Frames in File'"),
        ({"Frames in File": 29}, "too long"),
        ({"Pixels": {"x": 20.5, "y": 12}}, "'x' is 20.5"),
        ({"Image Size in bytes": 100}, "not that of 12 x 20"),
        ({"Dynamic Range": 4}, "4-bit"),
        ({"Analog Samples": 5000}, "--pixel-map"),
    ],
)
def test_masters_that_cannot_be_followed(changes, says):
    fail(*arguments(write_raw(LIT, **changes)), says=[says])


def test_a_scrambled_readout_with_its_pixel_map():
    order = np.random.default_rng(1).permutation(240)
    np.save("map.npy", np.asfortranarray(np.argsort(order).reshape(SHAPE)))

    def scrambled(frames, name):
        return write_raw(frames.reshape(-1, 1, 240)[:, :, order], name, **{"Analog Samples": 15})

    master, dark = scrambled(LIT, "run"), scrambled(DARK, "dark")
    assert find(master, "--pixel-map", "map.npy", dark=dark) == clean_result()
    found = find(master, "--pixel-map", "map.npy", "--roi", 2, 19, 1, 9, dark=dark)
    assert found == clean_result(LIT[:, 1:9, 2:19], DARK[:, 1:9, 2:19])
    wide = write_stack(np.tile(DARK, 2), "wide.h5")
    fail(*arguments(master, "--pixel-map", "map.npy", dark=wide), says=["12 x 40", "1 x 240"])
    np.save("map.npy", np.full(SHAPE, 240))
    fail(*arguments(master, "--pixel-map", "map.npy", dark=dark), says=["too few for the pixel map"])
