"""Starts the program that lies in the package. It stands apart from the package, which would take time to import."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "thresher", "bin", "thresher")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execv(program, [program, *sys.argv[1:]])
