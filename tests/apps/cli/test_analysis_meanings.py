"""Analyses that could be read in two ways: each gives what an analyst means, or says how to write it."""

import random
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from analyses import analyse, check_columns, dr, read, read_skim, rich_events
from event_files import write_awkward
from program import fail

EVENTS = rich_events()
WIDE = ak.values_astype(EVENTS, "f8")
JET, MUON, ELECTRON = WIDE.Jet, WIDE.Muon, WIDE.Electron
# As NanoAOD's Muon_jetIdx, with -1 for none; some lie beyond the jets.
PLACES = ak.unflatten(np.random.default_rng(2).integers(-2, 4, ak.count(MUON.pt), "i4"), ak.num(MUON))
EVENTS = ak.with_field(EVENTS, PLACES, ("Muon", "jetIdx"))
MATCHED = JET[ak.mask(PLACES, (PLACES >= 0) & (ak.num(JET) > PLACES))]


def holds(test):
    return ak.fill_none(test, False)


def test_only_an_index_that_is_written_counts_from_the_end(backend):
    definitions = """objects.muons = { from = "Muon", fields = { jet_pt = "Jet[jetIdx].pt" } }
        values = { last = -1, before = "last - 1" }
        [columns.t]
    """
    last, before = (ak.firsts(JET.pt[:, ::-1][:, place:]) for place in (0, 1))
    expected = {
        "sum(muons.jet_pt)": ak.sum(MATCHED.pt, axis=1),
        "Jet[Muon[0].jetIdx].pt": ak.firsts(MATCHED.pt),
        "Jet[count(Jet) - 2].pt": before,
        "Jet[floor(sqrt(-MET.pt))].pt": np.full(len(JET), np.nan),
        "Jet[last].pt": last,
        "Jet[before].pt": before,
        "Jet[where(HLT_mu, 0, -1)].pt": ak.where(EVENTS.HLT_mu, ak.firsts(JET.pt), last),
    }
    check_columns(EVENTS, expected, backend, definitions)


def test_lists_that_line_up_go_object_by_object(backend):
    definitions = """[objects]
        scaled = { from = "Jet", fields = { pt = "1.03 * pt", eta = "eta + 0.25" } }
        hard = { from = "Jet", keep = "scaled.pt > 50", sort = "-pt", fields = { raw = "pt", pt = "2 * pt" } }
        halved = { from = "hard", fields = { pt = "pt / 2" } }
        [skim]
        keep = ["scaled.pt", "Jet.pt"]
        [columns.t]
    """
    hard = JET.pt[1.03 * JET.pt > 50]
    expected = {
        "sum(scaled.pt - Jet.pt)": ak.sum(1.03 * JET.pt - JET.pt, axis=1),
        "sum(scaled.pt[Jet.eta > 0])": ak.sum(1.03 * JET.pt[JET.eta > 0], axis=1),
        "sum(dr(scaled, Jet))": 0.25 * ak.num(JET),
        "scaled[argmax(Jet.btag)].pt": 1.03 * ak.firsts(JET.pt[ak.argmax(JET.btag, axis=1, keepdims=True)]),
        "sum(hard.pt - halved.pt)": ak.sum(hard, axis=1),
        "sum(hard.pt - hard.raw)": ak.sum(hard, axis=1),
    }
    check_columns(EVENTS, expected, backend, definitions)
    assert read_skim().tolist() == ak.zip({"scaled": ak.zip({"pt": 1.03 * JET.pt}), "Jet": JET[["pt"]]}, 1).tolist()


def test_two_selections_of_one_collection_pair_different_objects(backend):
    definitions = """values.forward = "Jet[Jet.eta > 1]"
        [objects]
        tagged = { from = "Jet", keep = "btag > 0" }
        hard = { from = "Jet", keep = "pt > 50" }
        scaled = { from = "Jet", keep = "pt > 50", fields = { pt = "2 * pt" } }
        ordered = { from = "forward", sort = "pt" }
        [candidates]
        pairs.of = { b = "tagged", j = "hard" }
        twins = { of = { new = "scaled", old = "Jet" }, keep = "new == old" }
        [columns.t]
    """
    apart = dr(JET[JET.btag > 0], JET[JET.pt > 50])
    apart = apart[apart > 0]
    expected = {
        "min(dr(tagged, hard))": ak.min(apart, axis=1),
        "all(dr(tagged, hard) > 1 and dphi(hard, tagged) < 9)": ak.all(apart > 1, axis=1),
        "count(mass(tagged + hard))": ak.num(apart),
        "count(tagged == hard)": ak.sum((JET.btag > 0) & (JET.pt > 50), axis=1),
        "sum(dr(pairs.b, pairs.j) + 1)": ak.sum(apart + 1, axis=1),
        "sum(twins.new.pt - twins.old.pt)": ak.sum(JET.pt[2 * JET.pt > 50], axis=1),
        "count(ordered)": ak.sum(JET.eta > 1, axis=1),
    }
    check_columns(EVENTS, expected, backend, definitions)


def test_a_reduction_after_and_is_right_wherever_else_it_is_used(backend):
    definitions = """values.soft = "Muon[0].pt < 40 and MET.pt > 0"
        [objects]
        both = { from = "Jet", keep = "pt > 30 and abs(eta) < 2 and all(dr(self, Muon) > 1)" }
        either = { from = "Jet", keep = "pt > 60 and any(dr(self, Muon) < 1) or id > 4 and any(dr(self, Muon) < 1)" }
        later = { from = "Jet", keep = "(pt > 60 and any(dr(self, Muon) < 2)) != any(dr(self, Muon) < 2)" }
        lenient = { from = "Jet", keep = "fill_none(soft and pt > 30 and any(dr(self, Electron) < 2), 1 > 0)" }
        [candidates.pairs]
        of = { a = "Jet", b = "Jet" }
        keep = "a.pt > 50 and any(dr(a, Muon) < 2) and any(dr(b, Muon) < 2)"
        [columns.t]
    """
    near = {limit: ak.any(dr(JET, MUON, nested=True) < limit, axis=2) for limit in (1, 2)}
    soft = ak.fill_none(ak.firsts(MUON.pt) < 40, True)
    first, second = ak.unzip(ak.combinations(ak.zip({"pt": JET.pt, "near": near[2]}), 2))
    expected = {
        "count(both)": (JET.pt > 30) & (abs(JET.eta) < 2) & ~near[1],
        "count(either)": ((JET.pt > 60) | (JET.id > 4)) & near[1],
        "count(later)": (JET.pt <= 60) & near[2],
        "count(lenient)": soft & (JET.pt > 30) & ak.any(dr(JET, ELECTRON, nested=True) < 2, axis=2),
        "count(pairs)": (first.pt > 50) & first.near & second.near,
    }
    check_columns(EVENTS, {text: ak.sum(kept, axis=1) for text, kept in expected.items()}, backend, definitions)


@pytest.mark.parametrize("more", ["", 'variations.w = { weight = "2" }'])
def test_a_reduction_after_and_stops_the_run_with_or_without_variations(more):
    jets = 'objects.jets = { from = "Jet", keep = "pt > 1000 and any(dr(self, Muon) > event)" }'
    Path("a.toml").write_text(f'{jets}\n{more}\nhistograms.n = {{ fill = "count(jets)", bins = [2, 0, 2] }}')
    fail("events", write_awkward(EVENTS), "--analysis", "a.toml", "-o", "out.h5", says=["2^53"])


def test_a_test_on_a_missing_value_is_false_and_its_negation_true(backend):
    definitions = """[objects]
        muons = { from = "Muon", fields = { jet_pt = "Jet[jetIdx].pt", kind = "where(pt > 30, 1, 2)" } }
        isolated = { from = "muons", keep = "not jet_pt > 30" }
        electrons = { from = "Electron", fields = { kind = "where(pt > 30, 3, 4)" } }
        leptons = { from = ["electrons", "muons"] }
        [values]
        has_electron = "Electron[0].pt > 20"
        [columns.t]
    """
    has_electron, near = holds(ak.firsts(ELECTRON.pt) > 20), holds(MATCHED.pt > 30)
    charges, leading = ak.pad_none(MUON.charge, 2), ak.firsts(MUON.pt)
    kinds = ak.where(MUON.pt > 30, 1, 2)
    expected = {
        "has_electron": has_electron,
        "not has_electron": ~has_electron,
        "Muon[0].tight": holds(ak.firsts(EVENTS.Muon.tight)),
        "not Jet[0].id & 2": ~holds(ak.firsts(EVENTS.Jet.id) & 2 != 0),
        "Muon[0].charge != Muon[1].charge": holds(charges[:, 0] != charges[:, 1]),
        "has_electron + (Muon[0].pt > 0)": 1 * has_electron + (ak.num(MUON) > 0),
        "fill_none(has_electron, True)": has_electron | (ak.num(ELECTRON) == 0),
        "fill_none(not has_electron, False)": ~has_electron & (ak.num(ELECTRON) > 0),
        "not isnan(min(Muon.pt))": ak.num(MUON) > 0,
        "count(isolated)": ak.sum(~near, axis=1),
        "all(muons.jet_pt > 30)": ak.all(MATCHED.pt > 30, axis=1),
        "all(Jet.pt < Muon[0].pt)": ~holds(ak.max(JET.pt, axis=1) >= leading),
        "all(not isnan(muons.jet_pt))": ~ak.any(ak.is_none(MATCHED.pt, axis=1), axis=1),
        "not any(~(muons.jet_pt > 30))": ak.all(near, axis=1),
        "all(muons.jet_pt[muons.pt > 50] > 30)": ak.all(MATCHED.pt[MUON.pt > 50] > 30, axis=1),
        "muons[0].kind": ak.firsts(kinds),
        "sum(leptons.kind)": ak.sum(kinds, axis=1) + ak.sum(ak.where(ELECTRON.pt > 30, 3, 4), axis=1),
    }
    check_columns(EVENTS, expected, backend, definitions)
    assert [read(f"t/c{i}").dtype for i in range(5)] == [bool] * 5


def test_the_flag_of_an_absent_object_is_missing(backend):
    tight = ak.firsts(EVENTS.Muon.tight)
    expected = {
        "Muon[0].tight == False": holds(~tight),
        "not Muon[0].tight": ~holds(tight),
        "2 * flag": 2 * tight,
    }
    definitions = """values.flag = "Muon[0].tight"
        histograms.h = { fill = "Muon[0].tight", bins = [2, 0, 2] }
        [columns.t]
    """
    check_columns(EVENTS, expected, backend, definitions)
    assert list(read("histograms/h/counts")) == [ak.sum(~tight), ak.sum(tight)]


def test_fill_none_decides_a_combined_test_that_depends_on_a_missing_value(backend):
    first = ak.firsts(ELECTRON)
    good = (first.pt > 20) & (first.eta > 0)
    expected = {
        "fill_none(Electron[0].pt > 20 and Electron[0].eta > 0, True)": ak.fill_none(good, True),
        "fill_none(good, -1)": ak.fill_none(1 * good, -1),
        "fill_none(not good, False)": holds(~good),
        "fill_none(good or HLT_mu, False)": holds(good) | EVENTS.HLT_mu,
        "fill_none(good and HLT_mu, True)": ak.fill_none(good, True) & EVENTS.HLT_mu,
    }
    check_columns(
        EVENTS, expected, backend, 'values.good = "Electron[0].pt > 20 and Electron[0].eta > 0"\n[columns.t]\n'
    )


def test_lists_line_up_whichever_histogram_uses_them_first(backend):
    definitions = """objects.jets = { from = "Jet", keep = "pt > 30" }
        objects.scaled = { from = "jets", fields = { pt = "2 * pt" } }
        histograms.a = { fill = "jets.pt", where = "HLT_mu", bins = [1, 0, 9] }
        histograms.b = { fill = "scaled.pt", bins = [1, 0, 9] }
        [columns.t]
        where = "HLT_mu"
    """
    expected = {"sum(scaled.pt - jets.pt)": ak.sum(JET.pt[JET.pt > 30], axis=1)[EVENTS.HLT_mu]}
    check_columns(EVENTS, expected, backend, definitions)


def random_test(rng, depth):
    """Its text, and its outcomes by NumPy."""
    if depth == 0:
        name, place = rng.choice(["Electron", "Muon", "Jet"]), rng.randrange(3)
        order = rng.choice(["<", ">=", "!="])
        pt = ak.pad_none(WIDE[name].pt, 3)[:, place]
        return f"({name}[{place}].pt {order} 50)", np.array(holds(eval(f"pt {order} 50", {"pt": pt})))
    (a, x), (b, y), (c, z) = (random_test(rng, rng.randrange(depth)) for _ in range(3))
    return rng.choice(
        [
            (f"({rng.choice(['not ', '~'])}{a})", ~x),
            (f"({a} {rng.choice(['and', '&'])} {b})", x & y),
            (f"({a} {rng.choice(['or', '|'])} {b})", x | y),
            (f"({a} != {b})", x != y),
            (f"where({a}, {b}, {c})", np.where(x, y, z)),
        ]
    )


def test_random_logic_is_the_same_in_columns_and_in_selections(backend):
    rng = random.Random(1)
    tests = dict(random_test(rng, 3) for _ in range(30))
    cut, passes = "not Electron[0].pt > 50", ~np.array(holds(ak.firsts(ELECTRON.pt) > 50))
    tables = "".join(f'columns.w{i} = {{ where = "{text}", i = "entry" }}\n' for i, text in enumerate(tests))
    expected = {text: outcomes[passes] for text, outcomes in tests.items()}
    check_columns(EVENTS, expected, backend, f'cuts.veto = "{cut}"\n{tables}[columns.t]\n')
    for i, (text, outcomes) in enumerate(tests.items()):
        assert list(read(f"w{i}/i")) == list(np.flatnonzero(outcomes & passes)), text


def test_an_entry_needs_a_weight(backend):
    write_awkward(EVENTS)
    analyse(
        """[histograms]
        own = { fill = "Muon[0].pt", weight = "Muon[0].eta", bins = [1, 0, 100] }
        chosen = { fill = "run", weight = "Muon[0].eta", where = "count(Muon) > 0", bins = [1, 0, 100] }""",
        "in.h5",
        "--backend",
        backend,
    )
    for name in ("own", "chosen"):
        np.testing.assert_allclose(read(f"histograms/{name}/counts"), [ak.sum(ak.firsts(MUON.eta))])
    for fill, weight, lacks, says in [
        ("run", "Muon[0].eta", ak.num(MUON) == 0, "histograms h,"),
        ("Jet.pt", "Jet.pt[Jet.eta > 0]", ak.any(JET.eta <= 0, axis=1), "histograms h,"),
        ("Jet.pt", "sqrt(Jet.eta)", ak.any(JET.eta < 0, axis=1), "NaN"),
    ]:
        Path("a.toml").write_text(f'histograms.h = {{ fill = "{fill}", weight = "{weight}", bins = [1, 0, 100] }}')
        options = ["--analysis", "a.toml", "-o", "x.h5", "--backend", backend]
        fail("events", "in.h5", *options, says=[f"event {np.flatnonzero(lacks)[0]} has a weight", says])


HISTOGRAM = 'histograms.h = { fill = "MET.pt", bins = [1, 0, 9] }\n'
SELECTIONS = """objects.hard = { from = "Jet", keep = "pt > 30" }
objects.ordered = { from = "Jet", sort = "pt" }
objects.moved = { from = "Jet", keep = "pt > 30", fields = { eta = "2 * eta" } }
objects.leptons = { from = ["Electron", "Muon"] }
"""
AMBIGUITIES = [
    *(
        (f'{HISTOGRAM}[{section}]\nweight = "run"', "3:1", "first line")
        for section in ("values", "cuts", "objects", "objects.j", "candidates", "columns", "columns.t", "skim")
    ),
    ('[histograms]\nweight = "run"', "2:1", "first line"),
    ('cuts.x = true\n[values]\nWeight = "run"', "3:1", "first line"),
    (f'{HISTOGRAM}[objects.j]\nfrom = "Jet"\n[objects.j.fields]\nweight = "run"', "5:1", "first line"),
    (f'{HISTOGRAM}[objects.j]\nfrom = "Jet"\n[objects.j.fields]\nkeep = "pt > 9"', "5:1", "under [objects.NAME]"),
    (f'{HISTOGRAM}[values]\nwhere = "run > 1"', "3:1", "under [histograms.NAME]"),
    ('[columns.t]\nx = "run"\nkeep = "run > 1"', "3:1", "write 'where'"),
    ('cuts.all = "run > 1"', "1:6", "uses this name"),
    *(
        (f'{SELECTIONS}cuts.x = "{text} > 0"', "5:", says)
        for text, says in [
            ("sum(hard.pt - Jet.pt)", "Jet and hard come from one collection"),
            ("sum(ordered.pt - Jet.pt)", "do not line up"),
            ("sum(leptons.pt * Muon.pt)", "do not line up"),
            ("sum(dr(moved, hard))", "do not line up"),
            ("hard[Muon[0].jetIdx].pt", "as they are stored"),
            ("hard[fill_none(Muon[0].jetIdx, -1)].pt", "as they are stored"),
            ("hard[leptons[0].charge].pt", "as they are stored"),
            ("Jet[argmax(hard.btag)].pt", "another selection"),
            ("Jet[where(HLT_mu, argmax(hard.btag), 0)].pt", "another selection"),
            ("Jet[argmin(dr(Jet, Muon))].pt", "counts combinations"),
        ]
    ),
    (SELECTIONS + 'histograms.h = { fill = ["hard.pt", "Jet.pt"], bins = [[1, 0, 9], [1, 0, 9]] }', "5:", "line up"),
    (SELECTIONS + 'candidates.c.of = { a = "moved", b = "Jet" }\ncuts.x = true', "5:12", "add a != b"),
    ('objects.jets = { from = "Jet", keep = "pt > 9" }\ncuts.x = "any(jets_pt < 9)"', "2:15", "write jets.pt"),
    ('objects.Jet = { from = "Jet", keep = "pt > 9" }\ncuts.x = "any(Jet_pt < 9)"', "2:15", "write Jet.pt"),
]


@pytest.mark.parametrize(("text", "place", "says"), AMBIGUITIES, ids=[each[2] for each in AMBIGUITIES])
def test_an_ambiguity_is_refused_with_the_way_to_write_it(text, place, says):
    Path("a.toml").write_text(text)
    fail("events", write_awkward(EVENTS[:5]), "--analysis", "a.toml", "-o", "out.h5", says=[f"a.toml:{place}", says])


def test_the_names_of_settings_are_free_where_they_cannot_be_strays():
    text = """weight = "run"
        values.best = "Jet[argmax(Jet.btag)]"
        cuts.keep = "best.pt > 0"
        [columns.t]
        weight = "weight"
        fill = "run" """
    analyse(text, write_awkward(EVENTS))
    assert list(read("t/weight")) == list(read("t/fill")) == EVENTS.run[ak.num(JET) > 0].tolist()
    analyse(HISTOGRAM + 'columns.t = { weight = "run" }')
    assert list(read("t/weight")) == EVENTS.run.tolist()
