"""The ADL queries and analysis files, against recorded results and Awkward Array."""

import json
import math
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
from analyses import EXAMPLES, analyse, check_columns, read, read_skim, rich_events
from event_files import flat_columns, write_awkward, write_columns
from program import fail, succeed

from benchmarks.peers import adl

EVENTS = rich_events()
WIDE = ak.values_astype(EVENTS, "f8")
ADL = pytest.mark.parametrize("analysis", ["adl", EXAMPLES / "adl.toml"], ids=["compiled", "file"])


@ADL
@pytest.mark.parametrize("sample", ["hzz_flat", "hzz_awkward", "ttbar2015_flat", "ttbar2015_awkward"])
def test_the_queries_give_the_recorded_results(data, backend, analysis, sample):
    source = data / "events" / f"{sample}.h5"
    succeed("events", source, "--analysis", analysis, "-o", "out.h5", "--backend", backend, "--verify")
    expected = json.loads((data / "events" / f"{sample.split('_')[0]}_expected.json").read_text())["results"]
    for name in ("q1", "q2", "q3", "q4", "q5", "q6_pt", "q6_btag", "q7", "q8"):
        found, wanted = read(f"histograms/{name}"), expected[name.capitalize()]["hist"]
        np.testing.assert_array_equal(found["counts"], wanted["counts"], name)
        assert all(found[flow] == wanted[flow] for flow in ("underflow", "overflow", "nan")), name


@ADL
def test_the_queries_agree_with_awkward(backend, analysis):
    succeed("events", write_awkward(EVENTS), "--analysis", analysis, "-o", "out.h5", "--backend", backend)
    for query in adl.QUERIES.values():
        for name, counts in adl.counts_of(query(WIDE)).items():
            assert counts.sum() > 20
            np.testing.assert_array_equal(read(f"histograms/{name}/counts"), counts, name)


@pytest.mark.parametrize(
    ("lacking", "left_out"),
    [("Electron", "q7, q8"), ("Muon", "q5, q7, q8"), ("Jet", "q2, q3, q4, q6, q7"), ("MET", "q1, q4, q5, q8")],
)
def test_a_query_is_left_out_if_any_input_lacks_what_it_needs(backend, lacking, left_out):
    inputs = write_awkward(EVENTS[:300], "whole.h5"), write_awkward(ak.without_field(EVENTS[300:], lacking), "part.h5")
    summary = succeed("events", *inputs, "--analysis", "adl", "-o", "out.h5", "--backend", backend, "--verify")
    assert f"in part.h5:/events, so {left_out} are left out" in summary
    expected = {name: counts for query in adl.QUERIES.values() for name, counts in adl.counts_of(query(WIDE)).items()}
    np.testing.assert_equal(
        {name: each["counts"] for name, each in read("histograms").items() if name.startswith("q")},
        {name: counts for name, counts in expected.items() if name[:2] not in left_out},
    )


def test_runs_with_different_b_tags_do_not_merge():
    write_awkward(EVENTS)
    for part, tag in enumerate(("btag", "id")):
        succeed("events", "in.h5", "--analysis", "adl", "--btag", tag, "--part", f"{part}/2", "-o", f"{part}.h5")
    fail("merge", "0.h5", "1.h5", "-o", "out.h5", says=["another analysis"])


def test_an_input_that_serves_no_query_is_refused():
    source = write_awkward(EVENTS[["Muon"]])
    fail("events", source, "--analysis", "adl", "-o", "out.h5", says=["no query can run", "no jets", "no MET"])


def test_the_dilepton_file_gives_the_compiled_result(backend):
    succeed("simulate", "events", "-n", 20000, "-o", "in.h5")
    succeed("events", "in.h5", "-o", "out.h5")
    compiled = {flavour: (read(flavour), read(f"histograms/{flavour}_mass")) for flavour in ("electron", "muon")}
    analyse((EXAMPLES / "dilepton.toml").read_text(), "in.h5", "--backend", backend)
    for flavour, (pairs, histogram) in compiled.items():
        np.testing.assert_array_equal(read(f"{flavour}/event"), pairs["event"], strict=True)
        np.testing.assert_allclose(read(f"{flavour}/mass"), pairs["mass"], rtol=1e-14)
        np.testing.assert_equal(read(f"histograms/{flavour}_mass"), histogram)


def test_the_example_finds_the_z_and_its_skim_can_be_analysed_again():
    succeed("simulate", "events", "-n", 20000, "-o", "in.h5")
    assert "near the Z" in analyse((EXAMPLES / "z.toml").read_text())
    assert np.argmax(read("histograms/z_mass/counts")) in range(60, 65)
    masses = read_skim().z.mass
    Path("out.h5").rename("skim.h5")
    assert f"{len(masses)} events" in succeed("events", "skim.h5", "-o", "pairs.h5", "--muon-min-pt", 30)
    analyse('columns.t.m = "mass(muons[0] + muons[1])"', "skim.h5")
    assert np.mean(np.isclose(read("t/m"), masses)) > 0.9


def test_a_real_analysis_has_its_cut_flow_exact_sums_and_skim(backend):
    Path("good.json").write_text('{"1": [[3, 9], [8, 12], [20, 20]], "3": [[1.0, 25.0]], "77": []}')
    summary = analyse(
        """
        weight = "genWeight"
        objects.jets = { from = "Jet", keep = "pt > 30", sort = "-pt", fields = { central = "abs(eta) < 1" } }
        values.ht = "sum(jets.pt)"
        [cuts]
        trigger = "HLT_mu"
        certified = "good_lumi('good.json', run, luminosityBlock)"
        "two jets" = "count(jets) >= 2"
        [histograms]
        ht = { fill = "ht", bins = { edges = [70, 100, 150, 300] } }
        jets = { fill = ["jets.eta", "jets.pt"], bins = [[3, -3, 3], [2, 30, 90]], weight = "weight * jets.btag" }
        [skim]
        where = "MET.pt > 20"
        keep = ["run", "event", "HLT_mu", "MET", "ht", "jets", "Muon.tight", "Muon.charge"]
        """,
        write_columns(flat_columns(EVENTS)),
        "--backend",
        backend,
    )
    block = EVENTS.luminosityBlock
    certified = (EVENTS.run == 1) & ((block >= 3) & (block <= 12) | (block == 20)) | (EVENTS.run == 3) & (block <= 25)
    jets = EVENTS.Jet[EVENTS.Jet.pt > 30]
    jets = jets[ak.argsort(-jets.pt)]
    passes = np.logical_and.accumulate([np.ones(len(EVENTS), bool), EVENTS.HLT_mu, certified, ak.num(jets) >= 2])
    weights, ht, kept = np.array(WIDE.genWeight), np.array(ak.sum(ak.values_astype(jets.pt, "f8"), axis=1)), passes[-1]
    flow = read("cutflow")
    assert list(flow["name"]) == [b"all", b"trigger", b"certified", b"two jets"]
    assert list(flow["events"]) == list(passes.sum(axis=1))
    assert list(flow["weights"]) == [math.fsum(weights[p]) for p in passes]
    assert list(flow["variances"]) == [math.fsum(weights[p] ** 2) for p in passes]
    assert f"{math.fsum(weights):.10g}" in summary

    found, places = read("histograms/ht"), np.digitize(ht, [70, 100, 150, 300])
    sums = [math.fsum(weights[kept & (places == place)]) for place in range(5)]
    assert [found["underflow"], *found["counts"], found["overflow"]] == sums
    eta, pt, each = (np.array(ak.flatten(x[kept]), float) for x in (jets.eta, jets.pt, weights * jets.btag))
    for name, power in (("counts", 1), ("variances", 2)):
        expected = np.histogram2d(eta, pt, (3, 2), ((-3, 3), (30, 90)), weights=each**power)[0]
        np.testing.assert_allclose(read(f"histograms/jets/{name}"), expected, rtol=1e-9)

    parts = {name: EVENTS[name] for name in ("run", "event", "HLT_mu", "MET")} | {"ht": ht}
    parts |= {"jets": ak.with_field(jets, abs(jets.eta) < 1, "central"), "Muon": EVENTS.Muon[["tight", "charge"]]}
    skim = read_skim()
    assert skim.tolist() == ak.zip(parts, depth_limit=1)[kept & (EVENTS.MET.pt > 20)].tolist()
    assert [str(x.type.content) for x in (skim.event, skim.HLT_mu, skim.jets.pt)] == ["uint64", "bool", "var * float32"]


@pytest.mark.parametrize("threads", ["1", "5"])
def test_readers_that_analyse_their_own_blocks_give_the_same_bits_and_name_the_first_bad_event(monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    events = rich_events(3000)
    text = """weight = "genWeight"
        objects.jets = { from = "Jet", keep = "pt > 30", sort = "-pt" }
        histograms.pt = { fill = "jets.pt", bins = [20, 0, 100] }
        skim = { keep = ["jets.pt", "event"] }
    """
    outcomes, path = [], write_awkward(events)
    for more in ([], ["--readers", 2]):
        analyse(text, path, "--backend", "openmp", *more)
        outcomes.append((read("histograms/pt"), read_skim().to_list()))
    np.testing.assert_equal(*outcomes)
    assert ak.all(read_skim().event == events.event)

    events["genWeight"] = np.where(np.arange(3000) < 1234, events.genWeight, np.float32("nan"))
    options = ["--analysis", "a.toml", "-o", "bad.h5", "--batch-bytes", 2000, "--backend", "openmp"]
    fail("events", write_awkward(events, "nan.h5"), *options, says=["event 1234 "])


def test_only_the_columns_in_use_are_read():
    write_columns(flat_columns(EVENTS))
    with h5py.File("in.h5", "a") as file:
        shape = file["Jet_eta"].shape
        del file["Jet_eta"]
        file.create_dataset("Jet_eta", shape, "f4", chunks=True)
    analyse('values.unused = "sum(Jet.eta)"\ncuts.hard = "any(Jet.pt > 90)"')
    assert read("cutflow/events")[1] == ak.sum(ak.any(EVENTS.Jet.pt > 90, axis=1))
    Path("a.toml").write_text('cuts.hard = "any(Jet.eta > 1)"')
    fail("events", "in.h5", "--analysis", "a.toml", "-o", "x.h5", says=["Jet_eta", "never written"])


def test_files_may_differ_in_layout_types_and_optional_collections():
    first = write_awkward(EVENTS[:300], "first.h5")
    second = write_columns({k.lower(): v for k, v in flat_columns(WIDE[300:][["Muon", "MET"]]).items()}, "second.h5")
    text = """objects.e = { from = "Electron", optional = true, keep = "pt > 20" }
              columns.t = { n = "count(e)", met = "MET_pt", i = "entry", q = "sum(Muon.charge)" }"""
    assert "no electrons in second.h5" in analyse(text, first, second, "--first-event", 100, "--max-events", 500)
    found = read("t")
    np.testing.assert_array_equal(found["i"], np.arange(100, 600))
    np.testing.assert_array_equal(found["met"], np.array(WIDE.MET.pt[100:600]), strict=True)
    np.testing.assert_array_equal(found["n"], [*ak.sum(EVENTS.Electron.pt > 20, axis=1)[100:300], *[0] * 300])
    np.testing.assert_array_equal(found["q"], ak.sum(EVENTS.Muon.charge, axis=1)[100:600])
    Path("a.toml").write_text('cuts.x = "count(Jet) > 1"')
    fail("events", first, second, "--analysis", "a.toml", "-o", "x.h5", says=["a.toml:1:17", "second.h5", "no jets"])


def test_lists_of_plain_numbers_and_joined_fields_keep_their_types():
    weights = ak.values_astype(EVENTS.Jet.pt, "f8")
    write_columns(
        flat_columns(EVENTS[["Electron", "Muon"]]) | {"nPSWeight": ak.num(weights), "PSWeight": ak.flatten(weights)}
    )
    analyse(
        """objects.l = { from = ["Electron", "Muon"], fields = { hard = "pt > 50" } }
           values = { second = "fill_none(PSWeight[1], 0)", hard_pt = "l.pt[l.hard]" }
           skim.keep = ["PSWeight", "second", "l.charge", "hard_pt"]"""
    )
    skim, leptons = (
        read_skim(),
        ak.concatenate([EVENTS.Electron[["pt", "charge"]], EVENTS.Muon[["pt", "charge"]]], axis=1),
    )
    assert (skim.PSWeight.tolist(), skim.hard_pt.tolist()) == (weights.tolist(), leptons.pt[leptons.pt > 50].tolist())
    assert (skim.l.charge.tolist(), str(skim.l.charge.type.content)) == (leptons.charge.tolist(), "var * int64")
    Path("out.h5").rename("skim.h5")
    analyse('cuts.same = "second == fill_none(PSWeight[1], 0)"', "skim.h5")
    assert list(read("cutflow/events")) == [len(EVENTS)] * 2


@pytest.mark.parametrize(("members", "sizes"), [(2, range(70)), (3, [*range(20), 63, 64, 65]), (4, range(14))])
def test_the_best_candidate_is_the_first_of_equals_at_any_size(backend, members, sizes):
    # Each event repeats seven jets, so that combinations tie. Their places tell them apart.
    places = ak.local_index(ak.unflatten(np.zeros(sum(sizes)), list(sizes)))
    kinds = ak.flatten(WIDE.Jet)[ak.flatten(7 * np.arange(len(sizes)) + places % 7)]
    jets = ak.with_field(ak.unflatten(kinds, list(sizes)), places, "place")
    px, py = jets.pt * np.cos(jets.phi), jets.pt * np.sin(jets.phi)
    chosen = ak.unzip(ak.argcombinations(jets, members))
    pt = np.hypot(sum(px[member] for member in chosen), sum(py[member] for member in chosen))
    names = ", ".join(f'{name} = "Jet"' for name in "abcd"[:members])
    text = f'candidates.best = {{ of = {{ {names} }}, best = "abs(self.pt - 77)" }}\n[columns.t]\n'
    distance = abs(pt - 77)
    expected = {"abs(best.pt - 77)": ak.min(distance, axis=1)}
    if members == 2:  # Only the sum of two is the same in either order.
        first = ak.argmin(distance, axis=1, keepdims=True)
        expected |= {f"best.{name}.place": ak.firsts(member[first]) for name, member in zip("ab", chosen, strict=True)}
    check_columns(ak.to_packed(ak.Array({"Jet": jets})), expected, backend, text)


def test_an_event_with_thousands_of_objects_is_right_or_refused(backend):
    sizes = np.array([3, 0, 1500, 2, 70000, 1], "i4")
    pt = np.random.default_rng(1).uniform(1, 2, sizes.sum())
    write_columns({"nJet": sizes, "Jet_pt": pt})
    text = """objects.sorted = { from = "Jet", sort = "pt" }
              candidates.p.of = { a = "Jet", b = "Jet" }
              columns.all.median = "sorted.pt[count(Jet) // 2]"
              columns.t = { where = "count(Jet) < 2000", products = "sum(p.a.pt * p.b.pt)" }"""
    analyse(text, "in.h5", "--backend", backend)
    lists = np.split(pt, np.cumsum(sizes)[:-1])
    np.testing.assert_array_equal(read("all/median"), [np.sort(x)[len(x) // 2] if len(x) else np.nan for x in lists])
    np.testing.assert_allclose(
        read("t/products"), [(x.sum() ** 2 - x @ x) / 2 for x in lists if len(x) < 2000], atol=1e-9
    )
    Path("a.toml").write_text(
        'candidates.t.of = { a = "Jet", b = "Jet", c = "Jet" }\ncuts.x = "count(Jet) > 9999"\ncuts.y = "count(t) > 1"'
    )
    fail(
        "events",
        "in.h5",
        "--analysis",
        "a.toml",
        "-o",
        "x.h5",
        "--backend",
        backend,
        says=["a.toml:3:11", "event 4", "2^32"],
    )


def test_wrong_usage_is_refused():
    source = write_awkward(EVENTS)
    fail(
        "events",
        source,
        "-o",
        "x.h5",
        "--analysis",
        "adl",
        "--bins",
        5,
        status=2,
        says=["only for --analysis dilepton"],
    )
    fail("events", source, "-o", "x.h5", "--analysis", "nowhere.toml", says=["nowhere.toml", "cannot be opened"])
    fail("events", source, "-o", "x.h5", "--analysis", "adl", "--btag", "btagDeep", says=["nearest is 'btag'"])
    Path("a.toml").write_text('cuts.x = "true"')
    fail("events", source, "-o", "a.toml", "--overwrite", "--analysis", "a.toml", says=["is an input"])
