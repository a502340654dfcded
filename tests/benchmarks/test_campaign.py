import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from program import BUILD, HAS_MPI, ROOT, backends

from benchmarks.campaign import RefusalError, layout, publish, results, tables
from benchmarks.campaign.steps import Choice, Step, choose

pytestmark = pytest.mark.skipif(not (BUILD / "stamp.json").exists(), reason="built without the benchmarks")

SMALL = [
    "--elements",
    "1e5",
    "--events",
    "2^12",
    "--collisions",
    "1000",
    "--frames",
    "20",
    "--repetitions",
    "2",
    "--threads",
    "1",
    "--allow-busy-gpu",
]
PAGE = "a\n<!-- generated: vector -->\nold\n<!-- end -->\nb\n"


def campaign(*arguments, build=BUILD, **settings):
    command = [sys.executable, "-m", "benchmarks.campaign", "--build", build, "-o", "out", *arguments]
    environment = os.environ | settings | {"PYTHONPATH": f"{ROOT}:{os.environ.get('PYTHONPATH', '')}"}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def write_script(path, body):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{body}\n")
    Path(path).chmod(0o755)


def wrapped_build(before="", **stamp):
    """A build whose benchmark program first runs some shell code."""
    write_script("build/bin/thresher_benchmarks", f'{before}\nexec "{BUILD}/bin/thresher_benchmarks" "$@"')
    Path("build/bin/thresher").symlink_to(BUILD / "bin" / "thresher")
    Path("build/stamp.json").write_text(json.dumps(read("stamp.json", BUILD) | {"sources": {}} | stamp))
    return "build"


def read(name, folder=Path("out")):
    return json.loads((folder / name).read_text())


def test_a_campaign_writes_every_repetition_and_can_be_published():
    result = campaign(*SMALL, "--steps", "dot_f64", "dilepton_[fc][6io]*", build=wrapped_build())
    assert result.returncode == 0, result.stdout + result.stderr
    with open("out/results.csv") as file:
        rows = [row for row in csv.DictReader(file) if (row["work"], row["implementation"]) == ("dot_f64", "thresher")]
    assert [(row["repetition"], row["state"]) for row in rows] == len(backends()) * [
        ("0", "cold"),
        ("1", "warm"),
        ("2", "warm"),
    ]
    assert {row["bytes"] for row in rows} == {"1600000"}
    assert {"commit", "dirty", "compiler", "kokkos", "cpu", "gpu", "driver"} <= read("env.json").keys()

    summary = results.sum_up(results.load(Path("out/results.csv")))
    by_name = {step.name: figures for step, figures in summary.items()}
    peer, ours = by_name["dilepton_f64/openmp/awkward"], by_name["dilepton_f64/openmp/thresher"]
    assert (peer.checksum, peer.bytes) == (pytest.approx(ours.checksum, rel=1e-12), ours.bytes)
    assert "copy/openmp/ceiling" in by_name
    assert Path("out/tables.md").read_text() in result.stdout
    assert "Awkward" in result.stdout
    assert layout.DIFFERS not in result.stdout

    Path("docs").mkdir()
    Path("docs/performance.md").write_text(PAGE)
    publish.publish(Path("out"), Path())
    assert Path("docs/performance.md").read_text() == PAGE.replace("old\n", tables.sections(summary)["vector"])
    assert sorted(path.name for path in Path("benchmarks/results").glob("*/*")) == sorted(publish.KEPT)
    assert "is not empty" in campaign(*SMALL, build="build").stderr
    assert campaign(*SMALL, "--append", "--steps", "m[ia][nx]_f32", "dot_f64", build="build").returncode == 0
    longer = results.load(Path("out/results.csv"))
    assert {step.work for step in longer.keys() - summary.keys()} == {"min_f32", "max_f32"}
    assert len(read("manifest.json")["steps"]) == len(longer)
    Path("docs/performance.md").write_text(PAGE.replace("vector", "machine"))
    publish.publish(Path("out"), Path())
    assert Path("docs/performance.md").read_text().splitlines()[2:-2] == [tables.machine(read("env.json")).strip()]
    assert "minimum" in Path("docs/performance.svg").read_text()


def test_aare_and_thresher_count_the_same_clusters():
    result = campaign(*SMALL, "--steps", "clusters_3x3/openmp/*", build=wrapped_build())
    assert result.returncode == 0, result.stdout + result.stderr
    ours, peer, threaded = results.sum_up(results.load(Path("out/results.csv"))).values()
    assert threaded.checksum == pytest.approx(peer.checksum, rel=0.02)
    assert ours.checksum == peer.checksum == pytest.approx(2 * 2330, rel=0.02)


def test_each_command_runs_at_two_sizes_and_on_ranks():
    result = campaign(*SMALL, "--repetitions", "1", "--nside", "8", "--steps", "[!n]*_command", "*_ranks")
    assert result.returncode == 0, result.stdout + result.stderr
    sizes = {(step.work, step.size) for step in results.load(Path("out/results.csv"))}
    assert sizes >= {("photons_command", 50), ("photons_command", 500), ("anafast_command", 3), ("anafast_command", 8)}
    floors = {step.work: figures for step, figures in publish.summary_of(Path("out")).items() if step.size == 8}
    assert floors["skyfile_reading"].checksum == floors["skyfile_command"].bytes > 3 * 4 * 768
    assert "reading alone" in result.stdout
    assert (("analysis_ranks", 2**11) in sizes, "1 rank " in result.stdout) == (HAS_MPI, HAS_MPI)


def test_a_nanoaod_is_analysed_beside_its_floor_from_inputs_that_were_made_before():
    options = [*SMALL, "--repetitions", "1", "--inputs", "kept", "--steps", "nanoaod_lz4*", "nanoaod_hdf5*"]
    assert campaign(*options, "--inputs-only").returncode == 0
    made = {path: path.stat().st_mtime_ns for path in Path("kept").glob("*/*")}
    assert (sorted(path.name for path in made), Path("out").exists()) == (["0.baskets", "0.h5", "0.root"], False)
    result = campaign(*options)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "decompressing alone" in result.stdout
    assert len(results.load(Path("out/results.csv"))) == 3
    assert {path: path.stat().st_mtime_ns for path in Path("kept").glob("*/*")} == made


@pytest.mark.skipif(not HAS_MPI, reason="built without MPI")
def test_ranks_can_run_from_another_build_of_the_same_sources():
    write_script(
        "cpu/bin/thresher", f'echo "$1$OMPI_COMM_WORLD_SIZE" >>"{Path.cwd()}/calls"\nexec "{BUILD}/bin/thresher" "$@"'
    )
    shutil.copy(BUILD / "stamp.json", "cpu")
    options = [*SMALL, "--ranks-build", "cpu", "--steps", "analysis_ranks", "analysis_command"]
    assert "different sources" in campaign(*options, build=wrapped_build()).stderr
    assert campaign(*options).returncode == 0
    assert set(Path("calls").read_text().split()) == {"info", "events1"}


@pytest.mark.skipif(not (BUILD / "python").exists(), reason="built without the Python package")
def test_python_is_timed_beside_cpp_and_beside_uproot():
    result = campaign(*SMALL, "--steps", "python_*/openmp/*")
    assert result.returncode == 0, result.stdout + result.stderr
    sums = {step.work: figures.checksum for step, figures in publish.summary_of(Path("out")).items()}
    assert 25 < sums["python_file_root"] < sums["python_file_uproot_alone"] == 2**10
    assert all(words in result.stdout for words in ("synthesising a map", ", C++", ", Python", "uproot, 1 core"))


def test_ducc_and_thresher_transform_alike_and_a_later_campaign_replaces_only_its_own_tables():
    Path("docs").mkdir()
    Path("docs/performance.md").write_text(PAGE)
    build = wrapped_build()
    for steps in ("min_f32/openmp/thresher", "sht_*_spin2/openmp/*", "max_f32/openmp/thresher"):
        shutil.rmtree("out", ignore_errors=True)
        result = campaign(*SMALL, "--nside", "8", "--steps", steps, build=build)
        assert (result.returncode, layout.DIFFERS in result.stdout) == (0, False), result.stdout + result.stderr
        publish.publish(Path("out"), Path())
    kept = publish.sources_of(sorted(Path("benchmarks/results").iterdir()))
    assert (sorted(kept), len(list(Path("benchmarks/results").iterdir()))) == (["ducc", "vector"], 2)
    assert {step.implementation for step in publish.summary_of(kept["ducc"])} == {"thresher", "ducc0"}
    page = Path("docs/performance.md").read_text()
    assert ("maximum" in page, "minimum" in page) == (True, False)


def test_steps_that_crash_or_hang_do_not_stop_the_rest():
    build = wrapped_build('case "$*" in *=^min_*) kill -SEGV $$ ;; *=^max_*) exec sleep 99 ;; esac')
    result = campaign(*SMALL, "--timeout", "5", "--steps", "m*_f32/openmp/thresher", build=build)
    assert (result.returncode, "2 of 4 steps failed" in result.stderr) == (1, True)
    errors = {step["work"]: step["error"] for step in read("manifest.json")["steps"]}
    assert errors == {"copy": None, "min_f32": "exit status -11", "max_f32": "timed out after 5 s", "moments_f32": None}
    assert "moments_f32" in Path("out/results.csv").read_text()
    with pytest.raises(RefusalError, match="failed steps"):
        publish.publish(Path("out"), Path())
    Path("docs").mkdir()
    Path("docs/performance.md").write_text(PAGE)
    publish.publish(Path("out"), Path(), allow_gaps=True)
    assert "moments, float32" in Path("docs/performance.md").read_text()


def test_a_dry_run_lists_the_choice_and_writes_nothing():
    result = campaign("--dry-run", "--steps", "sum_f32/openmp/thresher", "--elements", "10", "2^5", "--threads", "3")
    assert result.stdout.splitlines() == [
        f"{name} (size {size}, threads 3)"
        for name in ("copy/openmp/ceiling", "sum_f32/openmp/thresher")
        for size in (10, 32)
    ]
    assert "no step matches 'sum'" in campaign("--steps", "sum").stderr
    assert campaign("--elements", "0").returncode == 2
    assert "no finished build" in campaign(build=".").stderr
    assert not list(Path().iterdir())


def test_a_stale_build_is_refused_unless_allowed():
    assert "core/src/pipeline.cpp" in read("stamp.json", BUILD)["sources"]
    build = wrapped_build(sources={"core/src/pipeline.cpp": "0" * 64})
    assert "core/src/pipeline.cpp changed after the build" in campaign(*SMALL, build=build).stderr
    assert not Path("out").exists()
    assert campaign(*SMALL, "--allow-stale", "--steps", "copy", build=build).returncode == 0
    assert read("env.json")["stale"]


@pytest.mark.parametrize(("query", "says"), [("compute-apps", "process 77 is using it"), ("utilization", "77% in use")])
def test_a_busy_gpu_is_refused_unless_allowed(query, says):
    build = wrapped_build('case "$*" in *list_tests*) echo copy/cuda/ceiling/manual_time; exit ;; esac')
    write_script("tools/nvidia-smi", f'case "$*" in *{query}*) echo 77 ;; *name*) echo "A GPU, 1.2" ;; esac')
    path = f"{Path('tools').resolve()}:{os.environ['PATH']}"
    assert says in campaign("--steps", "copy", build=build, PATH=path).stderr
    assert not Path("out").exists()
    campaign(*SMALL, "--steps", "copy", build=build, PATH=path)
    assert (read("env.json")["gpu"], read("env.json")["driver"]) == ("A GPU", "1.2")


def test_each_peer_on_a_cpu_meets_thresher_on_the_same_sky_or_events_on_both_backends():
    runners = ("cuda/thresher", "openmp/thresher")
    peers = {"healpy_anafast": "healpy", "bandpowers": "pymaster", "nanoaod_lzma_command": "rdataframe"}
    names = [f"{work}/{runner}" for work, peer in peers.items() for runner in (*runners, f"openmp/{peer}")]
    steps = choose(names, Choice(["*"], [1], [1], [10**7], [1], [4096], None))
    ran = {(step.name, step.size) for step in steps}
    assert all((f"{s.work}/{ours}", s.size) in ran for s in filter(layout.is_peer, steps) for ours in runners)
    assert ran >= {("nanoaod_lzma_command/cuda/thresher", 5 * 10**7), ("bandpowers/cuda/thresher", 2048)}


def test_a_peer_is_named_where_it_is_ahead_on_the_same_cores_or_of_the_gpu():
    def leads(seconds_of_aare):
        times = {
            Step("clusters_3x3", "cuda", "thresher", 1000, None): 100,
            Step("clusters_3x3", "openmp", "thresher", 10, 4): 2,
            Step("clusters_3x3", "openmp", "thresher", 10, 1): 8,
            Step("clusters_3x3", "openmp", "aare-mt", 10, 4): seconds_of_aare,
        }
        summary = {step: results.Figures(seconds, 0, 0, 0, None, 0, 0) for step, seconds in times.items()}
        return " ".join(tables.leads_of_peers({"finder": summary}).split())

    sentence = "- aare on 4 cores is ahead of thresher on {} in the cluster finder. It takes {}% less time for "
    sentence += '"3x3 clusters".'
    assert leads(3) == "No peer is ahead in any table."
    assert leads(1.5) == sentence.format("4 cores", 25)
    assert leads(0.5) == f"{sentence.format('4 cores', 75)} {sentence.format('the GPU', 50)}"


def test_the_performance_page_shows_the_kept_results():
    page = (ROOT / "docs" / "performance.md").read_text()
    assert {match[2] for match in publish.MARKED.finditer(page)} == {*tables.TABLES, "machine", "leads"}
    assert publish.page_with(sorted((ROOT / "benchmarks" / "results").iterdir()), page) == page


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(2.841e-6, "2.84 µs"), (9.997e-3, "10.0 ms"), (99.96e-3, "100 ms"), (999.7e-6, "1.00 ms"), (425.4, "425 s")],
)
def test_a_duration_is_rounded_before_its_unit_is_chosen(seconds, text):
    assert layout.duration(seconds) == text
