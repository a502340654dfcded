"""Events with everything that an analysis can use, and ways to run one."""

from pathlib import Path

import awkward as ak
import h5py
import numpy as np
from event_files import write_awkward
from program import ROOT, succeed

EXAMPLES = ROOT / "docs" / "examples"


def rich_events(size=700, seed=1):
    rng = np.random.default_rng(seed)

    def objects(mean, **more):
        counts = rng.poisson(mean, size) * (np.arange(size) < size - 1)
        total = counts.sum()
        ranges = {"pt": (5, 100), "eta": (-3, 3), "phi": (-np.pi, np.pi), "mass": (-1, 12)}
        columns = {name: rng.uniform(*limits, total).astype("f4") for name, limits in ranges.items()}
        return ak.unflatten(ak.zip(columns | {name: rng.choice(of, total) for name, of in more.items()}), counts)

    charges = np.array([-1, 1], "i4")
    return ak.zip(
        {
            "Electron": objects(1, charge=charges),
            "Muon": objects(2, charge=charges, tight=[True, False]),
            "Jet": objects(4, btag=np.linspace(-1, 1, 21, dtype="f4"), id=np.arange(8, dtype="u1")),
            "MET": ak.zip({"pt": rng.exponential(50, size).astype("f4"), "phi": rng.uniform(-3, 3, size).astype("f4")}),
            "run": rng.integers(1, 4, size).astype("u4"),
            "luminosityBlock": rng.integers(1, 30, size).astype("u4"),
            "event": rng.integers(2**63, 2**64, size, dtype="u8"),
            "HLT_mu": rng.random(size) < 0.7,
            "genWeight": (rng.normal(size=size) * 10.0 ** rng.integers(-12, 12, size)).astype("f4"),
        },
        depth_limit=1,
    )


def analyse(text, *arguments):
    """Returns the summary. The batches are small, and the second run of --verify has others."""
    Path("a.toml").write_text(text, encoding="utf-8")
    options = ["--analysis", "a.toml", "-o", "out.h5", "--overwrite", "--batch-bytes", 9000, "--verify"]
    return succeed("events", *(arguments or ["in.h5"]), *options)


def read(path):
    with h5py.File("out.h5") as file:
        item = file[path]
        if isinstance(item, h5py.Dataset):
            return item[()]
        return {name: read(f"{path}/{name}") for name in item} | dict(item.attrs)


def read_skim():
    with h5py.File("out.h5") as file:
        group = file["skim"]
        return ak.from_buffers(group.attrs["form"], group.attrs["length"], {key: group[key][:] for key in group})


def check_columns(events, expected, backend, definitions="[columns.t]\n"):
    """`expected` has the values for each expression, with None where it is missing."""
    lines = "".join(f'c{i} = "{text}"\n' for i, text in enumerate(expected))
    analyse(definitions + lines, write_awkward(events), "--backend", backend)
    found = read("t")
    for i, (text, values) in enumerate(expected.items()):
        wanted = np.array(ak.fill_none(ak.values_astype(values, "f8"), np.nan))
        np.testing.assert_allclose(found[f"c{i}"], wanted, rtol=1e-9, atol=1e-9, err_msg=text)


def dphi(a, b):
    return (a.phi - b.phi + np.pi) % (2 * np.pi) - np.pi


def dr(first, second, nested=False):
    a, b = ak.unzip(ak.cartesian([first, second], nested=nested))
    return np.hypot(a.eta - b.eta, dphi(a, b))
