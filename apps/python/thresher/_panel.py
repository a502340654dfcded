"""Says what a panel of a picture is."""

from collections.abc import Callable
from typing import Any, TypeAlias

Panel: TypeAlias = tuple[str, Callable[[Any], None]]
"""A title, and what draws on its axes."""
