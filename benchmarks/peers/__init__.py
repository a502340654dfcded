"""The libraries that users run today, on the same data as thresher's own steps."""

from collections.abc import Callable
from functools import partial

from benchmarks.peers import adl, agc, clusters, detector, dilepton, package, rdataframe, sht, skies
from benchmarks.peers.step import Prepared

HEALPY = ("anafast", "smoothing", "synfast")

# Each takes a file, or a size.
STEPS: dict[str, Callable[[str], Prepared]] = {
    **{f"adl_{query}/openmp/awkward": partial(adl.with_awkward, query) for query in ("q5", "q6", "q7", "q8")},
    "clusters_3x3/openmp/aare": partial(clusters.with_aare, 3),
    "clusters_3x3/openmp/aare-mt": clusters.with_threads_of_aare,
    "clusters_3x3_large/openmp/aare": partial(clusters.with_aare, 3),
    "clusters_9x9/openmp/aare": partial(clusters.with_aare, 9),
    "clusters_numpy_stack/cuda/thresher": partial(package.finding, False),
    "clusters_numpy_frame/cuda/thresher": partial(package.finding, True),
    **{f"nanoaod_{kind}_command/openmp/rdataframe": rdataframe.with_rdataframe for kind in ("zstd", "lzma")},
    "nanoaod_array/cuda/thresher": package.queries,
    "dilepton_f64/openmp/awkward": partial(dilepton.with_awkward, "cpu"),
    "dilepton_f64/cuda/awkward": partial(dilepton.with_awkward, "cuda"),
    "dilepton_f64/cuda/cupy": dilepton.with_cupy,
    **{
        f"python_{function}/{backend}/{library}": partial(package.small_calls, function, backend)
        for function in ("add", "sum", "synthesis", "find")
        for backend, library in (("cuda", "cupy"), ("openmp", "numpy"))
    },
    **{f"python_file_root/{backend}/uproot": partial(package.analysis, backend) for backend in ("cuda", "openmp")},
    "python_file_uproot_alone/openmp/uproot": package.reading_alone,
    "sht_synthesis/openmp/ducc0": partial(sht.with_ducc, False, 0),
    "sht_adjoint/openmp/ducc0": partial(sht.with_ducc, True, 0),
    "sht_synthesis_spin2/openmp/ducc0": partial(sht.with_ducc, False, 2),
    "sht_adjoint_spin2/openmp/ducc0": partial(sht.with_ducc, True, 2),
    **{
        f"detector_{step.__name__}/{where}": partial(step, backend)
        for step in detector.STEPS
        for where, backend in (("cuda/thresher", "cuda"), ("openmp/thresher", "openmp"), ("openmp/aare", None))
    },
    **{
        f"healpy_{function}/{where}": partial(skies.like_healpy, function, backend)
        for function in HEALPY
        for where, backend in (("cuda/thresher", "cuda"), ("openmp/thresher", "openmp"), ("openmp/healpy", None))
    },
    **{f"healpy_{function}/cuda/ceiling": partial(skies.copies_and_kernels, function) for function in HEALPY},
    **{f"healpy_{function}/openmp/ducc0": partial(skies.with_ducc, function) for function in HEALPY},
    **{f"bandpowers/{backend}/thresher": partial(skies.bandpowers, backend) for backend in ("cuda", "openmp")},
    "skyfile_reading/openmp/ceiling": skies.reading_alone,
    "bandpowers/openmp/pymaster": skies.with_namaster,
    "agc_whole_command/openmp/coffea": agc.with_coffea,
}
