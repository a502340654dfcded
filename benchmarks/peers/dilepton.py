"""The dilepton analysis as users of Awkward Array and of CuPy write it."""

import json
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

import h5py
import numpy as np

from benchmarks.peers.step import Prepared

CUTS = {"Electron": (40.0, None), "Muon": (20.0, 2.4)}


def pair_mass(xp: ModuleType, first: Any, second: Any) -> Any:
    longitudinal = xp.sinh(0.5 * (first["eta"] - second["eta"]))
    transverse = xp.sin(0.5 * (first["phi"] - second["phi"]))
    return 2 * xp.sqrt(first["pt"] * second["pt"] * (longitudinal**2 + transverse**2))


def passing(leptons: Any, flavour: str) -> Any:
    min_pt, max_eta = CUTS[flavour]
    keep = leptons["pt"] > min_pt
    return keep if max_eta is None else keep & (abs(leptons["eta"]) < max_eta)


def prepared(events_file: str, masses_of: Callable[[str], Any], wait: Callable[[], object]) -> Prepared:
    masses: list[Any] = []

    def run() -> None:
        masses[:] = [masses_of(flavour) for flavour in CUTS]
        wait()

    with h5py.File(events_file) as file:
        names = ["Electron-offsets", "Electron_pt-data", "Muon-offsets", "Muon_pt-data", "Muon_eta-data"]
        streamed = sum(file["events"][name].nbytes for name in names)
    return Prepared(streamed, run, lambda: sum(float(np.sum(mass)) for mass in masses))


def load_events(events_file: str) -> Any:
    import awkward as ak

    with h5py.File(events_file) as file:
        group = file["events"]
        buffers = {name: np.asarray(dataset) for name, dataset in group.items()}
        return ak.from_buffers(json.loads(group.attrs["form"]), int(group.attrs["length"]), buffers)


def with_awkward(backend: str, events_file: str) -> Prepared:
    import awkward as ak

    events = ak.to_backend(load_events(events_file), backend)

    def masses_of(flavour: str) -> Any:
        leptons = events[flavour][["pt", "eta", "phi"]]
        kept = leptons[passing(leptons, flavour)]
        pairs = kept[ak.num(kept) == 2]
        return pair_mass(np, pairs[:, 0], pairs[:, 1])

    def wait() -> None:
        if backend == "cuda":
            import cupy as cp

            cp.cuda.Device().synchronize()

    return replace(prepared(events_file, masses_of, wait), warm_ups=int(backend == "cuda"))


def with_cupy(events_file: str) -> Prepared:
    import cupy as cp

    with h5py.File(events_file) as file:
        group = file["events"]
        offsets = {flavour: cp.asarray(group[f"{flavour}-offsets"][:]) for flavour in CUTS}
        columns = {
            flavour: {field: cp.asarray(group[f"{flavour}_{field}-data"][:]) for field in ("pt", "eta", "phi")}
            for flavour in CUTS
        }

    def masses_of(flavour: str) -> Any:
        leptons = columns[flavour]
        kept = cp.flatnonzero(passing(leptons, flavour))
        before = cp.searchsorted(kept, offsets[flavour])
        starts = before[:-1][cp.diff(before) == 2]
        first, second = ({field: values[kept[starts + k]] for field, values in leptons.items()} for k in (0, 1))
        return pair_mass(cp, first, second)

    return prepared(events_file, masses_of, cp.cuda.Device().synchronize)
