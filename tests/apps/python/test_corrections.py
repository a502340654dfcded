"""Corrections in correctionlib's JSON, against a plain evaluation in Python and against correctionlib itself."""

import bisect
import gzip
import json
import math
import operator
import random
import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import thresher
from thresher import events

INPUTS = {"pt": "real", "kind": "string", "eta": "real", "flavour": "int"}
SMOOTH = ["sin", "cos", "atan", "tanh", "erf", "asinh", "abs"]
FUNCTIONS = vars(math) | {"abs": abs, "min": min, "max": max}
GENERIC = {
    "nodetype": "formula",
    "parser": "TFormula",
    "expression": "[0]+[1]*x[0]/(2+y*y)",
    "variables": ["pt", "eta"],
}


def random_formula(rng, depth):
    """Returns it as a TFormula, and as Python."""
    if depth == 0:
        return rng.choice([("x", "x"), ("y", "y"), ("[0]", "p[0]"), ("[1]", "p[1]"), ("2.5e-1", "0.25"), ("-3", "-3")])
    parts = [random_formula(rng, rng.randrange(depth)) for _ in range(3)]
    f, sign, order = rng.choice(SMOOTH), rng.choice("+-*"), rng.choice(["<", "<=", ">", ">=", "==", "!="])
    forms = rng.choice(
        [
            2 * [f"{{0}} {sign} {{1}}/4{rng.choice('+-*')}{{2}}"],
            2 * [f"{f}({{0}})"],
            ["-sin({0})^2^1", "(-sin({0}))**2"],
            2 * [f"{rng.choice(['min', 'max'])}({{0}}, {{1}})*atan2(x, 2)"],
            2 * ["pow(exp(sin({0})), 1.5)+log(2+cos({1}))*log10(sqrt(cosh(sin({2}))))"],
            2 * ["asin(sin({0})/2)+acos(cos({1})/2)+atanh(sin({2})/2)+acosh(2+y*y)+tan(sinh(cos(x)/2))"],
            [f"(x{order}40 || y>1 && x<90)*({{0}})", f"(x{order}40 or y>1 and x<90)*({{0}})"],
        ]
    )
    return tuple(form.format(*(part[i] for part in parts)) for i, form in enumerate(forms))


def random_node(rng, depth, as_python):
    def inner():
        return random_node(rng, rng.randrange(depth), as_python)

    def axis(name):
        low, high = {"pt": (20, 100), "eta": (-2, 2), "flavour": (0, 6)}[name]
        inside = sorted(rng.sample([low + (high - low) * i / 8 for i in range(1, 8)], 2))
        return rng.choice([{"n": 3, "low": float(low), "high": float(high)}, [float(low), *inside, float(high)]])

    def flow():
        return rng.choice(["clamp", "wrap", inner()])

    choice = rng.randrange(1, 7) if depth else rng.choice([-1, 0, 0, 0, 6])
    if choice == 0:
        return rng.randrange(1, 32) / 8
    if choice == -1:
        return {"nodetype": "formularef", "index": 0, "parameters": [rng.random(), rng.random()]}
    if choice == 1:
        name = rng.choice(["pt", "eta", "flavour"])
        content = [inner() for _ in range(3)]
        return {"nodetype": "binning", "input": name, "edges": axis(name), "content": content, "flow": flow()}
    if choice == 2:
        edges, content = [axis("eta"), axis("pt")], [inner() for _ in range(9)]
        return {"nodetype": "multibinning", "inputs": ["eta", "pt"], "edges": edges, "content": content, "flow": flow()}
    if choice in (3, 4):
        name, keys = ("flavour", [5, 0, 4]) if choice == 3 else ("kind", rng.sample(["up", "down", "central"], 2))
        content = [{"key": key, "value": inner()} for key in keys]
        return {"nodetype": "category", "input": name, "content": content, "default": inner()}
    if choice == 5:
        rule = GENERIC | {"parameters": [rng.random(), rng.random()]}
        return {"nodetype": "transform", "input": rng.choice(["pt", "flavour"]), "rule": rule, "content": inner()}
    text, python = random_formula(rng, 3)
    as_python[text] = compile(python, "formula", "eval")
    return GENERIC | {"expression": text, "parameters": [rng.random(), -rng.random()]}


def bin_of(edges, flow, value):
    if isinstance(edges, dict):
        edges = np.linspace(edges["low"], edges["high"], edges["n"] + 1)
    if flow == "wrap":
        value = edges[0] + (value - edges[0]) % (edges[-1] - edges[0])
    place = bisect.bisect_right(edges, value) - 1
    return min(max(place, 0), 2) if isinstance(flow, str) else place if 0 <= place < 3 else None


def evaluate(node, values, as_python):
    if not isinstance(node, dict):
        return node
    kind = node["nodetype"]
    if kind in ("formula", "formularef"):
        code = as_python.get(node.get("expression"), "p[0]+p[1]*x/(2+y*y)")
        return eval(code, FUNCTIONS, {"x": values["pt"], "y": values["eta"], "p": node["parameters"]})
    if kind == "transform":
        new = evaluate(node["rule"], values, as_python)
        return evaluate(
            node["content"], values | {node["input"]: new if node["input"] == "pt" else round(new)}, as_python
        )
    if kind == "category":
        inner = {item["key"]: item["value"] for item in node["content"]}.get(values[node["input"]], node["default"])
        return evaluate(inner, values, as_python)
    axes = [(node["input"], node["edges"])] if kind == "binning" else zip(node["inputs"], node["edges"], strict=True)
    places = [bin_of(edges, node["flow"], values[name]) for name, edges in axes]
    inner = node["flow"] if None in places else node["content"][np.ravel_multi_index(places, [3] * len(places))]
    return evaluate(inner, values, as_python)


def described(name, **more):
    inputs = [{"name": key, "type": kind} for key, kind in INPUTS.items()]
    return {"name": name, "version": 1, "inputs": inputs, "output": {"name": "weight", "type": "real"}, **more}


def random_case():
    """Writes a set of corrections, and returns it with the formulas as Python, some inputs, and what thresher gives."""
    rng, as_python = random.Random(1), {}
    plain = [described(f"c{i}", generic_formulas=[GENERIC], data=random_node(rng, 3, as_python)) for i in range(60)]
    compound = [
        described(f"all{i}", inputs_update=["pt"], input_op=inner, output_op=outer, stack=["c1", "c2", "c3"])
        for i, (inner, outer) in enumerate([("*", "*"), ("+", "last"), ("+", "+"), ("/", "/")])
    ]
    whole = {"schema_version": 2, "corrections": plain, "compound_corrections": compound}
    Path("sf.json.gz").write_bytes(gzip.compress(json.dumps(whole).encode()))
    rows = [
        {"pt": rng.choice([rng.uniform(1, 130), 10.0 * rng.randrange(1, 13)]), "flavour": rng.choice([0, 1, 4, 5, 7])}
        | {"eta": rng.choice([rng.uniform(-3, 3), rng.randrange(-6, 7) / 2])}
        for _ in range(150)
    ]
    line = "{0} = \"correction('sf.json.gz', '{0}', pt, 'up', eta, flavour)\"\n"
    Path("a.toml").write_text("[columns.t]\n" + "".join(line.format(each["name"]) for each in plain + compound))
    return whole, as_python, rows, events.run(ak.Array(rows), "a.toml", verify=True).columns["t"]


@np.errstate(divide="ignore")
def test_random_corrections_give_what_plain_python_does(backend):
    with thresher.backend(backend):
        whole, as_python, rows, found = random_case()
    data = {each["name"]: each["data"] for each in whole["corrections"]}
    for name, node in data.items():
        expected = [evaluate(node, row | {"kind": "up"}, as_python) for row in rows]
        np.testing.assert_allclose(found[name], expected, rtol=1e-9, atol=1e-9, err_msg=name)
    operations = {"*": operator.mul, "+": operator.add, "/": operator.truediv, "last": lambda _, last: last}
    for each in whole["compound_corrections"]:
        for row, ours in zip(rows, found[each["name"]], strict=True):
            values, total = row | {"kind": "up"}, None
            for name in each["stack"]:
                factor = np.float64(evaluate(data[name], values, as_python))
                values["pt"] = operations[each["input_op"]](values["pt"], factor)
                total = factor if total is None else operations[each["output_op"]](total, factor)
            assert ours == pytest.approx(total, rel=1e-9, abs=1e-9)


def test_random_corrections_give_what_correctionlib_does():
    correctionlib = pytest.importorskip("correctionlib")
    _, _, rows, found = random_case()
    theirs = correctionlib.CorrectionSet.from_file("sf.json.gz")
    for name, ours in found.items():
        one = theirs.compound[name] if name.startswith("all") else theirs[name]
        expected = [one.evaluate(row["pt"], "up", row["eta"], row["flavour"]) for row in rows]
        np.testing.assert_allclose(ours, expected, rtol=1e-11, atol=1e-11, err_msg=name)


BINNED = {"nodetype": "binning", "input": "pt", "edges": [20, 50, math.inf], "content": [0.5, 2], "flow": "error"}
KINDS = {"nodetype": "category", "input": "kind", "content": [{"key": "central", "value": BINNED}]}
MUONS = ak.Array({"Muon": [[{"pt": 30.0}, {"pt": 1e9}, {"pt": 60.0}], [], [{"pt": 10.0}, {"pt": 20.0}]]})


def run_with(data, expression):
    Path("sf.json").write_text(json.dumps({"schema_version": 2, "corrections": [described("id", data=data)]}, indent=1))
    Path("a.toml").write_text(f'values.good = "Muon[Muon.pt >= 20]"\ncolumns.t.x = "{expression}"')
    return events.run(MUONS, "a.toml").columns["t"]["x"].tolist()


def test_only_the_selected_objects_are_looked_up():
    assert run_with(KINDS, "prod(correction('sf.json', 'id', good.pt, 'central', 0, 0))") == [2, 1, 0.5]
    with pytest.raises(RuntimeError, match=r"a.toml:2:21: event 2 is outside the bins"):
        run_with(KINDS, "prod(correction('sf.json', 'id', Muon.pt, 'central', 0, 0))")


def test_a_variation_can_replace_a_string():
    run_with(KINDS | {"content": [*KINDS["content"], {"key": "up", "value": 3}]}, "1")
    Path("a.toml").write_text(
        """weight = "prod(correction('sf.json', 'id', Muon.pt[Muon.pt >= 20], kind, 0, 0))"
        values.kind = "'central'"
        variations.id_up.kind = "'up'"
        histograms.h = { fill = "entry", bins = [3, 0, 3] }"""
    )
    found = events.run(MUONS, "a.toml").histograms["h"]
    assert [found.values().tolist(), found.variations["id_up"].values().tolist()] == [[2, 1, 0.5], [27, 1, 3]]


@pytest.mark.parametrize(
    ("data", "arguments", "says"),
    [
        (KINDS, "'sf.json', 'idd', 30, 'central', 0, 0", "nearest is 'id'"),
        (KINDS, "'no.json', 'id', 30, 'central', 0, 0", "no.json: cannot be opened"),
        (KINDS, "'a.toml', 'id', 30, 'central', 0, 0", "is not JSON"),
        (KINDS, "'sf.json', 'id', 30, 'nominal', 0, 0", "cannot be 'nominal', but only central"),
        (KINDS, "'sf.json', 'id', 30", "takes pt (real), kind (string), eta (real), flavour (int)"),
        (KINDS, "'sf.json', 'id', 30, 'central', 0, 0.5", "flavour is of another type"),
        (BINNED | {"content": [1]}, "'sf.json', 'id', 30, '', 0, 0", "2 bins, but 1 values"),
        (BINNED | {"edges": [3, 2, 5]}, "'sf.json', 'id', 30, '', 0, 0", "edges that increase"),
        ({"nodetype": "binning"}, "'sf.json', 'id', 30, '', 0, 0", "' not found"),
        ({"nodetype": "hashprng"}, "'sf.json', 'id', 30, '', 0, 0", "normal(...)"),
        (GENERIC | {"expression": "x+TMath::Pi()"}, "'sf.json', 'id', 30, '', 0, 0", "at character 3"),
    ],
)
def test_a_mistake_is_reported_with_its_place(data, arguments, says):
    with pytest.raises(OSError, match=f"a.toml:2:16: .*{re.escape(says)}"):
        run_with(data, f"correction({arguments})")
