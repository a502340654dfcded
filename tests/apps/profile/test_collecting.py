import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from profiles import report
from program import BUILD, PROGRAM, backends, fail, run, succeed

SPY = BUILD / "lib" / "libthresher_nvtx_spy.so"
TOOL = next(BUILD.glob("lib*/libthresher_nvtx.so"), None)
pytestmark = pytest.mark.skipif(TOOL is None, reason="built without NVTX")

STAND_IN = """
import json, os, sys
arguments = sys.argv[1:]
if "-i" in arguments:
    assert os.environ["LC_ALL"] == "C"
    print(open(arguments[arguments.index("-i") + 1]).read())
else:
    json.dump({"arguments": arguments, "tool": os.environ["KOKKOS_TOOLS_LIBS"]}, open("called.json", "w"))
    print("==PROF== Connected", "the program's own line", sep="\\n")
    open(arguments[arguments.index("-o") + 1], "w").write("Kernel: k\\ngpu__time_duration.sum: 5 us")
"""


def write_ncu(body):
    Path("ncu").write_text(f"#!{sys.executable}\n{body}")
    Path("ncu").chmod(0o755)
    return os.environ | {"PATH": str(Path.cwd())}


@pytest.mark.skipif(not SPY.exists(), reason="only a build with the tests has the spy")
def test_the_tool_gives_nvtx_each_kernel_inside_its_phase(backend):
    spy = {"NVTX_INJECTION64_PATH": str(SPY)}
    command = ("vector", "-n", 1000, "--backend", backend, "--timings")
    assert "nvtx" not in succeed(*command, env=os.environ | spy)
    tool = dict.fromkeys(["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"], str(TOOL))
    result = run(*command, env=os.environ | spy | tool)
    assert result.returncode == 0
    stack, seen = [], set()
    for line in result.stdout.splitlines():
        if line.startswith("nvtx push "):
            stack.append(line.split()[2].removeprefix("thresher::vector::"))
            seen.add("/".join(stack))
        elif line == "nvtx pop":
            stack.pop()
    assert stack == []
    assert {
        "start",
        "draw/normal",
        "run_add/add",
        "run_axpy/axpy",
        "run_transform/root_plus_sine",
        "references",
        "verify",
    } <= seen


def test_run_passes_the_command_as_it_is_and_keeps_the_report():
    command = ["./a program", "$HOME; `x`", "--json", "-o", ""]
    options = ["--json", "-o", "kept.ncu-rep", "--ncu-option=--launch-count=3"]
    result = run("profile", "run", *options, "--", *command, env=write_ncu(STAND_IN))
    assert (result.returncode, result.stderr) == (0, "the program's own line\n")
    assert json.loads(result.stdout)["kernels"][0]["name"] == "k"
    called = json.loads(Path("called.json").read_text())
    assert called["arguments"][-6:] == ["--launch-count=3", *command]
    assert "--nvtx" in called["arguments"]
    assert TOOL.samefile(called["tool"])
    assert list(report("kept.ncu-rep", "--ncu", "./ncu")) == ["k"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("print('==ERROR== ERR_NVGPUCTRPERM - no permission'); exit(1)", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("print('==ERROR== The application returned an error code (3).'); exit(3)", "returned an error code (3)"),
        ("import os; os.abort()", "status 134"),
        ("pass", "launched no CUDA kernel"),
    ],
)
def test_a_run_that_fails_says_why_and_leaves_nothing(body, says):
    environment = write_ncu(body) | {"TMPDIR": str(Path.cwd())}
    fail("profile", "run", "-o", "kept.ncu-rep", "--html", "page.html", "--", "program", env=environment, says=[says])


def test_the_report_is_kept_when_the_program_fails():
    result = run("profile", "run", "-o", "kept.ncu-rep", "--", "program", env=write_ncu(STAND_IN + "    exit(3)"))
    assert (result.returncode, "status 3; what was collected is in kept.ncu-rep" in result.stderr) == (1, True)
    assert list(report("kept.ncu-rep", "--ncu", "./ncu")) == ["k"]


def test_without_ncu_the_message_says_what_to_install():
    nowhere = os.environ | {"PATH": "/nonexistent"}
    Path("a.ncu-rep").write_bytes(b"NVR\0")
    fail("profile", "run", "--", "program", env=nowhere, says=["install NVIDIA Nsight Compute", "--ncu"])
    fail("profile", "report", "a.ncu-rep", env=nowhere, says=["install NVIDIA Nsight Compute"])
    fail("profile", "run", status=2, says=["command"])


@pytest.mark.skipif("cuda" not in backends() or not shutil.which("ncu"), reason="needs a GPU and ncu")
def test_the_real_ncu_gives_labels_and_every_metric():
    assert "check passed" in succeed("profile", "run", "-o", "kept.ncu-rep", "--", PROGRAM, "vector")
    kernels = report("kept.ncu-rep")
    add = kernels["thresher::vector::add"]
    assert (add["launches"], add["metrics"]["needed_sectors"]) == (1, 3 * 2**24 * 4 // 32)
    assert None not in add["metrics"].values()
    assert kernels["thresher::vector::normal"]["launches"] == 2
