"""Runs one step in a fresh process."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from benchmarks.campaign import ROOT, commands
from benchmarks.campaign.layout import is_ours
from benchmarks.campaign.loads import Loads, long_run_of
from benchmarks.campaign.machine import Build
from benchmarks.campaign.results import Sample
from benchmarks.campaign.steps import Step, chooses_threads, is_command, uses_package, uses_ranks
from benchmarks.peers import STEPS as PEERS

SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
COMMAND_SECONDS = 3
"""A command is not repeated once its runs have taken this long."""


class StepError(Exception):
    """One step failed. The others still run."""


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    usage: resource.struct_rusage

    @property
    def peak_memory_bytes(self) -> int:
        return 1024 * self.usage.ru_maxrss


def execute(command: list[str], settings: dict[str, str], timeout: float) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors, cwd=ROOT, env=os.environ | settings) as process:
            watchdog = threading.Timer(timeout, process.kill)
            watchdog.start()
            try:
                # Only wait4 gives the memory and page faults of this one process.
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            finally:
                watchdog.cancel()
                process.kill()
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            said = [line for line in errors.read().splitlines() if line.strip()]
            ending = f"timed out after {timeout:g} s" if seconds >= timeout else f"exit status {process.returncode}"
            # A traceback ends with its cause, and any other message starts with it.
            cause = said[-1:] if said and said[0].startswith("Traceback") else said[:1]
            raise StepError(": ".join([ending, *cause]))
        return Finished(output.read(), seconds, usage)


def is_whole_command(step: Step) -> bool:
    return is_command(step.work) and step.name not in PEERS


@dataclass
class Runner:
    build: Build
    ranks_build: Build
    scratch: Path
    inputs: Path
    repetitions: int
    timeout: float
    peer_versions: dict[str, str] = field(default_factory=dict)

    @cached_property
    def loads(self) -> Loads:
        return Loads(
            self.inputs, lambda words: execute([str(self.build.program), "simulate", *words], {}, self.timeout)
        )

    def make_inputs(self, steps: list[Step]) -> None:
        """Makes all but the long runs at once. An input that fails here is tried again, and reported, by its step."""
        loads = self.loads
        with ThreadPoolExecutor(len(steps)) as pool:
            for step in steps:
                if is_whole_command(step) and not long_run_of(step):
                    pool.submit(commands.job_of, step, loads)
                elif not long_run_of(step):
                    pool.submit(loads.arguments_of, step)

    def command_of(self, step: Step) -> list[str]:
        data = self.loads.arguments_of(step)
        if step.name in PEERS:
            return [sys.executable, "-m", "benchmarks.peers", step.name, *data, f"--repetitions={self.repetitions}"]
        data += ["--streaming"] if step.work == "dilepton_file" else []
        repetitions = 1 if "lzma" in step.work else self.repetitions
        options = [f"filter=^{step.name}/", f"repetitions={repetitions}", "min_time=0.02", "format=json"]
        return [str(self.build.benchmarks), *data, *(f"--benchmark_{option}" for option in options)]

    def run(self, step: Step) -> list[Sample]:
        try:
            return self.time_command(step) if is_whole_command(step) else self.time_inside(step)
        except (OSError, ValueError, LookupError) as fault:
            raise StepError(f"no figures: {fault!r}") from fault

    def settings_of(self, step: Step) -> dict[str, str]:
        settings = {"TMPDIR": str(self.scratch)}
        if uses_package(step.work):
            settings["PYTHONPATH"] = f"{self.build.python}:{os.environ.get('PYTHONPATH', ROOT)}"
        if step.threads is None or chooses_threads(step.work):
            return settings
        if step.name in PEERS:
            return settings | {"OMP_NUM_THREADS": str(step.threads)}
        return settings | {"OMP_NUM_THREADS": str(step.threads), "OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}

    def time_command(self, step: Step) -> list[Sample]:
        samples, spent = [], 0.0
        build = self.ranks_build if uses_ranks(step.work) else self.build
        command, size = commands.command_of(step, build.program, self.loads)
        for repetition in range(self.repetitions + 1):
            run = execute(command, {}, self.timeout)
            faults = run.usage.ru_minflt + run.usage.ru_majflt
            seconds = commands.seconds_of_kernels(step, run.output) or run.seconds
            samples.append(Sample(repetition, seconds, size, faults, run.peak_memory_bytes, None))
            spent += run.seconds
            if spent > COMMAND_SECONDS:
                break
        return samples if len(samples) > 1 else [*samples, replace(samples[0], repetition=1)]

    def time_inside(self, step: Step) -> list[Sample]:
        run = execute(self.command_of(step), self.settings_of(step), self.timeout)
        report, _ = json.JSONDecoder().raw_decode(run.output, run.output.index("{"))  # aare prints around it.
        warm = [entry for entry in report["benchmarks"] if entry["run_type"] == "iteration"]
        first = warm[0]
        if step.name in PEERS and not is_ours(step):
            self.peer_versions[step.implementation] = first["label"]
        timed = [(first["cold_seconds"], first["cold_faults"])]
        timed += [(entry["real_time"] * SECONDS_IN[entry["time_unit"]], entry["faults"]) for entry in warm]
        counts = [round(first.get(name, 0)) for name in ("operations", "device_bytes")]
        return [
            Sample(
                repetition,
                seconds,
                round(first["bytes"]),
                faults,
                run.peak_memory_bytes,
                first.get("checksum"),
                *counts,
            )
            for repetition, (seconds, faults) in enumerate(timed)
        ]
