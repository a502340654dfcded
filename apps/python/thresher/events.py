"""Runs analyses of collider events on HDF5 files, ROOT files and Awkward arrays."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._call import Call, whole
from ._event_results import Result, Stage
from ._event_sources import ArraySource, RootSource, Source
from ._keywords import as_text
from ._libraries import is_instance

__all__ = ["Dilepton", "Result", "Stage", "convert", "run"]

_File: TypeAlias = str | os.PathLike[str]
_Input: TypeAlias = tuple[str, Source | None]


class Dilepton(NamedTuple):
    """Describes the dilepton analysis with other cuts or bins. Each cut is strict."""

    electron_min_pt: float = 40
    electron_max_eta: float = float("inf")
    muon_min_pt: float = 20
    muon_max_eta: float = 2.4
    opposite_charge: bool = False
    bins: int = 100
    range: tuple[float, float] = (0, 200)


def _input_of(source: Any, tree: str | None, number: int, decoders: Executor, through_uproot: bool) -> _Input:
    if is_instance(source, "awkward", "Array"):
        return f"array {number}", ArraySource(source, f"array {number}")
    name = file = os.fsdecode(source)
    if tree is not None:
        name = f"{file}:{tree}"
    elif root := re.fullmatch(r"(.*\.root(?:\.\d+)?)(?::(.*))?", name, re.IGNORECASE):
        file, tree = root[1], root[2]
    else:
        return name, None
    if through_uproot or "://" in file or file.startswith("~"):
        return name, RootSource(name, file, tree, decoders)
    os.stat(file)  # This raises FileNotFoundError, as uproot does.
    return name, None


def _listed(sources: Any) -> list[tuple[Any, str | None]]:
    """Lists each source, with its tree if a mapping names one."""
    if isinstance(sources, str | bytes | os.PathLike) or is_instance(sources, "awkward", "Array"):
        return [(sources, None)]
    return list(sources.items()) if isinstance(sources, Mapping) else [one for each in sources for one in _listed(each)]


def _run_once(
    sources: list[tuple[Any, str | None]], keywords: Mapping[str, Any], keep: list[str] | None, through_uproot: bool
) -> list[bytes]:
    """Runs the job, and returns its notices."""
    with ExitStack() as stack:
        decoders = stack.enter_context(ThreadPoolExecutor(len(os.sched_getaffinity(0))))
        inputs = [_input_of(source, tree, i, decoders, through_uproot) for i, (source, tree) in enumerate(sources)]
        for _, source in inputs:
            if isinstance(source, RootSource):
                stack.enter_context(closing(source))
                if source.is_in(keywords["output"]):
                    raise OSError(f"{keywords['output']}: is an input, so it cannot be the output")
        if keep is not None and not (inputs and all(source or _core.is_root_input(name) for name, source in inputs)):
            raise ValueError("convert takes ROOT files and Awkward arrays; a [skim] joins and trims HDF5 files")
        return _core.run_events(Call().where, as_text(keywords), inputs, keep)


def _run(sources: Any, keywords: Mapping[str, Any], keep: list[str] | None = None) -> None:
    if not keywords["overwrite"] and os.path.isfile(keywords["output"]):
        raise FileExistsError(f"{keywords['output']}: exists; pass overwrite=True to replace it")
    listed = _listed(sources)
    try:
        notices = _run_once(listed, keywords, keep, through_uproot=False)
    except _core.Unsupported as refusal:
        try:
            notices = _run_once(listed, keywords, keep, through_uproot=True)
        except (ImportError, OSError, ValueError) as error:
            raise OSError(f"{refusal}; and through uproot: {error}") from error
    for notice in notices:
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
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.h5") if output is None else output
        keywords: dict[str, Any]
        if isinstance(analysis, Dilepton):
            keywords = {name: np.asarray(value, float).tolist() for name, value in analysis._asdict().items()}
            keywords |= {"opposite_charge": bool(analysis.opposite_charge), "bins": whole(analysis.bins, "bins")}
        else:
            keywords = {"analysis": os.fspath(analysis)}
        keywords |= {"output": file, "overwrite": bool(overwrite), "verify": bool(verify), "btag": btag}
        for name, count in ("first_event", first_event), ("max_events", max_events):
            # The options take no more than 2^53, and no input has as many events.
            keywords[name] = None if count is None else min(whole(count, name), 2**53)
        _run(sources, keywords)
        return Result(file)._read_all() if output is None else Result(file)


def convert(sources: Any, output: _File, keep: str | Iterable[str] = "*", *, overwrite: bool = False) -> None:
    """Writes ROOT files or Awkward arrays as one HDF5 file, which analyses read without decompressing it.

    `keep` names branches or whole collections, with `*` and `?`. Every source must have those that match in any.
    """
    _run(sources, {"output": output, "overwrite": bool(overwrite)}, [keep] if isinstance(keep, str) else [*keep])
