"""Writes profiles for `thresher profile`, and reads its reports."""

import json
from pathlib import Path

from program import succeed

TIME = "gpu__time_duration.sum"
SM = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
DRAM = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"


def report(path, *options):
    return {
        kernel["name"]: kernel
        for kernel in json.loads(succeed("profile", "report", path, "--json", *options))["kernels"]
    }


def findings(kernel):
    return [finding["id"] for finding in kernel["findings"]]


def write_log(*launches, path="log.txt"):
    """Each launch is a name and a dict of metrics."""
    blocks = [
        "".join(f"{key}: {value}\n" for key, value in ({"Kernel": name} | metrics).items())
        for name, metrics in launches
    ]
    Path(path).write_text(("=" * 80 + "\n").join(blocks))
    return path
