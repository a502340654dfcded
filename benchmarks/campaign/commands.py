"""The steps that time the program from its start to its exit, alone or under MPI."""

import re
from pathlib import Path

from benchmarks.campaign import ROOT
from benchmarks.campaign.loads import DISTINCT_FRAMES, INPUTS_OF_RANKS, Loads
from benchmarks.campaign.steps import READERS, Step, uses_ranks

ANALYSIS = ROOT / "docs" / "examples" / "z.toml"


def job_of(step: Step, loads: Loads) -> tuple[list[str], list[Path]]:
    """The command's words, and the inputs that follow them."""
    many = INPUTS_OF_RANKS if uses_ranks(step.work) else 1
    match step.work.split("_")[0]:
        case "dilepton":
            return ["events"], [loads.events(step.size)]
        case "analysis":
            return ["events", "--analysis", str(ANALYSIS)], [loads.z_events(step.size)]
        case "nanoaod":
            decode = ["--decode", READERS] if step.implementation == READERS else []
            return ["events", "--analysis", str(ANALYSIS.with_name("adl.toml")), *decode], loads.dataset(step)
        case "agc":
            return ["events", "--analysis", str(loads.challenge(step))], []
        case "photons":
            words = ["clusters", f"--dark={loads.frames(DISTINCT_FRAMES)}"]
            return words, many * [loads.long_run(step)]
        case "skyfile" if "start" in step.work:
            return ["vector", "-n", "1"], []
        case "anafast" | "skyfile":
            timings = ["--timings"] if "kernels" in step.work else []
            return ["sht", "anafast", "--lmax", str(2 * step.size), *timings], many * [loads.sky(step.size)]
        case _:
            return ["vector", "-n", str(step.size)], []


def seconds_of_kernels(step: Step, output: str) -> float | None:
    """Finds the stage of that name among the timings, if the step is to measure it alone."""
    return 1e-3 * float(re.findall(r"(?m)^  kernels +(\S+)", output)[0]) if "kernels" in step.work else None


def command_of(step: Step, program: Path, loads: Loads) -> tuple[list[str], int]:
    """Returns the size of its inputs too."""
    words, inputs = job_of(step, loads)
    launcher = (
        ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread", "-n", str(step.threads)]
        if uses_ranks(step.work)
        else []
    )
    output = ["-o", str(loads.folder / "result.h5"), "--overwrite"] if words[0] != "vector" else []
    command = [*launcher, str(program), *words, "--backend", step.backend, *output, *map(str, inputs)]
    return command, sum(path.stat().st_size for path in inputs)
