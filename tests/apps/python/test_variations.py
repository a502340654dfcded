"""Variations, regions, histograms of many axes, and the ways to pick and match objects."""

import math
import random
import re
from pathlib import Path

import awkward as ak
import hist
import numpy as np
import pytest
import thresher
from analyses import check_columns, dr, rich_events
from event_files import write_awkward
from nano_events import jet_normals, normal
from program import succeed
from thresher import events

RICH = rich_events(400)
RNG = np.random.default_rng(2)


def indices_for(objects):
    return ak.unflatten(RNG.integers(-1, 5, ak.sum(ak.num(objects))).astype("i4"), ak.num(objects))


EVENTS = ak.with_field(RICH, np.arange(400, dtype="u8") * 7, "event")
EVENTS["Muon", "jetIdx"], EVENTS["Jet", "motherIdx"] = indices_for(RICH.Muon), indices_for(RICH.Jet)
EVENTS["LHEScaleWeight"] = ak.from_regular(RNG.uniform(0.5, 2, (400, 9)))
WIDE = ak.values_astype(EVENTS, "f8")


def run(text, source=EVENTS, output=None):
    Path("a.toml").write_text(text)
    return events.run(source, "a.toml", output, verify=True)


ANALYSIS = """
weight = "genWeight * factor"
values = { factor = "1 + count(jets) / 8", ht = "sum(jets.pt)", lead = "jets[0]", 2mu = "count(muons) >= 2" }
[objects]
muons = { from = "Muon", keep = "pt > 20 and tight", sort = "-pt" }
jets = { from = "Jet", keep = "pt > 30 and all(dr(self, muons) > 0.4)", sort = "-pt" }
central = { from = "Jet", keep = "abs(eta) < 2", fields = { half = "mass / 2" } }
leptons = { from = ["Electron", "muons"] }
[candidates]
z = { of = { a = "leptons", b = "leptons" }, best = "abs(mass(a + b) - 91)" }
pairs.of = { a = "central", b = "central" }
[cuts]
first = "HLT_mu or MET.pt > 40"
second = "count(leptons) >= 1"
[regions]
2mu = "2mu"
busy = { jets = "count(jets) >= 2", hard = "ht > 120" }
[histograms]
ht = { fill = "ht", bins = [9, 0, 400] }
z = { fill = ["z.mass", "MET.pt"], bins = [[5, 0, 200], [2, 10, 90]], regions = ["2mu", "busy"] }
pairs = { fill = "pairs.mass", bins = [7, 0, 300], where = "MET.pt > 10" }
central = { fill = "central.pt + central.half", bins = [7, 0, 100], where = "central.btag > 0", weight = "weight * 2" }
near = { fill = "nearest(leptons, jets).pt / lead.pt", bins = [4, 0, 1], regions = "busy" }
"""
CHANGES = {
    ("Jet", "pt"): ("Jet.pt * 1.25", WIDE.Jet.pt * 1.25),
    ("Jet", "eta"): ("eta / 2", WIDE.Jet.eta / 2),
    ("Jet", "mass"): ("Jet.pt / max(Jet.pt)", WIDE.Jet.pt / ak.max(WIDE.Jet.pt, axis=1, mask_identity=False)),
    ("Muon", "pt"): ("Muon.pt + count(Jet.pt > 50)", WIDE.Muon.pt + ak.sum(WIDE.Jet.pt > 50, axis=1)),
    ("Muon", "tight"): ("Muon.charge > 0", EVENTS.Muon.charge > 0),
    ("Electron", "phi"): ("-Electron.phi", -WIDE.Electron.phi),
    ("MET", "pt"): ("MET.pt + 4 * count(muons)", WIDE.MET.pt + 4 * ak.sum(EVENTS.Muon.tight & (WIDE.Muon.pt > 20), 1)),
    ("HLT_mu",): ("run > 1", EVENTS.run > 1),
    ("genWeight",): ("genWeight * LHEScaleWeight[2]", WIDE.genWeight * WIDE.LHEScaleWeight[:, 2]),
}


def cells_of(result, variation=None):
    """Returns the bytes of every histogram's values and variances."""
    return {
        (region, name): (own.values(True).tobytes(), own.variances(True).tobytes())
        for region, owner in {"": result, **result.regions}.items()
        for name, nominal in owner.histograms.items()
        for own in [nominal.variations[variation] if variation else nominal]
    }


def test_each_variation_gives_what_a_run_on_changed_input_does(backend):
    rng = random.Random(1)
    chosen = [[key] for key in CHANGES] + [rng.sample(sorted(CHANGES), 3) for _ in range(5)]
    lines = [f'v{i}."{".".join(key)}" = "{CHANGES[key][0]}"' for i, keys in enumerate(chosen) for key in keys]
    with thresher.backend(backend):
        varied = run(ANALYSIS + "[variations]\n" + "\n".join(lines))
        nominal = run(ANALYSIS)
        assert (cells_of(varied), varied.cutflow) == (cells_of(nominal), nominal.cutflow)
        for i, keys in enumerate(chosen):
            changed = EVENTS
            for key in keys:
                changed = ak.with_field(changed, CHANGES[key][1], key)
            assert cells_of(varied, f"v{i}") == cells_of(run(ANALYSIS, changed)) != cells_of(nominal), keys


def test_variations_of_the_weight_and_of_values_give_what_a_changed_analysis_does():
    varied = run(
        ANALYSIS
        + """[variations]
        scale = { weight = "weight * LHEScaleWeight[i]", each = [0, 8] }
        "pdf{i}" = { weight = "weight * (1 + i)", each = 100 }
        doubled = { factor = "2 * factor" }
        both = { Jet.pt = "Jet.pt * 1.25", weight = "weight * 2" }""",
        output="out.h5",
    )

    def weighted(factor, source=EVENTS):
        return cells_of(run(ANALYSIS.replace("genWeight * factor", f"genWeight * factor * {factor}"), source))

    assert cells_of(varied, "scale_8") == weighted("LHEScaleWeight[8]")
    assert cells_of(varied, "pdf99") == weighted(100)
    assert cells_of(varied, "doubled") == weighted(2)
    assert cells_of(varied, "both") == weighted(2, ak.with_field(EVENTS, CHANGES["Jet", "pt"][1], ("Jet", "pt")))


def test_what_a_variation_does_not_touch_is_computed_once():
    def launches(variations):
        Path("a.toml").write_text(ANALYSIS + variations)
        summary = succeed("events", "in.h5", "--analysis", "a.toml", "-o", "out.h5", "--overwrite", "--timings")
        return {name: int(calls) for name, calls in re.findall(r"thresher::analysis::(\w+) +\S+ +(\d+)", summary)}

    write_awkward(EVENTS)
    nominal = launches("")
    one, twenty = (launches(f'[variations]\nw = {{ weight = "weight * i", each = {count} }}') for count in (1, 20))
    assert one == twenty
    assert twenty | {"each": 0} == nominal | {"each": 0}
    # Of the selections, only the jets and the two cuts of their region are made again.
    varied = launches('[variations]\njes."Jet.pt" = "Jet.pt * 1.1"')
    assert 0 < sum(varied[name] - nominal[name] for name in ("filter", "plain_filter")) <= 4


def test_a_region_has_the_common_cuts_and_its_own():
    result = run(ANALYSIS)
    alone = run(
        re.sub(
            r"\[regions\]\n.*\nbusy.*|, regions = [^}]*",
            "",
            ANALYSIS.replace("[regions]", 'jets = "count(jets) >= 2"\nhard = "ht > 120"\n[regions]'),
        )
    )
    assert list(result.regions["busy"].cutflow) == ["all", "first", "second", "jets", "hard"]
    assert result.regions["busy"].cutflow == alone.cutflow
    assert {name: cells for (region, name), cells in cells_of(result).items() if region == "busy"} == {
        name: cells for (_, name), cells in cells_of(alone).items()
    }
    assert [sorted(each.histograms) for each in (result, result.regions["2mu"])] == [
        ["central", "ht", "pairs"],
        ["central", "ht", "pairs", "z"],
    ]


def test_each_axis_has_its_label_and_its_flows(backend):
    text = """[histograms.h]
        fill = ["Jet.pt", "Jet.id", "sqrt(Jet.eta)", "Jet.btag > 0"]
        label = ["pt [GeV]", "identification", "root", "tag"]
        bins = [[3, 20, 80], { categories = [6, 2, 3] }, { edges = [0.5, 1, 1.5] }, { categories = { b = true } }]
        weight = "genWeight" """
    with thresher.backend(backend):
        found = run(text).histograms["h"]
    jets = ak.flatten(ak.with_field(WIDE.Jet, WIDE.genWeight, "w"))
    roots, weights = np.sqrt(np.where(jets.eta < 0, np.nan, jets.eta)), np.array(jets.w)
    places = [
        np.digitize(jets.pt, [20, 40, 60, 80]),
        [[6, 2, 3, each].index(each) for each in jets.id],
        np.digitize(roots, [0.5, 1, 1.5]),
        np.where(jets.btag > 0, 0, 1),
    ]
    cell = np.ravel_multi_index(places, (5, 4, 4, 2))
    expected = np.reshape([math.fsum(weights[cell == each]) for each in range(160)], (5, 4, 4, 2))
    np.testing.assert_array_equal(found.values(flow=True), expected)
    np.testing.assert_array_equal(found.values(), expected[1:-1, :-1, 1:-1, :-1])
    assert found.flow.nan == math.fsum(weights[np.isnan(roots)])
    theirs = hist.Hist(found)
    np.testing.assert_array_equal(theirs.values(flow=True), expected)
    assert [axis.label for axis in theirs.axes] == ["pt [GeV]", "identification", "root", "tag"]
    assert (list(theirs.axes[1]), list(theirs.axes[3])) == ([6, 2, 3], ["b"])


def test_slices_products_and_bits_give_what_awkward_does(backend):
    jet = WIDE.Jet
    expected = {
        "prod(Jet.btag)": ak.prod(jet.btag, axis=1),
        "prod(Muon.charge[Muon.pt > 50])": ak.prod(WIDE.Muon.charge[WIDE.Muon.pt > 50], axis=1),
        "sum(Jet.pt[:4])": ak.sum(jet.pt[:, :4], axis=1),
        "sum(Jet[1:-1].pt) + count(Jet[:])": ak.sum(jet.pt[:, 1:-1], axis=1) + ak.num(jet),
        "max(Jet.pt[-2:] * Jet.eta[-2:])": ak.max((jet.pt * jet.eta)[:, -2:], axis=1),
        "count(Jet[run:])": np.maximum(ak.num(jet) - WIDE.run, 0),
        "sum(hard.pt[:2])": ak.sum(ak.sort(jet.pt[jet.pt > 40], ascending=False)[:, :2], axis=1),
        "count(Jet.id & 1 << 2 != 0) + (0x2000 >> run) + (0b11 << run + 1)": ak.sum(jet.id >= 4, axis=1)
        + (0x2000 >> EVENTS.run)
        + (0b11 << EVENTS.run + 1),
    }
    check_columns(
        EVENTS, expected, backend, 'objects.hard = { from = "Jet", keep = "pt > 40", sort = "-pt" }\n[columns.t]\n'
    )


def test_objects_are_matched_by_an_index_or_by_distance(backend):
    jet, muon = WIDE.Jet, WIDE.Muon

    def at(index):
        return jet[ak.mask(index, ak.fill_none((index >= 0) & (index < ak.num(jet)), False))]

    def nearest(ones, others, most=np.inf, least=-1):
        distances = dr(ones, others, nested=True)
        return others[ak.argmin(ak.mask(distances, (distances <= most) & (distances > least)), axis=2)]

    def total(values):
        return ak.sum(ak.fill_none(values, 0), axis=1)

    mothers = ak.values_astype(ak.fill_none(at(EVENTS.Muon.jetIdx).motherIdx, -1), "i8")
    expected = {
        "sum(Jet[Muon.jetIdx].pt * Muon.pt)": total(at(EVENTS.Muon.jetIdx).pt * muon.pt),
        "sum(Jet.pt[Muon[Muon.tight].jetIdx])": total(at(EVENTS.Muon.jetIdx[EVENTS.Muon.tight]).pt),
        "count(Jet[Jet.motherIdx])": total(at(EVENTS.Jet.motherIdx).pt > 0),
        "sum(Jet[Jet[Muon.jetIdx].motherIdx].eta)": total(at(mothers).eta),
        "sum(nearest(Muon, Jet).pt / Muon.pt)": total(nearest(muon, jet).pt / muon.pt),
        "sum(nearest(Muon, Jet[Jet.btag > 0], 2).pt)": total(nearest(muon, jet[jet.btag > 0], 2).pt),
        "sum(nearest(Jet, Jet).pt)": total(nearest(jet, jet, least=0).pt),
        "nearest(Muon[0], Jet).pt": ak.firsts(nearest(muon, jet).pt),
        "sum(near.jet_pt)": total(nearest(muon, jet, 1).pt[muon.pt > 30]),
    }
    near = 'objects.near = { from = "Muon", keep = "pt > 30", fields = { jet_pt = "nearest(self, Jet, 1).pt" } }\n'
    check_columns(EVENTS, expected, backend, near + "[columns.t]\n")


def test_random_numbers_depend_only_on_their_keys(backend):
    text = """objects.hard = { from = "Jet", keep = "pt > 50", sort = "eta" }
        values.each = "normal(run, luminosityBlock, event, Jet)"
        values.of_hard = "normal(run, luminosityBlock, event, hard)"
        skim.keep = ["each", "of_hard"]
        columns.t.x = "normal(event, 2)" """
    with thresher.backend(backend):
        found = run(text, [EVENTS[250:], EVENTS[:250]])
    order = np.r_[250:400, :250]
    expected, jets = jet_normals(EVENTS)[order], EVENTS.Jet[order]
    np.testing.assert_allclose(ak.flatten(found.skim.each), ak.flatten(expected), atol=1e-13)
    assert found.skim.of_hard.tolist() == found.skim.each[jets.pt > 50][ak.argsort(jets.eta[jets.pt > 50])].tolist()
    np.testing.assert_allclose(found.columns["t"]["x"], normal(7 * order, np.full(400, 2)), atol=1e-13)
    many = normal(np.arange(100_000) // 10, np.arange(100_000) % 10)
    moments = np.array([np.mean(many**n) for n in (1, 2, 4)] + [np.mean(many[1:] * many[:-1])])
    assert np.all(abs(moments - [0, 1, 3, 0]) < 4 * np.sqrt(np.array([1, 2, 96, 1]) / len(many)))


def test_a_column_that_some_inputs_lack_has_its_default(backend):
    text = """defaults = { HLT_mu = true, HLT.none = false, run = 7 }
        columns.t = { fired = "HLT.mu or HLT_none", run = "run" }"""
    lacking = ak.without_field(ak.without_field(EVENTS[100:200], "HLT_mu"), "run")
    with thresher.backend(backend), pytest.warns(UserWarning, match="so it has its default there"):
        found = run(text, [EVENTS[:100], lacking, EVENTS[200:]]).columns["t"]
    is_lacking = np.arange(400) // 100 == 1
    np.testing.assert_array_equal(found["fired"], np.array(EVENTS.HLT_mu) | is_lacking, strict=True)
    np.testing.assert_array_equal(found["run"], np.where(is_lacking, 7, EVENTS.run))


FILL = 'histograms.h = { fill = "sum(jets.pt)", bins = [1, 0, 9] }\nobjects.jets.from = "Jet"\n'


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('variations.a."Jet.ptt" = "1"', "nearest is 'Jet.pt'"),
        ('variations.a."jets.pt" = "1"', "follows by itself"),
        ('variations.a."Jet.pt" = "Muon.pt"', "this is a list"),
        ('variations.a = { Jet_pt = "1", "Jet.pt" = "2" }', "replaces that already"),
        ('variations.a.weight = "LHEScaleWeight"', "this is a list"),
        ('variations.a.weight = "wieght"', "nearest is 'weight'"),
        ('variations.nominal.weight = "2"', "is taken"),
        ('variations."a/b".weight = "2"', "only letters"),
        ('variations.a = { weight = "2", each = 2000 }', "1024"),
        ('variations.a = { weight = "2", samples = "tt" }', "no sample or process 'tt'"),
        ("variations.a.each = 2", "varies nothing"),
        ('histograms.g = { fill = "run", bins = [1, 0, 1], regions = "4j" }', "no region '4j'"),
        ('histograms.g = { fill = "run", bins = { categories = ["a"] } }', "{ light = 0, b = 5 }"),
        ('histograms.g = { fill = "run", bins = { categories = [1, 1] } }', "different numbers"),
        ('histograms.g = { fill = "run", bins = [1, 0, 1], label = ["a", "b"] }', "labels for 2"),
        ('regions.r.weight = "run"', "first line"),
        ('cuts.x = "any(Jet.pt[::2] > 1)"', "no step"),
        ('cuts.x = "count(Jet[Jet.id & 2]) > 1"', "for a mask, write != 0"),
        ('cuts.x = "any(normal(Jet) > 1)"', "same in all events"),
        ('cuts.x = "nearest(MET, Jet[0]).pt > 1"', "the collection to look in"),
        ('cuts.x = "1 << 60 > run"', "0 to 52"),
        ('values.2e2 = "1"', "is no number"),
        ('values.m = "Jet[Muon.jetIdx]"\nskim.keep = ["m"]', "matched objects"),
        ('defaults.HLT_x = "no"', "true, false or a number"),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, says):
    with pytest.raises(OSError, match=rf"a.toml:{3 + text.count(chr(10))}:\d+: .*{re.escape(says)}"):
        run(FILL + text, EVENTS[:2])


def test_a_variation_is_reported_if_it_does_nothing_or_lacks_a_weight():
    with pytest.warns(UserWarning, match="the variation a changes no histogram"):
        run(FILL + 'variations.a."Muon.pt" = "2 * Muon.pt"')
    with pytest.raises(RuntimeError, match=r"weight that is missing.* h \(a\)"):
        run(FILL + 'variations.a.weight = "LHEScaleWeight[9]"')
