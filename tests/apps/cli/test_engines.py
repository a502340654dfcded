"""The program chooses among the engines that its folder lists."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from program import ENGINES, ROOT, fail, installed_with, succeed

GOOD = ENGINES["openmp"]
FOR_CPU = f"openmp native 0 {GOOD}"
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
FOR_SM_90 = Path(os.environ.get("THRESHER_CUDA_ENGINE", GOOD.with_name("cuda-sm_90.so")))
VECTOR = ["vector", "-n", 1000]

needs_an_engine_without_cuda = pytest.mark.skipif(ENGINES.get("cuda") == GOOD, reason="this build's engine needs a GPU")
needs_sm_90 = pytest.mark.skipif(not FOR_SM_90.exists(), reason="THRESHER_CUDA_ENGINE names no engine for sm_90")


@pytest.fixture
def damaged():
    Path("damaged.so").write_bytes(b"not a library" * 100)
    return Path("damaged.so").absolute()


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """Makes the environment of a machine whose GPU has that compute capability. With 0 it has none."""
    folder = tmp_path_factory.mktemp("driver")
    subprocess.run(
        ["cc", "-shared", "-fPIC", ROOT / "tests/support/fake_driver.c", "-o", folder / "libcuda.so.1"], check=True
    )
    path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    return lambda gpu, version=13000: (
        os.environ | {"LD_LIBRARY_PATH": path, "FAKE_GPU": str(gpu), "FAKE_VERSION": str(version)}
    )


@pytest.mark.parametrize("order", [1, -1])
def test_an_engine_that_does_not_load_is_passed_over(order, damaged):
    program = installed_with([f"openmp native 0 {damaged}", FOR_CPU][::order])
    assert f"OpenMP    {GOOD}" in succeed("info", executable=program)


@pytest.mark.skipif("sse2" not in CPU_FLAGS, reason="the levels are those of x86-64")
@pytest.mark.parametrize(("level", "flag"), [("x86-64-v2", "sse4_2"), ("x86-64-v3", "avx2"), ("x86-64-v4", "avx512vl")])
def test_an_engine_is_taken_only_where_the_cpu_has_its_level(level, flag):
    program = installed_with([f"openmp {level} 0 {GOOD}"])
    if flag in CPU_FLAGS:
        assert "Kokkos" in succeed("info", executable=program)
    else:
        fail("info", executable=program, says=["suits this CPU"])


@pytest.mark.parametrize(("is_listed", "says"), [(False, "install thresher again"), (True, "damaged.so")])
def test_without_an_engine_the_error_names_the_cause(is_listed, says, damaged):
    program = installed_with([f"openmp native 0 {damaged}"] if is_listed else None)
    fail("info", executable=program, says=["thresher: cannot load an engine", says])


@needs_an_engine_without_cuda
@pytest.mark.parametrize(
    ("gpu", "says"),
    [
        (0, "no GPU is usable: no CUDA-capable device"),
        (70, "is for sm_120, sm_86, sm_80, but the GPU is Fake 0 (sm_70)"),
        (90, "but the GPU is Fake 0 (sm_90)"),
        (80, "sm_80.so: cannot open"),
        (89, "sm_86.so: cannot open"),
        (121, "sm_120.so: cannot open"),
    ],
)
def test_where_cuda_cannot_run_openmp_does_and_says_why(gpu, says, driver):
    program = installed_with([*(f"cuda native {each} sm_{each}.so" for each in (120, 86, 80)), FOR_CPU])
    machine = {"executable": program, "env": driver(gpu)}
    summary = succeed(*VECTOR, **machine).splitlines()[0]
    assert "on openmp" in summary
    assert says in summary
    assert says in succeed("info", **machine)
    fail(*VECTOR, "--backend", "cuda", says=[says], **machine)


@needs_an_engine_without_cuda
@pytest.mark.parametrize(
    "command", [[*VECTOR, "--backend", "openmp"], ["events", "--help"], ["simulate", "events", "-n", 9, "-o", "e.h5"]]
)
def test_the_driver_is_started_only_for_cuda(command, driver):
    machine = {"executable": installed_with(["cuda native 90 absent.so", FOR_CPU]), "env": driver(90)}
    assert "absent.so" not in succeed(*command, **machine)
    assert not Path("started").exists()
    assert "thresher[cuda]" in succeed(*VECTOR, **machine)
    assert Path("started").exists()


@needs_an_engine_without_cuda
@needs_sm_90
@pytest.mark.parametrize(
    ("gpu", "version", "says"),
    [
        (90, 13010, ["backends  cuda, openmp", "for sm_90", "Fake 0, sm_90, 80 GiB"]),
        (90, 11080, ["backends  openmp", "too old: it runs CUDA 11.8"]),
        (80, 13000, ["backends  openmp", "is for sm_90, but the GPU is Fake 0 (sm_80)"]),
    ],
)
def test_a_cuda_engine_is_held_against_the_gpu_and_its_driver(gpu, version, says, driver):
    machine = {"executable": installed_with([f"cuda native 0 {FOR_SM_90}", FOR_CPU]), "env": driver(gpu, version)}
    info = succeed("info", **machine)
    assert all(words in info for words in says), info
    if "backends  openmp" in says:
        assert says[1] in succeed(*VECTOR, **machine)


@needs_an_engine_without_cuda
@pytest.mark.parametrize(
    ("data", "job"),
    [
        (["events", "-n", 1000], ["events", "in.h5"]),
        (["frames", "--rows", 20, "--cols", 20], ["clusters", "in.h5", "--dark", "in.h5"]),
        (["sky", "--nside", 8], ["sht", "anafast", "in.h5"]),
        (None, VECTOR),
    ],
)
def test_a_second_engine_verifies_the_first(data, job, driver):
    """A copy of the engine stands in for that of the GPU, and has a Kokkos of its own as that would."""
    program = installed_with(["cuda native 90 copy.so", FOR_CPU])
    shutil.copy(GOOD, next(Path().rglob("engines")).with_name("copy.so"))
    if data:
        succeed("simulate", *data, "-o", "in.h5")
    machine = {"executable": program, "env": driver(90)}
    summary = succeed(*job, "-o", "out.h5", "--verify", **machine)
    assert "on cuda" in summary
    assert "verified on openmp" in summary
