"""What the tables are made of. They are Markdown, aligned so that a terminal shows them too."""

import math

from benchmarks.campaign.results import Figures
from benchmarks.campaign.steps import CEILING, OURS, Step

DIFFERS = "†"
Summary = dict[Step, Figures]


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    unit, factor = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    value = seconds * factor
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def size_text(size: int) -> str:
    return f"2^{size.bit_length() - 1}" if size > 1024 and size.bit_count() == 1 else str(size)


def is_ours(step: Step) -> bool:
    return step.implementation in (OURS, CEILING)


def where(step: Step) -> str:
    return "CUDA" if step.threads is None else f"OpenMP on {step.threads}"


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
