"""The tables of what a user waits for: whole commands, and calls from Python."""

from benchmarks.campaign.layout import (
    Cells,
    Summary,
    Table,
    amount,
    in_events,
    in_nside,
    memory,
    time_of,
    time_of_each,
    where,
    who,
)
from benchmarks.campaign.steps import CEILING, FITS, MOST_FITS, READERS, Step
from benchmarks.peers import detector

ROOT_FILES = {"zstd": "zstd", "lz4": "LZ4", "zlib": "zlib", "lzma": "LZMA"}
SKY_CALLS = {
    "healpy_anafast": "`anafast`",
    "healpy_smoothing": "`smoothing`",
    "healpy_synfast": "`synfast`",
    "bandpowers": "bandpowers under a mask",
}
SKY_FILE_PARTS = {
    "skyfile_start_command": "starting and ending alone",
    "skyfile_kernels_command": "kernels alone",
    "skyfile_reading": "reading alone",
}
JOBS = {
    "dilepton": "masses of lepton pairs",
    "analysis": "z.toml with its skim",
    "photons": "3x3 clusters, written",
    "anafast": "`anafast` of T, Q and U",
    "vector": "`thresher vector`",
}


def event_rate(step: Step, summary: Summary) -> Cells:
    special = {CEILING: "decompressing alone", READERS: "GPU, CPU decompresses"}
    return {special.get(step.implementation, who(step)): f"{1e-6 * step.size / summary[step].seconds:.1f}"}


def frame_rate(step: Step, summary: Summary) -> Cells:
    cells = {"time a frame": time_of(step, summary, step.size), "GB/s of frames": f"{1e-9 * summary[step].rate:.1f}"}
    is_job = step.implementation != CEILING and "numpy" not in step.work
    return cells | ({"peak RAM": memory(summary[step].peak_memory_bytes)} if is_job else {})


def time_and_memory(step: Step, summary: Summary) -> Cells:
    peak = memory(summary[step].peak_memory_bytes)
    return {where(step): time_of(step, summary), f"peak RAM with {where(step)}": peak}


def sky_file_part(step: Step, summary: Summary) -> Cells:
    part = SKY_FILE_PARTS.get(step.work)
    return {part: time_of(step, summary)} if part else time_and_memory(step, summary)


def beside_copies(step: Step, summary: Summary) -> Cells:
    return {"copies and kernels alone" if step.implementation == CEILING else where(step): time_of(step, summary)}


def by_ranks(step: Step, summary: Summary) -> Cells:
    return {"1 rank" if step.threads == 1 else f"{step.threads} ranks": time_of(step, summary)}


def call_time(step: Step, summary: Summary) -> Cells:
    language = "C++" if step.implementation == "thresher" else "Python"
    return {f"{where(step)}, {language}": time_of(step, summary, step.size)}


def size_of_job(step: Step) -> str:
    job = step.work.split("_")[0]
    nouns = {"photons": "frames", "vector": "numbers"}
    return in_nside(step) if job == "anafast" else amount(step.size, nouns.get(job, "events"))


def size_of_detector_step(step: Step) -> str:
    if step.work == FITS:
        return amount(min(step.size // 100, MOST_FITS), "fits")
    return amount(*detector.load_of(step.work.removeprefix("detector_"), step.size))


def ran_on_a_cpu(step: Step, summary: Summary) -> bool:
    return any(other.threads and (other.work, other.size) == (step.work, step.size) for other in summary)


TABLES = {
    "event_files": Table(
        "the ADL queries from files",
        "million events a second, from",
        {
            **{
                f"nanoaod_{kind}{end}": f"TTree, {name}"
                for kind, name in ROOT_FILES.items()
                for end in ("", "_command")
            },
            "nanoaod_rntuple_command": "RNTuple, zstd",
            "nanoaod_hdf5_command": "HDF5",
            "nanoaod_array": "an Awkward array, in Python",
        },
        event_rate,
        in_events,
    ),
    "analyses": Table(
        "whole analyses",
        "analysis",
        {
            "agc_whole_command": "Grand Challenge, all variations",
            "agc_nominal_command": "Grand Challenge, no variation",
            "agc_twenty_command": "Grand Challenge, twenty variations of the weight",
            "python_file_root": "z.toml from Python, on a TTree with zlib",
            "python_file_uproot_alone": "only reading the four branches of z.toml",
        },
        size=in_events,
    ),
    "frame_files": Table(
        "frames from files",
        "from, and to",
        {
            "clusters_file_spectrum": "contiguous HDF5 to a spectrum",
            "clusters_raw_spectrum": "a raw file to a spectrum",
            "clusters_chunks_plain": "HDF5 with a chunk a frame to a spectrum",
            "clusters_chunks_lz4": "HDF5 with bitshuffle and LZ4 to a spectrum",
            "clusters_file_written": "contiguous HDF5 to clusters in one file",
            "clusters_file_split": "contiguous HDF5 to clusters in eight files",
            "clusters_modules_spectrum": "a JUNGFRAU 4M's HDF5 to a spectrum",
            "clusters_numpy_stack": "a NumPy stack to clusters in NumPy",
            "clusters_numpy_frame": "one NumPy frame a call to clusters in NumPy",
            "clusters_file_read": "floor: reading the file on all cores",
            "clusters_upload": "floor: copying the frames to the GPU",
            "clusters_file_write": "floor: writing the clusters to one file",
        },
        frame_rate,
        lambda step: amount(step.size, "frames"),
    ),
    "finder": Table(
        "the cluster finder",
        "time a frame",
        {
            "clusters_3x3": "3x3 clusters",
            "clusters_9x9": "9x9 clusters",
            "clusters_3x3_large": "3x3 clusters in 512 x 1024 pixels",
            "clusters_to_image": "3x3 clusters, and on to a sub-pixel image",
            "clusters_3x3_interval32": "3x3 clusters, `--pedestal-interval 32`",
            "clusters_9x9_interval32": "9x9 clusters, `--pedestal-interval 32`",
            "clusters_3x3_host": "3x3 clusters, with copies to and from the GPU",
            "clusters_9x9_host": "9x9 clusters, with copies to and from the GPU",
        },
        time_of_each,
    ),
    "detector": Table(
        "the other work on frames",
        "step",
        {
            "detector_reading": "reading a `.clust` file",
            "detector_eta": "eta2 of 3x3 clusters",
            "detector_reduction": "reducing 3x3 clusters to 2x2",
            "detector_interpolation": "positions of photons",
            "detector_components": "clusters of any shape",
            "detector_pedestals": "pedestals of a JUNGFRAU module",
            "detector_correction": "a JUNGFRAU module's frames to keV",
            "detector_fits": "Gaussians of 100 points, with errors",
            FITS: "such fits from C++, without copies",
        },
        size=size_of_detector_step,
    ),
    "sky_file": Table(
        "skies from files",
        "command",
        dict.fromkeys(["skyfile_command", *SKY_FILE_PARTS], "`thresher sht anafast`"),
        sky_file_part,
        in_nside,
    ),
    "sky_peers": Table(
        "skies in Python",
        "call",
        SKY_CALLS,
        size=in_nside,
        keeps=lambda step, summary: step.implementation != CEILING and ran_on_a_cpu(step, summary),
    ),
    "sky_loops": Table(
        "larger skies in Python",
        "call",
        SKY_CALLS,
        beside_copies,
        in_nside,
        keeps=lambda step, summary: step.implementation == CEILING or not ran_on_a_cpu(step, summary),
    ),
    "commands": Table(
        "whole commands", "job", {f"{job}_command": name for job, name in JOBS.items()}, time_and_memory, size_of_job
    ),
    "ranks": Table("MPI ranks", "job", {f"{job}_ranks": name for job, name in JOBS.items()}, by_ranks, size_of_job),
    "calls": Table(
        "calls from Python",
        "one call",
        {
            "python_add": "adding two vectors",
            "python_sum": "summing a vector",
            "python_synthesis": "synthesising a map",
            # In C++, `find` would allocate its workspace in each call.
            **dict.fromkeys(
                ["python_find/cupy", "python_find/numpy", "python_submit_and_collect"], "finding a frame's clusters"
            ),
        },
        call_time,
    ),
}
