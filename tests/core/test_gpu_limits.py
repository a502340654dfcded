"""Holds every team kernel of a CUDA build against each GPU's limits. It reads symbols, so it needs no GPU."""

import re
import subprocess

import pytest
from program import BUILD, ENGINES, ROOT

# From the CUDA programming guide: the threads, blocks and KiB of shared memory of one multiprocessor.
PUBLISHED = {
    70: (2048, 32, 96),
    72: (2048, 32, 96),
    75: (1024, 16, 64),
    80: (2048, 32, 164),
    86: (1536, 16, 100),
    87: (1536, 16, 164),
    89: (1536, 24, 100),
    90: (2048, 32, 228),
    100: (2048, 32, 228),
    103: (2048, 32, 228),
    110: (1536, 24, 228),
    120: (1536, 24, 100),
    121: (1536, 24, 100),
}
LAUNCH = re.compile(
    r"cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<thresher::detail::TeamLaunch<Kokkos::Cuda, "
    r"(?P<kernel>.*?), (?P<scratch>\d+), (?P<wanted>\d+)>, Kokkos::TeamPolicy<.*?"
    r"LaunchBounds<(?P<threads>\d+)u, (?P<resident>\d+)u>"
)


def kokkos_launches(gpu, threads, scratch, resident):
    """As Kokkos decides, with the double that it adds to the scratch for each thread."""
    most_threads, most_teams, shared_kib = PUBLISHED[gpu]
    shared = scratch + 8 * (threads + 2)
    fit = min(most_threads // threads, most_teams, shared_kib * 1024 // shared)
    return threads <= 1024 and shared <= 48 * 1024 and 1 <= resident <= fit


def bounds_for(architecture, shapes):
    """What the library's own header asks for when nvcc compiles for that architecture."""
    calls = "".join(f'std::printf("%d ", thresher::detail::teams_that_fit_this_build{shape});' for shape in shapes)
    header = ROOT / "core/include/thresher/core/detail/gpu_limits.hpp"
    source = f'#include <cstdio>\n#include "{header}"\nint main() {{ {calls} }}'
    command = ["c++", "-std=c++20", f"-D__CUDA_ARCH_LIST__={architecture}0", "-xc++", "-", "-o", "bounds"]
    subprocess.run(command, input=source, text=True, check=True)
    return dict(zip(shapes, map(int, subprocess.check_output("./bounds").split()), strict=True))


@pytest.mark.skipif("cuda" not in ENGINES, reason="only a CUDA build has the kernels in their shapes for a GPU")
def test_every_kernel_fits_every_gpu():
    binaries = [*BUILD.glob("lib*/thresher/cuda-*.so"), *BUILD.glob("*/CMakeFiles/thresher_*.dir/**/*.o")]
    symbols = subprocess.check_output(["nm", "--demangle", "--no-recurse-limit", *binaries], text=True).splitlines()
    launches = [line for line in symbols if re.search("cuda_parallel_launch_local_memory<.*TeamLaunch<", line)]
    found = [LAUNCH.search(line) for line in launches]
    assert all(found), launches[found.index(None)]
    kernels = {tuple(int(each[name]) for name in ("threads", "scratch", "wanted")): each for each in found}
    names = " ".join(each["kernel"] for each in found)
    assert all(name in names for name in ("Track", "CountCentres", "GatherPairs", "Fill", "Project", "Segment"))

    bounds = {built: bounds_for(built, list(kernels)) for built in PUBLISHED}
    for shape, kernel in kernels.items():
        threads, scratch, wanted = shape
        assert bounds[90][shape] == wanted, kernel["kernel"]
        for built, gpu in ((b, g) for b in PUBLISHED for g in PUBLISHED if g // 10 == b // 10 and g >= b):
            assert kokkos_launches(gpu, threads, scratch, bounds[built][shape]), (kernel["kernel"], built, gpu)
    # The build used those very bounds, and what the kernels ask for would not do on a T4.
    assert any(all(own[shape] == int(kernels[shape]["resident"]) for shape in kernels) for own in bounds.values())
    assert not all(kokkos_launches(75, *shape) for shape in kernels)
