"""Runs the built program as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("THRESHER_BUILD_DIR", ROOT / "build" / "openmp")).resolve()
DATA = Path(os.environ.get("THRESHER_DATA_DIR", ROOT.parent / "shared" / "data")).resolve()
sys.path.insert(0, str(BUILD / "python"))
PYTHONPATH = os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")]))
PROGRAM = BUILD / "bin" / "thresher"
(ENGINE_LIST,) = BUILD.glob("lib*/thresher/engines")
ENGINES = {line.split()[0]: ENGINE_LIST.with_name(line.split()[-1]) for line in ENGINE_LIST.read_text().splitlines()}
"""The last engine that is listed for each backend. That for OpenMP runs on most CPUs."""
IS_SANITIZED = "ASAN_OPTIONS" in os.environ


def run(*arguments, **options):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def fail(*arguments, status=1, says=(), **options):
    """Expects one line of error with all of `says`, and no change to the working directory."""
    before = set(Path().rglob("*"))
    result = run(*arguments, **options)
    assert result.returncode == status, result.stdout + result.stderr
    assert result.stderr.startswith("thresher: ")
    assert result.stderr.count("\n") == 1, result.stderr
    for words in says:
        assert words in result.stderr
    assert set(Path().rglob("*")) == before


def installed_with(lines):
    """Returns a copy of the program, whose list of engines has these lines."""
    folder = Path("copy") / ENGINE_LIST.parent.relative_to(BUILD)
    folder.mkdir(parents=True)
    if lines is not None:
        (folder / "engines").write_text("".join(f"{line}\n" for line in lines))
    Path("copy/bin").mkdir()
    Path("thresher.libs").symlink_to(BUILD.parent / "thresher.libs")  # A wheel's program needs those beside it.
    return shutil.copy(PROGRAM, "copy/bin")


def backends():
    line = next(line for line in succeed("info").splitlines() if line.startswith("backends"))
    return line.replace(",", "").split()[1:]


HAS_MPI = "MPI       yes" in succeed("info")
