"""The ways in which an array reaches the kernels."""

from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import program
import pytest

# "staged" takes NumPy's arrays through the copies that CUDA needs, on a machine without it.
NAMES = ["openmp", "staged", "torch", *(["cuda", "cuda-cupy", "cuda-torch"] if "cuda" in program.backends() else [])]


@dataclass
class Kind:
    type: type
    make: Any

    def back(self, array):
        """Checks that it is of this kind."""
        assert isinstance(array, self.type)
        if hasattr(array, "cpu"):
            assert array.device == self.make(np.zeros(1)).device
            return array.cpu().numpy()
        return array.get() if hasattr(array, "get") else array


@contextmanager
def kind_named(name, monkeypatch):
    import thresher

    on_gpu = name.startswith("cuda")
    kind = Kind(np.ndarray, np.array)
    if name == "staged":
        monkeypatch.setattr("thresher._call.STAGED", {"openmp"})
    elif name.endswith("cupy"):
        cupy = pytest.importorskip("cupy")
        kind = Kind(cupy.ndarray, cupy.array)
    elif name.endswith("torch"):
        torch = pytest.importorskip("torch")
        kind = Kind(torch.Tensor, lambda values: torch.tensor(np.array(values), device="cuda" if on_gpu else "cpu"))
    with thresher.backend("cuda" if on_gpu else "openmp"):
        yield kind
