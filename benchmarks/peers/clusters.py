"""aare's CPU cluster finder, on one thread."""

import h5py

from benchmarks.peers.step import Prepared


def with_aare(size: int, frames_file: str) -> Prepared:
    import aare

    with h5py.File(frames_file) as file:
        frames = file["entry/data/data"][:]
        finder = aare.ClusterFinder(frames.shape[1:], cluster_size=(size, size), n_sigma=5, capacity=1 << 16)
        for dark in file["entry/dark/data"]:
            finder.push_pedestal_frame(dark)
    counts: list[int] = []

    def run() -> None:
        count = 0
        for frame in frames:
            finder.find_clusters(frame)
            count += finder.steal_clusters(True).size
        counts.append(count)

    return Prepared(frames.nbytes, run, lambda: counts[0])
