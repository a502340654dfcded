"""hepfile, padded and variable-length layouts."""

import awkward as ak
import h5py
import hepfile
import numpy as np
import pytest
from analyses import analyse, read_skim, rich_events
from event_files import check_reads
from program import fail, succeed

EVENTS = rich_events(300)[["Electron", "Muon", "run"]]
LEPTONS = ("Electron", "Muon")
FIELDS = [("pt", "f4"), ("eta", ">f8"), ("phi", "f4"), ("charge", "i1")]


def records_of(objects, fields=FIELDS):
    return [np.array([tuple(o.get(name, 0) for name, _ in fields) for o in row], fields) for row in objects.tolist()]


def write_rows(file, name, rows, element):
    dataset = file.create_dataset(name, (len(rows),), h5py.vlen_dtype(element))
    for e, row in enumerate(rows):
        dataset[e] = np.asarray(row, element)


def padded(file, fields=FIELDS, **storage):
    rng = np.random.default_rng(1)
    for name in LEPTONS:
        table = np.zeros((len(EVENTS), 12), [("valid", "?"), *fields])
        table["pt"] = np.nan
        for e, row in enumerate(records_of(EVENTS[name], fields)):
            places = np.sort(rng.choice(12, len(row), replace=False))
            table["valid"][e, places] = True
            for field, _ in fields:
                table[field][e, places] = row[field]
        file.create_dataset(name.lower() + "s", data=table, **storage)
    file["run"] = np.array(EVENTS.run)


def variable(file, pattern):
    for name in LEPTONS:
        for field, element in FIELDS:
            write_rows(
                file, pattern.format(name, field), EVENTS[name, field].tolist(), np.dtype(element).newbyteorder("=")
            )
    file["Events/run"] = np.array(EVENTS.run)


def variable_records(file):
    for name in LEPTONS:
        write_rows(file, name, records_of(EVENTS[name]), np.dtype(FIELDS).newbyteorder("="))
    file["run"] = np.array(EVENTS.run)


def by_hepfile():
    data = hepfile.initialize()
    for name in LEPTONS:
        hepfile.create_group(data, name, counter=f"how_many_{name}")
        hepfile.create_dataset(data, [field for field, _ in FIELDS], group=name, dtype=float)
    hepfile.create_dataset(data, "run", dtype=int)
    bucket = hepfile.create_single_bucket(data)
    for event in EVENTS.tolist():
        bucket["run"] = event["run"]
        for name in LEPTONS:
            bucket |= {f"{name}/{field}": [o[field] for o in event[name]] for field, _ in FIELDS}
        hepfile.pack(data, bucket)
    hepfile.write_to_file("in.h5", data, comp_type="gzip", comp_opts=4)


def by_h5py(write, *arguments, **options):
    def run():
        with h5py.File("in.h5", "w") as file:
            write(file, *arguments, **options)

    return run


LAYOUTS = {
    "hepfile": by_hepfile,
    "padded": by_h5py(padded),
    "padded chunks": by_h5py(padded, chunks=(37, 5), compression="lzf", shuffle=True),
    "padded with text": by_h5py(padded, [*FIELDS, ("label", "S3")]),
    "columns of rows": by_h5py(variable, "Events/{}_{}"),
    "groups of rows": by_h5py(variable, "Events/{}/{}"),
    "rows of records": by_h5py(variable_records),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_events_back(layout, monkeypatch):
    monkeypatch.setattr(np, "string_", np.bytes_, raising=False)  # hepfile 0.1 was written for NumPy 1.
    LAYOUTS[layout]()
    check_reads(EVENTS[list(LEPTONS)], "in.h5")
    assert "reads 300 events" in succeed("info", "in.h5")
    analyse('values.n = "count(Electron)"\nskim.keep = ["run", "n", "Muon"]', "in.h5", "--first-event", 7)
    expected = {"run": EVENTS.run, "n": ak.num(EVENTS.Electron), "Muon": EVENTS.Muon[[field for field, _ in FIELDS]]}
    assert read_skim().tolist() == ak.zip(expected, depth_limit=1)[7:].tolist()


def test_half_floats_and_records_of_scalars_as_flavour_tagging_has_them():
    with h5py.File("in.h5", "w") as file:
        padded(file, [("pt", "f2")])
        file["jets"] = np.rec.fromarrays([np.array(EVENTS.run), np.arange(300) / 4], names="label,pt")
    analyse('skim.keep = ["jets", "muons"]')
    skim = read_skim()
    assert skim.muons.pt.tolist() == [np.array(row, "f2").tolist() for row in EVENTS.Muon.pt.tolist()]
    assert (skim.jets.label.tolist(), skim.jets.pt[5]) == (EVENTS.run.tolist(), 1.25)


def test_rows_that_disagree_and_padding_without_a_mask_are_refused():
    LAYOUTS["columns of rows"]()
    with h5py.File("in.h5", "a") as file:
        file["Events/Muon_phi"][17] = np.ones(30, "f4")
    fail("events", "in.h5", "-o", "out.h5", says=["Muon_phi", "event 17"])
    with h5py.File("in.h5", "w") as file:
        file["muons"] = np.zeros((5, 3), FIELDS)
    fail("events", "in.h5", "-o", "out.h5", says=["muons", "'valid'"])
