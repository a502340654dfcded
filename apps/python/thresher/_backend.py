"""Chooses the backend that takes the arrays on the host."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from . import _core


def backends() -> tuple[str, ...]:
    """The backends of this build, with the default first."""
    return ("cuda", "openmp") if _core.has_cuda else ("openmp",)


chosen = ContextVar("backend", default=backends()[0])
HOST = {name: _core.Where(name == "cuda", -1, 0) for name in backends()}


@contextmanager
def backend(name: str) -> Iterator[None]:
    """Within `with thresher.backend("openmp")`, this thread's calls on files and host arrays run there.

    Arrays on a GPU always use CUDA, and plans and finders keep the backend that they were made with.
    """
    if name not in backends():
        raise ValueError(f"the backend is {name!r}, but this build has {' and '.join(backends())}")
    token = chosen.set(name)
    try:
        yield
    finally:
        chosen.reset(token)
