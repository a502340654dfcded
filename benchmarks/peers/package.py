"""thresher's Python package, on the arrays and files of other libraries."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.peers.dilepton import load_events
from benchmarks.peers.step import Prepared

ANALYSIS = Path(__file__).parents[2] / "docs" / "examples" / "z.toml"
BRANCHES = [f"Muon_{field}" for field in ("pt", "eta", "phi", "charge")]
BASKET_EVENTS = 100_000


def small_calls(function: str, backend: str, count: str) -> Prepared:
    """On arrays so small that the time is that of the call."""
    import thresher

    xp = importlib.import_module("cupy" if backend == "cuda" else "numpy")
    ones = xp.ones(16)
    call: Callable[[], object]
    with thresher.backend(backend):
        if function == "synthesis":
            call = partial(thresher.sht.Plan(1).synthesis, xp.ones(6, complex))
        elif function == "find":
            finder = thresher.clusters.ClusterFinder((4, 4), pedestal_frames=2)
            frames = xp.arange(48, dtype="u2").reshape(3, 4, 4)
            frames[2, 1, 1] = 1000
            finder.add_darks(frames[:2])
            call = partial(finder.find, frames[2:])
        else:
            call = partial(thresher.vector.add, ones, ones) if function == "add" else partial(thresher.vector.sum, ones)

    def run() -> None:
        with thresher.backend(backend):
            for _ in range(int(count)):
                call()
        ones[0].item()  # Waits for the device.

    return Prepared(0, run, lambda: float(count))


def finding(one_frame_a_call: bool, frames_file: str) -> Prepared:
    """Goes from NumPy's frames to NumPy's 3 x 3 clusters, through the GPU."""
    import h5py
    import thresher

    with h5py.File(frames_file) as file, thresher.backend("cuda"):
        frames = file["entry/data/data"][:]
        finder = thresher.clusters.ClusterFinder(frames.shape[1:])
        finder.add_darks(file["entry/dark/data"][:])
    counts = []

    def run() -> None:
        counts.append(sum(len(finder.find(each).x) for each in (frames if one_frame_a_call else [frames])))

    return Prepared(frames.nbytes, run, lambda: float(counts[0]))


def queries(events_file: str) -> Prepared:
    """Goes from an Awkward array to the histograms of the ADL queries, through the GPU."""
    import thresher

    events = load_events(events_file)
    filled = []

    def run() -> None:
        with thresher.backend("cuda"):
            filled.append(thresher.events.run(events, ANALYSIS.with_name("adl.toml")).histograms["q8"].values())

    return Prepared(events.nbytes, run, lambda: float(np.sum(filled[-1])))


def as_root(flat: Path) -> Path:
    """The muons as a TTree with zlib, under NanoAOD's names."""
    import awkward as ak
    import h5py
    import uproot

    path = flat.with_suffix(".root")
    if path.exists():
        return path
    with h5py.File(flat) as columns, uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        muons = ak.unflatten(ak.zip({name[5:]: columns[name][:] for name in BRANCHES}), columns["nMuon"][:])
        tree = file.mktree("Events", {"Muon": muons.type.content})
        for first in range(0, len(muons), BASKET_EVENTS):
            tree.extend({"Muon": muons[first : first + BASKET_EVENTS]})
    return path


def analysis(backend: str, flat: str) -> Prepared:
    import thresher

    path = as_root(Path(flat))
    filled = []

    def run() -> None:
        with thresher.backend(backend):
            filled.append(thresher.events.run(path, ANALYSIS).histograms["z_mass"].values())

    return Prepared(path.stat().st_size, run, lambda: float(np.sum(filled[-1])))


def reading_alone(flat: str) -> Prepared:
    import uproot

    path = as_root(Path(flat))
    lengths = []

    def run() -> None:
        lengths.append(sum(map(len, uproot.iterate({path: "Events"}, BRANCHES))))

    return Prepared(path.stat().st_size, run, lambda: float(lengths[-1]))
