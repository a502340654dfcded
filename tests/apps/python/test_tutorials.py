"""Follows the tutorials as a reader would.

A page's `sh` and `python` blocks run in order, and a block with a title is added to the file of that name. A `text`
block is what the block before it prints. To renew the pictures, copy them from the folder of pytest's `--basetemp`.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pytest
from program import PROGRAM, PYTHONPATH, ROOT

TUTORIALS = ROOT / "docs" / "tutorials"
NUMBER = re.compile(r"\d+(?:\.\d+)?")


class Block(NamedTuple):
    language: str
    file: str
    code: str
    prints: str


def blocks_of(page):
    pattern = r'^```(\w+)(?: title="([^",]+).*?")?\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?'
    return [Block(*found) for found in re.findall(pattern, page, re.MULTILINE | re.DOTALL)]


def run(block, names):
    """Returns what the block prints. Python's blocks share `names`."""
    if block.file:
        with open(block.file, "a") as file:
            file.write(block.code)
        return ""
    if block.language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(block.code, names)
        return printed.getvalue()
    assert block.language == "sh"
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": PYTHONPATH}
    result = subprocess.run(["sh", "-ec", block.code], env=environment, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_alike(printed, shown):
    """The backend and its speed may differ, and so may the last digits and the bars of a chart."""
    texts = [re.sub(r" on (openmp|cuda) .*|│.*", "", text) for text in (printed, shown)]
    assert NUMBER.sub("#", texts[0]).split() == NUMBER.sub("#", texts[1]).split()
    for ours, theirs in zip(*map(NUMBER.findall, texts), strict=True):
        last_digit = 10.0 ** -len(theirs.partition(".")[2])
        assert float(ours) == pytest.approx(float(theirs), rel=1e-3, abs=1.5 * last_digit), printed


def follow(page, folder):
    names = {}
    for block in blocks_of(page):
        assert_alike(run(block, names), block.prints)
    plt.close("all")

    shown = {Path(link).name: folder / link for link in re.findall(r"!\[.*\]\((.*)\)", page)}
    assert shown
    assert {made.name for made in Path().glob("*.png")} == set(shown)
    for name, stored in shown.items():
        assert plt.imread(name).shape[:2] == plt.imread(stored).shape[:2]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["frames", "events", "skies"])
def test_a_tutorial_prints_and_draws_what_it_shows(name):
    follow((TUTORIALS / f"{name}.md").read_text(), TUTORIALS)


def test_the_readme_leads_to_its_first_picture():
    sections = (ROOT / "README.md").read_text().split("\n## ")
    follow(next(each for each in sections if each.startswith("A first picture")), ROOT)


def test_the_cpp_tutorial_shows_what_the_package_test_builds_and_expects():
    *files, commands = blocks_of((TUTORIALS / "cpp.md").read_text())
    assert [block.file for block in files] == ["jagged.cpp", "CMakeLists.txt"]
    for block in files:
        assert block.code == (ROOT / "docs" / "examples" / block.file).read_text()
    check = (ROOT / "tests" / "package" / "check.cmake").read_text()
    assert f'/examples/jagged")\n  expect("{commands.prints.strip()}\\n")' in check


@pytest.mark.skipif(not PROGRAM.is_relative_to(ROOT / "build" / "openmp"), reason="needs the preset's own build")
def test_activating_gives_a_shell_the_command_and_the_package():
    script = ". scripts/activate; cd /; command -v thresher; python -c 'import thresher; print(thresher.__file__)'"
    environment = {"PATH": os.defpath, "PRESET": "openmp"}
    found = subprocess.check_output(["sh", "-ec", script], cwd=ROOT.resolve(), env=environment, text=True)
    assert found.split() == [str(PROGRAM), str(PROGRAM.parents[1] / "python" / "thresher" / "__init__.py")]
