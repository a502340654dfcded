"""Puts the same named columns into each kind of container."""

from pathlib import Path

import awkward as ak
import h5py
import uproot
from event_files import write_awkward, write_columns
from thresher import events


def write_tree(branches, **naming):
    with uproot.recreate("tree.root") as file:
        types = {name: ak.Array(values).type.content for name, values in branches.items()}
        file.mktree("Events", types, **naming).extend(branches)
    return "tree.root"


def write_ntuple(array):
    with uproot.recreate("ntuple.root") as file:
        file.mkrntuple("Events", array)
    return "ntuple.root"


def write_flat(columns):
    flat = {name: ak.to_numpy(ak.flatten(values, axis=None)) for name, values in columns.items()}
    return write_columns(flat, "flat.h5")


def write_rows(columns):
    with h5py.File("rows.h5", "w") as file:
        for name, values in columns.items():
            if values.ndim == 1:
                file[name] = ak.to_numpy(values)
                continue
            rows = file.create_dataset(name, (len(values),), h5py.vlen_dtype("f8"))
            for e, row in enumerate(values.tolist()):
                rows[e] = row
    return "rows.h5"


def skim_of(source, names):
    Path("a.toml").write_text(f"skim.keep = {list(names)}")
    return events.run(source, "a.toml").skim.tolist()


CONTAINERS = {
    "array": ak.Array,
    "buffers": lambda columns: write_awkward(ak.to_packed(ak.Array(columns))),
    "flat": write_flat,
    "rows": write_rows,
    "tree with a counter a branch": lambda columns: write_tree(columns, counter_name=lambda name: f"n_{name}"),
    "rntuple": lambda columns: write_ntuple(ak.Array({name.replace(".", "_"): v for name, v in columns.items()})),
}
