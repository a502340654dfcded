"""The tables of a campaign."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from benchmarks.campaign import job_tables, sky_tables
from benchmarks.campaign.layout import (
    DIFFERS,
    Summary,
    differs,
    duration,
    footnote,
    is_ours,
    markdown,
    size_text,
    where,
)
from benchmarks.campaign.steps import (
    CEILING,
    COMMAND,
    JOBS,
    Step,
    counts_events,
    is_bound_by_memory,
    is_python,
    is_query,
    reads_frame_files,
    reads_nanoaod,
    reads_sky_file,
    uses_ranks,
)

NAMES = {
    "rdataframe": "ROOT",
    "cub": "CUB",
    "cublas": "cuBLAS",
    "kokkos-kernels": "Kokkos Kernels",
    "cupy": "CuPy",
    "awkward": "Awkward",
}
RUNGS = [
    "one frame a call",
    "batches and streams",
    "no barriers",
    "pinned input",
    "fewer launches",
    "overlap",
    "results read in place",
    "float32",
]


def share_of_copy(step: Step, summary: Summary) -> float | None:
    """Against the copy on the same backend and threads: of the same size if there is one, or else the largest."""
    copies = [other for other in summary if (other.work, where(other)) == ("copy", where(step))]
    if not copies:
        return None
    return summary[step].rate / summary[max(copies, key=lambda copy: (copy.size == step.size, copy.size))].rate


def side_by_side(steps: list[Step], summary: Summary) -> str:
    """A row for each work and size. Each backend has thresher's time, its share of the copy, and then the peers."""

    def column_of(step: Step) -> tuple[float, bool, str]:
        name = where(step) if is_ours(step) else NAMES.get(step.implementation, step.implementation)
        name += " on CUDA" if (step.backend, step.implementation) == ("cuda", "awkward") else ""
        return -(step.threads or math.inf), not is_ours(step), name

    def cells_of(step: Step | None, is_peer: bool) -> list[str]:
        if step is None:
            return [""] * (1 if is_peer else 3)
        time = duration(summary[step].seconds) + (DIFFERS if differs(step, summary) else "")
        share = share_of_copy(step, summary)
        rate = 1e-9 * summary[step].rate
        return [time] if is_peer else [time, f"{rate:.{1 if rate < 100 else 0}f}", f"{share:.0%}" if share else ""]

    columns = sorted({column_of(step) for step in steps})
    rows = [["work", "size"]]
    for _, is_peer, name in columns:
        rows[0] += [name] if is_peer else [name, "GB/s", "of copy"]
    for work, size in dict.fromkeys((step.work, step.size) for step in steps):
        placed = {column_of(step): step for step in steps if (step.work, step.size) == (work, size)}
        rows.append([work, size_text(size)])
        for column in columns:
            rows[-1] += cells_of(placed.get(column), column[1])
    return markdown(rows) + footnote(steps, summary)


def queries(steps: list[Step], summary: Summary) -> str:
    def row_of(step: Step) -> str:
        return step.work.removeprefix("adl_") + (", from its file" if step.implementation == "file" else "")

    def column_of(step: Step) -> str:
        return f"{NAMES.get(step.implementation, where(step))}, {step.size} events"

    ordered = sorted(steps, key=lambda step: (-(step.threads or math.inf), step.implementation in NAMES))
    columns = list(dict.fromkeys(map(column_of, ordered)))
    cells = {(row_of(step), column_of(step)): sky_tables.time_of(step, summary) for step in steps}
    rows = [[row, *(cells.get((row, column), "") for column in columns)] for row in dict.fromkeys(map(row_of, ordered))]
    return markdown([["analysis", *columns], *rows]) + footnote(steps, summary)


def per_frame(step: Step | None, summary: Summary) -> str:
    if step is None:
        return ""
    return duration(summary[step].seconds / step.size) + (DIFFERS if differs(step, summary) else "")


def frames(steps: list[Step], summary: Summary) -> str:
    """Time a frame. Where a work ran at several sizes, the largest counts."""
    ordered = sorted(steps, key=lambda step: (-(step.threads or math.inf), not is_ours(step), step.size))
    placed = {(step.work, where(step) if is_ours(step) else step.implementation): step for step in ordered}
    columns = list(dict.fromkeys(column for _, column in placed))
    rows = [["work", *columns, "CUDA, GB/s of frames", "peak memory"]]
    for work in dict.fromkeys(step.work for step in steps):
        gpu = summary.get(placed[work, "CUDA"]) if (work, "CUDA") in placed else None
        from_file = gpu and reads_frame_files(work)
        rows.append([work, *(per_frame(placed.get((work, column)), summary) for column in columns)])
        rows[-1] += [
            f"{1e-9 * gpu.rate:.1f}" if gpu else "",
            f"{1e-6 * gpu.peak_memory_bytes:.0f} MB" if gpu and from_file else "",
        ]
    return markdown(rows) + footnote(steps, summary)


def ladder(steps: list[Step], summary: Summary) -> str:
    """Time a frame on each rung, above the two floors that no rung can pass."""
    on_gpu = {step.work: step for step in sorted(summary, key=lambda step: step.size) if step.threads is None}
    columns = [(window, consumer) for window in ("3x3", "9x9") for consumer in ("discard", "keep")]
    lines = [(f"{n}. {name}", f"ladder_{{}}_{{}}_{n}") for n, name in enumerate(RUNGS, 1)]
    lines += [("floor: the bare upload", "clusters_upload"), ("floor: the kernels alone", "clusters_{}")]
    rows = [["rung", *(f"{window}, {consumer}" for window, consumer in columns)]]
    rows += [[name, *(per_frame(on_gpu.get(work.format(*c)), summary) for c in columns)] for name, work in lines]
    return markdown(rows)


def machine(environment: dict[str, Any]) -> str:
    def known(parts: Iterable[tuple[str, object]]) -> str:
        return ", ".join(f"{name} {value}".strip() for name, value in parts if value)

    hardware = [("", environment["gpu"]), ("driver", environment["driver"]), ("", environment["cpu"])]
    tools = [("", "compiler"), ("for", "cpu_arch"), ("CUDA", "cuda"), ("Kokkos", "kokkos"), ("HDF5", "hdf5")]
    peers = [(NAMES.get(name, name), version) for name, version in environment["peers"].items()]
    software = known([*((name, environment[key]) for name, key in tools), *peers])
    return f"{known(hardware)} ({environment['cores']} cores); {software}.\n"


def sections(summary: Summary) -> dict[str, str]:
    """The tables of the performance page, by the names of their markers. One with only ceilings is left out."""
    makers: dict[str, tuple[Callable[[list[Step], Summary], str], Callable[[Step], bool]]] = {
        "detector": (job_tables.beside_peers, lambda step: step.work.startswith("detector")),
        "agc": (job_tables.beside_peers, lambda step: step.work.startswith("agc")),
        "loops": (job_tables.beside_peers, lambda step: step.work.startswith("healpy") and step.threads is None),
        "healpy": (job_tables.beside_peers, lambda step: step.work.startswith("healpy") and step.threads is not None),
        "bandpowers": (job_tables.beside_peers, lambda step: step.work == "bandpowers"),
        "clusters": (frames, lambda step: step.work.startswith("clusters")),
        "ladder": (ladder, lambda step: step.work.startswith("ladder")),
        "events": (side_by_side, lambda step: counts_events(step.work) and step.work != COMMAND),
        "adl": (queries, lambda step: is_query(step.work)),
        "command": (job_tables.commands, lambda step: step.work == COMMAND),
        "nanoaod": (job_tables.nanoaod, lambda step: reads_nanoaod(step.work)),
        "growth": (job_tables.commands, lambda step: step.work in [f"{job}_command" for job in JOBS]),
        "ranks": (job_tables.ranks, lambda step: uses_ranks(step.work)),
        "python": (job_tables.python, lambda step: is_python(step.work)),
        "sht": (sky_tables.by_size, lambda step: step.work.startswith("sht") and step.threads is None),
        "ducc": (sky_tables.against_ducc, lambda step: step.work.startswith("sht") and step.threads is not None),
        "sweep": (sky_tables.sweep, lambda step: step.work.startswith("sweep")),
        "skyfile": (sky_tables.from_file, lambda step: reads_sky_file(step.work)),
        "vector": (side_by_side, lambda step: is_bound_by_memory(step.work) and not counts_events(step.work)),
    }
    parts = {}
    for name, (make, belongs) in makers.items():
        steps = list(filter(belongs, summary))
        if any(step.implementation != CEILING for step in steps):
            parts[name] = make(steps, summary)
    return parts
