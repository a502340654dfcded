"""The ports of an slsDetector receiver are joined by frame number, from any of the forms in which it writes them."""

import json
from pathlib import Path

import aare
import h5py
import numpy as np
import pytest
from frame_files import (
    DARK,
    LIT,
    arguments,
    clean_result,
    find,
    make_frames,
    read_output,
    record,
    write_master,
    write_raw,
    write_stack,
)
from program import fail, succeed

CORNERS = [(0, 0), (1, 0), (0, 1), (1, 1)]


def tile(row, column):
    return np.s_[..., 6 * row : 6 * row + 6, 10 * column : 10 * column + 10]


def write_raw_ports(kept):
    for port, (row, column) in enumerate(CORNERS):
        records = [record(7 + f, LIT[f][tile(row, column)], range(4), row, column) for f in kept[port]]
        for part in range(0, max(len(records), 1), 8):
            Path(f"run_d{port}_f{part // 8}_0.raw").write_bytes(b"".join(records[part : part + 8]))
    return write_master("run", "Jungfrau", (6, 10), len(kept[0]), (2, 2), Max_Frames_Per_File=8)


def write_hdf5_ports(kept):
    """Each port counts rows from its own first frame. The columns of numbers are not in the order of the modules."""
    data, numbers = h5py.VirtualLayout(LIT.shape, "u2"), h5py.VirtualLayout((30, 4), "u8")
    for port, corner in enumerate(CORNERS):
        with h5py.File(f"run_d{port}_f0_0.h5", "w") as file:
            frames = file.create_dataset("data", (30, 6, 10), "u2", chunks=(1, 6, 10), fillvalue=0xFFFF)
            own = file.create_dataset("frame number", (30,), "u8", chunks=(1,))
            for f in kept[port]:
                frames[f - kept[port][0]], own[f - kept[port][0]] = LIT[f][tile(*corner)], 7 + f
            data[tile(*corner)], numbers[:, 3 - port] = h5py.VirtualSource(frames), h5py.VirtualSource(own)
    with h5py.File("run_virtual_0.h5", "w") as file:
        file.create_virtual_dataset("data", data)
        file.create_virtual_dataset("frame number", numbers)
    return "run_virtual_0.h5"


def write_hdf5_ports_with_blank_ends(kept):
    """Each port packs its frames, and leaves the rest of its contiguous datasets at 0."""
    data, numbers = h5py.VirtualLayout(LIT.shape, "u2"), np.zeros((30, 4), "u8")
    for port, corner in enumerate(CORNERS):
        frames = np.zeros((30, 6, 10), "u2")
        frames[: len(kept[port])], numbers[: len(kept[port]), port] = LIT[kept[port]][tile(*corner)], 7 + kept[port]
        data[tile(*corner)] = h5py.VirtualSource(write_stack(frames, f"{port}.h5", "data"), "data", frames.shape)
    with h5py.File(write_stack(numbers, path="frame number"), "a") as file:
        file.create_virtual_dataset("data", data)
    return "in.h5"


@pytest.mark.parametrize("write", [write_raw_ports, write_hdf5_ports, write_hdf5_ports_with_blank_ends])
@pytest.mark.parametrize("seed", range(4))
def test_a_frame_that_a_port_dropped_costs_only_that_frame(write, seed):
    has = np.random.default_rng(seed).random((4, 30)) > 0.1
    has[seed, :2] = False
    run = write([np.flatnonzero(own) for own in has])
    whole, some = np.flatnonzero(has.all(axis=0)), has.any(axis=0)
    found = find(run)
    np.testing.assert_array_equal(read_output("clusters/frame_number"), 7 + whole)
    assert read_output("frames_incomplete") == some.sum() - len(whole)
    assert found == clean_result(LIT[whole])

    arrived = LIT.astype("f4")
    for own, corner in zip(has, CORNERS, strict=True):
        arrived[tile(*corner)][~own] = np.nan
    assert find(run, "--keep-incomplete") == clean_result(arrived[some])


def test_a_port_that_stopped_early_and_left_its_numbers_at_0():
    run = write_hdf5_ports_with_blank_ends([np.arange(count) for count in (30, 27, 30, 30)])
    assert find(run) == clean_result(LIT[:27])


def test_the_later_parts_of_an_earlier_acquisition_of_the_same_name_are_ignored():
    write_raw(np.concatenate([LIT, LIT]), ports=(2, 1), per_file=10)
    for path in Path().glob("run_d?_f[012]_0.raw"):
        path.unlink()
    assert find(write_raw(LIT, ports=(2, 1), per_file=10)) == clean_result()


def test_a_port_that_caught_nothing():
    run = write_raw_ports([range(30), range(30), [], range(30)])
    fail(*arguments(run), says=["every frame lost packets", "--keep-incomplete"])
    arrived = LIT.astype("f4")
    arrived[tile(0, 1)] = np.nan
    assert find(run, "--keep-incomplete") == clean_result(arrived)


def test_a_ports_last_file_is_missed():
    run = write_raw_ports(4 * [range(30)])
    Path("run_d2_f3_0.raw").unlink()
    fail(*arguments(run), says=["run_d2_f3_0.raw", "missing"])


def test_ports_that_cannot_be_told_apart_are_refused_when_they_are_out_of_step():
    write_stack(np.add.outer(np.arange(30), [0, 1]), write_stack(LIT, path="data"), "frame number")
    fail(*arguments("in.h5"), says=["number 0 on port 0, but 1 on port 1"])


@pytest.mark.parametrize("roi", [(12, 18, 7, 11), (12, 18, 1, 11), (0, 19, 6, 11)])
def test_a_receiver_roi_without_the_first_port(roi):
    x0, x1, y0, y1 = roi
    kept = np.s_[:, y0 : y1 + 1, x0 : x1 + 1]
    master = write_raw(LIT, ports=(2, 2), roi=roi, **{"Frames in File": 0})
    found = find(master, dark=write_raw(DARK, "dark", ports=(2, 2), roi=roi))
    assert read_output("receiver_roi").tolist() == [x0, x1 + 1, y0, y1 + 1]
    assert found == clean_result(LIT[kept], DARK[kept])
    shifted = write_raw(DARK, "shifted", ports=(2, 2), roi=(x0, x1, y0 - 1, y1 - 1))
    fail(*arguments(master, dark=shifted), says=["shifted_master_0.json", "another receiver ROI"])


def test_the_hdf5_files_of_a_receiver_roi_which_nothing_links():
    with h5py.File("run_master_0.h5", "w") as file:
        file.create_group("entry/data")
        settings = {"Number of pixels in x axis": 10, "Number of pixels in y axis": 6, "Geometry in y axis": 2}
        roi = {f"receiver roi {edge}": at for edge, at in (("xmin", 12), ("xmax", 18), ("ymin", 1), ("ymax", 10))}
        file.create_group("entry/instrument/detector").update(settings | roi)
    for port, rows, first in ((2, slice(1, 6), 0), (3, slice(6, 11), 1)):
        for part, frames in enumerate(np.split(np.arange(first, 30), [20])):
            with h5py.File(f"run_d{port}_f{part}_0.h5", "w") as file:
                file["data"], file["frame number"] = LIT[frames, rows, 12:19], frames
    dark = DARK[:, 1:11, 12:19]
    found = find("run_master_0.h5", dark=write_stack(dark, "dark.h5"))
    assert read_output("receiver_roi").tolist() == [12, 19, 1, 11]
    assert found == clean_result(LIT[1:, 1:11, 12:19], dark)
    for path in Path().glob("run_d2_*"):
        path.unlink()
    fail(*arguments("run_master_0.h5"), says=["run_master_0.h5", "a port's file", "missing"])


def test_eiger_has_its_rows_in_aares_order():
    stored = make_frames(2, shape=(512, 1024))
    for port, (row, column) in enumerate(np.ndindex(2, 2)):
        tiles = stored[:, 256 * row : 256 * row + 256, 512 * column : 512 * column + 512]
        records = [record(1 + f, own, range(64), row, column) for f, own in enumerate(tiles)]
        Path(f"run_d{port}_f0_0.raw").write_bytes(b"".join(records))
    master = write_master("run", "Eiger", (256, 512), 2, (2, 2), Dynamic_Range=16, Ten_Giga=1, Quad=0)
    theirs = aare.File(master).read_n(2)
    assert not np.array_equal(theirs, stored)
    succeed("clusters", master, "--dark", master, "--pedestal-frames", 2, "--max-frames", 0, "-o", "out.h5")
    np.testing.assert_array_equal(read_output("pedestal/mean"), theirs.mean(axis=0))

    # HDF5 files and the first release's pedestals have the rows as they were sent, and must not be mixed with these.
    write_stack(np.ones(2, "u1"), write_stack(stored, path="data"), "detector type")
    fail("clusters", "in.h5", "--dark", master, "-o", "next.h5", says=[master, "rows in another order"])
    resume = ["--pedestal", "out.h5", "--max-frames", 0, "-o", "next.h5", "--overwrite"]
    fail("clusters", "in.h5", *resume, says=["out.h5", "rows in another order"])
    succeed("clusters", master, *resume)
    with h5py.File("out.h5", "a") as file:
        del file.attrs["rows_flipped"], file.attrs["state"]
    fail("clusters", master, *resume, says=["out.h5", "rows in another order"])
    succeed("clusters", "in.h5", *resume)


OLD_MASTERS = {
    "6.1": "Version : 6.3\nTimeStamp : Mon Mar  1 10:00:00 2021\n\nDetector Type : Jungfrau\nTiming Mode : auto\n"
    "Image Size : 120 bytes\nPixels : [10, 6]\nMax Frames Per File : 7\nFrame Padding : 1\nTotal Frames : 30\n"
    "Frames in File : 30\n\n#Frame Header\nHeader Version : 1 byte\nPackets Caught Mask : 64 bytes\n",
    "4.2": "Version : 4.0\r\nDetector Type : 3\r\nDynamic Range : 16\r\nImage Size : 120 bytes\r\n"
    "nPixelsX : 10 pixels\r\nnPixelsY : 6 pixels\r\nMax Frames Per File : 7\r\nTotal Frames : 99\r\n",
    "4.0": "Version : 3.0\nImage Size : 120 bytes\nrow : 10 pixels\ncol : 6 pixels\nMax. Frames Per File : 7\n",
    "3.1": "Version\t: 1.0\nImage Size\t: 120 bytes\nx\t: 10 pixels\ny\t: 6 pixels\n\n#Frame Header\n"
    "Header Version : 1 byte\n",
}


@pytest.mark.parametrize("release", OLD_MASTERS)
def test_the_text_masters_of_older_releases(release):
    Path(write_raw(LIT, ports=(2, 2))).unlink()
    Path("run_master_0.raw").write_text(OLD_MASTERS[release])
    for port, part in np.ndindex(4, 5) if release < "5" else []:
        path = Path(f"run_d{port}_f{part}_0.raw").rename(f"run_d{port}_f{7 * part:012}_0.raw")
        if release < "4":
            np.delete(np.fromfile(path, "u1").reshape(-1, 232), np.s_[48:112], axis=1).tofile(path)
    assert find("run_master_0.raw") == clean_result()
    assert "30 frames of 12 x 20" in succeed("info", "run_master_0.raw")
    sorted(Path().glob("run_d1_*"))[2].unlink()
    fail(*arguments("run_master_0.raw"), says=["run_d1_f", "missing"])


def test_aare_reads_a_text_master_alike():
    master = Path(write_raw(LIT))
    text = OLD_MASTERS["6.1"].replace("[10, 6]", "[20, 12]").replace("120 bytes", "480 bytes")
    assert json.loads(master.read_text())["Max Frames Per File"] == 7
    master.unlink()
    Path("run_master_0.raw").write_text("Dynamic Range : 16\n" + text)
    assert find("run_master_0.raw") == clean_result(aare.File("run_master_0.raw").read_n(30))
    fail(*arguments("run_d0_f0_0.raw"), says=["a part of an acquisition"])
