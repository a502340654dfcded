"""Writes detector frames as their users have them, and reads what `thresher clusters` makes of them."""

import json
import struct
from pathlib import Path

import h5py
import numpy as np
from program import succeed

DARKS = 40
SHAPE = (12, 20)


def make_frames(count, lit=True, seed=1, shape=SHAPE):
    random = np.random.default_rng(seed)
    frames = 100 + np.arange(np.prod(shape)).reshape(shape) % 400 / 4 + random.normal(0, 3, (count, *shape))
    return (frames + lit * 70 * (random.random(frames.shape) < 0.01)).astype("u2")


DARK = make_frames(DARKS, lit=False, seed=2)
LIT = make_frames(30)


def with_a_line(frames):
    """Repeats the frames with enough photons in one pixel to calibrate it."""
    longer = np.concatenate([frames, make_frames(200, lit=False, seed=3)])
    longer[len(frames) :, 5, 9] += 70
    return longer


def write_stack(frames, name="in.h5", path="entry/data/data", **options):
    with h5py.File(name, "a") as file:
        file.create_dataset(path, data=frames, **options)
    return name


def write_raw(frames, name="run", ports=(1, 1), per_file=7, packets=None, roi=None, **changes):
    """Ports are numbered down each column, as slsDetector does. `roi` is inclusive: xmin, xmax, ymin, ymax."""
    rows, cols = frames.shape[1] // ports[0], frames.shape[2] // ports[1]
    x0, x1, y0, y1 = roi or (0, frames.shape[2] - 1, 0, frames.shape[1] - 1)
    for port, (column, row) in enumerate(np.ndindex(ports[::-1])):
        tiles = frames[
            :,
            max(row * rows, y0) : min((row + 1) * rows, y1 + 1),
            max(column * cols, x0) : min((column + 1) * cols, x1 + 1),
        ]
        for f, tile in enumerate(tiles if tiles.size else []):
            caught = (packets or {}).get((f, port), 40)
            with Path(f"{name}_d{port}_f{f // per_file}_0.raw").open("ab") as file:
                file.write(struct.pack("<QIIQQHHHHIHBB64x", 101 + f, 0, caught, 0, 0, 0, row, column, 0, 0, 0, 5, 2))
                file.write(tile.tobytes())
    master = {
        "Version": 7.2,
        "Detector Type": "Moench",
        "Timing Mode": "auto",
        "Geometry": {"x": ports[1], "y": ports[0]},
        "Image Size in bytes": rows * cols * frames.itemsize,
        "Pixels": {"x": cols, "y": rows},
        "Max Frames Per File": per_file,
        "Frame Discard Policy": "nodiscard",
        "Frame Padding": 1,
        "Total Frames": len(frames),
        "Dynamic Range": 8 * frames.itemsize,
        "Receiver Roi": dict(zip(("xmin", "xmax", "ymin", "ymax"), roi or 4 * [2**32 - 1], strict=True)),
        "Frames in File": len(frames),
    }
    Path(f"{name}_master_0.json").write_text(json.dumps({k: v for k, v in (master | changes).items() if v is not None}))
    return f"{name}_master_0.json"


def record(number, tile, arrived, row=0, column=0):
    """A port's part of a frame in a raw file. `arrived` lists the packets that were caught."""
    mask = sum(1 << packet for packet in arrived).to_bytes(64, "little")
    header = struct.pack("<QIIQQHHHHIHBB", number, 0, len(arrived), 0, 0, 0, row, column, 0, 0, 0, 5, 2)
    return header + mask + tile.tobytes()


def write_master(name, detector, shape, frames, ports=(1, 1), **changes):
    """For raw files of `record`s. `shape` is that of one port."""
    master = {
        "Version": 7.2,
        "Detector Type": detector,
        "Timing Mode": "auto",
        "Geometry": {"x": ports[1], "y": ports[0]},
        "Image Size in bytes": 2 * shape[0] * shape[1],
        "Pixels": {"x": shape[1], "y": shape[0]},
        "Max Frames Per File": 10000,
        "Frame Discard Policy": "nodiscard",
        "Frame Padding": 1,
        "Total Frames": frames,
        "Frames in File": frames,
    }
    changes = {key.replace("_", " "): value for key, value in changes.items()}
    Path(f"{name}_master_0.json").write_text(json.dumps(master | changes))
    return f"{name}_master_0.json"


def read_output(name):
    """A dataset of the last output, or an attribute of its root."""
    with h5py.File("out.h5") as file:
        return file[name][:] if name in file else file.attrs[name]


def arguments(source, *more, dark=None):
    if dark is None:
        dark = "dark.h5" if Path("dark.h5").exists() else write_stack(DARK, "dark.h5")
    return ["clusters", source, "--dark", dark, "--pedestal-frames", DARKS, "-o", "out.h5", *more]


def read_clusters(path="out.h5", root="/"):
    with h5py.File(path) as file:
        found = {name: file[root]["clusters"][name][:].tolist() for name in ("offsets", "x", "y", "data")}
    assert found["x"]
    return found


def find(source, *more, dark=None, **options):
    """In batches that cut across any chunks and files."""
    succeed(*arguments(source, "--overwrite", "--batch-frames", 4, *more, dark=dark), **options)
    return read_clusters()


def clean_result(frames=LIT, dark=DARK, *more):
    for name in ("clean.h5", "clean_dark.h5"):
        Path(name).unlink(missing_ok=True)
    found = find(write_stack(frames, "clean.h5"), *more, dark=write_stack(dark, "clean_dark.h5"))
    Path("out.h5").unlink()
    return found
