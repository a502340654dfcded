"""aare's CPU cluster finders."""

import h5py

from benchmarks.peers.step import Prepared, threads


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


def with_threads_of_aare(frames_file: str) -> Prepared:
    """Its ClusterFinderMT deals the frames out to threads, each with a pedestal of its own."""
    import aare

    with h5py.File(frames_file) as file:
        frames = file["entry/data/data"][:]
        finder = aare.ClusterFinderMT(frames.shape[1:], cluster_size=(3, 3), capacity=1 << 12, n_threads=threads())
        for dark in file["entry/dark/data"]:
            finder.push_pedestal_frame(dark)
    collector = aare.ClusterCollector(finder)
    finder.sync()
    runs = []

    def run() -> None:
        for frame in frames:
            finder.find_clusters(frame)
        finder.sync()
        runs.append(len(frames))

    def clusters_of_a_run() -> float:
        finder.stop()
        collector.stop()
        return sum(int(found.size) for found in collector.steal_clusters()) / len(runs)

    return Prepared(frames.nbytes, run, clusters_of_a_run)
