"""Runs analyses of collider events on HDF5 files, ROOT files and Awkward arrays."""

import os
import tempfile
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._call import whole
from ._event_results import Region, Result, Sample, Stage
from ._event_runs import listed, run_here, run_in_parts

__all__ = ["Dilepton", "Region", "Result", "Sample", "Stage", "convert", "merge", "run"]

_File: TypeAlias = str | os.PathLike[str]


class Dilepton(NamedTuple):
    """Describes the dilepton analysis with other cuts or bins. Each cut is strict."""

    electron_min_pt: float = 40
    electron_max_eta: float = float("inf")
    muon_min_pt: float = 20
    muon_max_eta: float = 2.4
    opposite_charge: bool = False
    bins: int = 100
    range: tuple[float, float] = (0, 200)


def _refuse_existing(output: _File, overwrite: bool) -> None:
    if not overwrite and os.path.isfile(output):
        raise FileExistsError(f"{output}: exists; pass overwrite=True to replace it")


def _warn(notices: list[bytes]) -> None:
    for notice in notices:
        warnings.warn(os.fsdecode(notice), stacklevel=3)


def run(
    sources: Any = (),
    analysis: _File | Dilepton = "dilepton",
    output: _File | None = None,
    *,
    overwrite: bool = False,
    verify: bool = False,
    first_event: int = 0,
    max_events: int | None = None,
    btag: str = "btag",
    skip_unreadable: bool = False,
    executor: Executor | Any = None,
    parts: int | None = None,
) -> Result:
    """Analyses events in one pass, reading only the columns that the analysis uses.

    Args:
        sources: One or several of: an HDF5 file, as `FILE` or `FILE:/path`; a ROOT file, as `FILE.root`,
            `FILE.root:TREE` or `{FILE: TREE}`; an Awkward array with one record an event. Or else coffea's
            fileset as `FILE.json`, or nothing if the analysis has `[samples]`.
        analysis: `"dilepton"` or a `Dilepton`, `"adl"`, or an analysis file.
        output: Keeps the result as the file that the command would write. Without it, all of it is read into memory.
        overwrite: Replaces an output that exists.
        verify: Runs again on OpenMP, and raises if the results differ.
        first_event, max_events: A stretch of the events, counted across the sources.
        btag: The jets' field for `"adl"`.
        skip_unreadable: Leaves out a file that cannot be read, with a warning, and lists it in `Result.skipped`.
        executor: Runs the work in parts on a `concurrent.futures` executor or Dask's client. Its workers need thresher,
            and must see the files and the analysis under the same paths. The result is that of a single run.
        parts: The number of those parts, by default one for each file, up to 256.
    """
    if parts is not None and executor is None:
        raise ValueError("parts are for an executor, but there is none")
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
        keywords["skip_unreadable"] = bool(skip_unreadable)
        _refuse_existing(file, overwrite)
        if executor is None:
            _warn(run_here(listed(sources), keywords))
        else:
            _warn(run_in_parts(listed(sources), keywords, executor, None if parts is None else whole(parts, "parts")))
        return Result(file)._read_all() if output is None else Result(file)


def merge(files: Iterable[_File], output: _File | None = None, *, overwrite: bool = False) -> Result:
    """Joins the outputs of batch jobs into that of a single run, as `thresher merge` does."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.h5") if output is None else output
        _refuse_existing(file, overwrite)
        _core.merge_events([files] if isinstance(files, str | os.PathLike) else [*files], file, bool(overwrite))
        return Result(file)._read_all() if output is None else Result(file)


def convert(sources: Any, output: _File, keep: str | Iterable[str] = "*", *, overwrite: bool = False) -> None:
    """Writes ROOT files or Awkward arrays as one HDF5 file, which analyses read without decompressing it.

    `keep` names branches or whole collections, with `*` and `?`. Every source must have those that match in any.
    """
    _refuse_existing(output, overwrite)
    keywords = {"output": output, "overwrite": bool(overwrite)}
    _warn(run_here(listed(sources), keywords, [keep] if isinstance(keep, str) else [*keep]))
