"""The steps around the cluster finder, through aare's Python package and through thresher's, on the same arrays.

Each takes thresher's backend, or None for aare, and a size, from which `load_of` gives its amount of work.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.step import Prepared, threads

MODULE = (512, 1024)
FRAME_CLUSTERS = 2000
RECORD = np.dtype([("x", "u2"), ("y", "u2"), ("data", "i4", (3, 3))])


def load_of(step: str, size: int) -> tuple[int, str]:
    """Says how many of what a step takes. The darks are a third in each gain stage."""
    pixels = MODULE[0] * MODULE[1]
    loads = {
        "components": (-(-size // 40000), "frames"),
        "fits": (100 * -(-size // 1250), "fits"),
        "pedestals": (3 * -(-100 * size // (3 * pixels)), "darks"),
        "correction": (3 * -(-25 * size // (3 * pixels)), "frames"),
    }
    return loads.get(step, (size, "clusters"))


def clust_file(count: int) -> Path:
    """Writes 3 x 3 clusters of a 400 x 400 detector, which repeat after a few frames."""
    random = np.random.default_rng(1)
    records = np.zeros(20 * FRAME_CLUSTERS, RECORD)
    records["x"], records["y"] = random.integers(1, 399, (2, len(records)))
    shares = np.exp(-((np.arange(-1, 2) - random.uniform(-0.5, 0.5, (2, len(records), 1))) ** 2) / 0.4)
    shares /= shares.sum(2, keepdims=True)
    records["data"] = 1200 * shares[0][:, :, None] * shares[1][:, None, :] + random.normal(0, 15, (len(records), 3, 3))
    path, frames = Path(tempfile.gettempdir(), f"clusters{count}.clust"), np.split(records, 20)
    with path.open("wb") as file:
        for f in range(-(-count // FRAME_CLUSTERS)):
            file.writelines([np.array([f, FRAME_CLUSTERS], "i4").tobytes(), frames[f % 20].tobytes()])
    return path


def reader(backend: str | None, path: Path) -> Callable[[], Any]:
    if backend:
        from thresher import clusters

        return lambda: clusters.read(path, backend=backend, readers=threads())
    import aare

    return lambda: aare.ClusterFile(str(path)).read_clusters(path.stat().st_size // RECORD.itemsize)


def reading(backend: str | None, size: str) -> Prepared:
    read = reader(backend, clust_file(int(size)))
    return Prepared.of(read, lambda found: len(found.x) if backend else found.size, backend)


def eta(backend: str | None, size: str) -> Prepared:
    found = reader(backend, clust_file(int(size)))()
    if backend:
        from thresher import clusters

        return Prepared.of(lambda: clusters.eta(found.data), lambda etas: etas.x.sum(), backend)
    import aare

    return Prepared.of(lambda: aare.calculate_eta2(found), lambda etas: etas["x"].sum())


def reduction(backend: str | None, size: str) -> Prepared:
    found = reader(backend, clust_file(int(size)))()
    if backend:
        from thresher import clusters

        return Prepared.of(lambda: clusters.reduce(found.data, 2), np.sum, backend)
    import aare

    return Prepared.of(lambda: aare.reduce_to_2x2(found), lambda blocks: np.array(blocks)["data"].sum())


def interpolation(backend: str | None, size: str) -> Prepared:
    found, edges = reader(backend, clust_file(int(size)))(), np.linspace(-0.5, 1.5, 201)
    counts = np.random.default_rng(1).integers(1, 100, (200, 200, 1))
    if backend:
        import thresher
        from thresher import photons

        with thresher.backend(backend):
            placer = photons.Interpolator(photons.FlatField("eta2", counts, (-0.5, 1.5), (0, 2000)))
        return Prepared.of(lambda: placer.add(found), lambda placed: placed.x.sum(), backend)
    import aare

    tool = aare.Interpolator(counts.astype(float), edges, edges, np.array([0.0, 2000]))
    return Prepared.of(lambda: tool.interpolate(found), lambda placed: placed["x"].sum())


def fits(backend: str | None, size: str) -> Prepared:
    x = np.linspace(900, 1500, 100)
    shape = (100, load_of("fits", int(size))[0] // 100, len(x))
    y = np.random.default_rng(1).poisson(200 * np.exp(-0.5 * ((x - 1200) / 45) ** 2), shape)
    y, sigma = y.astype(float), np.sqrt(np.maximum(y, 1))
    if backend:
        from thresher import fit

        return Prepared.of(lambda: fit.gaussian(x, y, sigma), lambda found: found.parameters[..., 1].sum(), backend)
    import aare

    def work() -> Any:
        if hasattr(aare, "fit_gaus"):  # before 2026
            return aare.fit_gaus(x, y, sigma, n_threads=threads())
        model = aare.Gaussian(minimizer=aare.Minimizer.LevenbergMarquardt, compute_errors=True)
        return aare.fit(model, x, y, sigma, threads())

    return Prepared.of(work, lambda found: found["par"][..., 1].sum())


def jungfrau_frames(step: str, size: str) -> Any:
    """A third of them is in each stage, as in a dark run."""
    some = np.random.default_rng(1).integers(2000, 2100, (10, *MODULE), "u2")
    third = np.resize(some, (load_of(step, int(size))[0] // 3, *MODULE))
    return np.concatenate([third | np.uint16(stage << 14) for stage in (0, 1, 3)])


def pedestals(backend: str | None, size: str) -> Prepared:
    darks = jungfrau_frames("pedestals", size)
    if backend:
        from thresher import frames

        def work() -> Any:
            averager = frames.StageAverager(MODULE)
            averager.add(darks)
            return averager.pedestals().pedestal

        return Prepared.of(work, np.sum, backend)
    import aare

    return Prepared.of(lambda: aare.calculate_pedestal(darks, n_threads=threads()), np.sum)


def correction(backend: str | None, size: str) -> Prepared:
    lit = jungfrau_frames("correction", size) & np.uint16(0x3FFF)
    lit.ravel()[::97] |= np.uint16(1 << 14)
    pedestal, gain = np.full((3, *MODULE), 2000, "f4"), np.full((3, *MODULE), 40, "f4")
    if backend:
        import thresher

        with thresher.backend(backend):
            corrector = thresher.frames.Corrector(pedestal, gain)
        return Prepared.of(lambda: corrector.correct(lit), lambda kev: kev[-1].sum(), backend)
    import aare

    return Prepared.of(
        lambda: aare.apply_calibration(lit, pd=pedestal, cal=gain, n_threads=threads()), lambda kev: kev[-1].sum()
    )


def components(backend: str | None, size: str) -> Prepared:
    random, noise = np.random.default_rng(1), np.full((400, 400), 15.0)
    images = random.normal(0, 15, (load_of("components", int(size))[0], 400, 400)).astype("f4")
    hits = 300 * (random.random(images.shape) < 0.005)
    images += hits + np.roll(hits, 1, 1) + np.roll(hits, 1, 2) / 2
    if backend:
        from thresher import clusters

        return Prepared.of(lambda: clusters.components(images, noise), lambda found: len(found.x), backend)
    import aare

    doubles = images.astype(float)

    def work() -> int:
        finder = aare.VarClusterFinder((400, 400), 75.0)
        finder.set_noiseMap(noise)
        finder.set_peripheralThresholdFactor(3)
        for image in doubles:
            finder.find_clusters_X(image.copy())  # which it changes
        return len(finder.hits())

    return Prepared.of(work, float)


ON_ONE_THREAD = (reading, eta, reduction, interpolation, components)
"""aare has no threads for these."""
STEPS = (*ON_ONE_THREAD, fits, pedestals, correction)
