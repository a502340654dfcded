"""Writes datasets of made-up collisions that are stored as CMS's NanoAOD is."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.campaign import ROOT
from benchmarks.peers import agc

FOR_KERNELS = ("zstd", "lz4", "zlib", "rntuple")
KINDS = (*FOR_KERNELS, "lzma", "hdf5")
AGC_KINDS = ("whole", "nominal", "twenty")
FILE_EVENTS = 500_000
BASKET_EVENTS = 25_000
BRANCHES = 1500


def collisions(events: int) -> dict[str, Any]:
    """Has the multiplicities of the ADL benchmark's sample. Floats keep 12 bits of their mantissa."""
    import awkward as ak

    folder = Path(os.environ.get("THRESHER_DATA_DIR", ROOT.parent / "shared" / "data"))
    table = np.genfromtxt(folder / "events" / "adl_multiplicity.csv", delimiter=",", names=True, filling_values=0)
    rng = np.random.default_rng(1)

    def fields(size: int, least_pt: float, more: dict[str, tuple[float, float]]) -> dict[str, Any]:
        columns = {field: low + (high - low) * rng.random(size, "f4") for field, (low, high) in more.items()}
        columns["pt"] = least_pt + 20 * rng.standard_exponential(size, "f4")
        columns["phi"] = np.pi * (2 * rng.random(size, "f4") - 1)
        return {
            field: np.sign(values).astype("i4") if field == "charge" else (values.view("i4") & -2048).view("f4")
            for field, values in columns.items()
        }

    contents = {f"MET_{field}": values for field, values in fields(events, 0, {}).items()}
    lepton = {"eta": (-2.5, 2.5), "mass": (0.1, 0.1), "charge": (-1.0, 1.0)}
    jet = {"eta": (-4.0, 4.0), "mass": (2.0, 15.0), "btag": (0.0, 1.0)}
    for name, least_pt, more in (("Electron", 5, lepton), ("Muon", 5, lepton), ("Jet", 15, jet)):
        shares = table[name.lower() + "s"]
        counts = rng.choice(table["num_particles"].astype(int), events, p=shares / shares.sum())
        contents[name] = ak.unflatten(ak.zip(fields(counts.sum(), least_pt, more)), counts)
    return contents


def write_tree(path: Path, kind: str, contents: dict[str, Any]) -> None:
    """Triggers that never fire make up the number of branches. A list of the other baskets goes beside the file."""
    import uproot

    events = len(contents["Jet"])
    codec = {"zstd": uproot.ZSTD(5), "lz4": uproot.LZ4(4), "zlib": uproot.ZLIB(1), "lzma": uproot.LZMA(9)}[kind]
    triggers = {f"HLT_Path{number}": np.zeros(events, bool) for number in range(BRANCHES - 20)}
    types = {
        name: values.type.content if hasattr(values, "type") else values.dtype for name, values in contents.items()
    }
    with uproot.recreate(path, compression=codec) as file:
        capacity = events // BASKET_EVENTS + 2
        tree = file.mktree("Events", types | dict.fromkeys(triggers, "bool"), initial_basket_capacity=capacity)
        for name in triggers:
            tree[name].compression = uproot.LZ4(1)  # for speed
        for first in range(0, events, BASKET_EVENTS):
            tree.extend({name: values[first : first + BASKET_EVENTS] for name, values in (contents | triggers).items()})
    with uproot.open({path: "Events"}) as tree:
        keys = [b.basket_key(i) for b in tree.values() if b.name not in triggers for i in range(b.num_baskets)]
    lines = (f"{k.data_cursor.index} {k.data_compressed_bytes} {k.data_uncompressed_bytes}\n" for k in keys)
    path.with_suffix(".baskets").write_text("".join(lines))


def tiled(events: int) -> Any:
    """Returns an Awkward array that repeats the events of one file."""
    import awkward as ak

    def repeat(values: Any) -> Any:
        return np.tile(np.asarray(values), copies)

    copies = -(-events // FILE_EVENTS)
    contents = collisions(events // copies)
    for name, values in contents.items():
        if isinstance(values, np.ndarray):
            contents[name] = repeat(values)
            continue
        objects = ak.zip({field: repeat(ak.flatten(values[field])) for field in values.fields})
        offsets = ak.index.Index64(np.r_[0, repeat(ak.num(values))].cumsum())
        contents[name] = ak.contents.ListOffsetArray(offsets, objects.layout)
    return ak.Array(contents)


def write_buffers(path: Path, events: int) -> None:
    import awkward as ak
    import h5py

    form, length, buffers = ak.to_buffers(tiled(events))
    with h5py.File(path, "w") as file:
        file.create_group("events").update(buffers)
        file["events"].attrs.update(form=json.dumps(form.to_dict()), length=length)


def write_ntuple(path: Path, contents: dict[str, Any]) -> None:
    import awkward as ak
    import uproot

    whole = ak.Array(contents)
    with uproot.recreate(path, compression=uproot.ZSTD(5)) as file:
        ntuple = file.mkrntuple("Events", whole.layout.form)
        for first in range(0, len(whole), 2 * BASKET_EVENTS):
            ntuple.extend(ak.to_packed(whole[first : first + 2 * BASKET_EVENTS]))


def files_of(folder: Path, kind: str, events: int) -> list[Path]:
    return [folder / "0.h5"] if kind == "hdf5" else [folder / f"{n}.root" for n in range(-(-events // FILE_EVENTS))]


def write_dataset(folder: Path, kind: str, events: int) -> None:
    """All ROOT files are copies of the first."""
    first, *others = files_of(folder, kind, events)
    folder.mkdir()
    if kind == "hdf5":
        return write_buffers(first, events)
    contents = collisions(events // (1 + len(others)))
    write_ntuple(first, contents) if kind == "rntuple" else write_tree(first, kind, contents)
    for path in others:
        shutil.copyfile(first, path)


def write_challenge(folder: Path, events: int) -> None:
    """Writes the example, also without variations and with twenty weights, and copies of one file for its samples."""
    folder.mkdir()
    text = agc.ANALYSIS.read_text()
    nominal = text.partition("[variations]")[0]
    twenty = nominal + '[variations]\nw = { each = 20, weight = "weight * (1 + (i + 1) * jets[0].pt / 1e4)" }\n'
    for kind, analysis in zip(AGC_KINDS, (text, nominal, twenty), strict=True):
        (folder / f"{kind}.toml").write_text(analysis)
    copies = -(-events // (len(agc.AGC_SAMPLES) * FILE_EVENTS))
    array = agc.nano_events(events // (len(agc.AGC_SAMPLES) * copies), 1)
    write_tree(folder / "first.root", "zstd", {name: array[name] for name in array.fields})
    for name in agc.AGC_SAMPLES:
        (folder / "agc" / name).mkdir(parents=True)
        for number in range(copies):
            shutil.copyfile(folder / "first.root", folder / "agc" / name / f"{number}.root")
