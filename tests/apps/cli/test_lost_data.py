"""Samples that never arrived are no measurement. The reference is the same frames as floats, with NaN for those."""

from pathlib import Path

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

# A MOENCH sends 400 x 400 pixels in 50 packets of 8 rows.
FULL = make_frames(4, shape=(400, 400))
FULL_DARK = make_frames(40, lit=False, seed=2, shape=(400, 400))
ALL = set(range(50))


def rows_of(arrived):
    return np.repeat([packet in arrived for packet in range(50)], 8)[:, None]


def as_it_arrived(frames, packets):
    return np.stack([np.where(rows_of(own), frame, np.nan) for frame, own in zip(frames, packets, strict=True)])


def write_moench(form, name, frames, packets, padded=True, rows=400):
    """Without padding, the receiver leaves whatever its buffer held."""
    stored = np.nan_to_num(as_it_arrived(frames, packets), nan=0xFFFF if padded else 5000).astype("u2")
    records = [record(1 + f, frame, own) for f, (frame, own) in enumerate(zip(stored, packets, strict=True))]
    if form == "raw":
        Path(f"{name}_d0_f0_0.raw").write_bytes(b"".join(records))
        return write_master(name, "Moench", (400, 400), len(frames), Frame_Padding=int(padded), Number_of_rows=rows)
    with h5py.File(f"{name}_d0_f0_0.h5", "w") as file:
        file["data"] = stored
        file["packets caught"] = np.array([len(own) for own in packets], "u4")
        file["packets caught bit mask"] = np.array([each[48:112] for each in records], "S64")
        file["detector type"] = np.full(len(frames), 5, "u1")
    with h5py.File(f"{name}_master_0.h5", "w") as file:
        file["entry/instrument/detector/Number of rows"] = rows
    return f"{name}_d0_f0_0.h5"


@pytest.mark.parametrize("form", ["raw", "hdf5"])
@pytest.mark.parametrize("padded", [True, False])
def test_lost_packets_cost_their_frame_or_only_their_rows(backend, form, padded):
    packets = [ALL, ALL - {10}, ALL, ALL - {0, 30, 49}]
    run, dark = write_moench(form, "run", FULL, packets, padded), write_stack(FULL_DARK, "dark.h5")
    assert find(run, dark=dark) == clean_result(FULL[[0, 2]], FULL_DARK)
    found = find(run, "--keep-incomplete", "--backend", backend, "--verify", dark=dark)
    assert found == clean_result(as_it_arrived(FULL, packets), FULL_DARK)
    # A loss outside the region costs nothing.
    region = ["--roi", 5, 90, 100, 200]
    assert find(run, *region, dark=dark) == clean_result(FULL, FULL_DARK, *region)


@pytest.mark.parametrize("form", ["raw", "hdf5"])
def test_a_loss_that_every_frame_shares_is_seen(form):
    run = write_moench(form, "run", FULL, 4 * [ALL - {49}], padded=False)
    dark = write_moench(form, "dark", FULL_DARK, 40 * [ALL - {49}], padded=False)
    fail(*arguments(run, dark=write_stack(FULL_DARK, "whole.h5")), says=["every frame lost", "--keep-incomplete"])
    fail(*arguments(run, dark=dark), says=["has 0 darks", "40 more lost packets", "--keep-incomplete"])
    np.save("mask.npy", np.broadcast_to(~rows_of(ALL - {49}), (400, 400)))
    expected = clean_result(FULL, FULL_DARK, "--mask", "mask.npy")
    assert find(run, "--keep-incomplete", dark=dark) == find(run, "--mask", "mask.npy", dark=dark) == expected


@pytest.mark.parametrize("form", ["raw", "hdf5"])
@pytest.mark.parametrize("padded", [True, False])
def test_rows_that_were_not_read_out(form, padded):
    middle = set(range(21, 29))
    run = write_moench(form, "run", FULL, [middle, middle, middle - {22}, middle], padded, rows=64)
    found = find(run, dark=write_moench(form, "dark", FULL_DARK, 40 * [middle], padded, rows=64))
    assert np.isnan(read_output("pedestal/mean")).sum() == 336 * 400
    np.save("mask.npy", np.broadcast_to(~rows_of(middle), (400, 400)))
    assert found == clean_result(FULL[[0, 1, 3]], FULL_DARK, "--mask", "mask.npy")


def test_padding_in_a_file_that_lost_its_headers():
    frames, darks = LIT.astype("f4"), DARK.astype("f4")
    frames[3, 4:6] = darks[5, 7] = darks[:, 0] = np.nan
    padded = [np.nan_to_num(each, nan=0xFFFF).astype("u2") for each in (frames, darks)]
    found = find(write_stack(padded[0], path="JF07T32V01/data"), dark=write_stack(padded[1], "dark.h5"))
    assert np.abs(read_output("pedestal/mean")[7] - DARK[:, 7].mean(axis=0)).max() < 2
    assert found == clean_result(frames, darks)


def test_padding_is_no_gain_switch_but_a_switch_is_seen_in_a_ports_own_file():
    frames = LIT.copy()
    frames[3, 4] = 0xFFFF
    master = write_raw(frames, packets={(3, 0): 39}, **{"Detector Type": "Jungfrau"})
    assert find(master, "--keep-incomplete") == clean_result(np.where(frames == 0xFFFF, np.nan, frames))
    frames[9, 2, 2] = 0x4000 + 900
    write_stack(np.full(30, 3, "u1"), write_stack(frames, path="data"), "detector type")
    fail(*arguments("in.h5"), says=["frame 9", "--gain-stages"])


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u8", "f4"])
@pytest.mark.parametrize("stop", ["short", "unwritten chunks", "zeros"])
def test_modules_that_stopped_early_beside_a_narrow_gap(dtype, stop):
    def write(frames, name, count):
        layout = h5py.VirtualLayout(frames.shape, dtype)
        for cols, written in ((slice(0, 9), len(frames)), (slice(10, 20), count)):
            part = frames[:, :, cols]
            with h5py.File(f"{cols.start}{name}", "w") as file:
                shape = (written, *part.shape[1:]) if stop == "short" else part.shape
                chunks = (1, 6, 5) if stop == "unwritten chunks" else None
                file.create_dataset("data", shape, dtype, chunks=chunks)[:written] = part[:written]
            layout[:, :, cols] = h5py.VirtualSource(f"{cols.start}{name}", "data", part.shape, dtype)
        with h5py.File(name, "w") as file:
            file.create_virtual_dataset("data", layout, fillvalue=7)
        return name

    frames = np.minimum(LIT, 254)
    run, dark = write(frames, "in.h5", 25), write(np.concatenate([DARK, DARK[:5]]), "dark.h5", 40)
    arrived = np.where(np.arange(20) == 9, np.nan, frames)
    arrived[25:, :, 10:] = np.nan
    assert find(run, dark=dark) == clean_result(arrived[:25])
    assert find(run, "--keep-incomplete", dark=dark) == clean_result(arrived)


def test_a_run_without_any_measurement_is_an_error():
    fail(*arguments(write_stack(0 * LIT)), says=["in.h5", "every frame is all 0"])


def test_a_detector_that_counts_keeps_its_empty_frames():
    frames = np.zeros_like(LIT)
    frames[4, 5, 6] = 3
    summary = succeed(*arguments(write_stack(frames), dark=write_stack(0 * DARK, "dark.h5")))
    assert "every dark is all 0" in summary
    assert (read_output("frames_searched"), read_output("clusters/x").tolist()) == (30, [6])


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i4", "u8"])
def test_padding_in_any_type_of_integer(dtype):
    frames, darks = np.minimum(LIT, 254).astype("f4"), DARK.astype("f4")
    frames[3, 4:6] = frames[3, 6, :2] = darks[5, 7] = np.nan
    all_ones = np.array(-1).astype(dtype)
    if dtype != "u8":
        frames[9, 2, 3:15] = all_ones  # Less than a row is a measurement.
    padded = [np.where(np.isnan(x), all_ones, np.nan_to_num(x).astype(dtype)).astype(dtype) for x in (frames, darks)]
    assert find(write_stack(padded[0]), dark=write_stack(padded[1], "dark.h5")) == clean_result(frames, darks)


def write_view(name, source, shape, stretches):
    """A virtual dataset with those stretches of the source's columns."""
    layout = h5py.VirtualLayout(shape, "u2")
    for cols in stretches:
        layout[:, :, cols] = h5py.VirtualSource(source, "data", shape)[:, :, cols]
    with h5py.File(name, "w") as file:
        file.create_virtual_dataset("data", layout)
    return name


def with_gap(frames, name):
    return write_view(name, write_stack(frames, f"all_{name}", "data"), frames.shape, [np.s_[:9], np.s_[11:]])


def test_a_gap_is_seen_through_another_virtual_dataset_and_in_a_later_part():
    arrived = LIT.astype("f4")
    arrived[:, :, 9:11] = np.nan
    assert find(write_view("in.h5", with_gap(LIT, "gap.h5"), LIT.shape, [np.s_[:]])) == clean_result(arrived)
    with h5py.File(write_stack(LIT, "parts.h5", "data_1"), "a") as file:
        file["data_2"] = h5py.ExternalLink("gap.h5", "data")
    assert find("parts.h5") == clean_result(np.concatenate([LIT, arrived]))


def test_a_saturated_pixel_beside_a_gap_is_a_measurement():
    frames = LIT.copy()
    frames[3, 4, 4] = 0xFFFF
    found = find(with_gap(frames, "in.h5"), dark=with_gap(DARK, "dark.h5"))
    assert np.max(found["data"]) > 65000
    np.save("mask.npy", np.isin(np.indices(LIT.shape[1:])[1], [9, 10]))
    assert found == clean_result(frames, DARK, "--mask", "mask.npy")


@pytest.mark.parametrize("chunks", [None, (8, 6, 20)])
def test_frames_and_modules_that_still_hold_the_fill_value(chunks):
    def write(name, frames, written):
        with h5py.File(name, "w") as file:
            file.create_dataset("data", frames.shape, ">u2", chunks=chunks, fillvalue=5000)[:written] = frames[:written]
        return name

    expected = clean_result(LIT[:20])
    assert find(write("stopped.h5", LIT, 20)) == expected
    assert read_output("frames_unwritten") == 10
    layout = h5py.VirtualLayout(LIT.shape, "u2")
    for row, written in ((0, 30), (6, 20)):
        source = write(f"{row}.h5", LIT[:, row : row + 6], written)
        layout[:, row : row + 6] = h5py.VirtualSource(source, "data", (30, 6, 20))
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    assert find("in.h5") == expected


def test_the_mask_excuses_a_switch_or_a_loss_through_a_pixel_map():
    order = np.random.default_rng(1).permutation(240).reshape(12, 20)
    frames = LIT.copy()
    frames[9, 2, 2] = 0x4000 + 900
    frames[3, 4] = 0xFFFF
    np.save("map.npy", order)
    np.save("mask.npy", np.isin(order, [42, *range(80, 100)]))
    master = write_raw(frames, packets={(3, 0): 39}, **{"Detector Type": "Jungfrau"})
    maps = ["--pixel-map", "map.npy", "--mask", "mask.npy"]
    assert find(master, *maps) == clean_result(LIT, DARK, *maps)


def test_a_short_counter_reaches_its_highest_value():
    numbers = (65520 + np.arange(30)).astype("u2")
    find(write_stack(numbers, write_stack(LIT, path="data"), "frame number"))
    np.testing.assert_array_equal(read_output("clusters/frame_number"), numbers)
