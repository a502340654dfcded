"""Event files as users write them, and Awkward Array's answers for them."""

import awkward as ak
import h5py
import numpy as np
from program import succeed

CUTS = {"electron": (40, np.inf), "muon": (20, 2.4)}


def random_events(size=600, seed=1, dtype="f4"):
    rng = np.random.default_rng(seed)

    def leptons():
        counts = rng.integers(0, 5, size)
        total = counts.sum()
        columns = {
            "pt": rng.uniform(5, 100, total).astype(dtype),
            "eta": rng.uniform(-3, 3, total).astype(dtype),
            "phi": rng.uniform(-np.pi, np.pi, total).astype(dtype),
            "charge": rng.choice([-1, 1], total).astype("i4"),
        }
        return ak.unflatten(ak.zip(columns), counts)

    return ak.zip({"Electron": leptons(), "Muon": leptons()}, depth_limit=1)


def flat_columns(events):
    columns = {}
    for name in events.fields:
        if events[name].ndim == 1:
            fields = events[name].fields
            columns |= {f"{name}_{f}": np.array(events[name, f]) for f in fields} or {name: np.array(events[name])}
            continue
        columns[f"n{name}"] = np.array(ak.num(events[name]), "u4")
        columns |= {f"{name}_{field}": np.array(ak.flatten(events[name, field])) for field in events[name].fields}
    return columns


def write_columns(columns, name="in.h5", file_options=None, **options):
    with h5py.File(name, "a", **(file_options or {})) as file:
        for path, values in columns.items():
            file.create_dataset(path, data=values, **options)
    return name


def write_awkward(array, name="in.h5", group="events", change=lambda buffer: buffer):
    form, length, buffers = ak.to_buffers(array)
    write_columns({f"{group}/{key}": change(buffer) for key, buffer in buffers.items()}, name)
    with h5py.File(name, "a") as file:
        file.require_group(group).attrs.update(form=form.to_json(), length=length)
    return name


def awkward_pairs(leptons, min_pt, max_eta, opposite_charge=False):
    leptons = ak.values_astype(leptons, "f8")
    kept = leptons[(leptons.pt > min_pt) & (abs(leptons.eta) < max_eta)]
    passes = ak.num(kept) == 2
    if opposite_charge:
        passes = passes & (ak.prod(kept.charge, axis=1) < 0)
    a, b = kept[passes][:, 0], kept[passes][:, 1]
    squared = 2 * a.pt * b.pt * (np.cosh(a.eta - b.eta) - np.cos(a.phi - b.phi))
    return np.flatnonzero(ak.to_numpy(passes)), np.sqrt(ak.to_numpy(squared))


def check_output(events, cuts=CUTS):
    with h5py.File("out.h5") as file:
        assert {"electron", "muon"} & set(file) == {name.lower() for name in events.fields}
        for name in events.fields:
            event, mass = awkward_pairs(events[name], *cuts[name.lower()])
            assert len(event) > 0
            np.testing.assert_array_equal(file[name.lower()]["event"], event)
            np.testing.assert_allclose(file[name.lower()]["mass"], mass, rtol=1e-9, atol=1e-6)


def check_reads(events, *arguments, **options):
    """The program finds what Awkward does, in batches that cut across any chunks."""
    stdout = succeed("events", *arguments, "-o", "out.h5", "--overwrite", "--batch-bytes", 3000, **options)
    check_output(events)
    return stdout


def contents_of(path):
    """Returns every dataset and attribute of a result, apart from those that say how and from what it was made."""
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset) and not name.endswith(("sources/name", "analysis/record")):
            found[name] = item.dtype, item.shape, item[()].tolist() if item.dtype == object else item[()].tobytes()
        if name != "analysis/record":
            found.update({f"{name}@{key}": np.asarray(value).tolist() for key, value in item.attrs.items()})

    with h5py.File(path) as file:
        file.visititems(add)
    return found
