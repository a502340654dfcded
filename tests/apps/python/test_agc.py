"""The Analysis Grand Challenge, from its samples to the fit, and on executors."""

import multiprocessing
import os
import runpy
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import awkward as ak
import matplotlib as mpl
import numpy as np
import pytest
import thresher
import uproot
from analyses import EXAMPLES
from event_files import contents_of
from nano_events import agc_entries, jet_normals, write_agc
from program import PYTHONPATH, succeed
from root_files import write_root
from thresher import events

from benchmarks.peers.agc import AGC_SAMPLES, by_coffea, nano_events

mpl.use("agg")
NAMES = {"4j1b": "ht", "4j2b": "m_bjj"}


@pytest.fixture(scope="module")
def agc(tmp_path_factory):
    """Returns the folder with the example, its inputs and its result, and each sample's events."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("agc"))
        samples = write_agc(600)
        assert "single_top_tW" in succeed("events", "--analysis", "agc.toml", "-o", "agc.h5", "--verify")
    return folder, samples


def all_histograms(result):
    return {
        (name, region, variation): histogram
        for name, sample in result.samples.items()
        for region, own in NAMES.items()
        for nominal in [sample.regions[region].histograms[own]]
        for variation, histogram in {"nominal": nominal, **nominal.variations}.items()
    }


def test_the_example_gives_what_plain_loops_do(agc):
    found = all_histograms(events.Result(agc[0] / "agc.h5"))
    expected = {(name, *key): rows for name, own in agc[1].items() for key, rows in agc_entries(name, own).items()}
    assert found.keys() == expected.keys()
    for key, (values, weights) in expected.items():
        edges = [-np.inf, *np.linspace(50, 550, 26), np.inf]
        np.testing.assert_allclose(found[key].values(True), np.histogram(values, edges, weights=weights)[0], 1e-9, 1e-6)
        squares = np.bincount(np.digitize(values, edges) - 1, weights**2, 27)
        np.testing.assert_allclose(found[key].variances(True), squares, rtol=1e-12)


def test_hist_and_root_files_have_each_process_under_each_variation(agc):
    result = events.Result(agc[0] / "agc.h5")
    found, every = all_histograms(result), result.to_hist("ht", "4j1b")
    assert [axis.name for axis in every.axes] == ["x", "process", "variation"]
    assert (every.axes[0].label, len(every.axes["process"])) == ("HT [GeV]", 5)
    result.to_root("out.root")
    with uproot.open("out.root") as file:
        assert len(file.keys(filter_classname="TH1D")) == len(found)
        for process, variation, name, key in [
            ("ttbar", "nominal", "ttbar", ("ttbar", "4j1b", "nominal")),
            ("ttbar", "scale_down", "ttbar_scaleDown", ("ttbar_scaledown", "4j1b", "nominal")),
            ("wjets", "btag_var_2_up", "wjets_btag_var_2Up", ("wjets", "4j1b", "btag_var_2_up")),
            ("wjets", "ME_var", "wjets", ("wjets", "4j1b", "nominal")),
        ]:
            for theirs in (every[:, process, variation], file[f"4j1b/ht/{name}"]):
                np.testing.assert_array_equal(theirs.values(flow=True), found[key].values(True))
                np.testing.assert_array_equal(theirs.variances(flow=True), found[key].variances(True))
    with pytest.raises(FileExistsError):
        result.to_root("out.root")
    with pytest.raises(KeyError, match="there are ht in 4j1b"):
        result.to_hist("ht")


STACKED = """
normalisation.luminosity = 2
samples.a = { files = "in.root", cross_section = 100, process = "both" }
samples.b = { files = "in.root", cross_section = 300, process = "both" }
samples.c = { files = "in.root", cross_section = 100 }
samples.run1 = { files = "in.root", data = true }
samples.run2 = { files = "in.root", data = true }
variations.k = { weight = "weight * (1 + i / 10)", each = [-1, 1, 2], samples = "b" }
histograms.n = { fill = ["count(Jet)", "any(Muon.tightId)"], bins = [[3, 4, 10], { categories = { no = 0, yes = 1 } }] }
histograms.four = { fill = ["run", "run", "run", "run"], bins = [[1, 0, 2], [1, 0, 2], [1, 0, 2], [1, 0, 2]] }
"""


@pytest.mark.filterwarnings("ignore:no Runs tree")
def test_a_plot_stacks_the_processes_under_the_data():
    array = nano_events(300, 1)
    Path("a.toml").write_text(STACKED)
    write_root(array)
    result = events.run(analysis="a.toml", output="out.h5")
    jets, weights = np.array(ak.num(array.Jet)), np.array(array.genWeight, float)
    counts, unit, squares = (
        np.histogram(jets, 3, (3.5, 9.5), weights=(200 * weights / weights.sum()) ** power)[0] for power in (0, 1, 2)
    )
    _, _, axes, ratio = thresher.plot("out.h5", "out.png").axes
    lower, upper, band = (patch.get_data() for patch in axes.patches)
    np.testing.assert_allclose([lower.values, upper.values], [4 * unit, 5 * unit])
    np.testing.assert_allclose(band.values, 5 * unit + np.sqrt(11 * squares + (0.6 * unit) ** 2))
    np.testing.assert_allclose(band.baseline, 5 * unit - np.sqrt(11 * squares + (0.3 * unit) ** 2))
    np.testing.assert_allclose(ratio.containers[0].lines[0].get_ydata(), 2 * counts / (5 * unit))
    every = result.to_hist("n")
    np.testing.assert_allclose(every[:, sum, "both", "k_2"].values(), 4.6 * unit)
    assert list(every.axes["y"]) == ["no", "yes"]
    with pytest.warns(UserWarning, match="four is left out"):
        result.to_root("out.root")
    with uproot.open("out.root") as file:
        np.testing.assert_array_equal(file["n/data_obs"].values().sum(axis=1), 2 * counts)
        stored, own = file["n/c"], result.samples["c"].histograms["n"]
        assert own.values(True)[-1].any()
        np.testing.assert_array_equal(stored.values(flow=True), np.pad(own.values(True), [(0, 0), (1, 0)]))
        np.testing.assert_array_equal(stored.variances(flow=True), np.pad(own.variances(True), [(0, 0), (1, 0)]))


def test_any_executor_gives_the_bits_of_a_single_run(agc, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", PYTHONPATH)
    spawning = multiprocessing.get_context("spawn")
    for executor, parts in (ThreadPoolExecutor(3), 13), (ProcessPoolExecutor(1, spawning), None):
        with executor:
            events.run(analysis=agc[0] / "agc.toml", output="out.h5", overwrite=True, executor=executor, parts=parts)
        assert contents_of("out.h5") == contents_of(agc[0] / "agc.h5")
    assert os.listdir() == ["out.h5"]


def test_an_executor_fails_on_an_unreadable_file_unless_told_to_skip_it():
    Path("a.toml").write_text(
        'normalisation = { luminosity = 1, generator_weight = 1, runs_tree = false }\ncuts.x = "count(Jet) > 5"\n'
        f'samples.a = {{ files = ["in.root", "bad.root", "file://{Path.cwd()}/url.root"], cross_section = 30 }}'
    )
    write_root(nano_events(30, 1))
    for name in ("bad.root", "url.root"):
        Path(name).write_bytes(Path("in.root").read_bytes()[:900])
    with ThreadPoolExecutor(2) as executor:
        with pytest.raises(OSError, match=r"bad\.root"):
            events.run(analysis="a.toml", output="out.h5", executor=executor)
        assert not list(Path().glob("*.h5")) + list(Path().glob(".thresher*"))
        with pytest.warns(UserWarning, match="an input is left out"):
            result = events.run(analysis="a.toml", executor=executor, skip_unreadable=True)
        with pytest.raises(OSError, match="is an input"):
            events.run("in.root", output="in.root", overwrite=True, executor=executor)
    assert ([Path(name).name for name in result.skipped], result.samples["a"].scale) == (["bad.root", "url.root"], 1)


def test_a_dask_cluster_that_loses_a_worker_gives_the_bits_of_a_single_run(agc, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", PYTHONPATH)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        processes, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            for _ in range(6000):
                held, busy = client.has_what(), client.processing()
                if victims := [worker for worker in processes if busy.get(worker) and held.get(worker)]:
                    os.kill(processes[victims[0]], signal.SIGKILL)
                    return killed.append(victims[0])
                time.sleep(0.005)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        events.run(analysis=agc[0] / "agc.toml", output="out.h5", executor=client, parts=60)
        killer.join()
        assert len(killed) == 1
        events.run(analysis=agc[0] / "agc.toml", output="again.h5", executor=client.get_executor())
    assert contents_of("out.h5") == contents_of("again.h5") == contents_of(agc[0] / "agc.h5")


def test_the_example_gives_what_coffea_does(agc):
    pytest.importorskip("coffea")
    found = all_histograms(events.Result(agc[0] / "agc.h5"))
    for name, own in agc[1].items():
        theirs = sum(
            by_coffea(path, name, len(own), jet_normals) for path in sorted(Path(agc[0], "agc", name).iterdir())
        )
        for region in NAMES:
            for variation in theirs.axes[2]:
                ours, one = found.pop((name, region, variation)), theirs[:, region, variation]
                np.testing.assert_allclose(ours.values(True), one.values(flow=True), rtol=1e-11)
                np.testing.assert_allclose(ours.variances(True), one.variances(flow=True), rtol=1e-11)
    assert not found


def test_cabinetry_fits_the_example(monkeypatch):
    pytest.importorskip("cabinetry")
    write_agc(30_000)
    succeed("events", "--analysis", "agc.toml", "-o", "agc.h5")
    monkeypatch.setattr(sys, "argv", ["agc_fit.py", "agc.h5"])
    script = runpy.run_path(str(EXAMPLES / "agc_fit.py"))
    fit, place = script["fit"], script["place"]
    # These samples all have one shape, and the pseudodata lack single top, so ttbar must make up for that.
    single_top = sum(own["cross_section"] for name, own in AGC_SAMPLES.items() if name.startswith("single_top"))
    assert 0 < fit.uncertainty[place] < 0.3
    assert abs(fit.bestfit[place] - (1 - single_top / 729.84)) < 3 * fit.uncertainty[place]
