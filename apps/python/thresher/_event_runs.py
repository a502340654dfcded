"""Runs the events job, in this process or in parts on an executor's workers."""

import os
import re
import tempfile
import uuid
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import Any, TypeAlias

from . import _backend, _core
from ._call import Call
from ._event_sources import ArraySource, RootSource, Source
from ._keywords import as_text
from ._libraries import is_instance

USUAL_PARTS = 256
"""Every part lists all files, so a part for each file would cost the square of their number."""

Input: TypeAlias = tuple[str, Any]
"""An input's name, and its Awkward array, the tree that a mapping names, or None."""


def listed(sources: Any) -> list[Input]:
    def flat(sources: Any) -> list[tuple[Any, str | None]]:
        if isinstance(sources, str | bytes | os.PathLike) or is_instance(sources, "awkward", "Array"):
            return [(sources, None)]
        return (
            list(sources.items()) if isinstance(sources, Mapping) else [one for each in sources for one in flat(each)]
        )

    return [
        (f"array {number}", source)
        if is_instance(source, "awkward", "Array")
        else (os.fsdecode(source) + ("" if tree is None else f":{tree}"), tree)
        for number, (source, tree) in enumerate(flat(sources))
    ]


def _source_of(name: str, given: Any, decoders: Executor, through_uproot: bool) -> Source | None:
    """Returns None for what the library reads itself."""
    if is_instance(given, "awkward", "Array"):
        return ArraySource(given, name)
    if given is not None:
        file, tree = name.removesuffix(f":{given}"), given
    elif root := re.fullmatch(r"(.*\.root(?:\.\d+)?)(?::(.*))?", name, re.IGNORECASE):
        file, tree = root[1], root[2]
    else:
        return None
    if through_uproot or "://" in file or file.startswith("~"):
        return RootSource(name, file, tree, decoders)
    os.stat(file)  # This raises FileNotFoundError, as uproot does.
    return None


def _run_once(
    inputs: list[Input], keywords: Mapping[str, Any], keep: list[str] | None, through_uproot: bool
) -> list[bytes]:
    with ExitStack() as stack:
        decoders = stack.enter_context(ThreadPoolExecutor(len(os.sched_getaffinity(0))))
        sources: dict[int, Source | None] = {}
        given = dict(inputs)

        def open_input(place: int, encoded: bytes, runs: bool) -> Source | None:
            name = os.fsdecode(encoded)
            if runs:
                events = sources[place]
                source: Source | None = events.runs() if isinstance(events, RootSource) else None
            else:
                source = sources[place] = _source_of(name, given.get(name), decoders, through_uproot)
            if isinstance(source, RootSource):
                stack.enter_context(closing(source))
            if keep is not None and not (source or _core.is_root_input(name)):
                raise ValueError("convert takes ROOT files and Awkward arrays; a [skim] joins and trims HDF5 files")
            if isinstance(source, RootSource) and source.is_in(keywords["output"]):
                raise _IsOutput(f"{keywords['output']}: is an input, so it cannot be the output")
            return source

        if keep is not None and not inputs:
            raise ValueError("convert takes ROOT files and Awkward arrays, but there are no inputs")
        try:
            return _core.run_events(Call().where, as_text(keywords), [name for name, _ in inputs], open_input, keep)
        except _IsOutput as refusal:
            raise OSError(*refusal.args) from None


class _IsOutput(Exception):
    """This is no OSError until the job has ended, so that no job takes the input for unreadable and replaces it."""


def run_here(inputs: list[Input], keywords: Mapping[str, Any], keep: list[str] | None = None) -> list[bytes]:
    """Runs the job, and returns its notices."""
    try:
        return _run_once(inputs, keywords, keep, through_uproot=False)
    except _core.Unsupported as refusal:
        try:
            return _run_once(inputs, keywords, keep, through_uproot=True)
        except (ImportError, OSError, ValueError) as error:
            raise OSError(f"{refusal}; and through uproot: {error}") from error


def _run_part(
    inputs: list[Input], keywords: dict[str, Any], backend: str | None, run: str
) -> tuple[bytes, list[bytes]]:
    """Returns the part's file and its notices. `run` keeps Dask from taking the task for one that it has done."""
    with tempfile.TemporaryDirectory() as folder, _backend.backend(backend) if backend else nullcontext():
        file = Path(folder, f"{run}.h5")
        notices = run_here(inputs, keywords | {"output": file})
        return file.read_bytes(), notices


def run_in_parts(inputs: list[Input], keywords: dict[str, Any], executor: Any, parts: int | None) -> list[bytes]:
    """The parts come back through the executor, so the workers need write to no shared folder."""
    if any(is_instance(given, "awkward", "Array") for _, given in inputs):
        raise TypeError("an executor takes files, and no Awkward arrays")
    # The workers may have another working directory.
    inputs = [
        (name if "://" in name or name.startswith("~") else os.path.join(os.getcwd(), name), tree)
        for name, tree in inputs
    ]
    if keywords.get("analysis", "adl") not in ("adl", "dilepton"):
        keywords = keywords | {"analysis": os.path.join(os.getcwd(), keywords["analysis"])}
    files = _core.check_event_parts(as_text(keywords | {"backend": "openmp"}), [name for name, _ in inputs])
    count = min(files, USUAL_PARTS) if parts is None else parts
    if not 1 <= count <= _core.max_event_parts:
        raise ValueError(f"parts is {count}, but must be from 1 to {_core.max_event_parts}")
    output, run = Path(keywords["output"]), uuid.uuid4().hex
    futures: deque[Any] = deque()
    notices: list[bytes] = []
    with tempfile.TemporaryDirectory(prefix=".thresher-", dir=output.parent) as folder:
        names = [Path(folder, f"part-{part}.h5") for part in range(count)]
        try:
            for part in range(count):
                own = keywords | {"part": f"{part}/{count}"}
                futures.append(executor.submit(_run_part, inputs, own, _backend._named.get(), run))
            for name in names:
                contents, more = futures[0].result()
                name.write_bytes(contents)
                notices += more
                futures.popleft()
        finally:
            for future in futures:
                future.cancel()
        _core.merge_events(names, output, keywords["overwrite"])
    return [*dict.fromkeys(notices)]
