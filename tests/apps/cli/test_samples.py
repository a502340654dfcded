"""Samples and their normalisation, unreadable inputs, and the merging of runs."""

import gzip
import json
import math
import shutil
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from analyses import read
from event_files import contents_of, write_awkward
from nano_events import add_runs
from program import fail, succeed
from root_files import write_root

from benchmarks.peers.agc import nano_events

PARTS = [nano_events(size, seed) for seed, size in enumerate([150, 90, 120, 100])]
WEIGHTS = [np.array(part.genWeight, float) for part in PARTS]
SAMPLES = """
[samples]
mc = { files = "mc?.root", cross_section = 3 }
data = { files = "data.root", data = true }
"""
ANALYSIS = """weight = "genWeight * 2"
normalisation.luminosity = 50
cuts.jets = "count(Jet) >= 6 and (is_data or genWeight > -1e9)"
regions.hard = "sum(Jet.pt) > 400"
variations.jer."Jet.pt" = "Jet.pt * (1 + normal(event, Jet) / 9)"
histograms.h = { fill = "sum(Jet.pt) + where(is_data, 0, 0 * genWeight)", bins = [5, 0, 1000] }
histograms.truth = { fill = ["genWeight", "run"], bins = [[2, 0, 400], [1, 0, 9]], where = "not is_data" }
"""
COMMAND = ["events", "--analysis", "a.toml", "--overwrite", "--batch-bytes", 2000]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    add_runs(write_root(PARTS[0], folder / "mc0.root", step=50), genEventSumw=[4e4, 2e4], genEventCount=[200, 100])
    write_root(PARTS[1], folder / "mc1.root")
    add_runs(write_root(PARTS[2], folder / "mc2.root", step=50), genEventSumw_=[3e4])
    write_root(ak.without_field(PARTS[3], "genWeight"), folder / "data.root")
    return folder


@pytest.fixture(autouse=True)
def inputs(written, in_scratch_directory):
    shutil.copytree(written, ".", dirs_exist_ok=True)
    Path("a.toml").write_text(ANALYSIS + SAMPLES)


def check_simulation(files, generated, name="mc"):
    found = read(f"samples/{name}")
    assert found["scale"] == pytest.approx(150 / generated, rel=1e-15)
    passed = np.concatenate([WEIGHTS[i][ak.num(PARTS[i].Jet) >= 6] for i in files]) * 2 * found["scale"]
    assert list(found["cutflow"]["events"]) == [sum(len(PARTS[i]) for i in files), len(passed)]
    histogram = found["histograms"]["h"]
    for sums, name, power in (
        (found["cutflow"]["weights"], "counts", 1),
        (found["cutflow"]["variances"], "variances", 2),
    ):
        assert [sums[1], histogram[name].sum()] == pytest.approx(2 * [math.fsum(passed**power)], rel=1e-13)


def test_simulation_is_scaled_by_its_runs_trees_or_else_its_events(backend):
    summary = succeed(*COMMAND, "-o", "out.h5", "--verify", "--backend", backend)
    assert "no Runs tree has the generator weights of mc1.root," in summary
    check_simulation([0, 1, 2], 9e4 + WEIGHTS[1].sum())
    data = read("samples/data/histograms")
    assert data["h"]["counts"].sum() == ak.sum(ak.num(PARTS[3].Jet) >= 6)
    assert ("variations" in data["h"], data["truth"]["counts"].sum()) == (False, 0)
    succeed(*COMMAND, "-o", "out.h5", "--max-events", 50)
    assert read("samples/mc")["sum_of_weights"] == pytest.approx(2e4)


@pytest.mark.parametrize(
    ("normalisation", "sample", "generated"),
    [
        ("runs_tree = false", "", sum(map(math.fsum, WEIGHTS[:3]))),
        ("generator_weight = 1", "", 300 + 90 + 120),
        ("runs_tree = true", ", sum_of_weights = 7", 7),
    ],
)
def test_the_sum_of_weights_can_be_chosen(normalisation, sample, generated):
    samples = SAMPLES.replace("cross_section = 3", "cross_section = 3" + sample)
    Path("a.toml").write_text(f"{ANALYSIS}normalisation.{normalisation}\n{samples}")
    succeed(*COMMAND, "-o", "out.h5")
    check_simulation([0, 1, 2], generated)


def test_a_fileset_of_coffea_lists_the_samples():
    stepped = {"object_path": "Events", "steps": [[0, 40], [40, 90]], "num_entries": 90}
    fileset = {
        "/TT/RunII/NANOAODSIM": {"files": {"../mc0.root": "Events"}, "metadata": {"xsec": 3, "process": "tt"}},
        "old": {"files": ["../mc2.root"], "treename": "Events", "metadata": {"xsec": 3.0, "variation": "nominal"}},
        "stepped": {"files": {"../mc1.root": stepped}, "metadata": None},
        "bare": ["../data.root"],
        "run2": {"files": ["../data.root"], "metadata": {"isMC": False, "xsec": math.nan}},
    }
    Path("sets").mkdir()
    Path("sets/all.json.gz").write_bytes(gzip.compress(json.dumps(fileset).encode()))
    Path("a.toml").write_text(ANALYSIS + "samples = { stepped.cross_section = 3, bare.data = true }")
    succeed(*COMMAND, "-o", "out.h5", "sets/all.json.gz")
    check_simulation([0], 6e4, "TT_RunII_NANOAODSIM")
    check_simulation([2], 3e4, "old")
    check_simulation([1], WEIGHTS[1].sum(), "stepped")
    assert [read(f"samples/{name}")["is_data"] for name in ("bare", "run2")] == [1, 1]

    for part in ({"steps": [[0, 40]]}, {"steps": [[0, 30], [40, 90]]}, {"num_entries": None}):
        Path("part.json").write_text(json.dumps({"stepped": {"files": {"mc1.root": stepped | part}}}))
        fail(*COMMAND, "-o", "out.h5", "part.json", says=["'steps' of mc1.root"])


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (", cross_section = 3", "", "a.toml:10:1: the sample 'mc' needs a 'cross_section'"),
        ("mc?.root", "nc?.root", "a.toml:10:1: no file of 'mc' matches"),
        ('"mc?.root"', '["mc?.root", "./mc1.root"]', "twice"),
        ("genWeight * 2", "2", "a.toml:1:11: simulation is divided by the sum of genWeight"),
        ("normalisation.luminosity = 50", "", "needs the setting 'luminosity'"),
        ("is_data or ", "", "in the sample data: a.toml:3:35: there is no 'genWeight'"),
        ("= 50", '= 50\nnormalisation.generator_weight = "-genWeight"', "cannot be normalised"),
        ('where = "not is_data"', 'weight = "run"', "must have that factor too; write weight * ..."),
        ("regions.hard", 'variations.w.weight = "1.03"\nregions.hard', "a.toml:4:24: simulation is divided by"),
        ("genWeight * 2", "genWeight / abs(genWeight)", "once and with its size and sign; or else set"),
        ("genWeight * 2", "where(is_data, 1, where(genWeight < 0, -1, 1))", "once and with its size and sign"),
        ("genWeight * 2", "sqrt(genWeight**2)", "once and with its size and sign"),
        ('where = "not is_data"', 'weight = "weight * genWeight"', "once and with its size and sign; write"),
        ("= 50", '= 50\nnormalisation.generator_weight = "genWeight / abs(genWeight)"', "once and with its size"),
        ("regions.hard", 'variations.w.weight = "weight / genWeight"\nregions.hard', "once and with its size"),
        ("regions.hard", 'variations.jer.samples = "data"\nregions.hard', "this is data, which is not varied"),
    ],
)
def test_a_mistake_in_the_samples_is_reported(old, new, says):
    Path("a.toml").write_text((ANALYSIS + SAMPLES).replace(old, new))
    fail(*COMMAND, "-o", "out.h5", says=[says])


def test_a_variation_may_put_another_column_in_place_of_the_generator_weight():
    Path("a.toml").write_text(ANALYSIS + 'variations.other.weight = "weight * run / genWeight"\n' + SAMPLES)
    succeed(*COMMAND, "-o", "out.h5")
    found = read("samples/mc")
    varied = found["histograms"]["h"]["variations"]["other"]["counts"].sum()
    assert varied == pytest.approx(2 * found["scale"] * found["cutflow"]["events"][1])


def test_signs_alone_are_normalised_by_their_sum():
    settings = 'normalisation.generator_weight = "where(genWeight < 0, -1, 1)"\n'
    settings += 'values.sign = "genWeight / abs(genWeight)"\n'
    Path("a.toml").write_text(ANALYSIS.replace("genWeight * 2", "sign") + settings + SAMPLES)
    succeed(*COMMAND, "-o", "out.h5")
    assert read("samples/mc")["cutflow"]["weights"][0] == pytest.approx(150)


def test_a_file_without_events_counts_with_the_share_of_its_sample():
    add_runs(write_root(PARTS[0][:0], "mc1.root"), genEventSumw=[18e4])
    for count, generated in (270, 27e4), (30, 6e4 / 5 + 18e4 / 9):
        succeed(*COMMAND, "-o", "out.h5", "--max-events", count)
        assert read("samples/mc")["sum_of_weights"] == pytest.approx(generated)


def test_the_files_of_a_fileset_take_the_tree_of_the_analysis_and_come_once():
    Path("a.toml").write_text(ANALYSIS + 'samples.d = { data = true, tree = "Other" }')
    Path("all.json").write_text(json.dumps({"d": ["data.root"]}))
    fail(*COMMAND, "-o", "out.h5", "all.json", says=["Other"])
    Path("all.json").write_text(json.dumps({"d": ["data.root", str(Path.cwd() / "data.root")]}))
    fail(*COMMAND, "-o", "out.h5", "all.json", says=["twice"])


def merged_parts(count, *arguments):
    for part in range(count):
        succeed(*COMMAND, *arguments, "--part", f"{part}/{count}", "-o", f"part{part}.h5")
    succeed("merge", *(f"part{part}.h5" for part in reversed(range(count))), "-o", "merged.h5")
    return contents_of("merged.h5")


TABLES = 'skim.keep = ["event", "Jet.pt", "Muon.tightId"]\ncolumns.t.i = "entry"\n'


@pytest.mark.parametrize("tables", ["", TABLES], ids=["histograms", "tables"])
def test_parts_merge_to_the_bits_of_a_single_run(tables):
    Path("a.toml").write_text(ANALYSIS + tables + SAMPLES)
    succeed(*COMMAND, "-o", "out.h5")
    assert merged_parts(3) == contents_of("out.h5")
    fail("merge", "part0.h5", "part2.h5", "-o", "x.h5", says=["without 1/3"])
    fail("merge", "part0.h5", "part1.h5", "part2.h5", "part1.h5", "-o", "x.h5", says=["has events that part1.h5 has"])


def test_parts_merge_where_only_some_have_the_default_weight():
    Path("a.toml").write_text(
        'defaults.genWeight = 1.0\nnormalisation.luminosity = 1\ncuts.x = "run > 0"\n'
        'samples.mc = { files = ["mc1.root", "data.root"], cross_section = 1 }'
    )
    succeed(*COMMAND, "-o", "out.h5")
    assert read("samples/mc")["sum_of_weights"] == pytest.approx(WEIGHTS[1].sum() + 100)
    assert merged_parts(2) == contents_of("out.h5")


def test_runs_on_other_inputs_or_stretches_merge_too():
    names = write_awkward(PARTS[0], "a.h5"), "mc1.root"
    for output, arguments in {
        "out": names,
        "first": names[:1],
        "second": names[1:],
        "again": ["./a.h5"],
        "start": [*names, "--max-events", 170],
        "rest": [*names, "--first-event", 170],
    }.items():
        succeed("events", *arguments, "-o", f"{output}.h5")
    for files in ["first.h5", "second.h5"], ["rest.h5", "start.h5"]:
        assert "240 events from 2 files" in succeed("merge", *files, "-o", "merged.h5", "--overwrite")
        assert contents_of("merged.h5") == contents_of("out.h5")
    fail("merge", "out.h5", "second.h5", "-o", "x.h5", says=["has mc1.root, as an earlier file does"])
    fail("merge", "first.h5", "again.h5", "-o", "x.h5", says=["a.h5, as an earlier file does"])
    fail("merge", "first.h5", "second.h5", "-o", "a.h5", "--overwrite", says=["a.h5: is an input"])
    fail("merge", "first.h5", "a.h5", "-o", "x.h5", says=["a.h5: is no result"])
    succeed("events", "mc1.root", "-o", "other.h5", "--muon-min-pt", 30)
    fail("merge", "first.h5", "other.h5", "-o", "x.h5", says=["other.h5: cannot be merged with first.h5"])
    with h5py.File("second.h5", "a") as file:
        file["analysis/sums"][0] += 1
    fail("merge", "first.h5", "second.h5", "-o", "x.h5", says=["second.h5: is damaged"])
    fail("events", "a.h5", "-o", "x.h5", "--part", "2/2", status=2, says=["counts from 0/N"])
    fail("events", "a.h5", "--part", "2", "-o", "x.h5", status=2, says=["'2' is not like 0/100"])


def damage():
    """One file cannot be opened, and another is damaged only in its last events."""
    Path("mc1.root").write_bytes(Path("mc1.root").read_bytes()[:2000])
    with uproot.open("mc0.root") as file:
        place = int(file["Events/Jet_pt"].member("fBasketSeek")[2])
    with open("mc0.root", "r+b") as file:
        file.seek(place + 150)
        file.write(bytes(100))


def test_an_unreadable_file_fails_the_run_or_is_left_out_whole():
    Path("a.toml").write_text(ANALYSIS + TABLES + SAMPLES)
    damage()
    fail(*COMMAND, "-o", "out.h5", says=["mc1.root"])
    summary = succeed(*COMMAND, "-o", "out.h5", "--skip-unreadable", "--verify")
    assert "left out as unreadable: mc0.root, mc1.root" in summary
    check_simulation([2], 3e4)
    assert list(read("samples/mc/sources/skipped")) == [b"mc0.root", b"mc1.root"]
    assert list(read("samples/mc/skim/event-data")) == PARTS[2].event[ak.num(PARTS[2].Jet) >= 6].tolist()
    assert merged_parts(3, "--skip-unreadable") == contents_of("out.h5")
    Path("mc2.root").write_text("")
    fail(*COMMAND, "-o", "x.h5", "--skip-unreadable", says=["mc0.root: cannot be read, and nor can any other"])
