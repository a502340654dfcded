"""Fits the result of agc.toml with cabinetry: `python agc_fit.py agc.h5`. It writes into the working directory."""

import sys
from typing import Any

import cabinetry
import thresher
import uproot

result = thresher.events.Result(sys.argv[1])
result.to_root("agc.root", overwrite=True)

# The fit starts at 110 GeV, as four jets leave the bins below that empty, and joins the bins in pairs.
REGIONS = {"4j1b": "ht", "4j2b": "m_bjj"}
with uproot.open("agc.root") as whole, uproot.recreate("fit.root") as file:
    for region, name in REGIONS.items():
        found = {key: each.to_hist()[3::2j] for key, each in whole[f"{region}/{name}"].items(cycle=False)}
        found["data_obs"] = (found["ttbar_ME_var"] + found["ttbar_PS_var"]) / 2 + found["wjets"]
        file.update({f"{region}/{key}": each for key, each in found.items()})


def shape(name: str, up: str, down: str | None = None, **more: Any) -> dict[str, Any]:
    other = {"VariationPath": f"_{down}"} if down else {"Symmetrize": True}
    return {"Name": name, "Type": "NormPlusShape", "Up": {"VariationPath": f"_{up}"}, "Down": other, **more}


processes = dict.fromkeys(sample.process for sample in result.samples.values())
config = {
    "General": {
        "Measurement": "CMS_ttbar",
        "POI": "ttbar_norm",
        "HistogramFolder": "templates/",
        "InputPath": "fit.root:{RegionPath}/{SamplePath}{VariationPath}",
        "VariationPath": "",
    },
    "Regions": [{"Name": region, "RegionPath": region} for region in REGIONS],
    "Samples": [
        {"Name": "pseudodata", "SamplePath": "data_obs", "Data": True},
        *({"Name": process, "SamplePath": process} for process in processes),
    ],
    "Systematics": [
        shape("matrix element", "ME_var", Samples="ttbar"),
        shape("parton shower", "PS_var", Samples="ttbar"),
        shape("ttbar scale", "scaleUp", "scaleDown", Samples="ttbar"),
        shape("jet energy scale", "pt_scaleUp"),
        shape("jet energy resolution", "pt_resUp"),
        *(shape(f"b-tag {i}", f"btag_var_{i}Up", f"btag_var_{i}Down") for i in range(4)),
        shape("W+jets scale", "scale_varUp", "scale_varDown", Samples="wjets"),
        {
            "Name": "luminosity",
            "Type": "Normalization",
            "Up": {"Normalization": 0.03},
            "Down": {"Normalization": -0.03},
        },
    ],
    "NormFactors": [{"Name": "ttbar_norm", "Samples": "ttbar", "Nominal": 1.0, "Bounds": [0, 10]}],
}

cabinetry.templates.collect(config)
cabinetry.templates.postprocess(config)
model, data = cabinetry.model_utils.model_and_data(cabinetry.workspace.build(config))
fit = cabinetry.fit.fit(model, data)
place = fit.labels.index("ttbar_norm")
print(f"ttbar_norm = {fit.bestfit[place]:.3f} +- {fit.uncertainty[place]:.3f}")
