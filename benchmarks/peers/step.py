import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Prepared:
    """A peer's step with its data in place. The fields mean what they do in step.hpp."""

    bytes: int
    run: Callable[[], None]
    checksum: Callable[[], float]
    warm_ups: int = 0
    """So many runs after the first go untimed, however long that took."""
    version: Callable[[], str] | None = None
    """This is for a peer that is no Python package."""

    @staticmethod
    def of(work: Callable[[], Any], summary: Callable[[Any], Any], backend: str | None = None) -> "Prepared":
        """Times `work`, on thresher's `backend` if there is one. As in a user's loop, each result replaces the last."""
        last = [None]

        def run() -> None:
            last[0] = work()

        def run_on_backend() -> None:
            import thresher

            with thresher.backend(str(backend)):
                run()

        return Prepared(0, run_on_backend if backend else run, lambda: float(summary(last[0])))


def threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
