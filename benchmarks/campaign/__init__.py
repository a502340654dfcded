"""Runs every benchmark step in a process of its own, and keeps the figures with what is needed to trust them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class RefusalError(Exception):
    """The campaign cannot start. The message says why, and what to do."""
