"""Runs the program of adl_rdataframe.C, which must have been built and put on the PATH."""

import subprocess
from pathlib import Path

from benchmarks.peers.step import Prepared

PROGRAM = "adl_rdataframe"


def with_rdataframe(any_file: str) -> Prepared:
    """Takes all ROOT files beside the given one."""
    command = [PROGRAM, *map(str, sorted(Path(any_file).parent.glob("*.root")))]
    said: list[str] = []

    def run() -> None:
        said[:] = subprocess.check_output(command, text=True).split()

    return Prepared(0, run, lambda: float(said[1]), version=lambda: said[0])
