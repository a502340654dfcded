import json
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
from event_files import flat_columns, random_events, write_awkward, write_columns
from program import fail

EVENTS = random_events()
COLUMNS = flat_columns(EVENTS)


def refuses(*says, backend=None):
    choice = ["--backend", backend] if backend else []
    fail("events", "in.h5", "-o", "out.h5", "--batch-bytes", 3000, *choice, says=says)


def changed(values, position, value, dtype=None):
    values = values.astype(dtype or values.dtype)
    values[position] = value
    return values


def test_what_is_no_event_file():
    refuses("in.h5", "No such file")
    Path("in.h5").write_text("pt,eta,phi\n" * 100)
    refuses("in.h5", "not an HDF5 file")
    Path("in.h5").unlink()
    write_columns({"frames": np.zeros(3)})
    refuses("no electrons or muons", "frames")
    fail("events", ".", "-o", "out.h5", says=["not a regular file"])


@pytest.mark.parametrize(("missing", "says"), [("Muon_eta", "Muon has no field 'eta'"), ("nMuon", "nMuon")])
def test_a_missing_column(missing, says, backend):
    write_columns({name: values for name, values in COLUMNS.items() if name != missing})
    refuses("in.h5", says, backend=backend)


def test_a_missing_field_or_buffer():
    write_awkward(ak.without_field(EVENTS, ("Muon", "phi")))
    refuses("Muon has no field 'phi'", "pt, eta, charge")
    with h5py.File("in.h5", "a") as file:
        del file["events/node3-data"]
    refuses("in.h5:/events/node3-data", "missing")


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"nMuon": changed(COLUMNS["nMuon"], 300, 50)}, ["in.h5:/nMuon", "counts add up to", "/Muon_pt"]),
        ({"nMuon": COLUMNS["nMuon"] // 2}, ["in.h5:/nMuon", "counts add up to", "/Muon_pt"]),
        ({"nMuon": changed(COLUMNS["nMuon"], 7, -1, "i4")}, ["count of event 7 is -1"]),
        ({"nMuon": changed(COLUMNS["nMuon"], 7, 1.5, "f4")}, ["value 7 is 1.5"]),
        ({"nMuon": changed(COLUMNS["nMuon"], 7, 2**62, "i8")}, ["event 7", "limit of 1048576"]),
        ({"nMuon": COLUMNS["nMuon"][:-1]}, ["Electron has 600 events", "599"]),
        ({"Muon_phi": COLUMNS["Muon_phi"][:-1]}, ["in.h5:/Muon_phi", "/Muon_pt has"]),
        ({"Muon_pt": COLUMNS["Muon_pt"].reshape(-1, 1)}, ["Muon_pt", "2 dimensions"]),
        ({"Muon_pt": COLUMNS["Muon_pt"].astype("S8")}, ["Muon_pt", "text"]),
        ({"muon_pt": COLUMNS["Muon_pt"]}, ["both 'Muon' and 'muon'"]),
        ({"Muon_offsets": np.arange(601)}, ["Muon_offsets", "disagrees with /nMuon"]),
        ({"Muon_offsets": np.arange(1, 602)}, ["Muon_offsets", "starts at 1"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_columns_that_disagree(change, says, backend):
    write_columns(COLUMNS | change)
    refuses(*says, backend=backend)


def test_counts_that_do_not_add_up_are_refused_though_the_run_ends_early():
    write_columns(
        {"nMuon": np.ones(100_000, "u1")} | {f"Muon_{name}": np.ones(100_001) for name in ("pt", "eta", "phi")}
    )
    fail("events", "in.h5", "-o", "out.h5", "--max-events", 10, says=["counts add up to 100000"])


@pytest.mark.parametrize(
    ("dtype", "position", "value", "says"),
    [
        ("i8", 400, 3, "decrease at event 399"),
        ("u4", 400, 3, "decrease at event 399"),
        ("i8", 400, -(2**63), "event 399"),
        ("i8", 0, -1, "starts at -1"),
        ("i4", 600, 100_000, "offsets reach 100000"),
    ],
)
def test_bad_offsets(dtype, position, value, says, backend):
    write_awkward(EVENTS, change=lambda b: changed(b, position, value, dtype) if b.dtype == "i8" else b)
    refuses("in.h5:/events/node1-offsets", says, backend=backend)


def test_lists_of_one_record_that_differ():
    muons = ak.zip({"pt": EVENTS.Muon.pt, "eta": EVENTS.Muon.eta, "phi": EVENTS.Muon.phi[::-1]}, depth_limit=1)
    write_awkward(ak.to_packed(ak.zip({"Muon": muons}, depth_limit=1)))
    refuses("disagrees with", "number of objects")


@pytest.mark.parametrize(
    ("attributes", "says"),
    [
        ({"length": 601}, "a length of 601 needs 602"),
        ({"length": -1}, "length is -1"),
        ({"length": "many"}, "whole number"),
        ({"form": "{"}, "not an Awkward form"),
        ({"form": 3}, "must be text"),
        ({"form": json.dumps({"class": "RecordArray", "fields": ["Muon"], "contents": [7]})}, "not an Awkward form"),
        ({"form": "[" * 100_000}, "limit of 256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_awkward_attributes(attributes, says):
    with h5py.File(write_awkward(EVENTS), "a") as file:
        file["events"].attrs.update(attributes)
    refuses("in.h5:/events", says)


def test_names_from_a_file_stay_on_one_line():
    write_columns({"a\nb\x1b[31m": np.zeros(3)})
    refuses(r"a\x0ab\x1b[31m")


@pytest.mark.parametrize(
    "wrong",
    [
        ["--frobnicate"],
        ["--backend", "hip"],
        ["--analysis", "trilepton"],
        ["--bins", "0"],
        ["--bins", "2.5"],
        ["--range", "5", "5"],
        ["--range", "nan", "5"],
        ["--muon-min-pt", "nan"],
        ["--muon-min-pt", "20,5"],
        ["--muon-max-eta", "-1"],
        ["--readers", "0"],
        ["--max-events", "-1"],
    ],
    ids=" ".join,
)
def test_a_wrong_option(wrong):
    fail("events", write_awkward(EVENTS), "-o", "out.h5", *wrong, status=2, says=["thresher events --help"])


def test_outputs_that_cannot_be_written(backend):
    command = ["events", write_awkward(EVENTS), "--backend", backend, "-o"]
    Path("folder").mkdir()
    Path("earlier.h5").write_text("earlier")
    fail(*command, "absent/out.h5", says=["absent/out.h5", "No such file"])
    fail(*command, "earlier.h5/out.h5", says=["earlier.h5/out.h5", "Not a directory"])
    fail(*command, "folder", "--overwrite", says=["folder", "not a regular file"])
    fail(*command, "earlier.h5", says=["earlier.h5", "--overwrite"])
    fail(*command, "in.h5", "--overwrite", says=["in.h5", "is an input"])
    assert Path("earlier.h5").read_text() == "earlier"
