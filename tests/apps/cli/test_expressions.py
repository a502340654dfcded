"""The language of analysis files: what expressions give, and how mistakes are reported."""

import random
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from analyses import analyse, check_columns, dphi, dr, read, rich_events
from event_files import write_awkward
from program import fail

from benchmarks.peers.adl import mass_of, with_components

EVENTS = rich_events()
WIDE = ak.values_astype(EVENTS, "f8")
JET, MUON, ELECTRON, MET = with_components(WIDE.Jet), with_components(WIDE.Muon), WIDE.Electron, WIDE.MET
DEFINITIONS = """
[objects]
hard = { from = "Jet", keep = "Jet.pt > 0.5 * max(Jet.pt)" }
lonely = { from = "Jet", keep = "all(dr(self, Muon) > 1)", fields = { pt = "2 * pt", twice = "2 * pt" } }
apart = { from = "Jet", keep = "not any(dr(self, Jet[Jet != self]) < 1)" }
above_met = { from = "Muon", keep = "pt > MET.pt" }
all = { from = ["Electron", "Muon", "hard"], sort = "eta" }
[values]
central = "Jet[abs(Jet.eta) < 2]"
[candidates]
mixed = { of = { a = "Muon", b = "Muon", j = "Jet", e = "Electron" }, keep = "a.pt > j.pt" }
close = { of = { m = "Muon", j = "Jet" }, keep = "count(Electron.pt > m.pt) == 0", best = "dr(m, j)" }
[columns.t]
"""


def at(values, place):
    return ak.firsts(values[ak.local_index(values) == (place if place >= 0 else ak.num(values) + place)])


def by_awkward():
    hard = JET[JET.pt > 0.5 * ak.max(JET.pt, axis=1, mask_identity=False)]
    joined = ak.concatenate([ak.zip({"eta": x.eta, "origin": i}) for i, x in enumerate([ELECTRON, MUON, hard])], axis=1)
    pair, jet, _ = ak.unzip(ak.cartesian([ak.combinations(MUON, 2), JET, ELECTRON]))
    soft = MUON[MUON.pt >= ak.max(ELECTRON.pt, axis=1, mask_identity=False)]
    central = JET[abs(JET.eta) < 2]
    total = ak.zip({part: ak.sum(JET[part], axis=1) for part in ("e", "px", "py", "pz")})
    return {
        "count(Jet) + 10 * count(Jet.btag > 0)": ak.num(JET) + 10 * ak.sum(JET.btag > 0, axis=1),
        "count(Jet[Jet.id & 2 != 0])": ak.sum(EVENTS.Jet.id & 2 != 0, axis=1),
        "any(Muon.tight & (Muon_pt > 50)) | ~HLT_mu": ak.any(EVENTS.Muon.tight & (MUON.pt > 50), axis=1)
        | ~EVENTS.HLT_mu,
        "all(-1 < Jet.eta <= 2)": ak.all((JET.eta > -1) & (JET.eta <= 2), axis=1),
        "all((central.btag > -0.9) & (central.pt > 9))": ak.all((central.btag > -0.9) & (central.pt > 9), axis=1),
        "sum(where(central.btag > 0, 2, 3))": ak.sum(ak.where(central.btag > 0, 2, 3), axis=1),
        "count(central.pt[central.pt >= 50])": ak.sum(central.pt >= 50, axis=1),
        "any(abs(fill_none(Muon[1].eta, -2)) + 0 * Jet.pt == 2)": (ak.num(MUON) < 2) & (ak.num(JET) > 0),
        "abs(where(HLT_mu, -3, MET.phi)) > 2 and not isnan(hypot(3, 4))": EVENTS.HLT_mu | (abs(MET.phi) > 2),
        "any(2 < Jet.id <= 4) or any(7 <= Jet.id)": ak.any((JET.id == 3) | (JET.id == 4) | (JET.id == 7), axis=1),
        "max(-Jet.pt)": ak.max(-JET.pt, axis=1),
        "min(Jet.pt[Jet.eta > 0])": ak.min(JET.pt[JET.eta > 0], axis=1),
        "argmax(Jet.btag)": ak.argmax(JET.btag, axis=1),
        "Jet[argmin(Jet.btag)].pt": ak.firsts(JET.pt[ak.argmin(JET.btag, axis=1, keepdims=True)]),
        "Jet[1].pt - Jet.pt[-2]": at(JET.pt, 1) - at(JET.pt, -2),
        "fill_none(Muon[2].eta, 9)": ak.fill_none(at(MUON.eta, 2), 9),
        "Muon[0].pt > 50 or MET.pt > 50": ak.fill_none(at(MUON.pt, 0) > 50, False) | (MET.pt > 50),
        "mass(Jet[0] + Muon[0])": mass_of(at(JET, 0), at(MUON, 0)),
        "mass(sum(Jet))": mass_of(total),
        "(MET + Jet[0]).px": MET.pt * np.cos(MET.phi) + at(JET.px, 0),
        "eta(vector(3, 1.5, MET.phi, 2)) + energy(Jet[0])": 1.5 + at(JET.e, 0),
        "dphi(MET, Jet[0])": dphi(MET, at(JET, 0)),
        "min(dr(Jet, Muon))": ak.min(dr(JET, MUON), axis=1),
        "sum(hard.pt)": ak.sum(hard.pt, axis=1),
        "sum(lonely.twice)": 4 * ak.sum(JET.pt[ak.all(dr(JET, MUON, True) > 1, axis=2)], axis=1),
        "count(apart)": ak.sum(ak.sum(dr(JET, JET, True) < 1, axis=2) == 1, axis=1),
        "count(above_met)": ak.sum(MUON.pt > MET.pt, axis=1),
        "all[1].origin": at(joined[ak.argsort(joined.eta)].origin, 1),
        "sum(mixed.b.pt)": ak.sum(pair["1"].pt[pair["0"].pt > jet.pt], axis=1),
        "dr(close.m, close.j)": ak.min(dr(soft, JET), axis=1),
        "count(close)": (ak.num(soft) > 0) & (ak.num(JET) > 0),
    }


def test_lists_and_objects_give_what_awkward_does(backend):
    check_columns(EVENTS, by_awkward(), backend, DEFINITIONS)


def test_cuts_of_columns_against_limits_keep_what_awkward_does(backend):
    four = "pt > 10 and abs(eta) <= 2.5 and charge < 0 and tight"
    kept = (MUON.pt > 10) & (abs(MUON.eta) <= 2.5) & (MUON.charge < 0) & EVENTS.Muon.tight
    definitions = f"""[objects]
        four = {{ from = "Muon", keep = "{four}" }}
        five = {{ from = "Muon", keep = "{four} and phi > -1" }}
        tagged = {{ from = "Jet", keep = "id >= 3 and btag > 0.5" }}
        either = {{ from = "Jet", keep = "id == 3 or pt < 20" }}
        triggered = {{ from = "Jet", keep = "HLT_mu and pt < 20" }}
        [columns.t]
    """
    expected = {
        "sum(four.pt)": ak.sum(MUON.pt[kept], axis=1),
        "sum(five.pt)": ak.sum(MUON.pt[kept & (MUON.phi > -1)], axis=1),
        "count(tagged)": ak.sum((JET.id >= 3) & (JET.btag > 0.5), axis=1),
        "count(either)": ak.sum((JET.id == 3) | (JET.pt < 20), axis=1),
        "count(triggered)": ak.sum(JET.pt < 20, axis=1) * EVENTS.HLT_mu,
    }
    check_columns(EVENTS, expected, backend, definitions)

    text = '[columns.t]\nwhere = "HLT_mu and count(Jet) >= 3 and MET.pt < 60"\nentry = "entry"'
    analyse(text, "in.h5", "--backend", backend)
    assert list(read("t")["entry"]) == list(np.flatnonzero(EVENTS.HLT_mu & (ak.num(JET) >= 3) & (MET.pt < 60)))


def random_expression(rng, depth):
    """One that Python reads just as the analysis does. Only some of its parts are in brackets."""
    if depth == 0:
        return rng.choice(["MET_phi", "MET_pt", "run", "2.", "0.75", "3e0"])
    a, b, c, d = (random_expression(rng, rng.randrange(depth)) for _ in range(4))
    smooth = rng.choice(["abs", "sin", "cos", "tanh", "arctan", "arcsinh"])
    sign, order = rng.choice("+-*/"), rng.choice(["<", "<=", ">", ">=", "==", "!="])
    return rng.choice(
        [
            f"{a} {sign} {b}",
            f"({a} {sign} {b}) {rng.choice('+-*/')} -{c}",
            f"-{smooth}({a}) ** 2",
            f"sqrt(exp(sin({a}))) ** -cos({b}) ** 2 + log(2 + cos({c})) * log10(cosh(sin({d})))",
            f"(MET_phi // 0.3 + MET_phi % -0.7 * floor(MET_pt)) {sign} {a}",
            f"{rng.choice(['minimum', 'maximum', 'arctan2'])}({a}, {b})",
            f"where((MET_phi {order} run) {rng.choice('&|')} ~(run {order} 2), {c}, {d})",
        ]
    )


def test_random_arithmetic_gives_what_numpy_does(backend):
    rng = random.Random(1)
    names = vars(np) | {"MET_phi": np.array(MET.phi), "MET_pt": np.array(MET.pt), "run": np.array(WIDE.run)}
    texts = [random_expression(rng, 4) for _ in range(200)]
    with np.errstate(all="ignore"):
        check_columns(EVENTS, {text: eval(text, names) + np.zeros(len(EVENTS)) for text in texts}, backend)


MISTAKES = [
    ('cuts.x = "count(Jet) > 1 and MET.ptt > 3"', "1:34", "nearest is 'pt'"),
    ('[objects]\nm = { from = "Moun" }\n[cuts]\nx = true', "2:15", "nearest is 'Muon'"),
    ('objects.m = { from = "Muon", keep = "abs(etta) < 1" }\ncuts.x = true', "1:42", "nearest is 'eta'"),
    ('objects.m = { from = "Muon", kep = "pt > 1" }', "1:30", "nearest is 'keep'"),
    ('objects.muons = { from = "Muon" }\ncuts.x = "count(muon) > 1"', "2:17", "'muon'"),
    ('[cuts]\r\n"é" = """\r\nHLT_mu and \\\r\n   HLT_um"""', "4:4", "nearest is 'HLT_mu'"),
    ('\ufeffcuts.x = "sqr(MET.pt) > 1"', "1:11", "nearest is 'sqrt'"),
    ("[cutz]", "1:2", "nearest is 'cuts'"),
    ("cuts.x = ", "1:", "not TOML"),
    ('cuts.x = "MET.pt > 1 && HLT_mu"', "1:22", "write 'and'"),
    ('cuts.x = "MET.pt > 1 & MET.phi < 2"', "1:22", "binds tighter"),
    ('cuts.x = "run > 1 & run < 3"', "1:19", "binds tighter"),
    ('cuts.x = "any(Jet.pt[Jet.eta > 0] > Jet.pt[Jet.eta < 0])"', "1:35", "different parts"),
    ('cuts.x = "min(dr(Jet, Jet)) > 1"', "1:15", "with itself"),
    ('objects.j = { from = "Jet", keep = "all(dr(Jet, Muon) > 1)" }\ncuts.x = true', "1:37", "write self"),
    ('objects.j = { from = "Jet", sort = "MET.pt" }\ncuts.x = true', "1:37", "same for all objects"),
    ('cuts.x = "np.abs(run) > 1"', "1:14", "write abs("),
    ('cuts.x = "(MET.pt > 1"', "1:22", "')' is needed"),
    ('cuts.x = "MET.pt > 1,5"', "1:21", "here is ','"),
    ('cuts.x = "MET.pt"', "1:11", "a test is needed"),
    ('cuts.x = "Jet.pt > 30"', "1:11", "this is a list"),
    ('cuts.x = "sum(MET.pt) > 1"', "1:11", "a list is needed"),
    ('cuts.x = "Jet[Jet.pt > 3][0].pt > 1"', "1:26", "plain collection"),
    ('cuts.x = "max(1, 2) > 1"', "1:11", "maximum"),
    ('cuts.x = "event == 9223372036854775809"', "1:20", "2^53"),
    ("cuts.x = \"good_lumi('a.toml', run, 1)\"", "1:11", "parse error at line 1"),
    ('values = { a = "b", b = "a" }\ncuts.x = "a > 1"', "1:26", "through itself"),
    ('histograms.h = { fill = "MET.pt", bins = [10, 5, 5] }', "1:35", "increase"),
    ('histograms.h = { fill = "MET.pt", bins = [2, 0, 5], weight = "Jet.pt" }', "1:26", "reduce that"),
    ('candidates.c.of = { a = "Jet", b = "Muon", c = "Jet" }\ncuts.x = true', "1:49", "follow each other"),
    ('columns."a/b".x = 1', "1:10", "only letters"),
    (f'cuts.x = "{"(" * 300}1{")" * 300}"', "1:", "limit of 200"),
    (f'cuts.x = "{"1+" * 3000}1"', "1:", "limit of 4096"),
    ('cuts.x = "v0 > 1"\n' + "".join(f'values.v{i} = "v{i + 1}"\n' for i in range(999)), "", "limit of 500"),
    (
        'cuts.x = "any(v0 > 1)"\nvalues.v40 = "Jet.pt"\n'
        + "".join(f'values.v{i} = "v{i + 1} + v{i + 1}"\n' for i in range(40)),
        "",
        "4096 operations",
    ),
]


@pytest.mark.parametrize(("text", "place", "says"), MISTAKES, ids=[mistake[2] for mistake in MISTAKES])
def test_a_mistake_is_reported_with_its_place(text, place, says):
    Path("a.toml").write_bytes(text.encode())
    fail("events", write_awkward(EVENTS[:5]), "--analysis", "a.toml", "-o", "out.h5", says=[f"a.toml:{place}", says])


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('cuts.x = "event % 2 == 0"', "2^53"),
        ('columns.t.x = "floor(sqrt(-1))"', "is NaN"),
        ('weight = "Jet[0].pt"', "weight that is missing"),
    ],
)
def test_what_cannot_be_computed_stops_the_run(backend, text, says):
    Path("a.toml").write_text(text)
    first = 0 if "weight" not in text else np.flatnonzero(ak.num(JET) == 0)[0]
    options = ["--analysis", "a.toml", "-o", "out.h5", "--backend", backend]
    fail("events", write_awkward(EVENTS), *options, says=[f"event {first} ", says])
