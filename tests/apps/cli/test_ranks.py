"""Under MPI, each command writes what one process does."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from analyses import EXAMPLES, rich_events
from event_files import flat_columns, write_awkward, write_columns
from frame_files import DARK, DARKS, make_frames, write_stack
from program import HAS_MPI, PROGRAM, fail, succeed
from root_files import write_root
from sky_files import random_maps, write_map

needs_mpi = pytest.mark.skipif(not HAS_MPI, reason="built without MPI")
MPIRUN = [
    "mpirun",
    "--quiet",
    "--oversubscribe",
    "--allow-run-as-root",
    "--bind-to",
    "none",
    "--mca",
    "btl",
    "self,vader",
]

ANALYSIS = """
weight = "genWeight"
objects.muons = { from = "Muon", keep = "pt > 20" }
cuts.trigger = "HLT_mu"
histograms.pt = { fill = "muons.pt", bins = [20, 0, 80] }
columns.kept = { entry = "entry", event = "event" }
skim.keep = ["muons", "Jet.pt", "MET"]
"""


def launch(ranks, *arguments, wrapper=()):
    command = [*MPIRUN, "-n", str(ranks), *wrapper, PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL)


def contents(path):
    found = {}

    def add(name, item):
        attributes = {key: np.asarray(value).tolist() for key, value in item.attrs.items() if key != "command_line"}
        values = item[()] if isinstance(item, h5py.Dataset) else np.empty(0)
        found[name] = (
            attributes,
            values.dtype,
            values.shape,
            values.tolist() if values.dtype == "O" else values.tobytes(),
        )

    with h5py.File(path) as file:
        add("/", file)
        file.visititems(add)
    return found


def check_same(ranks, *arguments):
    alone = succeed(*arguments, "-o", "alone.h5")
    before = set(Path().iterdir())
    together = launch(ranks, *arguments, "-o", "out.h5")
    assert (together.returncode, together.stderr) == (0, "")
    assert contents("out.h5") == contents("alone.h5")
    assert set(Path().iterdir()) == before | {Path("out.h5")}
    assert together.stdout.splitlines()[1:-1] == alone.splitlines()[1:-1]
    assert (f"{ranks} ranks" in together.stdout) == (ranks > 1)


def write_events(*sizes):
    return [
        write_columns(flat_columns(rich_events(size, seed)), f"{seed}.h5")
        if seed % 2
        else write_awkward(rich_events(size, seed), f"{seed}.h5")
        for seed, size in enumerate(sizes)
    ]


@needs_mpi
@pytest.mark.parametrize(
    ("ranks", "analysis"),
    [(1, "dilepton"), (2, "adl"), (3, "dilepton"), (4, "a.toml"), (3, EXAMPLES / "adl.toml")],
    ids=str,
)
def test_events(ranks, analysis, backend):
    Path("a.toml").write_text(ANALYSIS)
    options = ["--analysis", analysis, "--batch-bytes", 9000, "--first-event", 7, "--verify", "--backend", backend]
    check_same(ranks, "events", *write_events(300, 5, 0, 411), *options)


@needs_mpi
def test_root_files():
    Path("a.toml").write_text(ANALYSIS)
    inputs = [write_root(rich_events(200), step=120), write_root(rich_events(200, 2), "b.root", ntuple=True)]
    check_same(3, "events", *inputs, "--analysis", "a.toml", "--batch-bytes", 3000, "--verify")


@needs_mpi
def test_samples_with_variations_and_an_unreadable_file():
    write_events(200, 50, 90)
    Path("3.h5").write_text("nothing")
    samples = """normalisation = { luminosity = 1, generator_weight = 1 }
        samples = { a = { files = "[0-3].h5", cross_section = 2 }, b = { files = "1.h5", data = true } }
        variations.v."Muon.pt" = "Muon.pt + normal(entry, Muon)"
        """
    Path("a.toml").write_text(samples + ANALYSIS)
    check_same(3, "events", "--analysis", "a.toml", "--batch-bytes", 3000, "--skip-unreadable")


@needs_mpi
@pytest.mark.parametrize("analysis", ["dilepton", "a.toml"])
def test_more_ranks_than_events(analysis, backend):
    Path("a.toml").write_text(ANALYSIS)
    check_same(4, "events", *write_events(50), "--analysis", analysis, "--max-events", 2, "--backend", backend)


def acquisitions(count):
    inputs = [write_stack(make_frames(10 + 7 * i, seed=i), f"{i}.h5") for i in range(count)]
    return ["clusters", *inputs, "--dark", write_stack(DARK, "dark.h5"), "--pedestal-frames", DARKS]


@needs_mpi
@pytest.mark.parametrize(
    ("ranks", "inputs", "payload"), [(2, 5, "int32"), (3, 3, "none"), (4, 2, "float32"), (2, 1, "int16")]
)
def test_clusters(ranks, inputs, payload, backend):
    options = ["--payload", payload, "--batch-frames", 4, "--first-frame", 12 * (inputs > 2), "--verify"]
    check_same(ranks, *acquisitions(inputs), *options, "--backend", backend)


@needs_mpi
@pytest.mark.parametrize(
    ("ranks", "inputs", "operation"),
    [(2, 3, ["anafast"]), (4, 2, ["map2alm"]), (3, 4, ["smooth", "--fwhm-arcmin", 600])],
    ids=str,
)
def test_skies(ranks, inputs, operation, backend):
    maps = [random_maps(4, seed=i) for i in range(inputs)]
    maps[-1][:, :20] = -1.6375e30
    names = [write_map(f"{i}.h5", sky, "NESTED" if i % 2 else "RING") for i, sky in enumerate(maps)]
    check_same(ranks, "sht", *operation, *names, "--lmax", 8, "--verify", "--backend", backend)


@needs_mpi
def test_bandpowers_do_not_depend_on_the_ranks(backend):
    names = [write_map(f"{i}.h5", random_maps(4, seed=i)) for i in range(3)]
    options = ["--mask", write_map("mask.h5", random_maps(4, 1) ** 2), "--bin-width", 3, "--covariance"]
    check_same(2, "sht", "decouple", *names, *options, "--backend", backend)


@needs_mpi
def test_random_skies_do_not_depend_on_the_ranks(backend):
    Path("cl.txt").write_text("# l TT\n" + "".join(f"{degree} 1\n" for degree in range(9)))
    check_same(2, "sht", "synfast", *["cl.txt"] * 3, "--nside", 2, "--spectrum", "cl", "--backend", backend)


def check_fails(result, says):
    assert result.returncode == 1
    assert re.fullmatch(f"thresher: .*{says}.*\n", result.stderr), result.stderr
    assert Path("out.h5").read_text() == "earlier"
    assert not list(Path().glob(".*"))


@needs_mpi
@pytest.mark.parametrize("bad", [0, 2])
def test_one_ranks_error_ends_the_others(bad, backend):
    # In batches of one event, the other ranks' shares would take many minutes.
    succeed("simulate", "events", "-o", "good.h5", "-n", 200_000, "--layout", "flat")
    Path("bad.h5").write_bytes(Path("good.h5").read_bytes())
    with h5py.File("bad.h5", "a") as file:
        counts = file["nMuon"][:].astype("i4")
        counts[100_000 if bad else 3] = -1
        del file["nMuon"]
        file["nMuon"] = counts
    inputs = ["good.h5"] * 301
    inputs[100 * bad] = "bad.h5"
    Path("out.h5").write_text("earlier")
    options = ["-o", "out.h5", "--overwrite", "--batch-bytes", 1, "--backend", backend]
    check_fails(launch(3, "events", *inputs, *options), "bad.h5:/nMuon: the count of event")


@needs_mpi
def test_an_error_that_all_or_only_the_first_have():
    Path("out.h5").write_text("earlier")
    check_fails(launch(3, "events", "absent.h5", "-o", "out.h5", "--overwrite"), "absent.h5")
    check_fails(launch(3, *acquisitions(3), "-o", "out.h5"), "out.h5: exists")


@needs_mpi
@pytest.mark.parametrize(("number", "maps"), [(signal.SIGKILL, 2), (signal.SIGTERM, 2), (signal.SIGTERM, 1)], ids=str)
def test_a_signal_to_the_second_rank_leaves_no_result(number, maps):
    inputs = maps * [write_map("in.h5", random_maps(32))]
    # An idle rank notices only when the first has ended.
    job = ["sht", "anafast", *inputs, "--iter", "3000", "--lmax", "3000" if maps > 1 else "64", "-o", "out.h5"]
    noting = ["sh", "-c", 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$0" "$@"']
    with subprocess.Popen([*MPIRUN, "-n", "2", *noting, PROGRAM, *job], stdin=subprocess.DEVNULL) as process:
        while len(list(Path().glob(".*.partial"))) < 2 and process.poll() is None:
            time.sleep(0.002)
        os.kill(int(Path("pid1").read_text()), number)
        assert process.wait(timeout=60) != 0
    assert not Path("out.h5").exists()
    assert number == signal.SIGKILL or not list(Path().glob(".*"))


@needs_mpi
def test_work_that_is_not_shared_and_wrong_usage_come_once():
    result = launch(3, "simulate", "events", "-n", 100, "-o", "out.h5")
    assert (result.returncode, result.stdout.count("wrote")) == (0, 1)
    result = launch(3, "events", "--frobnicate")
    assert (result.returncode, result.stderr.count("thresher: ")) == (2, 1)


@needs_mpi
def test_ranks_with_commands_of_their_own_work_apart():
    inputs = write_events(30, 40)
    own = ["sh", "-c", 'exec "$0" events $OMPI_COMM_WORLD_RANK.h5 -o out$OMPI_COMM_WORLD_RANK.h5']
    assert launch(2, wrapper=own).returncode == 0
    for rank, name in enumerate(inputs):
        succeed("events", name, "-o", "alone.h5", "--overwrite")
        assert contents(f"out{rank}.h5") == contents("alone.h5")


def test_a_launcher_that_this_build_cannot_join():
    command = ["events", *write_events(30), "-o", "out.h5"]
    launched = os.environ | {"PMI_SIZE": "2", "OMPI_MCA_btl": "self"}
    fail(*command, says=["2 processes", "THRESHER_MPI=0"], env=launched)
    succeed(*command, env=launched | {"THRESHER_MPI": "0"})
