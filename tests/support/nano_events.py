"""Files of samples, and a plain NumPy version of the Analysis Grand Challenge's ttbar analysis."""

import itertools
import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import uproot
from analyses import EXAMPLES
from root_files import write_root

from benchmarks.peers.agc import AGC_SAMPLES, nano_events


def add_runs(name, **columns):
    with uproot.update(name) as file:
        arrays = {key: np.asarray(values) for key, values in columns.items()}
        file.mktree("Runs", {key: values.dtype for key, values in arrays.items()}).extend(arrays)
    return name


def write_agc(size):
    """Writes the example with its inputs into the working directory, and returns each sample's events."""
    shutil.copy(EXAMPLES / "agc.toml", "agc.toml")
    samples = {name: nano_events(size, seed) for seed, name in enumerate(AGC_SAMPLES, 1)}
    for name, events in samples.items():
        Path("agc", name).mkdir(parents=True)
        for i, part in enumerate([events[: size // 3], events[size // 3 :]] if name == "ttbar" else [events]):
            write_root(part, f"agc/{name}/{i}.root")
    return samples


def normal(*keys):
    """Draws what the function `normal` does, by the recipe in the manual."""
    words = [np.zeros(len(keys[0]), "u8")] * 2
    low = np.uint64(0xFFFFFFFF)
    for place, key in enumerate(keys):
        bits = np.asarray(key, "f8").view("u8")
        seed = words[1], words[0]
        words = [bits & low, bits >> 32, np.full(len(bits), place, "u8"), np.zeros(len(bits), "u8")]
        for turn in range(10):
            first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
            one, two = (seed[0] + turn * 0x9E3779B9) & low, (seed[1] + turn * 0xBB67AE85) & low
            words = [second >> 32 ^ words[1] ^ one, second & low, first >> 32 ^ words[3] ^ two, first & low]
    u, v = (((words[i] << 32 | words[i + 1]) >> 11) * 2.0**-53 for i in (0, 2))
    return np.sqrt(-2 * np.log(1 - u)) * np.sin(2 * np.pi * v)


def jet_normals(events):
    """Returns normal(run, luminosityBlock, event, Jet)."""
    place = ak.local_index(events.Jet.pt) + 2**20 * (31 * (31 * ord("j") + ord("e")) + ord("t"))
    keys = ak.broadcast_arrays(events.run, events.luminosityBlock, events.event, place)
    return ak.unflatten(normal(*(ak.to_numpy(ak.flatten(key)) for key in keys)), ak.num(place))


def _trijet_mass(pt, eta, phi, mass, tag):
    vectors = np.array([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta), np.hypot(pt * np.cosh(eta), mass)])
    triples = np.array([*itertools.combinations(range(len(pt)), 3)])
    x, y, z, energy = vectors[:, triples[tag[triples].max(axis=1) > 0.5]].sum(axis=2)
    return np.sqrt(energy**2 - x**2 - y**2 - z**2)[np.argmax(np.hypot(x, y))]


def agc_entries(name, events):
    """Returns the values and weights of one sample, for each region and variation, event by event."""
    smearing = jet_normals(events)
    events = ak.values_astype(events, "f8")
    e, m = events.Electron, events.Muon
    electrons = ak.sum((e.pt > 30) & (abs(e.eta) < 2.1) & (e.sip3d < 4) & (e.cutBased == 4), axis=1)
    muons = ak.sum(
        (m.pt > 30) & (abs(m.eta) < 2.1) & (m.sip3d < 4) & (m.tightId > 0) & (m.pfRelIso04_all < 0.15), axis=1
    )
    is_nominal = "variation" not in AGC_SAMPLES[name]
    factors = {"nominal": 1} | ({"pt_scale_up": 1.03, "pt_res_up": 1 + 0.05 * smearing} if is_nominal else {})
    weight = AGC_SAMPLES[name]["cross_section"] * 3378 / len(events)
    entries = {}
    for variation, factor in factors.items():
        jets = ak.with_field(events.Jet, events.Jet.pt * factor, "pt")
        jets = jets[(jets.pt > 30) & (abs(jets.eta) < 2.4) & (jets.jetId >= 4)]
        jets = jets[(electrons + muons == 1) & (ak.num(jets) >= 4)]
        for row in zip(*(jets[field].tolist() for field in ("pt", "eta", "phi", "mass", "btagCSVV2")), strict=True):
            pt, *_, tag = columns = np.array(row)
            if (tag >= 0.5).sum() == 1:
                region, value = "4j1b", pt.sum()
            elif (tag > 0.5).sum() >= 2:
                region, value = "4j2b", _trijet_mass(*columns)
            else:
                continue
            weights = {variation: 1}
            if variation == "nominal" and is_nominal:
                for i, (word, sign) in itertools.product(range(4), [("up", 1), ("down", -1)]):
                    weights[f"btag_var_{i}_{word}"] = 1 + sign * 0.075 * pt[i] / 50
                weights |= {"scale_var_up": 1.03, "scale_var_down": 0.97} if name == "wjets" else {}
            for key, each in weights.items():
                entries.setdefault((region, key), []).append((value, weight * each))
    return {key: np.array(rows).T for key, rows in entries.items()}
