"""Columns whose names are almost the same can each be used, and are never taken for one another."""

import random
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
from analyses import rich_events
from event_containers import CONTAINERS, skim_of
from thresher import events

X, Y = ak.Array([[1.0, 2.0], [], [3.0]]), ak.Array([[40.0, 50.0], [], [60.0]])
WIDER = ak.Array([[1.0, 2.0], [3.0], [4.0, 5.0]])
A, B = ak.Array([7.0, 8.0, 9.0]), ak.Array([70.0, 80.0, 90.0])


def run(source, text):
    Path("a.toml").write_text(text)
    return events.run(source, "a.toml")


def values_of(source, expressions, more=""):
    lines = "".join(f'columns.t.c{i} = "{each}"\n' for i, each in enumerate(expressions))
    table = run(source, lines + more).columns["t"]
    return {each: table[f"c{i}"].tolist() for i, each in enumerate(expressions)}


TWINS = {"nhits": ak.num(X), "hits_x": X, "hits_X": Y, "hits_q": -X, "hits_charge": -Y, "m": A, "M": B}
TWINS |= {"n_mu": ak.num(X), "mu_pt": X, "mu_eta": Y, "nMu": ak.num(WIDER), "Mu_pt": WIDER}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_exact_spelling_decides(container):
    columns = {name: v for name, v in TWINS.items() if name[0] != "n" or not container.startswith("tree")}
    expected = {
        "m": [7, 8, 9],
        "M": [70, 80, 90],
        "sum(hits.x)": [3, 0, 3],
        "sum(HITS_X)": [90, 0, 60],
        "sum(hits.charge - hits.q)": [-87, 0, -57],
        "sum(mu.PT + mu_eta)": [93, 0, 63],
        "sum(Mu.pt)": [3, 3, 9],
    }
    assert values_of(CONTAINERS[container](columns), expected) == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", ["array", "rntuple"])
def test_every_column_of_a_crowd_of_similar_names_is_converted_and_found_again(container, seed):
    rng, sample = np.random.default_rng(seed), random.Random(seed).sample
    columns = {name: ak.Array(rng.random(20)) for name in sample(["ab", "Ab", "aB", "AB", "c", "C"], 4)}
    for name in sample(["jet", "Jet", "jets", "JETS", "Tau"], 3):
        sizes = rng.integers(0, 4, 20)
        fields = sample(["pt", "Pt", "PT", "q", "charge", "n", "counts"], 4)
        columns[name] = ak.zip({field: ak.unflatten(rng.random(sizes.sum()), sizes) for field in fields})
    events.convert(CONTAINERS[container](columns), "converted.h5")
    assert skim_of("converted.h5", columns) == ak.Array(columns).tolist()


@pytest.mark.parametrize("shape", ["padded", "rows"])
def test_members_of_stored_records(shape):
    record = np.dtype([("x", "f8"), ("X", "f8"), ("valid", "?")])
    rows = np.array([[(1, 10, True), (2, 20, True)], [(3, 30, True), (4, 40, True)]], record)
    with h5py.File("in.h5", "w") as file:
        if shape == "padded":
            file["hits"] = rows
        else:
            dataset = file.create_dataset("hits", (2,), h5py.vlen_dtype(record))
            dataset[0], dataset[1] = rows
    expected = {"sum(hits.x)": [3, 7], "sum(hits.X)": [30, 70]}
    assert values_of("in.h5", expected) == expected


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("sum(MU.pt)", "both 'mu' and 'Mu' could be"),
        ("sum(hits.Charge)", "both 'q' and 'charge' could be"),
        ("b.PT", "both 'B_pt' and 'b_pt' could be"),
        ("B.phi", "B has no 'phi'"),
        ("sum(Mu.eta)", "Mu has no 'eta'"),
    ],
)
def test_no_other_spelling_is_guessed(expression, says):
    with pytest.raises((ValueError, OSError), match=says):
        values_of(ak.Array(TWINS | {"B_pt": A, "b_pt": B, "b_phi": B}), [expression])


@pytest.mark.filterwarnings("ignore:there is no m in")
@pytest.mark.parametrize("order", [1, -1])
def test_an_input_that_lacks_one_of_two_spellings_does_not_give_the_other(order):
    sources = [ak.Array(TWINS), ak.Array({"M": B, "hits_X": Y, "Mu_pt": X})][::order]
    assert values_of(sources, ["M"])["M"] == 2 * B.tolist()
    for expression in ("m", "sum(hits.x)", "sum(mu.pt)"):
        with pytest.raises((ValueError, OSError), match="has no '"):
            values_of(sources, [expression])
    first, second = [A.tolist(), [-1, -1, -1]][::order]
    assert values_of(sources, ["m"], "defaults.m = -1")["m"] == first + second


def test_added_fields_and_joined_collections_keep_spellings_apart():
    expected = {
        "sum(own.x)": [6, 0, 6],
        "sum(own.X)": [90, 0, 60],
        "sum(own.e)": [2, 0, 1],
        "sum(own.E)": [4, 0, 2],
        "sum(both.x) + 1000 * sum(both.X)": [180009, 0, 120009],
    }
    more = """objects.own = { from = "hits", fields = { x = "2 * x", e = 1, E = 2 } }
    objects.both = { from = ["hits", "own"] }"""
    assert values_of(ak.Array(TWINS), expected, more) == expected


def test_a_variation_replaces_only_the_column_that_it_spells():
    text = """histograms.h = { fill = "m", bins = [1, 0, 1000], weight = "m + M + sum(hits.x + hits.X)" }
    variations.scalar.M = "0"
    variations.field."hits.x" = "0"
    """
    histogram = run(ak.Array(TWINS), text).histograms["h"]
    assert histogram.values().sum() == 420
    assert {name: each.values().sum() for name, each in histogram.variations.items()} == {"scalar": 180, "field": 414}


@pytest.mark.parametrize("analysis", ["dilepton", "adl"])
def test_a_built_in_analysis_takes_the_collection_that_has_momenta(analysis):
    clean = rich_events(300)
    crowded = ak.with_field(clean, ak.zip({"eta": clean.Jet.eta}), "muons")
    for name, histogram in events.run(clean, analysis).histograms.items():
        assert events.run(crowded, analysis).histograms[name].values().tolist() == histogram.values().tolist()


PREFIXED = {"nw": ak.num(X), "w": X, "w_up": Y}


@pytest.mark.parametrize("container", [*CONTAINERS, "converted"])
def test_a_list_whose_name_starts_another(container):
    if container == "converted":
        events.convert(ak.Array(PREFIXED), source := "converted.h5")
    else:
        source = CONTAINERS[container](PREFIXED if not container.startswith("tree") else {"w": X, "w_up": Y})
    expected = {
        "sum(w)": [3, 0, 3],
        "sum(w_up)": [90, 0, 60],
        "sum(w[w > 1])": [2, 0, 3],
        "count(w)": [2, 0, 1],
        "fill_none(w[0], -1)": [1, -1, 3],
    }
    if not container.startswith("tree"):
        expected["sum(w.up / w)"] = [65, 0, 20]
    assert values_of(source, expected) == expected
    assert run(source, 'histograms.h = { fill = "w", bins = [3, 1, 4] }').histograms["h"].values().tolist() == [1, 1, 1]
    assert skim_of(source, ["w"]) == ak.Array({"w": X}).tolist()


def test_names_with_many_dots_can_be_used_and_kept():
    hits = ak.zip({"pos": ak.zip({"x": X, "y": Y})})
    nested = ak.Array({"hits": hits, "hits_first": ak.zip({"t": A}), "fit": ak.Array({"best": ak.zip({"chi2": B})})})
    nested["fit", "steps"] = ak.zip({"size": WIDER})
    expected = {"sum(hits.pos.y)": [90, 0, 60], "hits.first.t": A.tolist(), "sum(fit.steps.size)": [3, 3, 9]}
    assert values_of(nested, expected) == expected
    kept = {"hits": ak.zip({"pos_x": X}), "hits_first_t": A, "fit": ak.zip({"best_chi2": B})}
    kept["fit_steps"] = nested.fit.steps
    for steps in ("fit.steps", "fit.steps.size"):
        assert skim_of(nested, ["hits.pos.x", "hits.first.t", "fit.best.chi2", steps]) == ak.Array(kept).tolist()
