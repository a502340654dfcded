"""Columns whose names are almost the same can each be used, and are never taken for one another."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
from analyses import rich_events
from event_containers import CONTAINERS, skim_of
from event_files import write_awkward, write_columns
from thresher import events

pytestmark = pytest.mark.filterwarnings("ignore:there is no .* so it has its default")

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


BOTH = {"genWeight": A, "m": A, "M": B, "mu": ak.zip({"pt": X}), "Mu": ak.zip({"pt": Y}), "h": ak.zip({"x": X, "X": Y})}
ONE = {"M": B, "Mu": BOTH["Mu"], "h": ak.zip({"X": Y})}
TWO_SAMPLES = """normalisation.luminosity = 24
samples.a = { files = "both.h5", cross_section = 1 }
samples.b = { files = "one.h5", data = true }
"""


@pytest.mark.parametrize(("fill", "lacked"), [("m", "m"), ("mu.pt", "mu"), ("h.x", "x")])
def test_a_sample_or_a_part_that_has_one_of_two_spellings_does_not_give_it_for_the_other(fill, lacked):
    files = [write_awkward(ak.Array(columns), f"{name}.h5") for name, columns in (("both", BOTH), ("one", ONE))]
    text = f'histograms.h = {{ fill = "{fill}", bins = [1, 0, 99] }}'
    with pytest.raises(OSError, match=f"one.h5.*has '{lacked.capitalize()}' but no '{lacked}'"):
        run((), TWO_SAMPLES + text)
    Path("a.toml").write_text(text)
    with ThreadPoolExecutor(1) as pool, pytest.raises(OSError, match=f"one.h5.* no '{lacked}'"):
        events.run(files, "a.toml", executor=pool)
    Path("a.toml").write_text(text.replace(f'"{fill}"', f'"{fill.replace(lacked, lacked.capitalize())}"'))
    with ThreadPoolExecutor(1) as pool:
        assert events.run(files, "a.toml", executor=pool).histograms["h"].values().tolist() == [6]


def test_the_sum_in_a_runs_tree_is_not_taken_for_another_weight():
    write_awkward(ak.Array(BOTH | {"genweight": B}), "both.h5")
    write_awkward(ak.Array(ONE), "one.h5")
    with pytest.raises((ValueError, OSError), match="set runs_tree = false"):
        run((), TWO_SAMPLES + 'normalisation.generator_weight = "genweight"\ncuts.c = "M > 0"')


@pytest.mark.parametrize("order", ['"h", "Mu"', '"Mu", "h"'])
def test_joined_collections_have_only_the_spelling_that_both_have(order):
    source, more = ak.Array({"h": BOTH["h"], "Mu": ak.zip({"X": WIDER})}), f"objects.o.from = [{order}]\n"
    assert values_of(source, ["sum(o.X)"], more) == {"sum(o.X)": [93, 3, 69]}
    assert run(source, more + 'skim.keep = ["o"]').skim.o.fields == ["X", "origin"]
    with pytest.raises((ValueError, OSError), match="has no 'x'"):
        values_of(source, ["sum(o.x)"], more)


def test_a_third_spelling_adds_a_field():
    expected = {"sum(o.Pt)": [3, 0, 3], "sum(o.PT)": [90, 0, 60], "sum(o.pt)": [2, 0, 1]}
    source = ak.Array({"h": ak.zip({"Pt": X, "PT": Y})})
    assert values_of(source, expected, 'objects.o = { from = "h", fields.pt = 1 }') == expected


def test_defaults_keep_their_spellings_apart():
    more = "defaults = { m = -1, M = -2, B_eta = 5 }"
    expected = {"m": [-1] * 3, "M": B.tolist(), "B.eta": [5] * 3, "b.eta": A.tolist()}
    assert values_of(ak.Array({"M": B, "B_pt": A, "b_pt": B, "b_eta": A}), expected, more) == expected
    assert values_of(ak.Array({"z": B}), ["m", "M"], more) == {"m": [-1] * 3, "M": [-2] * 3}


def test_inputs_that_have_no_column_in_common_can_use_defaults():
    sources = [ak.Array({"m": A}), ak.Array({"z": B}), ak.Array({"hits_x": X})]
    assert values_of(sources, ["m"], "defaults.m = -1") == {"m": A.tolist() + [-1] * 6}


@pytest.mark.parametrize(
    "sources", [[{"m": A, "gaps": [1, None, 2]}, {"gaps": A, "m": A}], [{"mu": BOTH["mu"]} | ONE, ONE]]
)
def test_an_analysis_without_columns_minds_none_of_them(sources):
    files = [write_awkward(ak.Array(columns), f"{i}.h5") for i, columns in enumerate(sources)]
    Path("a.toml").write_text('histograms.h = { fill = "0.5", bins = [1, 0, 1] }')
    with ThreadPoolExecutor(1) as pool:
        for executor in (None, pool):
            assert events.run(files, "a.toml", executor=executor).histograms["h"].values().tolist() == [6]


def test_a_field_that_replaces_one_spelling_does_not_replace_the_other_in_another_sample():
    write_awkward(ak.Array(BOTH), "both.h5")
    write_awkward(ak.Array(ONE), "one.h5")
    text = 'objects.o = { from = "h", fields.x = 0 }\nhistograms.h = { fill = "o.X", bins = [1, 0, 99] }'
    with pytest.raises(OSError, match="has 'X' but no 'x'"):
        run((), TWO_SAMPLES + text)


def test_a_member_of_one_of_two_records_is_not_taken_from_the_other_in_another_input():
    sources = [ak.Array({"B_pt": A, "b_pt": B, name: A}) for name in ("B_eta", "b_eta")]
    with pytest.raises((ValueError, OSError), match="has no 'B_eta'"):
        values_of(sources, ["B.eta"])


def test_a_field_that_is_added_under_another_word_can_be_joined():
    source = ak.Array({"a": ak.zip({"charge": X}), "b": ak.zip({"charge": Y})})
    more = 'objects.c = { from = "b", fields.q = "charge" }\nobjects.o.from = ["a", "c"]'
    assert values_of(source, ["sum(o.q)"], more) == {"sum(o.q)": [93, 0, 63]}


@pytest.mark.parametrize("counters", [("nJet", "n_jets"), ("n_jets", "nJet")])
def test_a_counter_that_adds_up_wins_over_the_spelling(counters):
    columns = dict(zip(counters, [[2, 0, 2], [1, 0, 1]], strict=True)) | {"Jet_pt": [1, 2, 3, 4], "jets_eta": [1] * 4}
    source = write_columns({name: np.array(values) for name, values in columns.items()})
    assert values_of(source, ["sum(Jet.pt + Jet.eta)"]) == {"sum(Jet.pt + Jet.eta)": [5, 0, 9]}


def test_convert_keeps_a_collection_together_and_a_value_beside_a_list_of_its_name():
    muons = ak.zip({"pt": X, "eta": Y})
    events.convert([ak.Array({"Muon": muons}), ak.Array({"muons": muons})], "joined.h5", keep=["Muon", "*.pt"])
    assert skim_of("joined.h5", ["Muon"]) == 2 * ak.Array({"Muon": muons}).tolist()
    events.convert(ak.Array({"Jet_x": X, "Jet": ak.zip({"x": A})}), "both.h5")
    expected = {"Jet_x": A.tolist(), "sum(Jet.x)": [3, 0, 3]}
    assert values_of("both.h5", expected) == expected


def test_a_skim_keeps_every_field_of_objects_that_were_made_from_numbers():
    text = 'objects.o = { from = "w", keep = "up > 45", fields.z = "2 * up" }\nskim.keep = ["o"]'
    assert run(ak.Array(PREFIXED), text).skim.o.tolist() == ak.zip({"*": X, "up": Y, "z": 2 * Y})[Y > 45].tolist()


@pytest.mark.parametrize(
    ("mark", "counters"),
    [("_", {"nmu": [2, 0, 1], "nMu": [1, 2, 0]}), ("/", {"mu/offsets": [0, 2, 2, 3], "Mu/offsets": [0, 1, 3, 3]})],
    ids=["counts", "offsets"],
)
def test_flat_collections_with_as_many_objects_each_take_their_own_counter(mark, counters):
    columns = {
        name: np.array(values)
        for name, values in (counters | {f"mu{mark}pt": [1, 2, 3], f"Mu{mark}pt": [10, 20, 30]}).items()
    }
    expected = {"sum(mu.pt)": [3, 0, 3], "sum(Mu.pt)": [10, 50, 0]}
    assert values_of(write_columns(columns), expected) == expected


def test_a_column_that_inputs_spell_differently_is_converted_once():
    sources = [ak.Array({"Muon": ak.zip({"pt": X}), "MET_pt": A}), ak.Array({"muons_PT": Y, "met": ak.zip({"pt": B})})]
    events.convert(sources, "converted.h5")
    expected = {"sum(Muon.pt)": [3, 0, 3, 90, 0, 60], "MET.pt": A.tolist() + B.tolist()}
    assert values_of("converted.h5", expected) == expected
    with h5py.File("converted.h5") as file:
        assert sum(name.endswith("-data") for name in file["skim"]) == 2
