"""Packs a wheel from a Git URL, and uses it in a clean environment outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from program import BUILD, ROOT

ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GIT_"))}


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
    return result.stdout


def build_options():
    """Finds Kokkos and the libraries where this build did, and takes the compiled files from it."""
    wanted = ("Kokkos_ROOT:", "KokkosKernels_ROOT:", "CMAKE_PREFIX_PATH:", "THRESHER_CACHE_DIR:", "THRESHER_CUDA_ARCH:")
    wanted += ("CMAKE_CXX_COMPILER:", "THRESHER_ENABLE_", "THRESHER_TRILINOS")
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    settings = [line for line in lines if line.startswith(wanted)]
    defines = [f"{line.split(':')[0]}={line.split('=', 1)[1]}" for line in settings]
    # Without tests, a build would make a second Kokkos, from PyPI.
    cache = Path(next(line for line in lines if line.startswith("THRESHER_CACHE_DIR:")).split("=", 1)[1])
    defines = [each for each in defines if not each.endswith("=")]
    defines += [f"THRESHER_TRILINOS_ARCHIVE={archive}" for archive in cache.glob("trilinos_*.tar.gz")]
    defines += [f"PREBUILT={BUILD}", f"CMAKE_PROJECT_thresher_INCLUDE={ROOT}/tests/package/prebuilt.cmake"]
    settings = [f"cmake.define.{define}" for define in defines]
    return [
        f"--config-settings={each}" for each in (*settings, "build.targets=prebuilt", "install.components=prebuilt")
    ]


def test_the_installed_package_runs_the_main_jobs():
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns("build", ".*", "__pycache__"))
    for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "copy"]):
        run("git", "-C", "source", *step)
    run(sys.executable, "-m", "venv", "clean")
    run("clean/bin/pip", "wheel", "--no-deps", f"git+{Path('source').absolute().as_uri()}", *build_options())
    shutil.rmtree("source")
    run("clean/bin/pip", "install", *Path().glob("thresher-*.whl"))

    version = run("clean/bin/python", "-c", "import thresher; print('thresher', thresher.__version__)")
    assert run("clean/bin/thresher", "--version") == version
    (package,) = Path("clean").glob("lib/*/site-packages/thresher")
    assert {"py.typed", "_core.pyi"} <= set(os.listdir(package))
    assert any(package.glob("lib*/libthresher_nvtx.so")) == any(BUILD.glob("lib*/libthresher_nvtx.so"))
    run("clean/bin/thresher", "simulate", "sky", "-o", "sky.h5", "--nside", "4")
    assert "wrote cl.fits" in run("clean/bin/thresher", "sht", "anafast", "sky.h5", "-o", "cl.fits")
    ENVIRONMENT["PATH"] = f"{Path('clean/bin').absolute()}:{ENVIRONMENT['PATH']}"
    for example, prints in [("clusters", "1200 ADU"), ("events", "91 GeV"), ("sht", "about 2"), ("vector", "3.14")]:
        assert prints in run("clean/bin/python", ROOT / "docs" / "examples" / f"{example}.py")
