from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Prepared:
    """A peer's step with its data in place. The fields mean what they do in step.hpp."""

    bytes: int
    run: Callable[[], None]
    checksum: Callable[[], float]
