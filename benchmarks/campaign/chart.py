"""The performance page's chart: each implementation's bandwidth as a share of a plain copy's."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.campaign.kernel_tables import VECTOR_KERNELS, share_of_copy
from benchmarks.campaign.layout import PEER_NAMES, Summary
from benchmarks.campaign.steps import OURS

COLOURS = {OURS: "#1f5fa8", "cub": "#5b9e3d", "cublas": "#a9cf8e", "kokkos-kernels": "#e09f3e"}


def draw(summary: Summary, hardware: str, path: Path) -> None:
    """Shows the GPU if it ran, and else the most threads. Each kernel of 32-bit numbers has its largest size."""
    copies = {step.threads for step in summary if step.work == "copy"}
    threads = None if None in copies else max(filter(None, copies), default=None)
    steps = [step for step in summary if step.threads == threads and step.work in VECTOR_KERNELS]
    shares: dict[str, dict[str, float]] = {}
    for step in sorted(steps, key=lambda step: step.size):
        if not step.work.endswith("_f64") and (share := share_of_copy(step, summary)):
            shares.setdefault(VECTOR_KERNELS[step.work].rpartition(",")[0], {})[step.implementation] = 100 * share

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    bars = {}
    for place, by_implementation in enumerate(shares.values()):
        for k, (implementation, share) in enumerate(by_implementation.items()):
            x = place + 0.2 * (k - (len(by_implementation) - 1) / 2)
            (bar,) = axes.bar(x, share, 0.19, color=COLOURS.get(implementation))
            bars[PEER_NAMES.get(implementation, implementation)] = bar
    axes.axhline(100, color="black", linewidth=0.8)
    axes.set_xticks(range(len(shares)), list(shares), rotation=30, ha="right")
    axes.set_ylabel("bandwidth, % of a plain copy")
    axes.set_title(hardware, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    if bars:
        figure.legend(list(bars.values()), list(bars), loc="outside upper right", ncols=len(bars), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(path, metadata={"Date": None})
