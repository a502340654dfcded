"""Keeps the last few plans of healpy's functions, within a limit of memory."""

import threading
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from . import _core
from ._call import Call, whole
from ._sky_plan import Plan

MOST_PLANS = 4


class Weights(NamedTuple):
    """Names a file of a quadrature's weights."""

    path: Path
    of_pixels: bool

    def version(self) -> tuple[int, int] | None:
        """Changes when the file does. A file that is missing is left for its reader to report."""
        return ((status := self.path.stat()).st_mtime_ns, status.st_size) if self.path.exists() else None


class _Kept(NamedTuple):
    plan: Plan
    rows: int
    """This is the most maps that a call has given it."""
    share: float
    """This is the part of the limit that it may come to hold."""


_lock = threading.Lock()
_kept: dict[Hashable, _Kept] = {}  # with the one that was used last at the end
_limit: int | None = None


def keep_plans(max_bytes: int | None) -> None:
    """Drops the plans that healpy's functions have kept, and limits the memory of later ones.

    With 0 none is kept. With None the limit is the default: a quarter of the GPU's memory, or of the host's.
    """
    global _limit
    if max_bytes is not None and whole(max_bytes, "max_bytes") < 0:
        raise ValueError(f"max_bytes is {max_bytes}")
    _limit = max_bytes
    drop_plans()


def drop_plans() -> None:
    """Frees the plans that healpy's functions have kept, and the memory that dropped results have left."""
    with _lock:
        _kept.clear()
    _core.drop_spare_pages()


def kept_plan(
    call: Call,
    nside: int,
    band: _core.Band,
    fields: _core.Fields,
    rows: int,
    spin: int = 2,
    weights: Weights | None = None,
) -> Plan:
    """Returns a plan for `rows` maps. Old plans make room before a new one is made."""
    key = call.backend, nside, band.lmax, band.mmax, fields, spin, weights and (*weights, weights.version())
    with _lock:
        if found := _kept.pop(key, None):
            _kept[key] = found
    if found and rows <= found.rows:
        return found.plan

    table = _core.read_weights(call.where, *weights, nside) if weights and not found else None
    rings, pixels = (None, table) if weights and weights.of_pixels else (table, None)
    setup = _core.SkySetup(band, _core.Grid.healpix(nside), fields != _core.Fields.scalar, rings, pixels, spin)
    limit = _core.memory_bytes(call.where) // 4 if _limit is None else _limit
    share = _core.runner_bytes(call.where, setup, fields, rows) / max(limit, 1)
    with _lock:
        _kept.pop(key, None)
        _make_room(share)
    plan = found.plan if found else Plan._of(call, setup)
    with _lock:
        _make_room(share)  # Another thread may have filled it.
        if share <= 1:
            _kept[key] = _Kept(plan, rows, share)
    return plan


def _make_room(share: float) -> None:
    while _kept and (len(_kept) >= MOST_PLANS or share + sum(each.share for each in _kept.values()) > 1):
        del _kept[next(iter(_kept))]
