"""Gathers the pages from which MkDocs builds the site: `site_pages.py PROGRAM DOXYGEN_XML FOLDER`.

The manual keeps the places that it has in the repository, so the same links work in both. The references are generated.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
PICTURES = {".png", ".svg"}
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".py": "python", ".toml": "toml", ".yml": "yaml", ".yaml": "yaml"}


class Manual:
    """Copies pages with all that they link to. A source file or a folder becomes a page that shows it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._added: set[Path] = set()

    def add(self, source: Path) -> None:
        if source in self._added:
            return
        self._added.add(source)
        target = self._folder / _page_of(source).relative_to(ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        title = f"# {source.relative_to(ROOT)}\n\n"
        if source.suffix in PICTURES:
            shutil.copy(source, target)
        elif source.suffix == ".md":
            target.write_text(self._linked(_without_escaped_bars(source.read_text()), source.parent))
        elif source.is_dir():
            names = sorted(each.name for each in source.iterdir() if not each.name.startswith((".", "__")))
            target.write_text(title + self._linked("".join(f"- [{name}]({name})\n" for name in names), source))
        else:
            target.write_text(f"{title}````{LANGUAGES.get(source.suffix, 'text')}\n{source.read_text()}````\n")

    def _linked(self, text: str, folder: Path) -> str:
        def follow(link: re.Match[str]) -> str:
            source = (folder / link[0]).resolve()
            if not (source.is_relative_to(ROOT) and source.exists()):
                return link[0]  # It is a URL, or else MkDocs reports it.
            self.add(source)
            return os.path.relpath(_page_of(source), folder)

        return re.sub(r"(?<=\]\()[^\s#()]+(?=[#)])", follow, text)


def _page_of(source: Path) -> Path:
    if source.is_dir():
        return source / "index.md"
    return source if source.suffix in {".md", *PICTURES} else source.with_name(f"{source.name}.md")


def _without_escaped_bars(text: str) -> str:
    """GitHub needs a backslash before a bar in a table's code, and MkDocs would show it."""
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), text)


def command_sections(program: str, *words: str) -> Iterator[str]:
    """Yields the help of a command, and then that of each of its subcommands."""
    text = subprocess.check_output([program, *words, "--help"], text=True)
    summary, _, usage = text.strip().partition("\n")
    heading = f"{'#' * (len(words) + 1)} thresher {' '.join(words)}" if words else "# Commands"
    yield f"{heading}\n\n{summary.rstrip('.')}.\n\n```text\n{usage.strip()}\n```\n"
    for name in re.findall(r"^  (\w+)", text.upper().partition("SUBCOMMANDS:")[2], re.MULTILINE):
        yield from command_sections(program, *words, name.lower())


def python_pages() -> Iterator[tuple[str, str]]:
    """Yields the name and the text of a page for the package, and of one for each public module."""
    yield "thresher", "# thresher\n\n::: thresher\n"
    for module in (ROOT / "apps/python/thresher").glob("[!_]*.py"):
        yield module.stem, f"# thresher.{module.stem}\n\n::: thresher.{module.stem}\n"


def cpp_lines(xml: Path) -> Iterator[str]:
    """Yields a table of each header's names, which lead to Doxygen's pages. So the site's search finds them."""
    headers: dict[Path, str] = {}
    names: dict[Path, dict[str, str]] = defaultdict(dict)
    for file in sorted(xml.glob("*.xml")):
        for compound in ElementTree.parse(file).findall("compounddef"):
            page = f"cpp/{compound.get('id')}.html"
            if compound.get("kind") == "file":
                headers[_header_of(compound)] = page
            elif compound.get("kind") in ("class", "struct") and compound.get("prot") == "public":
                names[_header_of(compound)][compound.findtext("compoundname", "").removeprefix("thresher::")] = page
            elif compound.get("kind") == "namespace":
                for member in compound.findall("sectiondef/memberdef"):
                    name = f"{compound.findtext('compoundname')}::{member.findtext('name')}".removeprefix("thresher::")
                    anchor = member.attrib["id"].rpartition("_1")[2]
                    names[_header_of(member)].setdefault(name, f"{page}#{anchor}")

    yield "# C++\n\nAll names are in the namespace `thresher`, and lead to [Doxygen's pages](cpp/namespaces.html).\n"
    for folder in sorted({header.parent for header in headers}):
        yield f"\n## {folder}\n\n| header | declares |\n|---|---|"
        for header in sorted(each for each in headers if each.parent == folder):
            links = ", ".join(f"[`{name}`]({page})" for name, page in names[header].items())
            yield f"| [`{header.name}`]({headers[header]}) | {links} |"


def _header_of(element: ElementTree.Element) -> Path:
    return Path(element.findall("location")[0].attrib["file"])


def main(program: str, xml: Path, folder: Path) -> None:
    manual = Manual(folder)
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))):
        manual.add(page)
    reference = folder / "reference"
    (reference / "python").mkdir(parents=True, exist_ok=True)
    (reference / "commands.md").write_text("\n".join(command_sections(program)))
    (reference / "headers.md").write_text("\n".join(cpp_lines(xml)))
    for name, text in python_pages():
        (reference / "python" / f"{name}.md").write_text(text)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
