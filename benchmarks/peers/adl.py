"""The ADL queries as users of Awkward Array write them. Each returns the values that it fills, by histogram."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.peers.dilepton import load_events
from benchmarks.peers.step import Prepared

Filled = dict[str, Any]


def with_components(objects: Any) -> Any:
    import awkward as ak

    pz = objects.pt * np.sinh(objects.eta)
    energy = np.sqrt(objects.pt**2 + pz**2 + objects.mass**2)
    parts = {"px": objects.pt * np.cos(objects.phi), "py": objects.pt * np.sin(objects.phi), "pz": pz, "e": energy}
    return ak.zip({name: objects[name] for name in objects.fields} | parts)


def mass_of(*members: Any) -> Any:
    e, px, py, pz = (sum((m[part] for m in members[1:]), members[0][part]) for part in ("e", "px", "py", "pz"))
    return np.sqrt(np.maximum(e**2 - px**2 - py**2 - pz**2, 0))


def leptons_of(events: Any) -> Any:
    import awkward as ak

    flavours = (ak.with_field(events[name], name == "Muon", "is_muon") for name in ("Electron", "Muon"))
    return ak.concatenate(list(flavours), axis=1)


def q1_to_q4(events: Any) -> Filled:
    import awkward as ak

    jets, met = events.Jet, events.MET.pt
    central = ak.flatten(jets.pt[abs(jets.eta) < 1])
    return {"q1": met, "q2": ak.flatten(jets.pt), "q3": central, "q4": met[ak.sum(jets.pt > 40, axis=1) >= 2]}


def q5(events: Any) -> Filled:
    import awkward as ak

    a, b = ak.unzip(ak.combinations(with_components(events.Muon), 2))
    mass = mass_of(a, b)
    return {"q5": events.MET.pt[ak.any((a.charge != b.charge) & (mass > 60) & (mass < 120), axis=1)]}


def q6(events: Any) -> Filled:
    import awkward as ak

    triples = ak.combinations(with_components(events.Jet[ak.num(events.Jet) >= 3]), 3)
    best = ak.argmin(abs(mass_of(*ak.unzip(triples)) - 172.5), axis=1, keepdims=True)
    a, b, c = ak.unzip(triples[best][:, 0])
    btag = np.maximum(np.maximum(a.btag, b.btag), c.btag)
    return {"q6_pt": np.hypot(a.px + b.px + c.px, a.py + b.py + c.py), "q6_btag": btag}


def q7(events: Any) -> Filled:
    import awkward as ak

    leptons, jets = leptons_of(events), events.Jet[events.Jet.pt > 30]
    jet, lepton = ak.unzip(ak.cartesian([jets, leptons[leptons.pt > 10]], nested=True))
    dr = np.hypot(jet.eta - lepton.eta, (jet.phi - lepton.phi + np.pi) % (2 * np.pi) - np.pi)
    return {"q7": ak.sum(jets.pt[ak.all(dr >= 0.4, axis=2)], axis=1)}


def q8(events: Any) -> Filled:
    import awkward as ak

    leptons = leptons_of(events)
    enough = ak.num(leptons) >= 3
    leptons, met = with_components(leptons[enough]), events.MET[enough]
    places = ak.argcombinations(leptons, 2)
    a, b = leptons[places["0"]], leptons[places["1"]]
    fits = (a.is_muon == b.is_muon) & (a.charge != b.charge)
    z = ak.firsts(places[fits][ak.argmin(abs(mass_of(a[fits], b[fits]) - 91.2), axis=1, keepdims=True)])
    found = ~ak.is_none(z)
    leptons, met, z = leptons[found], met[found], ak.drop_none(z)
    others = leptons[(ak.local_index(leptons) != z["0"]) & (ak.local_index(leptons) != z["1"])]
    third = others[ak.argmax(others.pt, axis=1, keepdims=True)][:, 0]
    return {"q8": np.sqrt(2 * third.pt * met.pt * (1 - np.cos(third.phi - met.phi)))}


QUERIES: dict[str, Callable[[Any], Filled]] = {"q1-4": q1_to_q4, "q5": q5, "q6": q6, "q7": q7, "q8": q8}


def counts_of(filled: Filled) -> dict[str, Any]:
    def counts(name: str, values: Any) -> Any:
        high = 1 if name == "q6_btag" else 200
        return np.histogram(values[values < high], 100, (0, high))[0]

    return {name: counts(name, np.asarray(values, float)) for name, values in filled.items()}


def with_awkward(query: str, events_file: str) -> Prepared:
    events = load_events(events_file)
    counts: dict[str, Any] = {}

    def run() -> None:
        counts.update(counts_of(QUERIES[query](events)))

    return Prepared(0, run, lambda: float(sum(bins @ np.arange(1, 101) for bins in counts.values())))
