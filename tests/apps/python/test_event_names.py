"""A column has the same name and collection in every container."""

import random
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import thresher
from analyses import rich_events
from event_containers import CONTAINERS, skim_of, write_flat, write_ntuple, write_rows, write_tree
from event_files import contents_of, write_awkward
from program import succeed
from thresher import events

SIZE = 40


def random_columns(seed):
    """Columns with names that invite mistakes, and the collections and scalars that they stand for."""
    rng, choice = np.random.default_rng(seed), random.Random(seed).choice
    columns, meant = {}, {}
    for name in ("Tau", "Tau_iso", "good_muon", "good_jet", "lep", "hits"):
        # All have as many objects as there are events, so that no length tells anything.
        sizes = rng.multinomial(SIZE, np.ones(SIZE) / SIZE)
        counter = choice(["n{}", "n_{}", "{}_n", "{}_count"]).format(name)
        meant[counter] = columns[counter] = ak.Array(sizes)
        fields = {field: ak.unflatten(rng.random(SIZE), sizes) for field in ("pt", "tight", "pos.x", "iso_04_all")}
        if name == "Tau":
            fields["id_score"] = fields.pop("iso_04_all")
        columns |= {name + choice("_.") + field: values for field, values in fields.items()}
        meant[name] = ak.zip({field.replace(".", "_"): values for field, values in fields.items()})
    for name in ("nPV", "PV_z", "lep_ht", "nlep_tight", "nTau_id"):
        meant[name] = columns[name] = ak.Array(rng.integers(2, 9, SIZE))
    return columns, meant


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("container", CONTAINERS)
def test_columns_come_together_by_their_counters(container, seed):
    columns, meant = random_columns(seed)
    if container in ("flat", "rows"):
        del columns["lep_ht"], meant["lep_ht"]  # Nothing can tell it from a list of that length.
    if container.startswith("tree"):
        del columns["nlep_tight"], meant["nlep_tight"]  # It would be a second counter of lep_tight.
    assert skim_of(CONTAINERS[container](columns), meant) == ak.zip(meant, depth_limit=1).tolist()


def test_a_tree_states_which_counter_a_branch_has():
    lists = {"good_muon": [[1.0, 2.0], []], "good_jet": [[], [3.0]], "good": [[4.0], [5.0]]}
    records = {name: ak.zip({"pt": values}) for name, values in lists.items()}
    tree = write_tree(records, counter_name=lambda name: f"n_{name}")
    assert skim_of(tree, records) == ak.zip(records, depth_limit=1).tolist()


X, Y = ak.Array([[1.0, 2.0], [], [3.0]]), ak.Array([[4.0, 5.0], [], [6.0]])
Z = ak.Array([7.0, 8.0, 9.0])
DOTTED = {"hits.pos.x": X, "hits.pos.y": Y, "beam.pos.z": Z}
BEAM = ak.zip({"pos": ak.zip({"z": Z})})
NESTED = ak.Array({"hits": ak.zip({"pos": ak.zip({"x": X, "y": Y})}), "beam": BEAM})
OF_LISTS = ak.Array({"hits": ak.zip({"pos": ak.zip({"x": X, "y": Y}, depth_limit=1)}, depth_limit=1), "beam": BEAM})
WITH_DOTS = {
    "array": lambda: ak.Array(DOTTED),
    "array of records": lambda: NESTED,
    "array of lists": lambda: OF_LISTS,
    "buffers": lambda: write_awkward(ak.Array(DOTTED)),
    "buffers of records": lambda: write_awkward(NESTED),
    "buffers of lists": lambda: write_awkward(OF_LISTS),
    "flat": lambda: write_flat(DOTTED | {"nhits": ak.num(X)}),
    "flat with a counter a column": lambda: write_flat(DOTTED | {"nhits.pos.x": ak.num(X), "nhits.pos.y": ak.num(Y)}),
    "groups": lambda: write_flat({name.replace(".", "/"): v for name, v in (DOTTED | {"hits.n": ak.num(X)}).items()}),
    "rows": lambda: write_rows(DOTTED),
    "tree": lambda: write_tree(DOTTED),
    "rntuple": lambda: write_ntuple(NESTED),
}


@pytest.mark.parametrize("container", WITH_DOTS)
def test_further_dots_can_be_written_as_dots_or_underscores(container):
    Path("a.toml").write_text(
        """objects.far = { from = "hits", keep = "pos.x > 1 and pos_y > 1" }
        skim.keep = ["hits", "beam"]
        [columns.t]
        a = "sum(hits.pos.x * hits.pos_y)"
        b = "sum(hits_pos_x) + beam.pos.z - beam.pos_z"
        c = "count(far)"
        """
    )
    result = events.run(WITH_DOTS[container](), "a.toml")
    assert [values.tolist() for values in result.columns["t"].values()] == [[14, 0, 18], [3, 0, 3], [1, 0, 1]]
    expected = ak.Array({"hits": ak.zip({"pos_x": X, "pos_y": Y}), "beam": ak.zip({"pos_z": Z})})
    assert result.skim.tolist() == expected.tolist()


@pytest.mark.parametrize("container", ["array", "buffers", "flat", "rows"])
def test_a_list_with_sizes_of_its_own_is_no_field(container):
    other = ak.Array([[1.0], [2.0], [3.0]])
    columns = {"nJet": ak.num(X), "Jet_pt": X, "nJet_weights": ak.num(other), "Jet_weights": other}
    expected = {"Jet": ak.zip({"pt": X}), "Jet_weights": other}
    assert skim_of(CONTAINERS[container](columns), expected) == ak.Array(expected).tolist()


OTHER = X[::-1]  # It has as many values as X, in other events.
WIDER = ak.Array([[1.0, 2.0], [3.0], [4.0, 5.0]])
LOOKALIKES = {
    "lists that share a word": (
        {"nw_pdf": ak.num(X), "w_pdf": X, "nw_scale": ak.num(OTHER), "w_scale": OTHER},
        "sum(w_pdf) + 10 * sum(w_scale) + w_scale[0]",
        [36, np.nan, 34],
    ),
    "a record with a list": (
        {"nLHE_weights": ak.num(WIDER), "LHE_weights": WIDER, "LHE_HT": Z},
        "sum(LHE_weights) + LHE.HT",
        [10, 11, 18],
    ),
    "a field that extends another's name": (
        {"njet": ak.num(X), "jet_pt": X, "jet_pt_up": Y},
        "sum(jet.pt_up - jet_pt)",
        [6, 0, 3],
    ),
    "a field that is named like a counter": (
        {"nJet": ak.num(WIDER), "Jet_pt": WIDER, "Jet_count": 2 * WIDER},
        "sum(Jet.count + Jet.pt)",
        [9, 9, 27],
    ),
    "a count of selected objects": (
        {"nJet": ak.num(WIDER), "Jet_pt": WIDER, "n_jets": ak.num(X)},
        "sum(Jet.pt) + n_jets",
        [5, 3, 10],
    ),
}


@pytest.mark.parametrize("case", LOOKALIKES)
@pytest.mark.parametrize("container", CONTAINERS)
def test_names_that_only_look_related(container, case):
    columns, expression, expected = LOOKALIKES[case]
    Path("a.toml").write_text(f'columns.t.x = "{expression}"')
    np.testing.assert_array_equal(events.run(CONTAINERS[container](columns), "a.toml").columns["t"]["x"], expected)


def test_counters_of_single_columns_must_agree():
    columns = {"Muon_pt": X, "nMuon_pt": ak.num(X), "Muon_eta": Y, "nMuon_eta": ak.num(X)[::-1]}
    with pytest.raises(OSError, match="disagrees with"):
        skim_of(write_flat(columns), ["Muon"])


@pytest.mark.parametrize("container", ["array", "buffers", "converted"])
def test_a_collection_without_objects_has_any_field(container):
    source = array = ak.Array({"Muon": [[], [], []], "run": Z})
    if container == "buffers":
        source = write_awkward(array)
    if container == "converted":
        events.convert(array, source := "converted.h5")
        assert events.Result(source).skim.tolist() == array.tolist()
    Path("a.toml").write_text('columns.t.x = "run + sum(Muon.pt)"')
    assert events.run(source, "a.toml").columns["t"]["x"].tolist() == Z.tolist()


AWKWARD_NAMES = """
objects.near = { from = "hits", keep = "pos.x < 50" }
cuts.some = "count(near) + count(good_muon) > 0"
histograms.x = { fill = "hits.pos.x", bins = [10, 0, 100], weight = "beam.pos.z" }
columns.t = { a = "sum(good_muon.pt_raw)", b = "sum(near.pos_x) + MET.pt" }
skim.keep = ["near", "good_muon", "beam"]
"""


@pytest.mark.parametrize("analysis", ["dilepton", "adl", "a.toml"])
def test_every_container_gives_the_same_file_from_the_command_and_the_package(analysis, backend):
    rich = rich_events(300)
    nested = ak.zip(
        {name: rich[name] for name in ("Electron", "Muon", "Jet", "MET")}
        | {
            "hits": ak.zip({"pos": ak.zip({"x": rich.Jet.pt[::-1]})}),
            "good_muon": ak.zip({"pt_raw": rich.Muon.pt[::-1]}),
            "beam": ak.zip({"pos": ak.zip({"z": rich.MET.phi})}),
        },
        depth_limit=1,
    )
    plain = {"hits.pos.x": nested.hits.pos.x, "good_muon_pt_raw": nested.good_muon.pt_raw}
    plain |= {"beam.pos.z": nested.beam.pos.z}
    plain |= {f"{name}_{f}": rich[name, f] for name in ("Electron", "Muon", "Jet", "MET") for f in rich[name].fields}
    plain |= {f"n{name}": ak.num(nested[name]) for name in nested.fields if nested[name].ndim == 2}
    files = [write_flat(plain), write_awkward(ak.to_packed(nested))]
    others = [nested, ak.Array(plain), write_tree(plain), write_ntuple(nested)]
    Path("a.toml").write_text(AWKWARD_NAMES)

    results = []
    for file in files:
        succeed("events", file, "--analysis", analysis, "--backend", backend, "-o", "out.h5", "--overwrite")
        results.append(contents_of("out.h5"))
    assert all(histogram.values().any() for histogram in events.Result("out.h5").histograms.values())
    for source in files + others:
        with thresher.backend(backend):
            events.run(source, analysis, "out.h5", overwrite=True)
        results.append(contents_of("out.h5"))
    assert results == 8 * results[:1]
