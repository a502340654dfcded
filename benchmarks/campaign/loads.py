"""The files that steps read."""

import json
import os
import shutil
import struct
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from threading import Lock, Semaphore

import h5py
import numpy as np

from benchmarks.campaign import ROOT, nanoaod
from benchmarks.campaign.machine import cores
from benchmarks.campaign.steps import (
    Step,
    counts_events,
    counts_frames,
    counts_pixels,
    is_python,
    is_query,
    is_workflow,
    reads_frame_files,
    reads_nanoaod,
    reads_sky_file,
    uses_ranks,
)

DISTINCT_FRAMES = 100  # Few, since the peak memory of a step is never reported as less than that of this process.
INPUTS_OF_RANKS = 16
MODULE = (512, 1024)
MODULE_FRAMES = 500  # A longer run of a large detector goes through the same files again.


def repeated(source: Path, frames: int, **storage: object) -> list[bytes]:
    """The stored bytes of each frame of a long run, which repeats the source's."""
    with h5py.File(source) as file, h5py.File("scratch", "w", driver="core", backing_store=False) as memory:
        stack = file["entry/data/data"]
        chunked = memory.create_dataset("data", data=stack, chunks=(1, *stack.shape[1:]), **storage)
        distinct = [chunked.id.read_direct_chunk((f, 0, 0))[1] for f in range(len(stack))]
    return [distinct[f % len(distinct)] for f in range(frames)]


def write_contiguous(source: Path, path: Path, frames: int) -> None:
    with h5py.File(source) as original, h5py.File(path, "w") as file:
        distinct = original["entry/data/data"][:]
        stack = file.create_dataset("entry/data/data", (frames, *distinct.shape[1:]), distinct.dtype)
        for first in range(0, frames, len(distinct)):
            stack[first : first + len(distinct)] = distinct[: frames - first]


def write_chunks(source: Path, path: Path, frames: int, compressed: bool) -> None:
    import hdf5plugin

    storage = dict(hdf5plugin.Bitshuffle()) if compressed else {}
    with h5py.File(path, "w") as file:
        stack = file.create_dataset("entry/data/data", (frames, 400, 400), "u2", chunks=(1, 400, 400), **storage)
        for f, chunk in enumerate(repeated(source, frames, **storage)):
            stack.id.write_direct_chunk((f, 0, 0), chunk)


def write_raw(source: Path, path: Path, frames: int) -> None:
    master = {"Geometry": {"x": 1, "y": 1}, "Pixels": {"x": 400, "y": 400}, "Image Size": 320000}
    with path.with_name("run_d0_f0_0.raw").open("wb") as file:
        for f, frame in enumerate(repeated(source, frames)):
            file.writelines([struct.pack("<QII96x", f, 0, 40), frame])
    path.write_text(json.dumps(master | {"Frames in File": frames, "Max Frames Per File": 0}))


def write_modules(source: Path, path: Path, frames: int) -> None:
    """A JUNGFRAU 4M: eight modules in files of their own, whose brightest samples have switched to the other gains."""
    rows, cols = MODULE
    with h5py.File(source) as original, h5py.File(path, "w") as file:
        lit, darks = original["entry/data/data"][:], original["entry/dark/data"][:100]
        lit[(lit - darks[0].astype("i4") > 1150) & (lit % 2 == 0)] |= 1 << 14
        lit[(lit - darks[0].astype("i4") > 1150) & (lit % 2 == 1)] |= 3 << 14
        for kind, distinct, count in (("data", lit, frames), ("dark", darks, len(darks))):
            layout = h5py.VirtualLayout((count, 4 * rows, 2 * cols), "u2")
            for down, across in np.ndindex(4, 2):
                with h5py.File(path.with_name(f"{kind}{down}{across}.h5"), "w") as module:
                    stored = min(count, MODULE_FRAMES)
                    stack = module.create_dataset("data", (stored, *MODULE), "u2", chunks=(1, *MODULE))
                    for f in range(stored):
                        stack.id.write_direct_chunk((f, 0, 0), distinct[(f + down + 4 * across) % len(distinct)])
                    area = np.s_[down * rows : (down + 1) * rows, across * cols : (across + 1) * cols]
                    for first in range(0, count, stored):
                        end = min(first + stored, count)
                        layout[first:end, *area] = h5py.VirtualSource(stack)[: end - first]
            file.create_virtual_dataset(f"entry/{kind}/data", layout)
        stages = np.ones((3, 4 * rows, 2 * cols), "f4")
        file["calibration/pedestal"] = 14000 * stages
        file["calibration/gain"] = np.array([40, -1.5, -0.1], "f4")[:, None, None] * stages


def write_collisions(path: Path, events: int) -> None:
    """Awkward's buffers in float32, with the multiplicities of the ADL benchmark's sample and made-up momenta."""
    folder = Path(os.environ.get("THRESHER_DATA_DIR", ROOT.parent / "shared" / "data"))
    table = np.genfromtxt(folder / "events" / "adl_multiplicity.csv", delimiter=",", names=True, filling_values=0)
    rng = np.random.default_rng(1)
    with h5py.File(path, "w") as file:
        group = file.create_group("events")

        def record(name: str, size: int, least_pt: float, more: dict[str, tuple[float, float]]) -> dict[str, object]:
            columns = {key: low + (high - low) * rng.random(size, "f4") for key, (low, high) in more.items()}
            columns["pt"] = least_pt + 20 * rng.standard_exponential(size, "f4")
            columns["phi"] = np.pi * (2 * rng.random(size, "f4") - 1)
            forms = {}
            for key, values in columns.items():
                group[f"{name}_{key}-data"] = np.sign(values) if key == "charge" else values
                forms[key] = {"class": "NumpyArray", "primitive": "float32", "form_key": f"{name}_{key}"}
            return {"class": "RecordArray", "contents": forms}

        contents = {"MET": record("MET", events, 0, {})}
        lepton = {"eta": (-2.5, 2.5), "mass": (0.1, 0.1), "charge": (-1.0, 1.0)}
        jet = {"eta": (-4.0, 4.0), "mass": (2.0, 15.0), "btag": (0.0, 1.0)}
        for name, least_pt, more in (("Electron", 5, lepton), ("Muon", 5, lepton), ("Jet", 15, jet)):
            shares = table[name.lower() + "s"]
            offsets = np.r_[0, rng.choice(table["num_particles"].astype(int), events, p=shares / shares.sum()).cumsum()]
            group[f"{name}-offsets"] = offsets
            content = record(name, offsets[-1], least_pt, more)
            contents[name] = {"class": "ListOffsetArray", "offsets": "i64", "form_key": name, "content": content}
        group.attrs.update(form=json.dumps({"class": "RecordArray", "contents": contents}), length=events)


def long_run_of(step: Step) -> tuple[str, int] | None:
    """Gives the kind of file and the number of frames, if the step reads a long run."""
    if step.work.startswith("photons"):
        return "file", -(-step.size // (INPUTS_OF_RANKS if uses_ranks(step.work) else 1))
    if reads_frame_files(step.work):
        return step.work.replace("chunks_", "").split("_")[1], step.size
    return None


@dataclass
class Loads:
    """Makes each file when it is first needed, on any thread. Of the long runs of frames, only the last stays."""

    folder: Path
    simulate: Callable[[list[str]], object]
    locks: dict[str, Lock] = field(default_factory=dict)
    free_cores: Semaphore = field(default_factory=lambda: Semaphore(cores()))

    def made(self, name: str, write: Callable[[Path], object]) -> Path:
        """A file or folder gets its name only once it is whole."""
        path, workshop = self.folder / name, self.folder / f"unfinished_{name}"
        with self.locks.setdefault(name, Lock()):
            if not path.exists():
                shutil.rmtree(workshop, ignore_errors=True)
                workshop.mkdir(parents=True)
                with self.free_cores:
                    write(workshop / name)
                (workshop / name).rename(path)
                workshop.rmdir()
        return path

    def written(self, name: str, write: Callable[..., None], *arguments: object) -> Path:
        """Another process writes it, which keeps this one small."""

        def in_a_process(path: Path) -> None:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(write, path, *arguments).result()

        return self.made(name, in_a_process)

    def simulated(self, name: str, *arguments: str) -> Path:
        return self.made(name, lambda path: self.simulate([*arguments, "-o", str(path)]))

    def events(self, size: int) -> Path:
        return self.simulated(f"events{size}.h5", "events", "--model", "benchmark", "-n", str(size))

    def z_events(self, size: int) -> Path:
        return self.simulated(f"events_z{size}.h5", "events", "--layout", "flat", "--dtype", "float32", "-n", str(size))

    def sky(self, nside: int) -> Path:
        return self.simulated(f"sky{nside}.fits", "sky", "--nside", str(nside), "--dtype", "float32")

    def frames(self, size: int, rows: int = 400, cols: int = 400) -> Path:
        shape = ["--rows", str(rows), "--cols", str(cols)]
        return self.simulated(f"frames{size}x{rows}.h5", "frames", "-n", str(size), *shape)

    def long_run(self, step: Step) -> Path:
        kind, size = long_run_of(step) or ("file", step.size)
        path = self.folder / "long" / ("run_master_0.json" if kind == "raw" else f"{kind}.h5")
        made = path.with_name(f"{kind}{size}.made")
        if not made.exists():
            shutil.rmtree(path.parent, ignore_errors=True)
            path.parent.mkdir()
            if kind == "file":
                write_contiguous(self.frames(DISTINCT_FRAMES), path, size)
            elif kind == "modules":
                write_modules(self.frames(DISTINCT_FRAMES // 5, *MODULE), path, size)
            elif kind == "raw":
                write_raw(self.frames(DISTINCT_FRAMES), path, size)
            else:
                write_chunks(self.frames(DISTINCT_FRAMES), path, size, kind == "lz4")
            made.touch()
        return path

    def dataset(self, step: Step) -> list[Path]:
        kind = step.work.split("_")[1].replace("array", "hdf5")
        folder = self.written(f"nanoaod_{kind}{step.size}", nanoaod.write_dataset, kind, step.size)
        return nanoaod.files_of(folder, kind, step.size)

    def challenge(self, step: Step) -> Path:
        folder = self.written(f"agc{step.size}", nanoaod.write_challenge, step.size)
        return folder / f"{step.work.split('_')[1]}.toml"

    def arguments_of(self, step: Step) -> list[str]:
        if step.work.startswith("agc"):
            return ["--events-file", str(self.challenge(step))]
        if reads_sky_file(step.work):
            return ["--sky-file", str(self.sky(step.size))]
        if is_workflow(step.work):
            return ["--size", str(step.size)]
        if reads_nanoaod(step.work):
            first = self.dataset(step)[0]
            return ["--events-file", str(first.with_suffix(".baskets") if first.suffix == ".root" else first)]
        if step.work.startswith("python_file"):
            return ["--events-file", str(self.z_events(step.size))]
        if is_python(step.work):
            return ["--calls", str(step.size)]
        if is_query(step.work):
            return ["--events-file", str(self.written(f"events_adl{step.size}.h5", write_collisions, step.size))]
        if counts_events(step.work):
            return ["--events-file", str(self.events(step.size))]
        if counts_pixels(step.work):
            return ["--nside", str(step.size)]
        if not counts_frames(step.work):
            return ["--elements", str(step.size)]
        if reads_frame_files(step.work):
            darks = [] if "modules" in step.work else ["--darks-file", str(self.frames(DISTINCT_FRAMES))]
            return ["--frames-file", str(self.long_run(step)), *darks]
        return ["--frames-file", str(self.frames(step.size, *(MODULE if "large" in step.work else ())))]
