"""The program chooses among the engines that its folder lists."""

import shutil
import subprocess
from pathlib import Path

import pytest
from program import BUILD, PROGRAM

(LIST,) = BUILD.glob("lib*/thresher/engines")
OWN = LIST.read_text().split()[0]
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()


def info_with(lines):
    """Runs a copy of the program, whose engines are the build's own and one that is damaged."""
    folder = LIST.parent.relative_to(BUILD)
    folder.mkdir(parents=True)
    (folder / "good.so").symlink_to(LIST.with_name(OWN))
    (folder / "damaged.so").write_bytes(b"not a library" * 100)
    if lines is not None:
        (folder / "engines").write_text(lines)
    Path("bin").mkdir()
    return subprocess.run([shutil.copy(PROGRAM, "bin"), "info"], capture_output=True, text=True)


@pytest.mark.parametrize("lines", ["damaged.so native\ngood.so native\n", "good.so native\ndamaged.so native\n"])
def test_an_engine_that_does_not_load_is_passed_over(lines):
    result = info_with(lines)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Kokkos" in result.stdout


@pytest.mark.skipif("sse2" not in CPU_FLAGS, reason="the levels are those of x86-64")
@pytest.mark.parametrize(("level", "flag"), [("x86-64-v2", "sse4_2"), ("x86-64-v3", "avx2"), ("x86-64-v4", "avx512vl")])
def test_an_engine_is_taken_only_where_the_cpu_has_its_level(level, flag):
    result = info_with(f"good.so {level}\n")
    assert ("Kokkos" in result.stdout) == (flag in CPU_FLAGS) == ("suits this CPU" not in result.stderr)


@pytest.mark.parametrize(("lines", "says"), [(None, "install thresher again"), ("damaged.so native\n", "damaged.so")])
def test_without_an_engine_the_error_names_the_cause(lines, says):
    result = info_with(lines)
    assert result.returncode == 1
    assert result.stderr.startswith("thresher: cannot load an engine")
    assert result.stderr.count("\n") == 1
    assert says in result.stderr
