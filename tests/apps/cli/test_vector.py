import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import fail, succeed


@pytest.mark.parametrize("length", [1, 1001, 2**22 + 5])
def test_the_vectors_and_their_moments_are_numpys(backend, length):
    summary = succeed("vector", "-n", length, "-o", "v.h5", "--backend", backend, "--verify")
    with h5py.File("v.h5") as file:
        a, b, c, y, out = (file[name][:] for name in ("a", "b", "c", "y", "out"))
    assert (a.dtype, a.shape) == (np.float32, (length,))
    np.testing.assert_array_equal(c, a + b)
    a, b = a.astype(float), b.astype(float)
    np.testing.assert_allclose(y, 2.5 * a + b, rtol=1e-7)
    np.testing.assert_allclose(out, np.sqrt(a**2 + 1) + np.sin(a), rtol=5e-7)
    for name, values in {"a": a, "b": b}.items():
        assert f"{name}: mean {values.mean():.6f}, standard deviation {values.std():.6f}" in summary
    assert f"on {backend}" in summary
    assert "differ by at most 0 " in summary


def test_the_seed_is_42_unless_named():
    def moments(*options):
        return re.findall("mean .*", succeed("vector", "-n", 1000, *options))

    assert moments() == moments("--seed", 42) != moments("--seed", 43)
    assert not list(Path().iterdir())


def test_a_failed_check_fails_the_command_and_writes_nothing(backend):
    fail("vector", "-n", 1000, "--rtol", 0, "--atol", 0, "-o", "v.h5", "--backend", backend, says=["c = a + b failed"])


def test_timings_name_each_phase_and_kernel(backend):
    summary = succeed("vector", "-n", 1000, "--timings", "--backend", backend)
    calls = {name: int(count) for name, count in re.findall(r"^  (\S+) +[\d.]+ +(\d+)$", summary, re.MULTILINE)}
    for name in ("start", "draw", "run_add", "run_axpy", "run_transform", "references", "verify"):
        assert calls[name] == 1
    assert not any(name.startswith("Kokkos") for name in summary.split())
    assert (calls["thresher::vector::normal"], calls["thresher::vector::axpy"]) == (2, 1)


def test_lengths_that_cannot_be_are_refused(backend):
    fail("vector", "-n", 0, status=2, says=["'0' is not a whole number"])
    fail("vector", "-n", 2**36, "--backend", backend, says=["needs 1280.0 GiB"])
