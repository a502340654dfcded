"""The build and the machine that a campaign runs on."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.campaign import ROOT, RefusalError

BUSY_PERCENT = 10


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if result.returncode != 0:
        raise RefusalError(f"{command[0]} failed: {(result.stderr or result.stdout).strip()}")
    return result.stdout


def digest_of(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def cores() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def program(self) -> Path:
        return self.folder / "bin" / "thresher"

    @property
    def benchmarks(self) -> Path:
        return self.folder / "bin" / "thresher_benchmarks"

    @property
    def python(self) -> Path:
        return self.folder / "python"

    def info(self) -> dict[str, str]:
        return dict(line.split(maxsplit=1) for line in output_of(self.program, "info").splitlines())

    def has_mpi(self) -> bool:
        return self.info()["MPI"] == "yes"

    def has_cuda(self) -> bool:
        return "cuda" in self.info()["backends"]

    def stamp(self) -> dict[str, Any]:
        path = self.folder / "stamp.json"
        if not path.exists():
            raise RefusalError(f"{self.folder} holds no finished build; run `make build`, or name one with --build")
        return dict(json.loads(path.read_text()))

    def changed_sources(self) -> list[str]:
        return [name for name, digest in self.stamp()["sources"].items() if digest_of(ROOT / name) != digest]


def ask_gpu(query: str) -> list[list[str]]:
    """Asks about the GPU that CUDA takes first."""
    if not shutil.which("nvidia-smi"):
        return []
    device = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0] or "0"
    lines = output_of("nvidia-smi", f"--id={device}", query, "--format=csv,noheader,nounits").splitlines()
    return [[field.strip() for field in line.split(",")] for line in lines if line.strip()]


def why_gpu_is_busy() -> str | None:
    if processes := ask_gpu("--query-compute-apps=pid"):
        return f"process {processes[0][0]} is using it"
    for (percent,) in ask_gpu("--query-gpu=utilization.gpu"):
        if percent.isdigit() and int(percent) > BUSY_PERCENT:
            return f"it is {percent}% in use"
    return None


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")), platform.machine())


def describe(build: Build, uses_gpu: bool) -> dict[str, Any]:
    """The contents of env.json."""
    info = build.info()
    gpus = ask_gpu("--query-gpu=name,driver_version") if uses_gpu or build.has_cuda() else []
    gpu, driver = gpus[0] if gpus else (None, None)
    return {key: value for key, value in build.stamp().items() if key != "sources"} | {
        "stale": bool(build.changed_sources()),
        "thresher": info["thresher"],
        "compiler": info["compiler"],
        "kokkos": info["Kokkos"],
        "hdf5": info["HDF5"],
        "cuda": info["CUDA"] if build.has_cuda() else None,
        "cpu": cpu_name(),
        "cores": cores(),
        "gpu": gpu,
        "driver": driver,
        "system": f"{platform.system()} {platform.release()}",
    }
