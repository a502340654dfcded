"""Runs the benchmarks on every backend of a build, and writes the figures, tables and chart to a new folder."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.campaign import ROOT, RefusalError, chart, machine, results, tables
from benchmarks.campaign.layout import duration
from benchmarks.campaign.loads import long_run_of
from benchmarks.campaign.runner import Runner, StepError
from benchmarks.campaign.steps import Choice, Step, available, choose


def count(text: str) -> int:
    """Takes 1000, 1e6 and 2^28."""
    base, _, exponent = text.partition("^")
    try:
        value = float(base) ** int(exponent or 1)
    except ArithmeticError:
        value = 0.0
    if not 1 <= value <= 2**40 or not value.is_integer():
        raise ValueError(text)
    return int(value)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaign", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help="such as build/cuda, which holds both backends")
    add("--ranks-build", type=Path, help="an OpenMP build, whose ranks start no GPU; default: --build")
    add("-o", "--output", type=Path, help="default: build/campaigns/TIME")
    add("--steps", nargs="+", default=["*"], metavar="PATTERN", help="such as 'sum_*' or '*/cuda/*'")
    add("--elements", nargs="+", type=count, default=[2**28], help="lengths of the vectors; default 2^28")
    add("--events", nargs="+", type=count, default=[2**24], help="numbers of events; default 2^24, a file of 10 GB")
    add("--collisions", nargs="+", type=count, default=[10**7], help="for ADL; files hold more; default 1e7")
    add(
        "--frames",
        nargs="+",
        type=count,
        default=[2000],
        help="a tenth on OpenMP, 25 times as many in files; default 2000",
    )
    add("--nside", nargs="+", type=count, default=[256, 1024, 2048, 4096], help="a CPU gets up to 1024")
    add("--threads", nargs="+", type=count, help="default: all cores, and also 1 where a peer uses one")
    add("--repetitions", type=count, default=3, help="warm ones, after one cold run; default 3")
    add("--timeout", type=count, default=900, help="seconds for one step; default 900")
    add("--append", action="store_true", help="add steps to a folder from the same build and machine")
    add("--inputs", type=Path, help="a folder that keeps the input files for later runs; default: a temporary one")
    add("--inputs-only", action="store_true", help="fill that folder, and measure nothing")
    add("--dry-run", action="store_true", help="list the steps, and run nothing")
    add("--allow-stale", action="store_true", help="run although sources changed after the build")
    add("--allow-busy-gpu", action="store_true", help="run although the GPU is in use")
    arguments = parser.parse_args()
    if arguments.inputs_only and not arguments.inputs:
        parser.error("--inputs-only needs --inputs")
    return arguments


def check_fairness(build: machine.Build, uses_gpu: bool, arguments: argparse.Namespace) -> None:
    if not arguments.allow_stale and (changed := build.changed_sources()):
        raise RefusalError(f"{changed[0]} changed after the build; build again, or give --allow-stale")
    if uses_gpu and not arguments.allow_busy_gpu and (reason := machine.why_gpu_is_busy()):
        raise RefusalError(f"the GPU is busy: {reason}; wait, or give --allow-busy-gpu")


def write_json(path: Path, contents: object) -> None:
    path.write_text(json.dumps(contents, indent=1) + "\n")


def open_folder(folder: Path, environment: dict[str, Any], append: bool) -> dict[str, Any]:
    """Returns the manifest so far, and adds the peers so far to `environment`."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest: dict[str, Any] = {"runs": [], "steps": []}
    environment["peers"] = {}
    if append:
        manifest, earlier = (json.loads((folder / name).read_text()) for name in ("manifest.json", "env.json"))
        environment["peers"] = earlier["peers"]
        if changed := [key for key in environment if environment[key] != earlier[key]]:
            raise RefusalError(f"{folder} comes from another {changed[0]}; name a new folder")
    elif any(folder.iterdir()):
        raise RefusalError(f"{folder} is not empty; name a new folder, or give --append")
    write_json(folder / "env.json", environment)
    return manifest | {"complete": False}


def run_steps(
    steps: list[Step], runner: Runner, folder: Path, manifest: dict[str, Any], environment: dict[str, Any]
) -> None:
    """Saves after each step, so that an interrupted campaign keeps what it has."""
    measured = results.load(folder / "results.csv") if (folder / "results.csv").exists() else {}
    for number, step in enumerate(steps, 1):
        start, error = time.perf_counter(), None
        try:
            measured[step] = runner.run(step)
            figures = results.sum_up({step: measured[step]})[step]
            outcome = f"{duration(figures.seconds)} warm, {duration(figures.cold_seconds)} cold"
        except StepError as fault:
            error = str(fault)
            outcome = f"FAILED: {error}"
        print(f"[{number}/{len(steps)}] {step}: {outcome}", flush=True)
        manifest["steps"] = [entry for entry in manifest["steps"] if not asdict(step).items() <= entry.items()]
        manifest["steps"].append(asdict(step) | {"error": error, "seconds": round(time.perf_counter() - start, 1)})
        results.save(measured, folder / "results.csv")
        write_json(folder / "env.json", environment)
        write_json(folder / "manifest.json", manifest)


def present(folder: Path, environment: dict[str, Any]) -> None:
    summary = results.sum_up(results.load(folder / "results.csv"))
    sections = tables.sections(summary)
    leads = tables.leads_of_peers(dict.fromkeys(sections, summary))
    text = "\n".join([tables.machine(environment), *sections.values(), leads])
    (folder / "tables.md").write_text(text, encoding="utf-8")
    print("\n" + text)
    if summary:
        chart.draw(summary, environment["gpu"] or environment["cpu"], folder / "chart.svg")


def run_campaign(arguments: argparse.Namespace, scratch: Path) -> int:
    build = machine.Build(arguments.build.resolve())
    ranks_build = machine.Build((arguments.ranks_build or arguments.build).resolve())
    if ranks_build.stamp()["sources"] != build.stamp()["sources"]:
        raise RefusalError(f"{ranks_build.folder} and {build.folder} come from different sources; build both again")
    sizes = ("elements", "events", "collisions", "frames", "nside", "threads")
    choice = Choice(arguments.steps, *(getattr(arguments, name) for name in sizes))
    steps = choose(list(filter(tables.shows, available(build, ranks_build))), choice)
    steps.sort(key=lambda step: long_run_of(step) or ("", 0))  # so that each long run is written once
    if arguments.dry_run:
        print(*steps, sep="\n")
        return 0
    inputs = (arguments.inputs or scratch).resolve()
    runner = Runner(build, ranks_build, scratch, inputs, arguments.repetitions, arguments.timeout)
    if arguments.inputs_only:
        runner.make_inputs(steps)
        return 0
    uses_gpu = any(step.backend == "cuda" for step in steps)
    check_fairness(build, uses_gpu, arguments)
    environment = machine.describe(build, uses_gpu)
    started = datetime.now(UTC)
    folder = arguments.output or ROOT / "build" / "campaigns" / f"{started:%Y%m%d-%H%M%S}"
    manifest = open_folder(folder, environment, arguments.append)
    settings = {"repetitions": arguments.repetitions, "ranks_start_cuda": ranks_build.has_cuda()}
    manifest["runs"].append({"started": f"{started:%FT%TZ}"} | settings | asdict(choice))
    runner.peer_versions = environment["peers"]
    runner.make_inputs(steps)
    run_steps(steps, runner, folder, manifest, environment)
    present(folder, environment)
    files = {name: machine.digest_of(folder / name) for name in ("results.csv", "env.json")}
    write_json(folder / "manifest.json", manifest | {"complete": True, "files": files})

    failed = sum(step["error"] is not None for step in manifest["steps"])
    print(f"wrote {folder}")
    if failed:
        print(f"campaign: {failed} of {len(steps)} steps failed; manifest.json has their errors", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory(prefix="thresher-campaign-") as temporary:
            sys.exit(run_campaign(parse_arguments(), Path(temporary)))
    except (RefusalError, OSError) as refusal:
        sys.exit(f"campaign: {refusal}")
    except KeyboardInterrupt:
        sys.exit("campaign: interrupted")
