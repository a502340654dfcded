"""results.csv: a row for each step and repetition."""

import csv
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from statistics import median

from benchmarks.campaign.steps import Step


@dataclass(frozen=True)
class Sample:
    repetition: int  # 0 is the cold run
    seconds: float
    bytes: int
    page_faults: float
    peak_memory_bytes: int
    checksum: float | None
    operations: int = 0
    device_bytes: int = 0


@dataclass(frozen=True)
class Figures:
    """A step's samples, summed up."""

    seconds: float  # the median of the warm runs
    cold_seconds: float
    bytes: int
    peak_memory_bytes: int
    checksum: float | None
    operations: int
    device_bytes: int

    @property
    def rate(self) -> float:
        return self.bytes / self.seconds


Results = dict[Step, list[Sample]]

COLUMNS = [field.name for field in fields(Step)] + ["state"] + [field.name for field in fields(Sample)]


def save(results: Results, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for step, samples in results.items():
            for sample in samples:
                rounded = {"seconds": f"{sample.seconds:.6g}", "page_faults": f"{sample.page_faults:.6g}"}
                state = "warm" if sample.repetition else "cold"
                writer.writerow(asdict(step) | asdict(sample) | rounded | {"state": state})


def load(path: Path) -> Results:
    results: Results = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            threads = int(row["threads"]) if row["threads"] else None
            step = Step(row["work"], row["backend"], row["implementation"], int(row["size"]), threads)
            sample = Sample(
                repetition=int(row["repetition"]),
                seconds=float(row["seconds"]),
                bytes=int(row["bytes"]),
                page_faults=float(row["page_faults"]),
                peak_memory_bytes=int(row["peak_memory_bytes"]),
                checksum=float(row["checksum"]) if row["checksum"] else None,
                operations=int(row.get("operations", 0)),
                device_bytes=int(row.get("device_bytes", 0)),
            )
            results.setdefault(step, []).append(sample)
    return results


def sum_up(results: Results) -> dict[Step, Figures]:
    return {
        step: Figures(
            seconds=median(sample.seconds for sample in warm),
            cold_seconds=cold.seconds,
            bytes=cold.bytes,
            peak_memory_bytes=max(sample.peak_memory_bytes for sample in (cold, *warm)),
            checksum=cold.checksum,
            operations=cold.operations,
            device_bytes=cold.device_bytes,
        )
        for step, (cold, *warm) in results.items()
    }
