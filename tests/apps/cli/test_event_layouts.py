import json
import re
import resource
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
from event_files import check_reads, contents_of, flat_columns, random_events, write_awkward, write_columns
from program import fail, succeed

EVENTS = random_events()
MUONS = EVENTS[["Muon"]]
FIELDS = ["pt", "eta", "phi", "charge"]


def with_offsets(leptons, dtype, lead=0):
    """The same lists, with objects that would pass the cuts before and after them in the content."""
    padding = ak.zip({"pt": np.full(lead + 2, 99.0), "eta": 0.0, "phi": 0.0, "charge": 1})
    content = ak.concatenate([padding[:lead], ak.flatten(leptons), padding[:2]])
    offsets = lead + np.concatenate([[0], np.cumsum(ak.to_numpy(ak.num(leptons)))])
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index(offsets.astype(dtype)), ak.to_packed(content).layout))


def record(**fields):
    return ak.Array(ak.contents.RecordArray([ak.to_layout(field) for field in fields.values()], list(fields)))


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_awkward_offsets_need_not_span_their_content(dtype, backend):
    array = record(Electron=with_offsets(EVENTS.Electron, dtype), Muon=with_offsets(EVENTS.Muon, dtype, lead=7))
    check_reads(EVENTS, write_awkward(array), "--backend", backend)


def test_awkward_record_of_lists_each_with_its_own_offsets():
    muons = record(**{field: with_offsets(EVENTS.Muon, "i8", lead)[field] for lead, field in enumerate(FIELDS)})
    check_reads(MUONS, write_awkward(record(muons=muons)))


def test_awkward_fields_as_uproot_names_them():
    fields = {f"{name}_{field}": EVENTS[name, field] for name in EVENTS.fields for field in FIELDS}
    check_reads(EVENTS, write_awkward(record(nMuon=ak.num(EVENTS.Muon), **fields)))


def test_awkward_group_for_each_collection():
    write_awkward(EVENTS.Electron, group="run/electrons")
    write_awkward(EVENTS.Muon, group="run/muons")
    check_reads(EVENTS, "in.h5")
    check_reads(MUONS, "in.h5:/run/muons/")


def test_awkward_buffers_saved_as_bytes():
    check_reads(EVENTS, write_awkward(EVENTS, change=lambda buffer: buffer.view("u1")))


def test_awkward_attributes_as_fixed_strings_and_a_length_short_of_the_offsets():
    with h5py.File(write_awkward(EVENTS), "a") as file:
        attributes = file["events"].attrs
        attributes.update(form=np.bytes_(attributes["form"]), length=json.dumps(400))
    check_reads(EVENTS[:400], "in.h5")


def test_awkward_nodes_are_refused_by_name_and_only_when_needed():
    muons = ak.with_field(EVENTS.Muon, ak.mask(EVENTS.Muon.charge, EVENTS.Muon.pt > 50), "charge")
    check_reads(MUONS, write_awkward(record(Muon=muons, Jet=EVENTS.Muon[::-1], note=ak.Array(["a"] * len(muons)))))
    fail("events", "in.h5", "-o", "o.h5", "--opposite-charge", says=["Muon.charge", "ByteMaskedArray"])


@pytest.mark.parametrize(
    ("array", "kind"),
    [(record(Muon=EVENTS.Muon[::-1]), "ListArray"), (EVENTS[np.arange(0, 100, 2)], "IndexedArray")],
)
def test_awkward_arrays_that_are_not_packed(array, kind):
    fail("events", write_awkward(array), "-o", "out.h5", says=[kind, "ak.to_packed"])
    packed = ak.to_packed(array)
    check_reads(packed, write_awkward(packed, "packed.h5"))


def test_awkward_lists_that_are_all_empty_and_have_no_type(backend):
    write_awkward(record(Electron=ak.Array([[]] * len(MUONS)), Muon=EVENTS.Muon))
    succeed("events", "in.h5", "-o", "out.h5", "--verify", "--backend", backend)
    with h5py.File("out.h5") as file:
        assert file["electron/mass"].shape == (0,)
        assert len(file["muon/mass"]) > 0


@pytest.mark.parametrize(
    "rename",
    [
        str.lower,
        str.upper,
        lambda name: name.replace("on", "ons"),
        lambda name: name.replace("_", "."),
        lambda name: "data/Events/" + name,
        lambda name: f"{name[1:]}_n" if name[0] == "n" else name,
        lambda name: f"{name[1:]}s/counts" if name[0] == "n" else name.replace("_", "s/"),
        lambda name: f"{name[1:]}/{name}" if name[0] == "n" else name.split("_")[0] + "/" + name,
    ],
)
def test_flat_names(rename):
    check_reads(EVENTS, write_columns({rename(name): values for name, values in flat_columns(EVENTS).items()}))


def test_flat_group_with_a_counter_attribute():
    columns = {f"muon/{field}": ak.flatten(EVENTS.Muon[field]).to_numpy() for field in FIELDS}
    with h5py.File(write_columns(columns | {"muon/how_many": ak.num(EVENTS.Muon).to_numpy()}), "a") as file:
        file["muon"].attrs["counter"] = np.bytes_("muon/how_many")
    check_reads(MUONS, "in.h5")


@pytest.mark.parametrize("with_counts", [False, True])
def test_flat_offsets(with_counts):
    columns = flat_columns(MUONS)
    columns["Muon_offsets"] = np.concatenate([[0], np.cumsum(columns["nMuon"])])
    if not with_counts:
        del columns["nMuon"]
    check_reads(MUONS, write_columns(columns))


def test_several_places_are_listed_and_one_can_be_named():
    write_awkward(EVENTS, group="signal")
    write_columns({f"background/{name}": values for name, values in flat_columns(MUONS).items()})
    with h5py.File("in.h5", "a") as file:
        file["background/loop"] = file["/"]
        file["dangling"] = h5py.SoftLink("/nowhere")
    fail("events", "in.h5", "-o", "out.h5", says=["/background, /signal", "in.h5:/background"])
    check_reads(EVENTS, "in.h5:/signal")
    assert "no electrons" in check_reads(MUONS, "in.h5:/background")
    fail("events", "in.h5:/other", "-o", "o.h5", says=["in.h5:/other", "missing"])


def test_indices_run_on_across_files_of_different_layouts(backend):
    second = random_events(seed=2, dtype="f8")
    inputs = [write_awkward(EVENTS, "a.h5"), write_columns(flat_columns(second), "b.h5"), "a.h5"]
    check_reads(ak.concatenate([EVENTS, second, EVENTS]), *inputs, "--backend", backend)


def test_a_flavour_that_some_files_lack_is_reported():
    inputs = [write_awkward(MUONS, "a.h5"), write_awkward(EVENTS, "b.h5")]
    without = ak.with_field(EVENTS, EVENTS.Electron[:, :0], "Electron")
    assert "no electrons in a.h5" in check_reads(ak.concatenate([without, EVENTS]), *inputs)


def test_a_flag_named_after_a_flavour_is_no_collection():
    muons = random_events()[["Muon"]]
    check_reads(muons, write_awkward(ak.with_field(muons, True, "electron_veto")))


@pytest.mark.parametrize("analysis", ["dilepton", "a.toml"])
def test_more_inputs_than_may_be_open(analysis):
    Path("a.toml").write_text('columns.t.x = "sum(Muon.pt)"')
    inputs = [write_columns(flat_columns(EVENTS[i : i + 5]), f"{i}.h5") for i in range(0, 600, 5)]
    succeed("events", write_awkward(EVENTS), "--analysis", analysis, "-o", "whole.h5")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (110, 110))}
    succeed("events", *inputs, "--analysis", analysis, "-o", "out.h5", "--verify", **limit)
    found, expected = contents_of("out.h5"), contents_of("whole.h5")
    assert found.pop("sources/offsets") != expected.pop("sources/offsets")
    assert found == expected


def test_the_first_release_wrote_the_same_files(data):
    released = data / "released" / "format1"
    succeed("simulate", "events", "-o", "events.h5", "-n", 600, "--seed", 3, "--dtype", "float32")
    succeed("events", released / "events.h5", "-o", "masses.h5", "--backend", "openmp")
    succeed("events", released / "events.h5", "--analysis", released / "z.toml", "-o", "z.h5", "--backend", "openmp")
    for name in ("events.h5", "masses.h5", "z.h5"):
        new, old = contents_of(name), contents_of(released / name)
        # Builds differ in which products they fuse, and so in the last digits of real numbers.
        for key in [key for key, value in old.items() if isinstance(value, tuple) and value[0].kind == "f"]:
            ours, theirs = new.pop(key), old.pop(key)
            assert ours[:2] == theirs[:2], key
            values = (np.frombuffer(each[2], each[0]) for each in (ours, theirs))
            np.testing.assert_allclose(*values, rtol=1e-6 if ours[0] == "f4" else 1e-10, err_msg=key)
        # These datasets were added later.
        assert {key: value for key, value in new.items() if not re.search("/sums$|_with_flow$|@long_name$", key)} == old
