"""The command reads ROOT files as it does the same events in HDF5, and refuses damaged ones."""

import json
import resource
from itertools import permutations
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
from analyses import analyse, read, read_skim, rich_events
from event_files import check_reads, contents_of, random_events, write_awkward
from program import fail, succeed
from root_files import CODECS, baskets_of, flip_a_bit, sample, write_root

# Widening leaves zeros in the values, without which some baskets would be stored uncompressed.
EVENTS = ak.values_astype(random_events(300), "f8")
BOTH_FORMATS = pytest.mark.parametrize("ntuple", [False, True], ids=["ttree", "rntuple"])


def skim_of(names, *inputs):
    analyse(f"skim.keep = {json.dumps(list(names))}", *inputs)
    return read_skim()


def refused(*inputs, says):
    fail("events", *inputs, "-o", "none.h5", says=says)


@BOTH_FORMATS
def test_a_result_is_that_of_the_same_events_in_hdf5(ntuple):
    events = rich_events(400)
    text = 'histograms.jets = { fill = "count(Jet)", bins = [9, 0, 9] }\nskim.keep = ["Muon", "MET", "event", "HLT_mu"]'
    stretch = ["--first-event", 70, "--max-events", 290, "--readers", 4]
    analyse(text, write_awkward(events), *stretch)
    expected = contents_of("out.h5")
    analyse(text, write_root(events, ntuple=ntuple, step=150), *stretch)
    assert contents_of("out.h5") == expected


@pytest.mark.parametrize("codec", CODECS)
def test_each_compression(codec):
    check_reads(EVENTS, write_root(EVENTS, compression=CODECS[codec]))


def test_names_of_classes_and_a_value_named_after_a_collection_can_be_kept():
    lists = EVENTS.Muon.pt
    columns = {"Beam.GMAD::Base.energy": ak.sum(lists, axis=1), "vector<Hit>.x": lists, "Model.z": lists}
    with uproot.recreate("in.root") as file:
        columns["Model.flag"] = ak.num(lists)
        file.mktree("t", {name: column.type.content for name, column in columns.items()}).extend(columns)
    skim = skim_of(["Beam.GMAD__Base_energy", "vector_Hit_.x", "Model.z", "Model.flag"], "in.root")
    found = [skim.Beam.GMAD__Base_energy, skim.vector_Hit_.x, skim.Model.z, skim.Model_flag]
    assert [column.tolist() for column in found] == [column.tolist() for column in columns.values()]


def test_more_files_than_may_be_open():
    names = [write_root(EVENTS[:100], "a.root"), write_root(EVENTS[:0], "b.root"), write_awkward(EVENTS[100:200])]
    names.append(write_root(EVENTS[200:], "c.dat", ntuple=True))
    few_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (60, 60))}
    check_reads(EVENTS[np.tile(np.arange(300), 25)], *names * 25, "--readers", 2, "--decode", "readers", **few_files)


def test_the_tree_is_found_by_name_directory_and_cycle():
    with uproot.recreate("in.root") as file:
        for value, name in enumerate(["a/b/t", "a/b/t", "c/t", "c/Events"]):
            file.mktree(name, {"x": "i4"}).extend({"x": np.array([value], "i4")})
        file["note"] = "text"
    inputs = ["in.root:a/b/t;1", "in.root:/a/b/t", "in.root:a", "in.root:c/t", "in.root:/c"]
    assert skim_of(["x"], *inputs).x.tolist() == [0, 1, 1, 2, 3]
    refused("in.root", says=["has the trees /a/b/t, /c/Events, /c/t; name one, as in in.root:/a/b/t"])
    refused("in.root:c/x", says=["in.root:/c: has no 'x'; it holds Events, t"])
    refused("in.root:note", says=["in.root:/note: is a TObjString"])


def test_a_branch_of_another_kind_matters_only_when_used():
    events = ak.with_field(EVENTS, np.ones((300, 2, 3)), "grid")
    check_reads(EVENTS, write_root(events))
    Path("a.toml").write_text('columns.t.x = "sum(grid)"')
    refused("in.root", "--analysis", "a.toml", says=["in.root:/Events/grid: is of type float64[2][3]"])
    text = " ".join(succeed("info", "in.root").split())
    for part in ["is a TTree of 300 events", "Muon pt, eta, phi, charge", "cannot be read grid (float64[2][3])"]:
        assert part in text
    assert "thresher events reads 300 events from in.root:/Events" in text


def test_fixed_arrays_are_one_collection_only_if_their_sizes_agree():
    two, three = np.arange(8.0).reshape(4, 2), np.arange(12).reshape(4, 3)
    name = write_root(ak.Array({"jet_pt": two, "jet_eta": -two, "PV_xy": two, "PV_cov": three}))
    expected = {"jet": ak.zip({"pt": two, "eta": -two}), "PV_xy": two, "PV_cov": three}
    assert skim_of(expected, name).tolist() == ak.Array(expected).tolist()


@BOTH_FORMATS
def test_fields_must_agree_on_the_sizes(ntuple):
    lists = ak.Array([[1.0], [2.0], [], [3.0]])
    columns = ak.Array({"Muon_pt": lists, "Muon_phi": lists, "Muon_eta": lists[::-1]})
    says = ["in.root:/Events/Muon_eta: disagrees with", "in event 1"]
    refused(write_root(columns, ntuple=ntuple), says=says)


@pytest.mark.parametrize("codec", ["zlib", "lzma", "lz4"])
def test_a_damaged_basket_matters_only_when_needed(codec):
    name = write_root(EVENTS, step=150, compression=CODECS[codec])
    for branch, basket in ("Muon_charge", 0), ("Muon_pt", 1):
        position, size = baskets_of(name, branch)[basket]
        flip_a_bit(name, position + size - 50)
    check_reads(EVENTS[:150], name, "--max-events", 150)
    refused(name, says=["in.root:/Events/Muon_pt: is damaged", "checksum"])


def test_cut_unfinished_and_foreign_files():
    whole = Path(write_root(EVENTS)).read_bytes()
    with uproot.open("in.root") as file:
        keys = file.fSeekKeys.to_bytes(4)
    for content, says in [
        (whole[:-1], "truncated"),
        (whole[:30], "is damaged"),
        (whole[:12] + (2**31).to_bytes(4) + whole[16:], "negative size"),
        (whole[:100] + whole[100:].replace(keys, bytes(4), 1), "has not closed it"),
        (whole + (99).to_bytes(4) + (4).to_bytes(2) + bytes(12) + len(whole).to_bytes(4) + bytes(77), "checkpoint"),
        (b"<html>", "is not a ROOT file"),
    ]:
        Path("bad.root").write_bytes(content)
        refused("in.root", "bad.root", says=["bad.root: ", says])


@pytest.mark.parametrize(
    ("name", "tree", "branches"),
    [
        ("sample-5.23.02-zlib", "sample", ["b", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]),
        ("small-flat-tree", "tree", ["ArrayInt64", "SliceFloat32"]),
        ("small-evnt-tree-fullsplit", "tree", ["I16", "P3.Py", "ArrayF32[10]", "SliceU64", "StlVecF64", "StlVecI16"]),
        ("mc10events", "Events", ["Muon.pt", "Muon.q", "GenParticle.pdgId", "nPU"]),
        ("small-dy-nooffsets", "tree", ["Jet_pt", "Jet_jetId", "MET_pt"]),
        ("issue513", "Delphes", ["Jet.PT", "Jet.BTag", "Jet_size"]),
        ("from-geant4", "HitStrips", ["Laystrip", "Energy"]),
    ],
)
def test_trees_that_others_wrote(name, tree, branches):
    names = [branch.split("[")[0] for branch in branches]
    skim = skim_of(names, f"{sample(name)}:{tree}")
    with uproot.open(sample(name.replace("nooffsets", "withoffsets"))) as file:
        for own, branch in zip(names, branches, strict=True):
            found = skim[own] if own in skim.fields else skim[tuple(own.replace("_", ".").split("."))]
            assert found.tolist() == file[tree][branch].array().tolist(), own


@pytest.mark.parametrize(
    ("name", "tree"), [("Zmumu", "events"), ("HZZ-objects", "events"), ("issue403", "Header"), ("issue57", "outtree")]
)
def test_events_are_counted_although_the_first_branch_cannot_be_read(name, tree):
    analyse('columns.t.n = "entry"', f"{sample(name)}:{tree}")
    with uproot.open(sample(name)) as file:
        assert read("t/n").tolist() == list(range(file[tree].num_entries))


def test_events_are_counted_whichever_names_each_input_can_read():
    number, text = np.arange(3.0), ak.Array(["a", "bb", "c"])
    numbers, texts = ak.Array([[1.0], [], [2.0, 3.0]]), ak.Array([["a"], [], ["b", "c"]])
    contents = [
        {"x": number},
        {"x": text, "y": number},
        {"x_a": texts, "x": number},
        {"k": texts, "x_a": numbers, "x": text},
    ]
    names = [write_root(ak.Array(own), f"{i}.root", ntuple=True) for i, own in enumerate(contents)]
    for inputs in [*permutations(names, 1), *permutations(names, 2)]:
        analyse('columns.t.n = "entry"', *inputs)
        assert read("t/n").tolist() == list(range(3 * len(inputs))), inputs


def test_the_bits_of_objects_that_references_point_to():
    tree = "Event/Sim/SimHeader"
    analyse('columns.t.bits = "fBits"', f"{sample('issue475b')}:{tree}")
    # uproot cannot interpret these baskets, but it finds their entries.
    with uproot.open(sample("issue475b")) as file:
        branch = file[tree]["fBits"]
        baskets = [branch.basket(number) for number in range(branch.num_baskets)]
    assert all(set(np.diff(basket.byte_offsets)) == {6} for basket in baskets)
    expected = [int.from_bytes(basket.data[at : at + 4]) for basket in baskets for at in basket.byte_offsets[:-1]]
    assert read("t/bits").tolist() == expected


# The files of write_with_root.C hold these values, under every name that they have.
VALUES = (7 * np.arange(1000)[:, None] + 3 * np.arange(3)) % 100 - 50
LISTS = ak.from_regular(VALUES)[ak.local_index(ak.from_regular(VALUES)) < np.arange(1000) % 4]
COMMON = {"d": VALUES[:, 0], "s": VALUES[:, 0] + 50, "fixed": VALUES}


def check_written(path, expected):
    skim = skim_of(expected, path)
    for name, values in expected.items():
        assert skim[name].tolist() == values.tolist(), name


@pytest.mark.parametrize("name", ["zlib", "lzma", "lz4", "zstd", "plain", "embedded", "memory", "cycles", "features"])
def test_trees_that_root_wrote(name, written_by_root):
    counted = ak.zip({"pt": LISTS, "b": LISTS % 2 == 1, "l": LISTS, "c": LISTS})
    vectors = ak.zip({"f": LISTS, "b": LISTS % 2 == 1, "s": LISTS, "r": LISTS})
    path = written_by_root / f"tree-{name}.root"
    check_written(path, COMMON | {"A": counted, "V": vectors})
    if name == "embedded":
        analyse('columns.t = { x = "r.x", y = "r.y", z = "r.z[1]" }', path)
        assert [read(f"t/{each}").tolist() for each in "xyz"] == VALUES.T[[0, 0, 1]].tolist()


@pytest.mark.parametrize("name", ["zlib", "lzma", "lz4", "zstd", "plain"])
def test_rntuples_that_root_wrote(name, written_by_root):
    folder, is_late = written_by_root, np.arange(1000) >= 450
    quantised = np.loadtxt(folder / "quantised.txt")
    expected = COMMON | dict.fromkeys(["half", "cut", "c"], VALUES[:, 0])
    expected |= {"quantised": quantised[:, 0], "quantised64": quantised[:, 1], "late": VALUES[:, 0] * is_late}
    expected["lates"] = LISTS[ak.broadcast_arrays(is_late, LISTS)[0]]
    expected["V"] = ak.zip({"f": LISTS, "s": LISTS, "b": LISTS % 2 == 1, "l": LISTS})
    check_written(folder / f"ntuple-{name}.root", expected)


def test_every_part_of_an_rntuple_has_a_checksum(written_by_root):
    path = written_by_root / "ntuple-plain.root"
    with uproot.open(path) as file:
        ntuple = file["Events"]
        anchor = file.key("Events").data_cursor.index + 8
        pages = ntuple.footer.cluster_group_records[0].page_list_link.locator.offset
        page = ntuple.page_link_list[0][0].pages[0].locator.offset
        places = [anchor, ntuple.member("fSeekHeader") + 30, ntuple.member("fSeekFooter") + 30, pages + 30, page]
    Path("a.toml").write_text('columns.t.x = "half"')
    for place in places:
        Path("bad.root").write_bytes(path.read_bytes())
        flip_a_bit("bad.root", place)
        refused("bad.root", "--analysis", "a.toml", says=["bad.root:/Events", "a checksum does not match"])
