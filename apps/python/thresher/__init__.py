"""Reduces experimental-physics data on GPUs.

`clusters`, `events`, `sht` and `vector` hold the workloads, and `plot` draws their files. `frames`, `photons`,
`calibration` and `fit` are the steps before and after the clusters. Importing starts no device.
"""

from . import calibration, clusters, events, fit, frames, photons, sht, vector
from ._backend import backend, backends
from ._core import version as __version__
from ._histogram import Histogram
from ._plot import plot

__all__ = [
    "Histogram",
    "__version__",
    "backend",
    "backends",
    "calibration",
    "clusters",
    "events",
    "fit",
    "frames",
    "photons",
    "plot",
    "sht",
    "vector",
]
