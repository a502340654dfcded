"""The libraries that users run today, on the same data as thresher's own steps."""

from benchmarks.peers import dilepton

STEPS = {
    "dilepton_f64/openmp/awkward": dilepton.with_awkward,
    "dilepton_f64/cuda/cupy": dilepton.with_cupy,
}
