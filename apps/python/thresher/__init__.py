"""Reduces experimental-physics data on GPUs.

`clusters`, `events`, `sht` and `vector` hold the workloads, and `plot` draws their files. Importing starts no device.
"""

from . import clusters, events, sht, vector
from ._backend import backend, backends
from ._core import version as __version__
from ._histogram import Histogram
from ._plot import plot

__all__ = ["Histogram", "__version__", "backend", "backends", "clusters", "events", "plot", "sht", "vector"]
