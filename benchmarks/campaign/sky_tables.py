"""The tables of the spherical harmonic transforms."""

from benchmarks.campaign.layout import DIFFERS, Summary, differs, duration, footnote, is_ours, markdown, where
from benchmarks.campaign.steps import Step


def gigaflops(step: Step | None, summary: Summary) -> str:
    return f"{1e-9 * summary[step].operations / summary[step].seconds:.0f}" if step else ""


def time_of(step: Step | None, summary: Summary) -> str:
    return duration(summary[step].seconds) + (DIFFERS if differs(step, summary) else "") if step else ""


def by_size(steps: list[Step], summary: Summary) -> str:
    """The GPU's steps, with a column for each nside."""
    placed = {
        (step.work.removeprefix("sht_") + ("" if is_ours(step) else ", Kokkos Kernels"), step.size): step
        for step in steps
    }
    sizes = sorted({step.size for step in steps})
    rows = [["nside", *map(str, sizes)]]
    for work in dict.fromkeys(work for work, _ in placed):
        line = [placed.get((work, size)) for size in sizes]
        figures = [summary[step] if step else None for step in line]
        if work == "plan":
            rows.append(["plan, the first", *(duration(f.cold_seconds) if f else "" for f in figures)])
        rows.append([work, *(time_of(step, summary) for step in line)])
        if work.startswith("legendre"):
            rows.append([f"{work}, GFLOP/s", *(gigaflops(step, summary) for step in line)])
        if work in ("synthesis", "synthesis_spin2"):
            rows.append([f"{work}, GFLOP/s", *(gigaflops(step, summary) for step in line)])
            rows.append([f"{work}, plan's MB", *(f"{1e-6 * f.device_bytes:.0f}" if f else "" for f in figures)])
    return markdown(rows)


def against_ducc(steps: list[Step], summary: Summary) -> str:
    placed = {(step.work, step.size, step.threads, is_ours(step)): step for step in steps}
    counts = sorted({step.threads or 0 for step in steps}, reverse=True)
    rows = [
        [
            "work",
            "nside",
            *(name for n in counts for name in (where(next(s for s in steps if s.threads == n)), f"ducc on {n}")),
        ]
    ]
    for work, size in dict.fromkeys((step.work, step.size) for step in steps):
        cells = (time_of(placed.get((work, size, n, ours)), summary) for n in counts for ours in (True, False))
        rows.append([work.removeprefix("sht_"), str(size), *cells])
    return markdown(rows) + footnote(steps, summary)


def from_file(steps: list[Step], summary: Summary) -> str:
    """The whole command beside its floors. The last column is the rest after the start, over the other two."""
    seconds = {(step.work.split("_")[1], step.size): summary[step].seconds for step in steps}
    rows = [["nside", "whole command", "start", "reading", "kernels", "(whole - start) / (reading + kernels)"]]
    for size in sorted({step.size for step in steps}):
        times = [seconds.get((part, size), 0) for part in ("command", "start", "reading", "kernels")]
        ratio = f"{(times[0] - times[1]) / (times[2] + times[3]):.2f}" if all(times) else ""
        rows.append([str(size), *(duration(time) if time else "" for time in times), ratio])
    return markdown(rows)


def sweep(steps: list[Step], summary: Summary) -> str:
    """Where a shape ran at several sizes, the largest counts."""
    placed = {step.work: step for step in sorted(steps, key=lambda step: step.size)}
    rows = [["maps", "units", "synthesis", "GFLOP/s", "transpose", "GFLOP/s"]]
    for shape in dict.fromkeys(work.removesuffix("_transpose") for work in placed):
        both = placed.get(shape), placed.get(shape + "_transpose")
        rows.append([*shape.split("_")[1:], *(cell(step, summary) for step in both for cell in (time_of, gigaflops))])
    return markdown(rows)
