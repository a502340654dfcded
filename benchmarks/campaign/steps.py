"""Which steps there are, and which of them a campaign runs."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from benchmarks.campaign import RefusalError
from benchmarks.campaign.machine import Build, cores, output_of
from benchmarks.peers import STEPS as PEERS

COMMAND = "dilepton_command"
ON_FILES = (COMMAND, "dilepton_file")  # These share all cores out between readers and kernels themselves.
CEILING = "ceiling"
OURS = "thresher"


def counts_events(work: str) -> bool:
    return work.startswith("dilepton")


def is_query(work: str) -> bool:
    return work.startswith("adl")


def counts_frames(work: str) -> bool:
    return work.startswith(("clusters", "ladder"))


def counts_pixels(work: str) -> bool:
    return work.startswith(("sht", "sweep"))


def is_bound_by_memory(work: str) -> bool:
    return not (is_query(work) or counts_frames(work) or counts_pixels(work))


@dataclass(frozen=True)
class Step:
    work: str
    backend: str
    implementation: str
    size: int
    threads: int | None  # None on a GPU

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

    def sizes_of(self, work: str, backend: str) -> list[int]:
        if counts_pixels(work):
            # The sizes that a CPU gets through, and the one at which the GPU's details are shown.
            if backend == "openmp":
                return [nside for nside in self.nside if 512 <= nside <= 1024] or self.nside
            is_detail = any(word in work for word in ("sweep", "streamed", "download", "gauss"))
            return [2048] if is_detail and 2048 in self.nside else self.nside
        if is_query(work):
            # Awkward would need 100 GB for the triples of 10^7 events.
            return [size if backend == "cuda" else -(-size // 50) for size in self.collisions]
        if counts_frames(work):
            # Long enough to hide the start of a job from a file, and short enough for one core.
            factor = {"file": 25, "raw": 25, "chunks": 50}.get(work.split("_")[1], 1 if backend == "cuda" else 0.1)
            return [max(round(factor * frames), 1) for frames in self.frames]
        if not counts_events(work):
            return self.elements
        # A tenth of the size shows whether the command's memory grows with its input.
        return sorted({*self.events, -(-max(self.events) // 10)}) if work == COMMAND else self.events

    def threads_of(self, name: str) -> list[int | None]:
        work, backend, _ = name.split("/")
        if backend != "openmp":
            return [None]
        if name in PEERS and not counts_pixels(work):
            return [1]
        if work in ON_FILES:
            return [cores()]
        has_serial_peer = work == "adl_all" or any(peer.startswith(f"{work}/openmp/") for peer in PEERS)
        return list(self.threads or sorted({1, cores()} if has_serial_peer else {cores()}))


def available(build: Build) -> list[str]:
    listed = output_of(build.benchmarks, "--benchmark_list_tests").split()
    names = [line.removesuffix("/manual_time") for line in listed]
    backends = sorted({name.split("/")[1] for name in names})
    names += [f"{COMMAND}/{backend}/{OURS}" for backend in backends]
    return names + [peer for peer in PEERS if peer.split("/")[1] in backends]


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or fnmatchcase(name.split("/")[0], pattern)


def choose(names: list[str], choice: Choice) -> list[Step]:
    """The steps that match, and those that measure their ceilings."""
    for pattern in choice.patterns:
        if not any(matches(name, pattern) for name in names):
            raise RefusalError(f"no step matches '{pattern}'; --dry-run without --steps lists them")
    chosen = {name for name in names if any(matches(name, pattern) for pattern in choice.patterns)}
    chosen |= {f"copy/{name.split('/')[1]}/{CEILING}" for name in chosen if is_bound_by_memory(name)}
    if any(name.startswith("ladder") for name in chosen):
        chosen |= {f"clusters_upload/cuda/{CEILING}", *(f"clusters_{k}x{k}/cuda/{OURS}" for k in (3, 9))}
    steps = []
    for name in filter(chosen.__contains__, names):
        work, backend, implementation = name.split("/")
        for size in choice.sizes_of(work, backend):
            steps += [Step(work, backend, implementation, size, threads) for threads in choice.threads_of(name)]
    return list(dict.fromkeys(steps))
