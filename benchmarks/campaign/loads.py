"""The files that steps read."""

import json
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py

from benchmarks.campaign.steps import Step, counts_events, counts_frames, counts_pixels

DISTINCT_FRAMES = 100  # Few, since the peak memory of a step is never reported as less than that of this process.


def repeated(source: Path, frames: int, **storage: object) -> list[bytes]:
    """The stored bytes of each frame of a long run, which repeats the source's."""
    with h5py.File(source) as file, h5py.File("scratch", "w", driver="core", backing_store=False) as memory:
        stack = file["entry/data/data"]
        chunked = memory.create_dataset("data", data=stack, chunks=(1, *stack.shape[1:]), **storage)
        distinct = [chunked.id.read_direct_chunk((f, 0, 0))[1] for f in range(len(stack))]
    return [distinct[f % len(distinct)] for f in range(frames)]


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


@dataclass
class Loads:
    """Makes each file when it is first needed. Of the long runs of frames, only the last stays on disk."""

    folder: Path
    simulate: Callable[[list[str]], object]

    def simulated(self, name: str, *arguments: str) -> Path:
        path = self.folder / name
        if not path.exists():
            self.simulate([*arguments, "-o", str(path)])
        return path

    def events(self, size: int) -> Path:
        return self.simulated(f"events{size}.h5", "events", "--model", "benchmark", "-n", str(size))

    def frames(self, size: int, rows: int = 400, cols: int = 400) -> Path:
        shape = ["--rows", str(rows), "--cols", str(cols)]
        return self.simulated(f"frames{size}x{rows}.h5", "frames", "-n", str(size), *shape)

    def long_run(self, kind: str, size: int) -> Path:
        path = self.folder / "long" / ("run_master_0.json" if kind == "raw" else f"{kind}.h5")
        made = path.with_name(f"{kind}{size}.made")
        if not made.exists():
            path.parent.mkdir(exist_ok=True)
            for old in [*path.parent.iterdir(), *self.folder.glob("events*.h5")]:
                old.unlink()
            if kind == "file":
                self.simulate(["frames", "-n", str(size), "--darks", "0", "-o", str(path)])
            elif kind == "raw":
                write_raw(self.frames(DISTINCT_FRAMES), path, size)
            else:
                write_chunks(self.frames(DISTINCT_FRAMES), path, size, kind == "lz4")
            made.touch()
        return path

    def arguments_of(self, step: Step) -> list[str]:
        if counts_events(step.work):
            return ["--events-file", str(self.events(step.size))]
        if counts_pixels(step.work):
            return ["--nside", str(step.size)]
        if not counts_frames(step.work):
            return ["--elements", str(step.size)]
        _, kind, *rest = step.work.split("_")
        if kind in ("file", "raw", "chunks"):
            path = self.long_run(rest[0] if kind == "chunks" else kind, step.size)
            return ["--frames-file", str(path), "--darks-file", str(self.frames(DISTINCT_FRAMES))]
        return ["--frames-file", str(self.frames(step.size, 512, 1024) if "large" in rest else self.frames(step.size))]
