"""Times one peer, and prints the part of Google Benchmark's JSON that the campaign reads."""

import argparse
import json
import resource
import time
from collections.abc import Callable
from importlib.metadata import packages_distributions, version

from benchmarks.peers import STEPS

SHORT_SECONDS = 1.5
LONG_SECONDS = 5
"""A step is not repeated once its runs have taken this long."""


def measure(run: Callable[[], None]) -> tuple[float, int]:
    def faults() -> int:
        usage = resource.getrusage(resource.RUSAGE_SELF)
        return usage.ru_minflt + usage.ru_majflt

    before, start = faults(), time.perf_counter()
    run()
    return time.perf_counter() - start, faults() - before


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("step", choices=STEPS)
    loads = ("--events-file", "--frames-file", "--sky-file", "--nside", "--calls", "--size")
    parser.add_argument(*loads, dest="load", required=True)
    parser.add_argument("--repetitions", type=int, default=3)
    arguments = parser.parse_args()

    prepared = STEPS[arguments.step](arguments.load)
    cold_seconds, cold_faults = measure(prepared.run)
    # A loop's second result still needs fresh memory, since the first is alive while it is made.
    for _ in range(max(prepared.warm_ups, cold_seconds < SHORT_SECONDS)):
        prepared.run()
    warm: list[tuple[float, int]] = []
    spent = 0 if prepared.warm_ups else cold_seconds
    while len(warm) < arguments.repetitions and spent < LONG_SECONDS:
        warm.append(measure(prepared.run))
        spent += warm[-1][0]
    warm = warm or [(cold_seconds, cold_faults)]
    package = arguments.step.rsplit("/", 1)[1].removesuffix("-mt")
    shared = {
        "run_type": "iteration",
        "label": prepared.version()
        if prepared.version
        else ""
        if package in ("thresher", "ceiling")
        else version(packages_distributions().get(package, [package])[0]),
        "time_unit": "s",
        "bytes": prepared.bytes,
        "cold_seconds": cold_seconds,
        "cold_faults": cold_faults,
        "checksum": prepared.checksum(),
    }
    print(json.dumps({"benchmarks": [shared | {"real_time": seconds, "faults": faults} for seconds, faults in warm]}))


if __name__ == "__main__":
    main()
