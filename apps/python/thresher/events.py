"""Runs analyses of collider events on HDF5 files, ROOT files and Awkward arrays."""

import json
import keyword
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._call import Call, whole
from ._event_results import Result, Stage
from ._event_sources import ArraySource, RootSource, Source
from ._libraries import is_instance

__all__ = ["Dilepton", "Result", "Stage", "convert", "run"]

_File: TypeAlias = str | os.PathLike[str]
_Input: TypeAlias = tuple[str, Source | None]


class Dilepton(NamedTuple):
    """The dilepton analysis with other cuts or bins. Each cut is strict."""

    electron_min_pt: float = 40
    electron_max_eta: float = float("inf")
    muon_min_pt: float = 20
    muon_max_eta: float = 2.4
    opposite_charge: bool = False
    bins: int = 100
    range: tuple[float, float] = (0, 200)


def _input_of(source: Any, tree: str | None, number: int, decoders: Executor) -> _Input:
    if is_instance(source, "awkward", "Array"):
        return f"array {number}", ArraySource(source, f"array {number}")
    name = os.fsdecode(source)
    if tree is not None:
        return f"{name}:{tree}", RootSource(f"{name}:{tree}", name, tree, decoders)
    root = re.fullmatch(r"(.*\.root(?:\.\d+)?)(?::(.*))?", name, re.IGNORECASE)
    return name, RootSource(name, root[1], root[2], decoders) if root else None


def _listed(sources: Any) -> list[tuple[Any, str | None]]:
    """Each source, with its tree if a mapping names one."""
    if isinstance(sources, str | bytes | os.PathLike) or is_instance(sources, "awkward", "Array"):
        return [(sources, None)]
    return list(sources.items()) if isinstance(sources, Mapping) else [one for each in sources for one in _listed(each)]


@contextmanager
def _opened(sources: Any, output: _File | None, overwrite: bool) -> Iterator[list[_Input]]:
    if output is not None and not overwrite and os.path.isfile(output):
        raise FileExistsError(f"{output}: exists; pass overwrite=True to replace it")
    with ExitStack() as stack:
        decoders = stack.enter_context(ThreadPoolExecutor(len(os.sched_getaffinity(0))))
        inputs = [_input_of(source, tree, i, decoders) for i, (source, tree) in enumerate(_listed(sources))]
        for _, source in inputs:
            if isinstance(source, RootSource):
                stack.enter_context(closing(source))
                if output is not None and source.is_in(output):
                    raise OSError(f"{output}: is an input, so it cannot be the output")
        yield inputs


def _run(job: _core.EventsJob, inputs: list[_Input]) -> None:
    for notice in _core.run_events(Call().where, job, inputs):
        warnings.warn(os.fsdecode(notice), stacklevel=3)


def run(
    sources: Any,
    analysis: _File | Dilepton = "dilepton",
    output: _File | None = None,
    *,
    overwrite: bool = False,
    verify: bool = False,
    first_event: int = 0,
    max_events: int | None = None,
    btag: str = "btag",
) -> Result:
    """Analyses events in one pass, reading only the columns that the analysis uses.

    Args:
        sources: One or several of: an HDF5 file, as `FILE` or `FILE:/path`; a ROOT file, as `FILE.root`,
            `FILE.root:TREE` or `{FILE: TREE}`; an Awkward array with one record an event.
        analysis: `"dilepton"` or a `Dilepton`, `"adl"`, or an analysis file.
        output: Keeps the result as the file that the command would write. Without it, all of it is read into memory.
        overwrite: Replaces an output that exists.
        verify: Runs again on OpenMP, and raises if the results differ.
        first_event, max_events: A stretch of the events, counted across the sources.
        btag: The jets' field for `"adl"`.
    """
    with _opened(sources, output, overwrite) as inputs, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.h5") if output is None else output
        name = "dilepton" if isinstance(analysis, Dilepton) else analysis
        first = whole(first_event, "first_event")
        most = sys.maxsize if max_events is None else whole(max_events, "max_events")
        job = _core.EventsJob(name, file, bool(overwrite), bool(verify), first, most, btag)
        if isinstance(analysis, Dilepton):
            job.set_cuts(0, analysis.electron_min_pt, analysis.electron_max_eta, bool(analysis.opposite_charge))
            job.set_cuts(1, analysis.muon_min_pt, analysis.muon_max_eta, bool(analysis.opposite_charge))
            job.set_axis(whole(analysis.bins, "bins"), *analysis.range)
        _run(job, inputs)
        return Result(file)._read_all() if output is None else Result(file)


def _names_to_keep(sources: list[Source], patterns: list[str]) -> list[str]:
    """As a skim spells them."""
    spellings = {name: [name] for source in sources for name in source.unusable}
    unusable = set(spellings)
    columns = [dict(zip(_core.name_leaves(source), source.leaves, strict=True)) for source in sources]
    for (collection, field), leaf in (item for own in columns for item in own.items()):
        # A scalar has no collection, and the field of a list of plain numbers is "*".
        name = ".".join(word for word in (collection, field) if word not in ("", "*"))
        spellings[name] = [name, name.replace(".", "_"), name.split(".")[0], leaf.name]
        if not all(word.isascii() and word.isidentifier() and not keyword.iskeyword(word) for word in name.split(".")):
            unusable.add(name)
    for count in {"n" + collection for own in columns for collection, _ in own}:
        if all(("", count) in own for own in columns):
            spellings[count].append(count[1:])
        else:
            spellings.pop(count, None)  # The lists tell as much.
    kept: set[str] = set()
    for pattern in patterns:
        found = {name for name, others in spellings.items() if any(fnmatchcase(other, pattern) for other in others)}
        if not found:
            raise ValueError(f"no branch matches {pattern!r}")
        kept |= found
    if kept & unusable:
        warnings.warn(f"left out, for their types or names: {', '.join(sorted(kept & unusable))}", stacklevel=3)
    # One source's MET.pt is another's MET_pt.
    return list({name.replace(".", "_"): name for name in spellings if name in kept - unusable}.values())


def convert(sources: Any, output: _File, keep: str | Iterable[str] = "*", *, overwrite: bool = False) -> None:
    """Writes ROOT files or Awkward arrays as one HDF5 file, which analyses read many times faster.

    `keep` names branches or whole collections, with `*` and `?`. Every source must have those that match in any.
    """
    with _opened(sources, output, overwrite) as inputs, tempfile.TemporaryDirectory() as folder:
        foreign = [source for _, source in inputs if source]
        if not inputs or len(foreign) < len(inputs):
            raise ValueError("convert takes ROOT files and Awkward arrays; a [skim] joins and trims HDF5 files")
        skim = Path(folder, "convert.toml")
        skim.write_text(
            f"skim.keep = {json.dumps(_names_to_keep(foreign, [keep] if isinstance(keep, str) else [*keep]))}"
        )
        _run(_core.EventsJob(skim, output, bool(overwrite), False, 0, sys.maxsize, ""), inputs)
