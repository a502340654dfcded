"""Turns a call's keywords into the text from which the commands' own options are parsed."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _backend


def _text(value: Any) -> bytes:
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    text = os.fsencode(value if isinstance(value, str | bytes | os.PathLike) else str(value))
    if b"\0" in text:
        raise ValueError(f"{value!r} has a null byte")
    return text


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def as_text(keywords: Mapping[str, Any]) -> dict[str, list[bytes]]:
    """Leaves out the keywords that are None. The backend is this thread's, unless one is named."""
    given = {name: value for name, value in keywords.items() if value is not None}
    if "backend" not in given:
        given["backend"] = _backend.chosen()
    return {name: [*map(_text, value if _is_several(value) else [value])] for name, value in given.items()}
