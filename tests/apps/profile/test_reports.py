from html.parser import HTMLParser
from pathlib import Path

import pytest
from profiles import DRAM, SM, TIME, findings, report, write_log
from program import fail, run, succeed

OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"
HIT_RATE = "lts__t_sector_hit_rate.pct"
SHARED = "smsp__sass_inst_executed_op_shared_ld.sum"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"
LOCAL = "smsp__sass_inst_executed_op_local_ld.sum"
GRID = "launch__grid_size"


@pytest.mark.parametrize(
    ("metrics", "bound", "expected"),
    [
        ({SM: 5, DRAM: 89, HIT_RATE: 2, OCCUPANCY: 20, SHARED: 9e6}, "memory", []),
        ({SM: 5, DRAM: 70, HIT_RATE: 2}, "memory", ["dram_bound", "low_l2_hit_rate"]),
        ({SM: 5, DRAM: 70, HIT_RATE: 90}, "memory", ["dram_bound"]),
        ({SM: 95, DRAM: 70, OCCUPANCY: 20}, "compute", []),
        ({SM: 59, DRAM: 59, OCCUPANCY: 20, HIT_RATE: 2}, "latency", ["low_occupancy", "low_sm_throughput"]),
        ({SM: 70, DRAM: 9, SHARED: 9e6}, "compute", ["shared_memory_traffic"]),
        ({SHARED: 1000, CONFLICTS: 7000}, "unknown", ["bank_conflicts"]),
        ({SHARED: 1000, CONFLICTS: 70}, "unknown", []),
        ({LOCAL: 1e6}, "unknown", ["local_memory"]),
        ({LOCAL: 8, GRID: 9000, "launch__block_size": 256}, "unknown", []),
        ({GRID: 4, "launch__sm_count": 132, OCCUPANCY: 3}, "unknown", ["small_grid"]),
        ({SM: 5}, "unknown", []),
        ({DRAM: 85}, "memory", []),
    ],
)
def test_findings_come_only_where_they_explain_the_time(metrics, bound, expected):
    kernel = report(write_log(("k", metrics)))["k"]
    assert (kernel["bound"], findings(kernel)) == (bound, expected)
    assert all(
        finding["evidence"] and finding["remedy"] and "nan" not in finding["evidence"] for finding in kernel["findings"]
    )


def test_launches_of_a_label_combine_by_their_time():
    short = {TIME: "1 ms", SM: 10, SHARED: 5, LOCAL: 1, GRID: 2}
    long = {TIME: "3000 us", SM: 50, SHARED: 7, GRID: 900}
    kernels = report(write_log(("once", {TIME: "3.5 ms"}), ("twice", short), ("untimed", {SM: 1}), ("twice", long)))
    assert list(kernels) == ["twice", "once", "untimed"]
    assert (kernels["twice"]["launches"], kernels["twice"]["seconds"]) == (2, pytest.approx(4e-3))
    metrics = kernels["twice"]["metrics"]
    assert metrics["sm_throughput_percent"] == pytest.approx(40)
    assert (metrics["shared_loads"], metrics["local_loads"], metrics["grid_size"]) == (12, 1, 900)


def test_the_table_ranks_and_explains(data):
    lines = succeed("profile", "report", data / "ncu" / "raw.csv").splitlines()
    assert lines[7].split() == ["7", "183.5", "us", "4.5%", "1", "8.9%", "88.8%", "86.7%", "memory", "demo::stream"]
    assert lines[lines.index("7. demo::stream") + 1] == "   healthy: DRAM runs at 89% of its peak"
    assert lines[lines.index("8. demo::strided") + 2].startswith("   * uncoalesced: 78% of the sectors")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_the_page_stands_alone_and_plots_the_kernels_under_their_roofs(data):
    succeed("profile", "report", data / "ncu" / "raw.csv", "--html", "page.html")
    page = Page("page.html")
    assert len(page.all("svg")) == 2
    assert {"DRAM, 4811 GB/s", "FP64, 33.5 TFLOP/s"} <= set(page.texts)
    assert not any(
        "src" in attributes or not attributes.get("href", "#").startswith("#") for _, attributes in page.tags
    )
    assert {link["href"] for link in page.all("a")} == {"#" + section["id"] for section in page.all("section")}
    # demo::fp64_chain, second in rank, lies on the second roof.
    plot = page.tags[page.tags.index(("svg", page.all("svg")[0])) :]
    circle = plot[plot.index(("a", {"href": "#k2"})) + 1][1]
    roof = [line for line in page.all("line") if line["class"] == "roof"][1]
    assert float(circle["cy"]) == pytest.approx(float(roof["y1"]), abs=1)

    fail("profile", "report", data / "ncu" / "details.txt", "--html", "page.html", says=["page.html", "exists"])
    succeed("profile", "report", data / "ncu" / "details.txt", "--html", "page.html", "--overwrite")
    assert len(Page("page.html").all("circle")) == 11


def test_names_stay_text():
    name = "<script>alert('x')</script> & \"{0}\" \x1b[2J é"
    log = write_log((name, {TIME: "1 ms", SM: 5, DRAM: 5}), path="<b>.txt")
    assert list(report(log)) == [name]
    assert "\x1b" not in succeed("profile", "report", log) + succeed("profile", "diff", log, log)
    succeed("profile", "report", log, "--html", "page.html")
    page = Page("page.html")
    assert not page.all("script")
    assert {name, log} <= set(page.texts)
    fail("profile", "report", log, "--html", log, "--overwrite", says=["input"])


def write_times(path, **microseconds):
    return write_log(*((name, {TIME: f"{time} us"}) for name, time in microseconds.items()), path=path)


def test_diff_fails_only_for_a_kernel_that_got_slower():
    write_times("before", steady=1000, gains=1000, loses=1000, tiny=2, old=5)
    write_times("after", steady=1040, gains=500, loses=1100, tiny=3, new=9)
    result = run("profile", "diff", "before", "after")
    assert (result.returncode, result.stderr) == (1, "thresher: 1 of 6 kernels got more than 5% slower\n")
    assert [line.split()[-3:] for line in result.stdout.splitlines()[1:]] == [
        ["-50.0%", "faster", "gains"],
        ["+10.0%", "SLOWER", "loses"],
        ["+4.0%", "same", "steady"],
        ["-", "added", "new"],
        ["-", "removed", "old"],
        ["+50.0%", "same", "tiny"],
    ]
    succeed("profile", "diff", "before", "after", "--threshold", 11)
    fail("profile", "diff", "before", "after", "--threshold", 11, "--noise-us", 0, says=["1 of 6"])


def test_diff_takes_different_forms_and_refuses_what_it_cannot_compare(data):
    lines = succeed(
        "profile", "diff", data / "ncu" / "raw.csv", data / "ncu" / "details_renamed_de_DE.txt"
    ).splitlines()
    assert sum(" same " in line and "demo::" in line for line in lines) == 8
    fail(
        "profile",
        "diff",
        write_times("a", k=99, init=1),
        write_times("b", other=99, init=1),
        says=["in common", "--nvtx"],
    )
    fail("profile", "diff", "a", write_log(("k", {SM: 1}), ("k", {TIME: "1 us"})), says=["log.txt: k has no time"])
    fail("profile", "diff", "a", "a", "--threshold", "-1", status=2, says=["--threshold"])
