"""Keeps a campaign among the repository's results, and rewrites the performance page's tables that it has steps for."""

import argparse
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.campaign import ROOT, RefusalError, chart, results, tables
from benchmarks.campaign.layout import Summary

KEPT = ("results.csv", "env.json", "manifest.json")
MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def read(folder: Path, name: str) -> dict[str, Any]:
    contents: dict[str, Any] = json.loads((folder / name).read_text())
    return contents


def summary_of(folder: Path) -> Summary:
    return results.sum_up(results.load(folder / "results.csv"))


def sources_of(folders: list[Path]) -> dict[str, Path]:
    """Each table comes from the last campaign that has steps for it."""
    return {name: folder for folder in folders for name in tables.sections(summary_of(folder))}


def machines(sources: dict[str, Path]) -> str:
    """Says which tables come from which machine, if they come from several campaigns."""
    lines = {folder: tables.machine(read(folder, "env.json")) for folder in sorted(sources.values())}
    if len(lines) == 1:
        return "".join(lines.values())
    titles = {folder: [tables.TABLES[name].title for name in sources if sources[name] == folder] for folder in lines}
    return "".join(f"- For {', '.join(titles[folder])}: {line}" for folder, line in lines.items())


def page_with(folders: list[Path], page: str) -> str:
    sources = sources_of(folders)
    summaries = {name: summary_of(folder) for name, folder in sources.items()}
    sections = {name: tables.TABLES[name].text(summary) for name, summary in summaries.items()}
    sections |= {"machine": machines(sources), "leads": tables.leads_of_peers(summaries)}
    if missing := {match[2] for match in MARKED.finditer(page)} - sections.keys():
        raise RefusalError(f"no campaign has steps for the page's tables: {', '.join(sorted(missing))}")
    return MARKED.sub(lambda match: match[1] + sections[match[2]] + match[3], page)


def publish(folder: Path, root: Path = ROOT, allow_gaps: bool = False) -> None:
    manifest, environment = read(folder, "manifest.json"), read(folder, "env.json")
    if environment["stale"]:
        raise RefusalError(f"{folder} comes from a stale build")
    if not allow_gaps and (not manifest["complete"] or any(step["error"] for step in manifest["steps"])):
        raise RefusalError(f"{folder} is unfinished or has failed steps; add them with --append, or give --allow-gaps")
    page, kept = root / "docs" / "performance.md", root / "benchmarks" / "results"
    own = kept / re.sub(r"[^0-9T]", "", manifest["runs"][0]["started"])
    text = page.read_text(encoding="utf-8")
    page_with([*sorted(kept.glob("*/")), folder], text)
    own.mkdir(parents=True, exist_ok=True)
    if not own.samefile(folder):
        for name in KEPT:
            shutil.copyfile(folder / name, own / name)
    sources = sources_of(sorted(kept.glob("*/")))
    for outdated in set(kept.glob("*/")) - set(sources.values()):
        shutil.rmtree(outdated)
    page.write_text(page_with(sorted(kept.glob("*/")), text), encoding="utf-8")
    if sources.get("vector") == own:
        chart.draw(summary_of(own), environment["gpu"] or environment["cpu"], root / "docs" / "performance.svg")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaign.publish", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--allow-gaps", action="store_true", help="leave the cells of failed or missing steps empty")
    arguments = parser.parse_args()
    try:
        publish(arguments.folder, allow_gaps=arguments.allow_gaps)
    except (RefusalError, OSError) as refusal:
        sys.exit(f"publish: {refusal}")
