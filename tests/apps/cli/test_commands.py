import json
import os
import re
import shlex

import awkward as ak
import h5py
import numpy as np
import pytest
from event_files import CUTS, awkward_pairs, check_output, random_events, write_awkward
from program import ENGINES, fail, succeed

NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


def load_awkward(name):
    with h5py.File(name) as file:
        group = file["events"]
        return ak.from_buffers(group.attrs["form"], group.attrs["length"], {key: group[key][:] for key in group})


def test_the_dimuon_sample(data, backend):
    sample = data / "events" / "dimuon2012_awkward.h5"
    stdout = succeed("events", sample, "-o", "out.h5", "--verify", "--backend", backend)
    for words in [f"1000 events on {backend}", "muon pairs: 135", "no electrons", "verified", "36 in [88, 92)"]:
        assert words in stdout
    expected = json.loads((data / "events" / "dimuon2012_expected.json").read_text())["results"]["dilepton_muon"]
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["muon/mass"], expected["values"], rtol=1e-10)


def test_options_and_what_the_output_records(backend):
    events = random_events(5000)
    name = write_awkward(events, "it's $HOME.h5")
    command = ["events", name, "-o", "out.h5", "--backend", backend, "--opposite-charge", "--bins", "7"]
    command += [
        "--range",
        "10",
        "150.5",
        "--electron-min-pt",
        "25.5",
        "--electron-max-eta",
        "2",
        "--muon-max-eta",
        "inf",
    ]
    succeed(*command)
    cuts = {"electron": (25.5, 2, True), "muon": (20, np.inf, True)}
    check_output(events, cuts)

    with h5py.File("out.h5") as file:
        assert (file.attrs["thresher_format"], file.attrs["backend"]) == (1, backend)
        assert succeed("--version").split() == ["thresher", file.attrs["thresher_version"]]
        assert shlex.split(file.attrs["command_line"]) == ["thresher", *command]
        assert (list(file["sources/name"].asstr()), list(file["sources/offsets"])) == ([name], [0, 5000])
        assert dict(file["electron"].attrs) == {"min_pt": 25.5, "max_abs_eta": 2, "opposite_charge": 1}
        plot = file[file.attrs["default"]]
        plot = plot[plot.attrs["default"]]
        assert (plot.name, plot.attrs["NX_class"]) == ("/histograms/electron_mass", "NXdata")
        mass = awkward_pairs(events.Electron, *cuts["electron"])[1]
        counts, edges = np.histogram(mass, 7, (10, 150.5))
        np.testing.assert_array_equal(plot[plot.attrs["signal"]], counts, strict=True)
        np.testing.assert_array_equal(plot[plot.attrs["axes"]], edges, strict=True)
        assert (plot.attrs["underflow"], plot.attrs["overflow"]) == (sum(mass < 10), sum(mass >= 150.5))


def test_timings_name_stages_and_kernels(backend):
    stdout = succeed("events", write_awkward(random_events()), "-o", "out.h5", "--timings", "--backend", backend)
    calls = {name: int(count) for name, count in re.findall(r"^  (\S+) +[\d.]+ +(\d+)$", stdout, re.MULTILINE)}
    assert calls["read"] == calls["write"] >= 1
    assert calls["thresher::dilepton::select"] == 2


def test_simulated_z_decays_peak_at_the_z_mass():
    succeed("simulate", "events", "-o", "z.h5", "-n", "4e4")
    events = load_awkward("z.h5")
    succeed("events", "z.h5", "-o", "out.h5")
    check_output(events)
    quartiles = np.percentile(awkward_pairs(events.Muon, *CUTS["muon"], True)[1], [25, 50, 75])
    np.testing.assert_allclose(quartiles, [91.19 - 1.25, 91.19, 91.19 + 1.25], atol=0.25)


def test_the_benchmark_load_is_as_defined():
    succeed("simulate", "events", "-o", "load.h5", "-n", 50_000, "--model", "benchmark")
    events = load_awkward("load.h5")
    for name, passing in {"Electron": 0.0750, "Muon": 0.0703}.items():
        leptons = events[name]
        assert set(ak.num(leptons).to_list()) == set(range(1, 21))
        ranges = [(ak.min(leptons[field]), ak.max(leptons[field])) for field in ["pt", "eta", "phi"]]
        np.testing.assert_allclose(ranges, [(10, 100), (-3, 3), (0, 2 * np.pi)], atol=0.01)
        assert len(awkward_pairs(leptons, *CUTS[name.lower()])[0]) / len(events) == pytest.approx(passing, abs=0.004)


def test_a_seed_fixes_the_events_in_either_layout():
    def muon_pt(name, *options):
        succeed("simulate", "events", "-o", name, "-n", 20_000, *options)
        with h5py.File(name) as file:
            return file.get("Muon_pt", file.get("events/Muon_pt-data"))[:]

    first = muon_pt("a.h5", "--seed", 3)
    np.testing.assert_array_equal(
        muon_pt("b.h5", "--seed", 3, "--layout", "flat", "--dtype", "float32"), first.astype("f4"), strict=True
    )
    assert not np.array_equal(muon_pt("c.h5", "--seed", 4)[:9], first[:9])
    fail("simulate", "events", "-o", "a.h5", says=["--overwrite"])


def test_info_and_help_need_no_gpu():
    assert "Kokkos" in succeed("info", env=NO_GPU)
    assert "--opposite-charge" in succeed("events", "--help", env=NO_GPU)
    stdout = succeed("info", write_awkward(random_events()), env=NO_GPU)
    assert "reads 600 events from in.h5:/events (Awkward buffers)" in stdout
    assert "/events/node3-data: float32, contiguous" in stdout


def test_info_on_a_result_and_on_other_files():
    succeed("events", write_awkward(random_events()), "-o", "out.h5")
    stdout = succeed("info", "out.h5")
    assert "format 1" in stdout
    assert re.search(r"/histograms/muon_mass/edges +float64 \[101\]", stdout)
    assert "cannot read it" in succeed("info", "in.h5:/events/node3-data")
    fail("info", "absent.h5", says=["absent.h5"])


def test_a_backend_that_cannot_run_names_the_other_preset():
    command = ["events", write_awkward(random_events()), "-o", "out.h5", "--backend"]
    fail(*command, "cuda", env=NO_GPU, says=["no GPU is usable" if "cuda" in ENGINES else "cuda preset"])
    if ENGINES["openmp"] == ENGINES.get("cuda"):
        fail(*command, "openmp", env=NO_GPU, says=["needs a GPU even for OpenMP", "openmp preset"])


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ([], "subcommand"),
        (["evnets"], "'evnets' is not a command"),
        (["simulate"], "thresher simulate --help"),
        (["events", "in.h5"], "--output"),
        (["events", "-o", "out.h5"], "inputs"),
    ],
)
def test_wrong_usage(command, says):
    fail(*command, status=2, says=[says])


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("simulate events -n 10", "out.root"),
        ("simulate frames -n 1 --rows 8 --cols 8", "out.clust"),
        ("events in.h5", "OUT.ROOT"),
        ("events in.h5", "out.fits"),
        ("events in.h5", "out.h5.gz"),
        ("simulate sky --nside 2", "cl.txt"),
        ("simulate sky --nside 2", "sky.fits.gz"),
    ],
)
def test_an_outputs_name_never_lies_about_its_format(command, name):
    succeed("simulate", "events", "-n", 10, "-o", "in.h5")
    fail(*command.split(), "-o", name, status=2, says=[name, "is HDF5", ".h5"])
    succeed(*command.split(), "-o", "run.2024")
    assert h5py.is_hdf5("run.2024")
