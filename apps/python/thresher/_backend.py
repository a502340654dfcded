"""Chooses the backend that takes the arrays on the host."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from . import _core

HOST = {name: _core.Where(name == "cuda", -1, 0) for name in ("cuda", "openmp")}
_named: ContextVar[str | None] = ContextVar("backend", default=None)


def backends() -> tuple[str, ...]:
    """The backends that can run on this machine, with the default first. Asking starts the GPU's driver."""
    return ("openmp",) if _core.why_no_cuda() else ("cuda", "openmp")


@cache
def _default() -> str:
    name = _core.default_backend()
    if notice := _core.fallback_notice():
        warnings.warn(f"thresher computes on OpenMP, as {notice}", RuntimeWarning, stacklevel=1)
    return name


def chosen() -> str:
    return _named.get() or _default()


@contextmanager
def backend(name: str) -> Iterator[None]:
    """Within `with thresher.backend("openmp")`, this thread's calls on files and host arrays run there.

    Arrays on a GPU always use CUDA, and plans and finders keep the backend that they were made with.
    """
    if name not in HOST:
        raise ValueError(f"the backend is {name!r}, but must be cuda or openmp")
    if name == "cuda" and _core.why_no_cuda():
        raise ValueError(f"the backend is 'cuda', but {_core.why_no_cuda()}")
    token = _named.set(name)
    try:
        yield
    finally:
        _named.reset(token)
