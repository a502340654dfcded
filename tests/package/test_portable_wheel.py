"""These hold for a wheel of `make wheel`, once it is installed with its extra `cuda`. `make check-wheel` runs them."""

import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from program import BUILD, ENGINES, ROOT, succeed

LIBRARIES = BUILD.parent / "thresher.libs"
pytestmark = pytest.mark.skipif(not LIBRARIES.exists(), reason="THRESHER_BUILD_DIR names no portable wheel's package")


def test_it_takes_only_the_c_library_from_the_system():
    allowed = {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libgcc_s", "libz"}
    for binary in (BUILD / "bin/thresher", *BUILD.rglob("*.so")):
        lines = subprocess.check_output(["ldd", binary], text=True).splitlines()
        outside = {line.split(".so")[0].strip() for line in lines if "=>" in line and str(BUILD.parent) not in line}
        # NVIDIA's cuFFT and libzmq link the system's C++ runtime.
        may_use_it = binary.name.startswith("cuda-") or any("libzmq" in line for line in lines)
        assert outside - allowed <= ({"libstdc++"} if may_use_it else set()), binary


def test_the_manual_lists_all_that_is_bundled():
    (listed,) = BUILD.parent.glob("thresher-*.dist-info/licenses/conda-forge.txt")
    names = [line.split()[0] for line in listed.read_text().splitlines()]
    manual = (ROOT / "docs/installing.md").read_text()
    assert "hdf5" in names
    assert [name for name in names if f"`{name}`" not in manual] == []
    assert all(listed.with_name(f"LICENSE.{name}").stat().st_size > 1000 for name in ("ducc", "kokkos", "nanobind"))


def test_it_opens_the_newest_format_of_h5py():
    with h5py.File("map.h5", "w", libver="latest") as file:
        file.create_dataset("map", data=np.full(768, 2.0), chunks=(100,), compression="gzip")
        file["map"].attrs["ORDERING"] = "RING"
    succeed("sht", "anafast", "map.h5", "-o", "cl.h5")
    with h5py.File("cl.h5") as file:
        assert file["cl"][0, 0] == pytest.approx(16 * np.pi, rel=1e-4)


@pytest.mark.skipif("cuda" not in ENGINES, reason="this wheel has no CUDA")
def test_without_a_gpu_python_computes_on_openmp_and_says_so_once():
    code = "import thresher; print(thresher.vector.sum([1, 2]), thresher.vector.sum([3]))\n"
    code += "with thresher.backend('cuda'): pass"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert result.stdout == "3.0 3.0\n"
    assert result.stderr.count("RuntimeWarning: thresher computes on OpenMP, as no GPU is usable") == 1
    assert "ValueError: the backend is 'cuda', but no GPU is usable" in result.stderr
