"""Which steps there are, and which of them a campaign runs."""

import math
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.util import find_spec

from benchmarks.campaign import RefusalError, nanoaod
from benchmarks.campaign.machine import Build, cores, output_of
from benchmarks.peers import STEPS as PEERS
from benchmarks.peers import detector, rdataframe

JOBS = ("dilepton", "analysis", "photons", "anafast", "vector")
SHARED_BY_RANKS = ("analysis", "photons", "anafast")
CEILING = "ceiling"
FITS = "gaussian_fits"
MOST_FITS = 160_000
"""This is the limit in photons.cpp."""
OURS = "thresher"
READERS = "readers"
"""This is thresher on CUDA, with the host decoding."""
CALLS = 1000
CPU_NSIDE = 1024
"""healpy and NaMaster take minutes at twice this nside."""
GPU_NSIDE = 2048
SKY_DETAILS = (
    "sweep*",
    *(
        f"sht_{work}"
        for work in ("*_streamed", "*_gauss", "*_spin[13]*", "rotation", "coupling", "product", "download")
    ),
)
"""These run at one nside only."""
GPU_IS_ENOUGH = (
    *(f"nanoaod_{kind}_command" for kind in ("lz4", "zlib", "rntuple", "hdf5")),
    "agc_nominal_command",
    "agc_twenty_command",
    "dilepton_f32",
    FITS,
    *SKY_DETAILS,
)
"""A build with CUDA spares the CPU these works."""


def counts_events(work: str) -> bool:
    return work.startswith("dilepton")


def is_query(work: str) -> bool:
    return work.startswith(("adl", "variations"))


def reads_nanoaod(work: str) -> bool:
    return work.startswith("nanoaod")


def counts_frames(work: str) -> bool:
    return work.startswith(("clusters", "ladder"))


def reads_frame_files(work: str) -> bool:
    return work.startswith(("clusters_file", "clusters_raw", "clusters_chunks", "clusters_modules"))


def reads_sky_file(work: str) -> bool:
    return work.startswith("skyfile")


def counts_pixels(work: str) -> bool:
    return work.startswith(("sht", "sweep"))


def is_workflow(work: str) -> bool:
    """Whether it does what a user asks of a peer, from the same arrays or files."""
    return work.startswith(("detector", "healpy", "bandpowers", "agc", "skyfile"))


def uses_ranks(work: str) -> bool:
    return work.endswith("_ranks")


def is_command(work: str) -> bool:
    return work.endswith("_command") or uses_ranks(work)


def is_python(work: str) -> bool:
    return work.startswith("python")


def uses_package(work: str) -> bool:
    return is_python(work) or work.startswith(("clusters_numpy", "nanoaod_array", "detector", "healpy", "bandpowers"))


def chooses_threads(work: str) -> bool:
    """Whether it shares all cores out between readers and kernels itself."""
    return (
        is_command(work)
        or (uses_package(work) and not is_workflow(work))
        or reads_nanoaod(work)
        or reads_sky_file(work)
        or work == "dilepton_file"
    )


def is_bound_by_memory(work: str) -> bool:
    return counts_events(work) or (
        work != FITS
        and not any(
            kind(work)
            for kind in (is_query, reads_nanoaod, counts_frames, counts_pixels, is_command, is_python, is_workflow)
        )
    )


@dataclass(frozen=True)
class Step:
    work: str
    backend: str
    implementation: str
    size: int
    threads: int | None  # None on a GPU; under MPI, ranks of one core

    @property
    def name(self) -> str:
        return f"{self.work}/{self.backend}/{self.implementation}"

    def __str__(self) -> str:
        threads = "" if self.threads is None else f", threads {self.threads}"
        return f"{self.name} (size {self.size}{threads})"


@dataclass(frozen=True)
class Choice:
    patterns: list[str]
    elements: list[int]
    events: list[int]
    collisions: list[int]
    frames: list[int]
    nside: list[int]
    threads: list[int] | None

    def nside_up_to(self, limit: int) -> int:
        return min(max(self.nside), limit)

    def sizes_of_command(self, work: str) -> list[int]:
        """A tenth of the work shows how time and memory grow. Ranks get less, since the first has one core."""
        job = work.split("_")[0]
        if job == "anafast":
            nside = self.nside_up_to(CPU_NSIDE)
            return [-(-nside // 4)] if uses_ranks(work) else sorted({nside, math.ceil(nside / math.sqrt(10))})
        if uses_ranks(work):
            return [3 * max(self.frames) if job == "photons" else -(-max(self.events) // 2)]
        size = {"photons": 25 * max(self.frames), "vector": max(self.elements)}.get(job, max(self.events))
        return sorted({size, -(-size // 10)})

    def sizes_of_sky(self, name: str) -> list[int]:
        """The GPU takes a user's calls at the size of the CPU's libraries too."""
        work, backend, implementation = name.split("/")
        if reads_sky_file(work):
            return sorted(self.nside)[-2:]
        if backend == "openmp":
            return [self.nside_up_to(CPU_NSIDE)]
        if is_workflow(work) and implementation != CEILING:
            return [self.nside_up_to(CPU_NSIDE), self.nside_up_to(GPU_NSIDE)]
        return [self.nside_up_to(GPU_NSIDE)] if is_workflow(work) or is_among(name, SKY_DETAILS) else self.nside

    def sizes_of(self, name: str) -> list[int]:
        work, backend, _ = name.split("/")
        if counts_pixels(work) or work.startswith(("skyfile", "healpy", "bandpowers")):
            return self.sizes_of_sky(name)
        if work.startswith("agc"):
            return [72 * size // 10 for size in self.collisions]
        if work.startswith("detector"):
            return [-(-size // 5) for size in self.collisions]
        if reads_nanoaod(work):
            # LZMA is so slow that the commands on a CPU get a tenth. The GPU and the floor take both sizes.
            tenths = [10] if "lzma" not in work else [1] if backend == "openmp" and is_command(work) else [1, 10]
            return [-(-size * tenth // 2) for size in self.collisions for tenth in tenths]
        if is_command(work):
            return self.sizes_of_command(work)
        if is_python(work):
            return [-(-size // 4) for size in self.events] if work.startswith("python_file") else [CALLS]
        if is_query(work):
            # Awkward would need 100 GB for the triples of 10^7 events.
            return [size if backend == "cuda" else -(-size // 50) for size in self.collisions]
        if counts_frames(work):
            # Long enough to hide the start of a job from a file, and short enough for one core.
            factor = 25 if reads_frame_files(work) else 1 if backend == "cuda" else 0.1
            factor = 5 if "modules" in work else 0.5 if work.startswith("ladder") else factor
            return [max(round(factor * frames), 1) for frames in self.frames]
        return self.events if counts_events(work) else self.elements

    def threads_of(self, name: str) -> list[int | None]:
        work, backend, _ = name.split("/")
        if backend != "openmp":
            return [None]
        if uses_ranks(work):
            return list(self.threads or [2**k for k in range(cores().bit_length())])
        if chooses_threads(work):
            return [1 if work.endswith("uproot_alone") else cores()]
        if work.startswith("detector"):
            has_threads = all(work != f"detector_{step.__name__}" for step in detector.ON_ONE_THREAD)
            return list(self.threads or sorted({1, cores()} if has_threads else {1}))
        if is_workflow(work):
            return list(self.threads or [cores()])
        if name in PEERS and not counts_pixels(work):
            return [cores() if name.endswith("-mt") else 1]
        has_serial_peer = work == "adl_all" or any(peer.startswith(f"{work}/openmp/") for peer in PEERS)
        return list(self.threads or sorted({1, cores()} if has_serial_peer else {cores()}))


def is_installed(peer: str) -> bool:
    """Some peers are too large to be among the project's requirements."""
    _, backend, name = peer.split("/")
    if name == "rdataframe":
        return shutil.which(rdataframe.PROGRAM) is not None
    if (backend, name) == ("cuda", "awkward"):
        return find_spec("numba_cuda_mlir") is not None
    return name not in ("coffea", "pymaster") or find_spec(name) is not None


def available(build: Build, ranks_build: Build) -> list[str]:
    listed = output_of(build.benchmarks, "--benchmark_list_tests").split()
    names = [line.removesuffix("/manual_time") for line in listed]
    backends = sorted({name.split("/")[1] for name in names})
    names += [f"{job}_command/{backend}/{OURS}" for job in JOBS for backend in backends]
    names += [f"nanoaod_{kind}_command/{backend}/{OURS}" for kind in nanoaod.KINDS for backend in backends]
    names += [f"nanoaod_{kind}_command/cuda/{READERS}" for kind in nanoaod.FOR_KERNELS if "cuda" in backends]
    names += [f"agc_{kind}_command/{backend}/{OURS}" for kind in nanoaod.AGC_KINDS for backend in backends]
    # The last two are floors: the program's start alone, and the kernels' share of the job.
    names += [f"skyfile_command/{backends[0]}/{OURS}"]
    names += [f"skyfile_{floor}_command/{backends[0]}/{CEILING}" for floor in ("start", "kernels")]
    if ranks_build.has_mpi():
        names += [f"{job}_ranks/openmp/{OURS}" for job in SHARED_BY_RANKS]
    if "cuda" in backends:
        names = [name for name in names if "/cuda/" in name or not is_among(name, GPU_IS_ENOUGH)]
    peers = [peer for peer in PEERS if build.python.exists() or not uses_package(peer)]
    peers = list(filter(is_installed, peers))
    return names + [peer for peer in peers if peer.split("/")[1] in backends]


def is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) or fnmatchcase(name.split("/")[0], pattern) for pattern in patterns)


def choose(names: list[str], choice: Choice) -> list[Step]:
    """The steps that match, and those that measure their ceilings."""
    for pattern in choice.patterns:
        if not any(is_among(name, [pattern]) for name in names):
            raise RefusalError(f"no step matches '{pattern}'; --dry-run without --steps lists them")
    chosen = {name for name in names if is_among(name, choice.patterns)}
    chosen |= {f"copy/{name.split('/')[1]}/{CEILING}" for name in chosen if is_bound_by_memory(name.split("/")[0])}
    if any(map(reads_sky_file, chosen)):
        chosen |= set(filter(reads_sky_file, names))
    steps = []
    for name in filter(chosen.__contains__, names):
        work, backend, implementation = name.split("/")
        for size in choice.sizes_of(name):
            steps += [Step(work, backend, implementation, size, threads) for threads in choice.threads_of(name)]
    return list(dict.fromkeys(steps))
