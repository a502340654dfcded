"""Markdown tables of a campaign, aligned so that a terminal shows them too."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from benchmarks.campaign.results import Figures
from benchmarks.campaign.steps import CEILING, COMMAND, OURS, Step, counts_events, counts_frames

NAMES = {"cub": "CUB", "cublas": "cuBLAS", "kokkos-kernels": "Kokkos Kernels", "cupy": "CuPy", "awkward": "Awkward"}
DIFFERS = "†"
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

Summary = dict[Step, Figures]


def duration(seconds: float) -> str:
    unit, factor = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    value = seconds * factor
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def size_text(size: int) -> str:
    return f"2^{size.bit_length() - 1}" if size > 1024 and size.bit_count() == 1 else str(size)


def is_ours(step: Step) -> bool:
    return step.implementation in (OURS, CEILING)


def where(step: Step) -> str:
    return "CUDA" if step.threads is None else f"OpenMP on {step.threads}"


def share_of_copy(step: Step, summary: Summary) -> float | None:
    """Against the copy on the same backend and threads: of the same size if there is one, or else the largest."""
    copies = [other for other in summary if (other.work, where(other)) == ("copy", where(step))]
    if not copies:
        return None
    return summary[step].rate / summary[max(copies, key=lambda copy: (copy.size == step.size, copy.size))].rate


def differs(step: Step, summary: Summary) -> bool:
    """Whether its checksum is not that of thresher's first step on the same work."""
    same_work = (other for other in summary if (other.work, other.size, True) == (step.work, step.size, is_ours(other)))
    mine, reference = summary[step].checksum, summary[next(same_work, step)].checksum
    return mine is not None and reference is not None and not math.isclose(mine, reference, rel_tol=1e-3)


def markdown(rows: list[list[str]]) -> str:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    rows = [rows[0], ["-" * (width - 1) + (":" if k else "-") for k, width in enumerate(widths)], *rows[1:]]
    cells = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "".join("| " + " | ".join(row) + " |\n" for row in cells)


def footnote(steps: list[Step], summary: Summary) -> str:
    note = f"\n{DIFFERS} Its result differs from thresher's by more than 0.1%.\n"
    return note if any(differs(step, summary) for step in steps) else ""


def side_by_side(steps: list[Step], summary: Summary) -> str:
    """A row for each work and size. Each backend has thresher's time, its share of the copy, and then the peers."""

    def column_of(step: Step) -> tuple[float, bool, str]:
        name = where(step) if is_ours(step) else NAMES.get(step.implementation, step.implementation)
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


def commands(steps: list[Step], summary: Summary) -> str:
    rows = [["backend", "events", "file", "first run", "later runs", "peak memory"]]
    for step in steps:
        figures = summary[step]
        times = [duration(figures.cold_seconds), duration(figures.seconds)]
        memory = f"{1e-6 * figures.peak_memory_bytes:.0f} MB"
        rows.append([step.backend, size_text(step.size), f"{1e-9 * figures.bytes:.1f} GB", *times, memory])
    return markdown(rows)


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
        from_file = gpu and work.split("_")[1] in ("file", "raw", "chunks")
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
    return f"- Hardware: {known(hardware)} ({environment['cores']} cores).\n- Software: {software}.\n"


def sections(summary: Summary, environment: dict[str, Any]) -> dict[str, str]:
    """The parts of the performance page, by the names of their markers. A part without steps is left out."""
    makers: dict[str, tuple[Callable[[list[Step], Summary], str], Callable[[str], bool]]] = {
        "events": (side_by_side, lambda work: counts_events(work) and work != COMMAND),
        "command": (commands, lambda work: work == COMMAND),
        "vector": (side_by_side, lambda work: not counts_events(work) and not counts_frames(work)),
        "clusters": (frames, lambda work: work.startswith("clusters")),
        "ladder": (ladder, lambda work: work.startswith("ladder")),
    }
    parts = {"machine": machine(environment)}
    for name, (make, belongs) in makers.items():
        if steps := [step for step in summary if belongs(step.work)]:
            parts[name] = make(steps, summary)
    return parts
