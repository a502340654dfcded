"""The tables of whole commands, and of the Python package."""

from benchmarks.campaign.layout import Summary, duration, footnote, is_ours, markdown, size_text, where
from benchmarks.campaign.sky_tables import time_of
from benchmarks.campaign.steps import CEILING, READERS, Step


def megabytes(count: int) -> str:
    return f"{1e-6 * count:.0f} MB" if count else ""


def commands(steps: list[Step], summary: Summary) -> str:
    rows = [["job", "backend", "size", "input", "first run", "later runs", "peak memory"]]
    for step in steps:
        figures = summary[step]
        rows.append([step.work.removesuffix("_command"), step.backend, size_text(step.size), megabytes(figures.bytes)])
        rows[-1] += [duration(figures.cold_seconds), duration(figures.seconds), megabytes(figures.peak_memory_bytes)]
    return markdown(rows)


def nanoaod(steps: list[Step], summary: Summary) -> str:
    """Millions of events a second."""

    def column_of(step: Step) -> str:
        others = {CEILING: "decompressing alone", READERS: "CUDA, readers decode", "rdataframe": "RDataFrame"}
        return others.get(step.implementation, where(step))

    cells = {(s.work.split("_")[1], s.size, column_of(s)): f"{1e-6 * s.size / summary[s].seconds:.1f}" for s in steps}
    columns = sorted({column for _, _, column in cells})
    rows = [
        [kind, str(size), *(cells.get((kind, size, column), "") for column in columns)]
        for kind, size in dict.fromkeys(key[:2] for key in cells)
    ]
    return markdown([["input", "events", *columns], *rows])


def beside_peers(steps: list[Step], summary: Summary) -> str:
    def column_of(step: Step) -> str:
        if step.implementation == CEILING:
            return "copies and kernels"
        return (
            where(step) if is_ours(step) else f"{step.implementation.replace('pymaster', 'NaMaster')} on {step.threads}"
        )

    ordered = sorted(steps, key=lambda step: (step.threads is not None, -(step.threads or 0), not is_ours(step)))
    columns = list(dict.fromkeys(map(column_of, ordered)))
    cells = {(step.work, step.size, column_of(step)): time_of(step, summary) for step in steps}
    rows = [
        [work.split("_")[min(1, work.count("_"))], str(size), *(cells.get((work, size, c), "") for c in columns)]
        for work, size in dict.fromkeys(key[:2] for key in cells)
    ]
    return markdown([["work", "size", *columns], *rows]) + footnote(steps, summary)


def ranks(steps: list[Step], summary: Summary) -> str:
    counts = list(dict.fromkeys(step.threads for step in steps))
    times = {(step.work, step.size, step.threads): duration(summary[step].seconds) for step in steps}
    rows = [["job", "size", *(f"{count} {'rank' if count == 1 else 'ranks'}" for count in counts)]]
    for work, size in dict.fromkeys((step.work, step.size) for step in steps):
        rows.append([work.removesuffix("_ranks"), size_text(size), *(times.get((work, size, n), "") for n in counts)])
    return markdown(rows)


def python(steps: list[Step], summary: Summary) -> str:
    def row_of(step: Step) -> str:
        name = step.work.removeprefix("python_")
        return f"{name}, {size_text(step.size)} events" if name.startswith("file") else f"{name}, one call"

    def time_a_call(step: Step) -> str:
        return duration(summary[step].seconds / (1 if step.work.startswith("python_file") else step.size))

    def column_of(step: Step) -> str:
        return where(step) + (", from C++" if is_ours(step) else "")

    columns = sorted(set(map(column_of, steps)))
    cells = {(row_of(step), column_of(step)): time_a_call(step) for step in steps}
    rows = [[row, *(cells.get((row, column), "") for column in columns)] for row in dict.fromkeys(map(row_of, steps))]
    return markdown([["work", *columns], *rows])
