"""Other packages bring their own HDF5, CFITSIO, OpenMP and CUDA into the process, in any order."""

import importlib.util
import os
import subprocess
import sys

import pytest
import thresher
from program import PYTHONPATH

NEIGHBOURS = [name for name in ("h5py", "healpy", "torch", "cupy") if importlib.util.find_spec(name)]

STEPS = {
    "neighbours": f"import {', '.join(NEIGHBOURS)}",
    "thresher": "import thresher",
    "use": "assert thresher.vector.sum([1, 2]) == 3",
}

WORK = """
import sys
import numpy as np

random = np.random.default_rng(1)
sky = random.normal(size=12 * 16**2)
healpy.write_map("map.fits", sky, dtype=float)
frames = np.full((3, 40, 60), 1000, np.uint16)
frames[:, 20, 30] += 1200
h5py.File("run.h5", "w").create_dataset("frames", data=frames, compression="gzip").file.close()
darks = random.normal(1000, 10, (1000, 40, 60)).astype(np.uint16)
h5py.File("dark.h5", "w").create_dataset("frames", data=darks).file.close()

for backend in thresher.backends():
    with thresher.backend(backend):
        thresher.sht.run("anafast", "map.fits", output=f"{backend}.fits", verify=True)
        assert np.allclose(healpy.read_cl(f"{backend}.fits"), healpy.anafast(sky), rtol=1e-9, atol=0)
        thresher.clusters.run("run.h5", dark="dark.h5", output=f"{backend}.h5", verify=True)
        assert list(h5py.File(f"{backend}.h5")["clusters/x"]) == [30] * 3
        assert thresher.vector.sum(np.arange(1e6)) == 499999500000

has_gpu = "cuda" in thresher.backends()
if "torch" in sys.modules:
    for device in ["cpu", "cuda"][: 1 + has_gpu]:
        values = torch.arange(1e6, dtype=torch.float64, device=device)
        assert float(thresher.vector.sum(values * 2)) == 2 * float(values.sum()) == 999999000000
if "cupy" in sys.modules and has_gpu:
    assert float(thresher.vector.sum(cupy.fft.fft(cupy.ones(64)).real)) == 64
"""


@pytest.mark.parametrize("order", ["neighbours thresher", "thresher neighbours", "thresher use neighbours"])
def test_all_work_in_one_process(order):
    code = "\n".join(STEPS[step] for step in order.split()) + WORK
    environment = os.environ | {"PYTHONPATH": PYTHONPATH, "OMP_NUM_THREADS": "3"}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300, env=environment)
    assert result.returncode == 0, result.stderr
    assert all(os.path.exists(f"{backend}.h5") for backend in thresher.backends())
