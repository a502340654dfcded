import csv
import re
from pathlib import Path

import pytest
from profiles import DRAM, SM, TIME, findings, report, write_log
from program import fail

WHOLE = [
    "details.csv",
    "details.txt",
    "details_renamed.txt",
    "details_renamed_de_DE.txt",
    "raw.csv",
    "raw_base_units_renamed.csv",
]
# Longest first: microseconds, bound, and the fault that the kernel was built to have.
PLANTED = {
    "demo::local_array": (1082, "memory", "local_memory"),
    "demo::fp64_chain": (1018, "compute", None),
    "demo::fill": (632, "latency", "low_occupancy"),
    "demo::bank_conflicts": (525, "memory", "bank_conflicts"),
    "demo::sum": (390, "latency", "small_grid"),
    "demo::small_grid": (198, "latency", "small_grid"),
    "demo::stream": (183, "memory", None),
    "demo::strided": (81, "memory", "uncoalesced"),
}
FAULTS = {"uncoalesced", "bank_conflicts", "local_memory", "small_grid", "low_occupancy"}


@pytest.mark.parametrize("name", WHOLE)
def test_each_export_shows_each_planted_fault_and_no_other(data, name):
    kernels = report(data / "ncu" / name)
    assert list(kernels)[:8] == list(PLANTED)
    assert len(kernels) == 11
    for label, (microseconds, bound, fault) in PLANTED.items():
        kernel = kernels[label]
        assert (kernel["launches"], kernel["bound"]) == (1, bound)
        assert kernel["seconds"] == pytest.approx(1e-6 * microseconds, rel=0.006)
        assert FAULTS.intersection(findings(kernel)) == {fault} - {None}
        assert kernel["healthy"] == (fault is None) == (not kernel["findings"])


@pytest.mark.parametrize("name", [*WHOLE, "raw_one_kernel.txt"])
def test_each_export_gives_the_same_metrics(data, name):
    kernels = report(data / "ncu" / name)
    assert kernels["demo::stream"]["metrics"]["grid_size"] == 262144
    assert kernels["demo::stream"]["healthy"]
    for label, exact in report(data / "ncu" / "raw_base_units_renamed.csv").items():
        for key, value in kernels[label]["metrics"].items() if label in PLANTED.keys() & kernels.keys() else ():
            if value is None:
                assert name.startswith("details"), key
            else:
                assert value == pytest.approx(exact["metrics"][key], rel=0.01, abs=0.006), (label, key)


def in_locale(text, group, decimal):
    number = re.compile(r'(?<=["\s])\d[\d,]*(\.\d+)?(?="|$)', re.MULTILINE)
    marks = str.maketrans({",": group, ".": decimal})
    return number.sub(lambda match: match[0].translate(marks), text)


@pytest.mark.parametrize(
    "name", ["details.txt", "details.csv", "raw.csv", "raw_base_units_renamed.csv", "raw_one_kernel.txt"]
)
@pytest.mark.parametrize("marks", [(".", ","), (" ", ","), ("\u202f", ","), ("\u2019", "."), ("", "."), ("", ",")])
def test_any_locale_gives_the_same_report(data, name, marks):
    Path("in").write_text(in_locale((data / "ncu" / name).read_text(), *marks))
    assert report("in") == report(data / "ncu" / name)


@pytest.mark.parametrize("name", ["details.txt", "details.csv", "raw.csv"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_a_byte_order_mark_and_other_output_change_nothing(data, name, line_end):
    noise = '==PROF== Connected to process 982\n==WARNING== x\nID of the run: 7, "first"\n12,13\nDuration us 5\n'
    noise += "Kernel: axpy took 3 ms\nid,kernel name,time\n1,a,2\nSolver, Invocations 3\n"
    text = (data / "ncu" / name).read_text()
    for contents in ("\ufeff" + text, noise + text + "==PROF== Disconnected\n"):
        Path("in").write_text(contents, newline=line_end)
        assert report("in") == report(data / "ncu" / name)


@pytest.mark.parametrize("name", ["details.csv", "raw.csv"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheets_copy_with_its_rows_sorted(data, name, separator):
    with (data / "ncu" / name).open() as file:
        header, *rows = csv.reader(file)
    with Path("in.csv").open("w") as file:
        csv.writer(file, delimiter=separator).writerows(
            [header, *sorted(rows, key=lambda row: (row[0] != "", row[14]))]
        )
    assert report("in.csv") == report(data / "ncu" / name)


@pytest.mark.parametrize("second", ["details.csv", "raw.csv", "details.txt"])
def test_two_exports_in_one_file_add_up(data, second):
    Path("in").write_text((data / "ncu" / "details.csv").read_text() + (data / "ncu" / second).read_text())
    stream = report("in")["demo::stream"]
    assert (stream["launches"], stream["seconds"]) == (2, pytest.approx(2 * 183.46e-6, rel=1e-4))


def test_a_log_in_other_spellings_and_without_times():
    metrics = {
        "sm__throughput.avg_pct_of_peak_sustained_elapsed": "12.5 %",
        "DRAM__THROUGHPUT.avg_pct_of_peak_sustained_elapsed": "89.856%",
        "FBSP.TriageCompute." + DRAM: "1 %",
        "l2__hit_rate.pct": "4",
        "sass__inst_executed_op_shared_ld.sum": "89,856 inst",
        "sm__warps_active.avg_pct_of_peak_sustained_active": "n/a %",
        "launch__grid_size": "",
    }
    kernels = report(write_log(("first", metrics), ("second(float*, int)", {"other__metric.sum": 1})))
    assert list(kernels) == ["first", "second(float*, int)"]
    collected = {key: value for key, value in kernels["first"]["metrics"].items() if value is not None}
    assert collected == {
        "sm_throughput_percent": 12.5,
        "dram_throughput_percent": 89.856,
        "l2_hit_rate_percent": 4,
        "shared_loads": 89856,
    }
    assert (kernels["first"]["seconds"], kernels["first"]["healthy"]) == (None, True)
    assert (kernels["second(float*, int)"]["bound"], kernels["second(float*, int)"]["findings"]) == ("unknown", [])


@pytest.mark.parametrize(
    "names",
    [
        ("SM [%]", "Memory [%]", "SOL DRAM", "SOL L2 Cache", "Duration"),
        ("SOL SM", "SOL Memory", "SOL FB", "SOL L2", "Duration"),
        ("sm__sol_pct", "gpu__compute_memory_sol_pct", "fbpa__sol_pct", "ltc__sol_pct", "gpu__time_duration"),
    ],
)
def test_the_names_of_older_releases(names):
    rows = zip(names, ["%", "%", "%", "%", "usecond"], ["20.50", "88.25", "87.75", "31.50", "80.25"], strict=True)
    lines = ["  copy(float*), 2020-Mar-01 10:00:00, Context 1, Stream 7", "    Section: GPU Speed Of Light"]
    Path("old.txt").write_text(
        "\n".join(lines + [f"    {name:<50}{unit:>15}{value:>20}" for name, unit, value in rows])
    )
    kernel = report("old.txt")["copy(float*)"]
    found = [kernel["metrics"][f"{unit}_throughput_percent"] for unit in ("sm", "memory", "dram", "l2")]
    assert (found, kernel["bound"], kernel["seconds"]) == (
        [20.5, 88.25, 87.75, 31.5],
        "memory",
        pytest.approx(80.25e-6),
    )


def test_an_ambiguous_number_needs_another_number_or_an_option():
    write_log(("k", {TIME: "89,856 us", "CUDA version": "12.4"}))
    fail("profile", "report", "log.txt", says=["log.txt", "'89,856' is ambiguous", "--decimal"])
    assert report("log.txt", "--decimal", "point")["k"]["seconds"] == pytest.approx(89856e-6)
    assert report("log.txt", "--decimal", "comma")["k"]["seconds"] == pytest.approx(89.856e-6)
    assert report(write_log(("k", {TIME: "89,856 us", SM: "1,5 %"})))["k"]["seconds"] == pytest.approx(89.856e-6)


def test_the_innermost_range_names_a_kokkos_kernel_but_not_a_librarys():
    def launch(symbol, *ranges):
        stack = "".join(f"  <{depth},{name}>\n" for depth, name in enumerate(ranges))
        return f"  {symbol} (1, 1, 1)x(1, 1, 1), Context 1, Stream 7, Device 0, CC 9.0\n{stack} Duration us 1\n"

    kokkos = "void Kokkos::Impl::cuda_parallel_launch_local_memory<F>(T1)"
    Path("in").write_text(launch(kokkos, "outer", "a/b, <c>") + launch("gemm(int)", "outer") + launch(f"x/y/{kokkos}"))
    assert list(report("in")) == ["a/b, <c>", "gemm(int)", "x/y"]


@pytest.mark.parametrize(
    ("contents", "says"),
    [
        (b"", "in: no kernels"),
        (b"==PROF== Connected\n==WARNING== No kernels were profiled.\n", "in: no kernels"),
        (b'"ID","Kernel Name","gpu__time_duration.sum"\n"","","us"\n', "in: no kernels"),
        (b'"ID","Kernel Name","gpu__time_duration.sum"\n"","","us"\n"0","k","12', "in:3: this row is cut short"),
        (b'"ID","Kernel Name","gpu__time_duration.sum"\n"","","us"\n"0","k"', "in:3: this row is cut short"),
        (b"Kernel: k\ngpu__time_duration.sum: 12\n", "in:2: gpu__time_duration.sum has no unit"),
        (b"Kernel: k\ngpu__time_duration.sum: 12 cycle\n", "unknown unit 'cycle'"),
        (b"Kernel: k\nlaunch__grid_size: 2.5 million\n", "unknown unit 'million'"),
        (b"Kernel: k\n" + b"=" * 80 + b"\nName: l\nlaunch__grid_size: 2\n", "in:4: a line 'Kernel: name' must"),
        (b"0: k (1, 1, 1)x(1, 1, 1), Context 1, Stream 7\n0: Duration us 3\n", "nothing in front"),
        (b"Kernel: k\nlaunch__grid_size: many\n", "'many', not a number"),
        (b"  k (1, 1, 1)x(1, 1, 1), Device 0, CC 9.0, Invocations 3\n", "--print-summary"),
        ("Kernel: k\n".encode("utf-16"), "not UTF-8"),
        pytest.param(b"x" * (2**24 + 1), "longer than 16 MiB", id="long line"),
        pytest.param(b"Kernel: k\n" * 1_000_001, "more than 1000000 launches", id="many launches"),
    ],
)
def test_a_file_that_cannot_be_read_gets_one_error_and_no_page(contents, says):
    Path("in").write_bytes(contents)
    fail("profile", "report", "in", "--html", "page.html", says=[says])


def test_a_path_that_is_no_file():
    fail("profile", "report", "absent.csv", says=["absent.csv: No such file"])
    fail("profile", "report", ".", says=["is a directory"])
