"""Runs clang-tidy on C++ sources: tidy.py BUILD_FOLDER SOURCE...

Most of its time goes to headers. So sources that compile alike are first checked together, pasted into one file. Only
where that finds fault are they checked singly, which decides, and names the true places.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
BATCH = 24
# These are the output, the input, GCC's own flags and its precompiled headers.
UNWANTED = re.compile(r" -[oc] \S+| -m(move|store)-max=\d+| --param=\S+| -include \S*cmake_pch.hxx| -Winvalid-pch")


def tracked(*patterns: str) -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *patterns]
    return [Path(name) for name in subprocess.check_output(command, text=True).splitlines()]


def sources_in(unit: Path) -> list[Path]:
    """CMake joins sources by a file that includes them."""
    return [*map(Path, re.findall(r'#include "(.+)"', unit.read_text()))] if unit.parent.name == "Unity" else [unit]


def run(source: Path, configuration: Path, flags: list[str]) -> subprocess.CompletedProcess[str]:
    command = [TIDY, "--quiet", f"--config-file={configuration}", str(source), "--", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def check(sources: list[Path], flags: list[str], cache: Path) -> bool:
    """Says whether all pass. A batch that has passed is checked again only once something has changed."""
    text = "".join(source.read_text() for source in sources)
    pasted = cache / f"{hashlib.sha256((text + shlex.join(flags)).encode()).hexdigest()[:24]}.cpp"
    if (passed := pasted.with_suffix(".passed")).exists():
        return True
    pasted.write_text(text)
    folders = sorted({f"-iquote{source.parent}" for source in sources})
    configuration = next(path for folder in sources[0].parents if (path := folder / ".clang-tidy").exists())
    if len(sources) == 1 or (together := run(pasted, configuration, flags + folders)).returncode != 0:
        if len(sources) > 1:
            print(f"Checking {len(sources)} sources singly, after:", together.stdout.partition("\n")[0], flush=True)
        faults = [each.stdout for source in sources if (each := run(source, configuration, flags)).returncode != 0]
        print("".join(faults), end="", flush=True)
        if faults:
            return False
    passed.touch()
    return True


def main(build: Path, sources: list[Path]) -> int:
    context = subprocess.check_output([TIDY, "--version"])
    context += b"".join(path.read_bytes() for path in tracked("*.hpp", "*.in", "*.clang-tidy"))
    cache = build.parent / "tidy" / hashlib.sha256(context).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)

    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {
        source: UNWANTED.sub("", entry["command"]) for entry in entries for source in sources_in(Path(entry["file"]))
    }
    alike: dict[tuple[str, Path | None], list[Path]] = defaultdict(list)
    for source in sources:
        # A source that this build leaves out, such as one for CUDA, takes the flags of its nearest neighbour.
        nearest = max(commands, key=lambda known: len(os.path.commonpath([known, source])))
        alike[commands[nearest], source if "\nint main(" in source.read_text() else None].append(source)
    batches = [
        (group[first : first + BATCH], shlex.split(command)[1:])
        for (command, _), group in alike.items()
        for first in range(0, len(group), BATCH)
    ]
    batches.sort(key=lambda batch: -len(batch[0]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all([*pool.map(lambda batch: check(batch[0], batch[1], cache), batches)]) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).absolute() for name in sys.argv[2:]]))
