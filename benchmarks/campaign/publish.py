"""Makes a campaign the repository's current results, and rewrites the tables and chart of the performance page."""

import argparse
import json
import re
import shutil
import sys
from pathlib import Path

from benchmarks.campaign import ROOT, RefusalError, chart, results, tables

KEPT = ("results.csv", "env.json", "manifest.json")
MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def page_with(folder: Path, page: str) -> str:
    summary = results.sum_up(results.load(folder / "results.csv"))
    sections = tables.sections(summary, json.loads((folder / "env.json").read_text()))
    if missing := {match[2] for match in MARKED.finditer(page)} - sections.keys():
        raise RefusalError(f"{folder} has no steps for the page's tables: {', '.join(sorted(missing))}")
    return MARKED.sub(lambda match: match[1] + sections[match[2]] + match[3], page)


def publish(folder: Path, root: Path = ROOT) -> None:
    manifest, environment = (json.loads((folder / name).read_text()) for name in ("manifest.json", "env.json"))
    if not manifest["complete"] or any(step["error"] for step in manifest["steps"]) or environment["stale"]:
        raise RefusalError(f"{folder} is unfinished, has failed steps, or comes from a stale build")
    page, kept = root / "docs" / "performance.md", root / "benchmarks" / "results"
    page.write_text(page_with(folder, page.read_text(encoding="utf-8")), encoding="utf-8")
    summary = results.sum_up(results.load(folder / "results.csv"))
    chart.draw(summary, environment["gpu"] or environment["cpu"], root / "docs" / "performance.svg")
    kept.mkdir(parents=True, exist_ok=True)
    if not kept.samefile(folder):
        for name in KEPT:
            shutil.copyfile(folder / name, kept / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaign.publish", description=__doc__)
    parser.add_argument("folder", type=Path)
    try:
        publish(parser.parse_args().folder)
    except (RefusalError, OSError) as refusal:
        sys.exit(f"publish: {refusal}")
