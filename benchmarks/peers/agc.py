"""The Analysis Grand Challenge as coffea's users write it. The tests hold docs/examples/agc.toml against this too."""

import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.step import Prepared, threads

ANALYSIS = Path(__file__).parents[2] / "docs" / "examples" / "agc.toml"
AGC_SAMPLES = tomllib.loads(ANALYSIS.read_text())["samples"]


def nano_events(size: int, seed: int) -> Any:
    """Returns made-up events with the columns of NanoAOD that the challenge needs."""
    import awkward as ak

    rng = np.random.default_rng(seed)

    def objects(mean: float, scale: float, **more: Any) -> Any:
        counts = rng.poisson(mean, size)
        total = counts.sum()
        columns = {"pt": 20 + rng.exponential(scale, total), "eta": rng.normal(0, 1.3, total)}
        columns |= {"phi": rng.uniform(-np.pi, np.pi, total), "mass": rng.uniform(0, 15, total)}
        columns = {name: values.astype("f4") for name, values in columns.items()}
        return ak.unflatten(ak.zip(columns | {name: rng.choice(of, total) for name, of in more.items()}), counts)

    sip3d, tags = np.array([1, 2, 3, 4], "f4"), np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.9], "f4")
    return ak.zip(
        {
            "Electron": objects(0.8, 40, charge=[-1, 1], sip3d=sip3d, cutBased=np.array([3, 4, 4, 4], "i4")),
            "Muon": objects(0.9, 40, charge=[-1, 1], sip3d=sip3d, tightId=[True, True, False], pfRelIso04_all=tags / 3),
            "Jet": objects(8, 22, btagCSVV2=tags, jetId=np.array([2, 6, 6, 6, 6], "i4")),
            "run": np.ones(size, "u4"),
            "luminosityBlock": (np.arange(size) // 100).astype("u4"),
            "event": (np.arange(size) + seed * 10**9).astype("u8"),
            "genWeight": rng.normal(200, 150, size).astype("f4"),
        },
        depth_limit=1,
    )


def by_coffea(path: Path, name: str, total: int, jet_normals: Callable[[Any], Any]) -> Any:
    """Returns the histogram of one file by region and variation. The sample `name` has `total` events."""
    import awkward as ak
    import hist
    from coffea.analysis_tools import PackedSelection, Weights
    from coffea.nanoevents import NanoAODSchema, NanoEventsFactory

    NanoAODSchema.warn_missing_crossrefs = False
    found = NanoEventsFactory.from_root({str(path): "Events"}, schemaclass=NanoAODSchema, mode="virtual").events()
    histogram = hist.Hist.new.Reg(25, 50, 550).StrCat([], growth=True).StrCat([], growth=True).Weight()
    e, m = found.Electron, found.Muon
    e = e[(e.pt > 30) & (abs(e.eta) < 2.1) & (e.sip3d < 4) & (e.cutBased == 4)]
    m = m[(m.pt > 30) & (abs(m.eta) < 2.1) & (m.sip3d < 4) & m.tightId & (m.pfRelIso04_all < 0.15)]
    is_nominal = "variation" not in AGC_SAMPLES[name]
    shifts = {"nominal": 1} | ({"pt_scale_up": 1.03, "pt_res_up": 1 + 0.05 * jet_normals(found)} if is_nominal else {})
    for shift, factor in shifts.items():
        jets = found.Jet
        for field in ("pt", "eta", "phi", "mass"):
            jets = ak.with_field(jets, ak.values_astype(jets[field], "f8") * (factor if field == "pt" else 1), field)
        jets = jets[(jets.pt > 30) & (abs(jets.eta) < 2.4) & jets.isTightLeptonVeto]
        cuts = PackedSelection()
        cuts.add("common", (ak.num(e) + ak.num(m) == 1) & (ak.num(jets) >= 4))
        cuts.add("4j1b", ak.sum(jets.btagCSVV2 >= 0.5, axis=1) == 1)
        cuts.add("4j2b", ak.sum(jets.btagCSVV2 > 0.5, axis=1) >= 2)
        for region in ("4j1b", "4j2b"):
            own = jets[cuts.all("common", region)]
            values = ak.sum(own.pt, axis=1)
            if region == "4j2b":
                a, b, c = ak.unzip(ak.combinations(own, 3))
                sums = (a + b + c)[(a.btagCSVV2 > 0.5) | (b.btagCSVV2 > 0.5) | (c.btagCSVV2 > 0.5)]
                values = ak.flatten(sums[ak.argmax(sums.pt, axis=1, keepdims=True)].mass)
            weights, ones = Weights(len(own)), np.ones(len(own))
            weights.add("norm", ones * AGC_SAMPLES[name]["cross_section"] * 3378 / total)
            for i in range(4 if is_nominal and shift == "nominal" else 0):
                change = np.array(0.075 * own.pt[:, i] / 50)
                weights.add(f"btag_var_{i}", ones, 1 + change, 1 - change)
            if name == "wjets" and shift == "nominal":
                weights.add("scale_var", ones, 1.03 * ones, 0.97 * ones)
            histogram.fill(values, region, shift, weight=weights.weight())
            for variation in weights.variations:
                own_name = variation.replace("Up", "_up").replace("Down", "_down")
                histogram.fill(values, region, own_name, weight=weights.weight(variation))
    return histogram


def any_normals(events: Any) -> Any:
    import awkward as ak

    counts = ak.num(events.Jet)
    return ak.unflatten(np.random.default_rng(1).standard_normal(ak.sum(counts)), counts)


def with_coffea(analysis: str) -> Prepared:
    """Gives each file to a process of a pool, which spares coffea its survey of the files."""
    import coffea.nanoevents  # noqa: F401 (so that the workers need not)
    import uproot

    files = sorted(Path(analysis).parent.glob("agc/*/*.root"))
    total = uproot.open({files[0]: "Events"}).num_entries * len(files) // len(AGC_SAMPLES)
    sums: list[Any] = []

    def run() -> None:
        with ProcessPoolExecutor(threads()) as pool:
            parts = [pool.submit(by_coffea, path, path.parent.name, total, any_normals) for path in files]
            sums.append(sum(part.result() for part in parts))

    return Prepared(sum(path.stat().st_size for path in files), run, lambda: float(sums[0].sum().value))
