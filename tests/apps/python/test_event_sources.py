from importlib.metadata import distribution
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import thresher
import uproot
from analyses import rich_events
from event_files import awkward_pairs, write_awkward
from program import succeed
from root_files import sample, write_root
from thresher import events

EVENTS = rich_events()
ANALYSIS = """
weight = "genWeight"
objects.muons = { from = "Muon", keep = "pt > 20 and tight" }
cuts.trigger = "HLT_mu"
histograms.pt = { fill = "muons.pt", bins = [20, 0, 80] }
histograms.two = { fill = ["MET.pt", "count(Jet)"], bins = [[3, 0, 90], { edges = [0, 2, 5] }] }
columns.kept = { entry = "entry", event = "event" }
skim.keep = ["muons.pt", "Jet.id", "MET.pt"]
"""
HZZ = """
objects.muons = { from = "Muon", fields = { pt = "hypot(Px, Py)" }, keep = "pt > 30" }
cuts.trigger = "triggerIsoMu24"
histograms.pt = { fill = "muons.pt", bins = [20, 0, 200] }
"""


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr("thresher._event_sources.FIRST_STRETCH_EVENTS", 50)
    monkeypatch.setattr("thresher._event_sources.STRETCH_BYTES", 9000)
    Path("a.toml").write_text(ANALYSIS)


def summary(result):
    histograms = {name: (each.values().tolist(), each.flow) for name, each in result.histograms.items()}
    columns = {name: {key: values.tolist() for key, values in table.items()} for name, table in result.columns.items()}
    return histograms, result.cutflow, columns, ak.to_list(result.skim)


def url_of(name):
    return Path(name).absolute().as_uri()


SOURCES = {
    "array": lambda: EVENTS,
    "indexed": lambda: EVENTS[::-1][np.arange(700)[::-1]],
    "optional": lambda: ak.mask(EVENTS, np.ones(700, bool)),
    "hdf5": lambda: Path("in.h5"),
    "tree": lambda: write_root(EVENTS),
    "mapping": lambda: {write_root(EVENTS, write_root(EVENTS[:5], "in.dat"), "Other"): "Other"},
    "rntuple": lambda: write_root(EVENTS, "IN.ROOT", ntuple=True),
    "mixed": lambda: [
        write_root(EVENTS[:300]) + ":Events",
        EVENTS[:0],
        EVENTS[300:310],
        write_awkward(EVENTS[310:], "b"),
    ],
}


@pytest.mark.parametrize("analysis", ["dilepton", "adl", "a.toml"])
@pytest.mark.parametrize("source", SOURCES)
def test_each_source_gives_what_the_command_does(source, analysis, backend):
    succeed("events", write_awkward(EVENTS), "-o", "out.h5", "--analysis", analysis, "--backend", backend)
    with thresher.backend(backend):
        found = events.run(SOURCES[source](), analysis, verify=True)
    assert summary(found) == summary(events.Result("out.h5"))


def test_the_results_are_awkwards():
    result = events.run(EVENTS, "a.toml", "out.h5", first_event=70, max_events=500)
    chosen = EVENTS[70:570]
    kept = chosen[chosen.HLT_mu]
    muons = kept.Muon[(kept.Muon.pt > 20) & kept.Muon.tight]
    assert result.skim.muons.pt.to_list() == muons.pt.to_list()
    assert result.columns["kept"]["event"].tolist() == kept.event.to_list()
    weights = ak.to_numpy(kept.genWeight).astype("f8")
    assert result.cutflow["trigger"] == pytest.approx((len(kept), weights.sum(), (weights**2).sum()))

    pairs = events.run(EVENTS, events.Dilepton(muon_min_pt=30, muon_max_eta=2, opposite_charge=True, bins=7))
    event, mass = awkward_pairs(EVENTS.Muon, 30, 2, True)
    np.testing.assert_array_equal(pairs.columns["muon"]["event"], event)
    np.testing.assert_array_equal(pairs.histograms["muon_mass"].values(), np.histogram(mass, 7, (0, 200))[0])


@pytest.mark.parametrize("name", ["uproot-HZZ.root", "uproot-HZZ-lzma.root", "uproot-HZZ-lz4.root"])
def test_files_that_root_wrote(name, monkeypatch):
    monkeypatch.setattr("thresher._event_sources.STRETCH_BYTES", 200_000)
    path = distribution("scikit-hep-testdata").locate_file(f"skhep_testdata/data/{name}")
    Path("hzz.toml").write_text(HZZ)
    with uproot.open(path) as file:
        arrays = file["events"].arrays(["Muon_Px", "Muon_Py"], cut="triggerIsoMu24")
    pt = np.hypot(*(ak.to_numpy(ak.flatten(arrays[field])).astype("f8") for field in arrays.fields))
    expected = np.histogram(pt[pt > 30], 20, (0, 200))[0]
    np.testing.assert_array_equal(events.run([path, path], "hzz.toml").histograms["pt"].values(), 2 * expected)
    events.convert(path, "hzz.h5")
    np.testing.assert_array_equal(events.run("hzz.h5", "hzz.toml").histograms["pt"].values(), expected)


def test_queries_that_need_what_an_array_lacks_are_left_out():
    with pytest.warns(UserWarning, match="no electrons in array 1, so q7, q8 are left out"):
        found = events.run([EVENTS[:300], ak.without_field(EVENTS[300:], "Electron")], "adl")
    whole = summary(events.run(EVENTS, "adl"))[0]
    assert summary(found)[0] == {name: values for name, values in whole.items() if name not in ("q7", "q8")}


def test_branches_with_a_count_each():
    branches = {f"Muon_{field}": EVENTS.Muon[field] for field in ("pt", "eta", "phi")}
    with uproot.recreate("in.root") as file:
        file.mktree("Events", {name: values.type.content for name, values in branches.items()}).extend(branches)
    with uproot.open("in.root") as file:
        assert "nMuon_pt" in file["Events"]
    with pytest.warns(UserWarning, match="no electrons"):
        assert summary(events.run("in.root")) == summary(events.run(EVENTS[["Muon"]]))


def test_uproot_reads_only_urls_and_only_the_branches_in_use(monkeypatch):
    read, original = set(), uproot.TBranch.array
    monkeypatch.setattr(uproot.TBranch, "array", lambda self, **how: read.add(self.name) or original(self, **how))
    events.run(write_root(EVENTS))
    assert not read
    events.run(url_of("in.root"))
    assert read == {f"{flavour}_{field}" for flavour in ("Electron", "Muon") for field in ("pt", "eta", "phi")}


def test_urls_give_what_local_files_do():
    names = [write_root(EVENTS[:100]), write_root(EVENTS[100:160], "b.root", ntuple=True)]
    assert summary(events.run(map(url_of, names), "a.toml")) == summary(events.run(names, "a.toml"))


def test_uproot_reads_the_numbers_that_the_library_cannot(written_by_root):
    path = written_by_root / "tree-zstd.root"
    Path("a.toml").write_text('columns.t = { packed = "packed", d = "d" }')
    found = events.run(path, "a.toml").columns["t"]
    np.testing.assert_array_equal(found["packed"], found["d"])
    with pytest.warns(UserWarning, match="left out.*: text$"):
        events.convert(path, "out.h5", ["packed", "text"])
    assert events.Result("out.h5").skim.packed.tolist() == found["d"].tolist()


def test_a_branch_that_nothing_can_read_is_named():
    name = write_root(ak.Array({"x": [1.0], "label": ["a"], "grid": np.ones((1, 2, 2))}))
    with pytest.warns(UserWarning, match="left out.*: grid, label$"):
        events.convert(name, "out.h5")
    assert events.Result("out.h5").skim.to_list() == [{"x": 1}]
    Path("a.toml").write_text('columns.t.x = "label"')
    with pytest.raises(OSError, match=r"in.root:/Events/label: is of type char\*"):
        events.run(name, "a.toml")


def test_conversion_keeps_every_value():
    events.convert([write_root(EVENTS[:300]), EVENTS[300:]], "all.h5")
    assert summary(events.run("all.h5", "a.toml")) == summary(events.run(EVENTS, "a.toml"))
    events.convert("in.root", "some.h5", ["Muon", "Jet_p*", "event"])
    some = events.Result("some.h5").skim
    assert (sorted(some.fields), sorted(some.Jet.fields)) == (["Jet", "Muon", "event", "nMuon"], ["phi", "pt"])
    assert some.Muon.to_list() == EVENTS.Muon[:300].to_list()
    odd = {"x": [1], "label": ["a"], "weights": [[1.0, 2.0]], "entry": [7], "True": [0]}
    with pytest.warns(UserWarning, match="left out.*: True, entry, label$"):
        events.convert(ak.Array(odd), "odd.h5")
    assert events.Result("odd.h5").skim.to_list() == [{"x": 1, "weights": [1, 2]}]
    events.convert(ak.Array({"hits.pos.x": [[1.0]], "beam.pos.x": [2.0]}), "dots.h5")
    assert events.Result("dots.h5").skim.to_list() == [{"hits": [{"pos_x": 1}], "beam": {"pos_x": 2}}]


def test_hist_and_mplhep_take_the_histograms():
    import hist
    import mplhep
    from matplotlib.figure import Figure
    from uhi.typing.plottable import PlottableHistogram

    flat, two = map(events.run(EVENTS, "a.toml").histograms.get, ["pt", "two"])
    for histogram in (flat, two, events.run(EVENTS).histograms["muon_mass"]):
        assert isinstance(histogram, PlottableHistogram)
        theirs = hist.Hist(histogram)
        for name in ("values", "variances"):
            np.testing.assert_allclose(getattr(theirs, name)(), getattr(histogram, name)(), rtol=1e-15)
        np.testing.assert_allclose(list(theirs.axes[-1]), list(histogram.axes[-1]))
    assert flat.counts()[-1] == flat.values()[-1] ** 2 / flat.variances()[-1]
    assert hist.Hist(flat).values(flow=True)[-1] == flat.flow.overflow != 0
    drawn = mplhep.histplot(flat, ax=Figure().add_subplot(), yerr=False, flow="none")
    np.testing.assert_array_equal(drawn[0].stairs.get_data().values, flat.values())
    masses = events.run(EVENTS, events.Dilepton(range=(0, 50))).histograms["muon_mass"]
    drawn = mplhep.histplot(masses, ax=Figure().add_subplot(), yerr=False, flow="sum")
    assert drawn[0].stairs.get_data().values[-1] - masses.values()[-1] == masses.flow.overflow > 0


def cut_short(name):
    Path(name).write_bytes(Path(name).read_bytes()[:20000])
    return name


def with_a_damaged_basket(name):
    with uproot.open(name) as file:
        place = int(file["Events/Muon_pt"].member("fBasketSeek")[0])
    with open(name, "r+b") as file:
        file.seek(place + 150)
        file.write(bytes(100))
    return name


@pytest.mark.parametrize(
    ("source", "error", "says"),
    [
        (lambda: "absent.root", FileNotFoundError, "absent.root"),
        (lambda: "absent.h5", OSError, "absent.h5"),
        (lambda: b"\xff.h5", OSError, r"\\xff.h5"),
        (lambda: cut_short(write_root(EVENTS)), OSError, "in.root"),
        (lambda: write_root(EVENTS, write_root(EVENTS, tree="a"), "b"), OSError, "the trees /a, /b"),
        (lambda: with_a_damaged_basket(write_root(EVENTS)), OSError, "in.root:/Events/Muon_pt: is damaged"),
        (lambda: url_of(with_a_damaged_basket(write_root(EVENTS))), OSError, "in.root: cannot be read"),
        (lambda: write_root(EVENTS) + ":Nope", OSError, "in.root: has no 'Nope'"),
        (lambda: ak.with_field(EVENTS, 2 * EVENTS.Muon.pt, "Muon_pt"), OSError, "'Muon.pt' and 'Muon_pt'"),
        (lambda: EVENTS.Muon, TypeError, "one record an event"),
        (lambda: ak.mask(EVENTS, np.arange(700) != 600), ValueError, "missing values"),
        (lambda: ak.without_field(EVENTS, "HLT_mu"), OSError, "a.toml:4"),
        (lambda: [], ValueError, "no inputs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sources_leave_no_output(source, error, says):
    with pytest.raises(error, match=says):
        events.run(source(), "a.toml", "out.h5")
    assert not list(Path().glob("*out.h5*"))


def test_lists_of_one_collection_that_differ():
    array = ak.Array({"Muon_pt": [[1.0], []], "Muon_eta": [[], [1.0]], "Muon_phi": [[1.0], []]})
    with pytest.raises(ValueError, match="other lengths"):
        events.run(array)


def test_an_input_is_never_replaced():
    with pytest.raises(OSError, match="is an input"):
        events.convert(write_root(EVENTS) + ":Events", "in.root", overwrite=True)
    with pytest.warns(UserWarning, match="no electrons"):
        assert events.run(EVENTS[["Muon"]], output="out.h5").cutflow["all"].events == 700
    with pytest.raises(FileExistsError, match="overwrite=True"):
        events.run("in.root", output="out.h5")


def test_a_result_never_mixes_two_runs():
    earlier = events.run(EVENTS, "a.toml", "out.h5")
    events.run(EVENTS, "a.toml", "out.h5", overwrite=True, max_events=1e2)
    with pytest.raises(OSError, match="has changed"):
        _ = earlier.skim


def test_a_tree_that_gives_its_length_as_a_real_number_is_read_through_uproot():
    Path("a.toml").write_text('columns.t.n = "entry"')
    # Only uproot reads the first file's numbers, so both go through it.
    sources = [f"{sample('double32-float16')}:tree", f"{sample('from-geant4')}:Details"]
    assert events.run(sources, "a.toml").columns["t"]["n"].tolist() == list(range(17 + 1))


def test_a_tree_without_numbers_is_named_as_such():
    Path("a.toml").write_text('columns.t.n = "entry"')
    with pytest.raises(OSError, match="CollectionTree: has no column of numbers"):
        events.run(f"{sample('issue96')}:CollectionTree", "a.toml")
