"""What the tables are made of. They are Markdown, aligned so that a terminal shows them too."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.campaign.results import Figures
from benchmarks.campaign.steps import CEILING, OURS, Step, is_python, uses_ranks

DIFFERS = "†"
PEER_NAMES = {
    "aare": "aare",
    "aare-mt": "aare",
    "awkward": "Awkward",
    "coffea": "coffea",
    "cub": "CUB",
    "cublas": "cuBLAS",
    "cupy": "CuPy",
    "ducc0": "ducc",
    "healpy": "healpy",
    "kokkos-kernels": "Kokkos Kernels",
    "pymaster": "NaMaster",
    "rdataframe": "RDataFrame",
    "uproot": "uproot",
}
Summary = dict[Step, Figures]
Cells = dict[str, str]
"""Holds the texts that one step puts in its row, by the headings of their columns."""


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    unit, factor = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    value = seconds * factor
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def amount(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count < 10**6 else f"{float(f'{1e-6 * count:.3g}'):g} million {noun}"


def memory(count: float) -> str:
    return f"{1e-6 * count:.0f} MB" if count < 999.5e6 else f"{1e-9 * count:.1f} GB"


def in_events(step: Step) -> str:
    return amount(step.size, "events")


def in_nside(step: Step) -> str:
    return f"nside {step.size}"


def is_ours(step: Step) -> bool:
    return step.implementation in (OURS, CEILING)


def is_peer(step: Step) -> bool:
    """The steps of thresher's Python package are named after the library that holds their data."""
    return step.implementation in PEER_NAMES and (not is_python(step.work) or step.work.endswith("_alone"))


def where(step: Step) -> str:
    return "GPU" if step.threads is None else "1 core" if step.threads == 1 else f"{step.threads} cores"


def who(step: Step) -> str:
    """Gives a column's heading, in which thresher goes unnamed."""
    return f"{PEER_NAMES[step.implementation]}, {where(step)}" if is_peer(step) else where(step)


def differs(step: Step, summary: Summary) -> bool:
    """Whether its checksum is not that of thresher's first step on the same work."""
    same_work = (other for other in summary if (other.work, other.size, True) == (step.work, step.size, is_ours(other)))
    mine, reference = summary[step].checksum, summary[next(same_work, step)].checksum
    return mine is not None and reference is not None and not math.isclose(mine, reference, rel_tol=1e-3)


def time_of(step: Step, summary: Summary, divisor: int = 1) -> str:
    return duration(summary[step].seconds / divisor) + (DIFFERS if differs(step, summary) else "")


def whole_time(step: Step, summary: Summary) -> Cells:
    return {who(step): time_of(step, summary)}


def time_of_each(step: Step, summary: Summary) -> Cells:
    return {who(step): time_of(step, summary, step.size)}


def markdown(rows: list[list[str]]) -> str:
    widths = [max(3, *(len(row[column]) for row in rows)) for column in range(len(rows[0]))]
    rows = [rows[0], ["-" * (width - 1) + (":" if k else "-") for k, width in enumerate(widths)], *rows[1:]]
    cells = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "".join("| " + " | ".join(row) + " |\n" for row in cells)


def column_order(step: Step) -> tuple[float, bool, bool, int]:
    """The fastest hardware comes first, and on each thresher comes before its peers and the floors."""
    hardware = (step.threads or math.inf) * (1 if uses_ranks(step.work) else -1)
    return hardware, step.implementation == CEILING, step.implementation != OURS, step.size


@dataclass(frozen=True)
class Table:
    title: str
    corner: str
    names: dict[str, str]
    """Gives the row of each work, or of "work/implementation". Several may share one."""
    cells: Callable[[Step, Summary], Cells] = whole_time
    size: Callable[[Step], str] = lambda _: ""
    """Each text gets a row. Of steps that would share a cell, the largest counts."""
    backends: tuple[str, ...] = ("cuda", "openmp")
    keeps: Callable[[Step, Summary], bool] = lambda *_: True

    def name_of(self, step_name: str) -> str | None:
        work, backend, implementation = step_name.split("/")
        return self.names.get(f"{work}/{implementation}", self.names.get(work)) if backend in self.backends else None

    def rows(self, summary: Summary) -> dict[tuple[str, str], list[Step]]:
        """Gives the steps by their name and size, or nothing if all are floors."""
        order = list(self.names.values())
        named = [(name, step) for step in summary if (name := self.name_of(step.name)) and self.keeps(step, summary)]
        rows: dict[tuple[str, str], list[Step]] = {}
        for name, step in sorted(named, key=lambda each: (order.index(each[0]), each[1].size)):
            rows.setdefault((name, self.size(step)), []).append(step)
        return rows if any(step.implementation != CEILING for _, step in named) else {}

    def text(self, summary: Summary) -> str:
        rows = self.rows(summary)
        cells = {step: self.cells(step, summary) for steps in rows.values() for step in steps}
        columns = list(dict.fromkeys(column for step in sorted(cells, key=column_order) for column in cells[step]))
        lines = [[self.corner, "size", *columns]]
        for key, steps in rows.items():
            own = {column: text for step in steps for column, text in cells[step].items()}
            lines.append([*key, *(own.get(column, "") for column in columns)])
        if len(sizes := {size for _, size in rows}) == 1:
            lines[0][0] = ", ".join(filter(None, [self.corner, *sizes]))
            lines = [[name, *rest] for name, _, *rest in lines]
        text = markdown(lines)
        return text + (
            f"\n{DIFFERS} Its result differs from thresher's by more than 0.1%.\n" if DIFFERS in text else ""
        )

    def leads_of_peers(self, summary: Summary) -> Iterator[str]:
        """Gives a sentence for each peer that beats thresher on the same hardware, or beats its GPU from a CPU."""

        def cost(step: Step) -> float:
            return summary[step].seconds / step.size

        def on(step: Step) -> str:
            return "on the GPU" if step.threads is None else f"on {where(step)}"

        leads: dict[str, list[str]] = {}
        for (name, _), steps in self.rows(summary).items():
            for peer in filter(is_peer, steps):
                for ours in steps:
                    is_rival = ours.implementation == OURS and ours.threads in (None, peer.threads)
                    if is_rival and (saving := round(100 * (1 - cost(peer) / cost(ours)))) > 0:
                        claim = f"{PEER_NAMES[peer.implementation]} {on(peer)} is ahead of thresher {on(ours)}"
                        leads.setdefault(claim, []).append(f'{saving}% less time for "{name}"')
        for claim, (*savings, last) in leads.items():
            listed = f"{', '.join(savings)}, and {last}" if savings else last
            yield f"{claim} in {self.title}. It takes {listed}."
