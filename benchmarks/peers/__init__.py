"""The libraries that users run today, on the same data as thresher's own steps."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.peers import clusters, dilepton
from benchmarks.peers.step import Prepared

STEPS: dict[str, Callable[[Path], Prepared]] = {
    "clusters_3x3/openmp/aare": partial(clusters.with_aare, 3),
    "clusters_3x3_large/openmp/aare": partial(clusters.with_aare, 3),
    "clusters_9x9/openmp/aare": partial(clusters.with_aare, 9),
    "dilepton_f64/openmp/awkward": dilepton.with_awkward,
    "dilepton_f64/cuda/cupy": dilepton.with_cupy,
}
