"""Whatever goes wrong, each command ends with one error, and leaves an earlier output as it was."""

import resource
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import pytest
from analyses import EXAMPLES
from event_files import flat_columns, random_events, write_columns
from frame_files import DARK, DARKS, make_frames, write_stack
from program import IS_SANITIZED, PROGRAM, backends, fail, succeed
from sky_files import random_alm, random_maps, write_hdf5

STORAGE = {"chunks": True, "compression": "gzip"}
CLUSTERS = ["clusters", "in.h5", "--dark", "dark.h5", "--pedestal-frames", DARKS]
COMMANDS = {
    "dilepton": ["events", "in.h5", "-o", "out.h5"],
    "analysis": ["events", "in.h5", "--analysis", EXAMPLES / "z.toml", "-o", "out.h5"],
    "clusters": [*CLUSTERS, "-o", "out.h5"],
    "clust": [*CLUSTERS, "-o", "out.clust"],
    "map2alm": ["sht", "map2alm", "in.h5", "-o", "out.h5"],
    "anafast": ["sht", "anafast", "in.h5", "-o", "out.fits"],
    "smooth": ["sht", "smooth", "in.h5", "--fwhm-arcmin", 300, "-o", "out.fits"],
    "alm2map": ["sht", "alm2map", "in.h5", "--nside", 16, "-o", "out.h5"],
}
WITHOUT_HDF5 = {
    "synfast": ["sht", "synfast", "cl.txt", "--spectrum", "cl", "--nside", 16, "-o", "out.h5"],
    "vector": ["vector", "-n", 10_000, "-o", "out.h5"],
    "sky": ["simulate", "sky", "--nside", 16, "-o", "out.h5"],
    "events": ["simulate", "events", "-n", 1000, "-o", "out.h5"],
    "frames": ["simulate", "frames", "-n", 10, "--rows", 20, "--cols", 20, "-o", "out.h5"],
}


def prepare(name, backend="openmp"):
    """Returns the command, and a dataset that it reads."""
    command = (COMMANDS | WITHOUT_HDF5)[name]
    Path(command[-1]).write_text("earlier")
    Path("cl.txt").write_text("# l TT\n" + "".join(f"{degree} 1\n" for degree in range(48)))
    dataset = {"events": "Muon_pt", "clusters": "entry/data/data"}.get(
        command[0], "alm" if name == "alm2map" else "map"
    )
    if dataset == "Muon_pt":
        write_columns(flat_columns(random_events(5000)), **STORAGE)
    elif dataset == "alm":
        write_hdf5("in.h5", "alm", random_alm(40), STORAGE, lmax=40, mmax=40)
    elif dataset == "map":
        write_hdf5("in.h5", "map", random_maps(16), STORAGE, NSIDE=16, ORDERING="RING")
    else:
        write_stack(make_frames(300), **STORAGE)
        write_stack(DARK, "dark.h5")
    return [*command, "--overwrite", *([] if name in ("events", "frames") else ["--backend", backend])], dataset


def check_spared():
    assert [path.read_text() for path in Path().glob("out.*")] == ["earlier"]


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize("name", COMMANDS)
def test_an_input_cut_short(name, backend):
    command, _ = prepare(name, backend)
    whole = Path("in.h5").read_bytes()
    for kept in (100, len(whole) // 2, len(whole) - 1):
        Path("in.h5").write_bytes(whole[:kept])
        fail(*command, says=["in.h5", "truncated"])
    check_spared()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_chunk_that_does_not_decode(name, backend):
    command, dataset = prepare(name, backend)
    with h5py.File("in.h5", "a") as file:
        chunks = file[dataset].id
        chunks.write_direct_chunk(chunks.get_chunk_info(chunks.get_num_chunks() - 1).chunk_offset, b"damaged")
    fail(*command, says=[f"in.h5:/{dataset}"])
    check_spared()


@pytest.mark.parametrize("name", COMMANDS | WITHOUT_HDF5)
def test_a_full_disk(name, backend):
    command, _ = prepare(name, backend)
    succeed(*command)
    (output,) = Path().glob("out.*")
    needed = output.stat().st_size
    output.write_text("earlier")
    for room in (0, needed // 2, needed - 1):
        fail(*command, says=[f"{output}: cannot be written"], preexec_fn=limited(resource.RLIMIT_FSIZE, room))
    check_spared()


def prolonged(name, command):
    if name in ("events", "frames"):
        return [*command[:2], "-n", 10**8 if name == "events" else 10**7, *command[4:]]
    if name == "anafast":
        return [*command, "--iter", 10_000, "--lmax", 3000]
    source = "cl.txt" if name == "synfast" else "in.h5"
    more = {"events": ["--batch-bytes", 1], "clusters": ["--batch-frames", 1], "sht": ["--lmax", 40]}[command[0]]
    place = command.index(source)
    return [*command[:place], *[source] * 500, *command[place + 1 :], *more]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize(
    "name", ["dilepton", "analysis", "clusters", "map2alm", "anafast", "alm2map", "synfast", "events", "frames"]
)
def test_a_signal_part_way(name, number, backend):
    command = [PROGRAM, *map(str, prolonged(name, prepare(name, backend)[0]))]
    before = set(Path().iterdir())
    # A shell's background job starts with SIGINT ignored.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        while not list(Path().glob(".*.partial")) and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(number)
        error = process.communicate(timeout=60)[1]
    check_spared()
    if number != signal.SIGKILL:
        assert (process.returncode, error) == (1, "thresher: interrupted; nothing was written\n")
        assert set(Path().iterdir()) == before


@contextmanager
def gpu_with_only(free_bytes):
    """Takes the rest of its memory, so no other test may use the GPU meanwhile."""
    cuda = pytest.importorskip("cupy").cuda.runtime
    taken = cuda.malloc(cuda.memGetInfo()[0] - free_bytes)
    try:
        yield
    finally:
        cuda.free(taken)


@pytest.mark.skipif("cuda" not in backends(), reason="this build has no CUDA")
@pytest.mark.parametrize("name", ["analysis", "clusters", "map2alm", "vector"])
def test_a_gpu_that_is_too_full_to_start_on(name):
    command, _ = prepare(name, "cuda")
    with gpu_with_only(2**26):
        fail(*command, says=["thresher: out of memory\n"])
    check_spared()


@pytest.fixture
def little_memory(backend, monkeypatch):
    """What `fail` needs to run with about 1 GB."""
    if backend == "cuda":
        with gpu_with_only(2**30):
            yield {}
        return
    if IS_SANITIZED or "cuda" in succeed("info").split():
        pytest.skip("this build reserves more addresses than the limit allows")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    yield {"preexec_fn": limited(resource.RLIMIT_AS, 2**30)}


def declare(dataset, shape, name="in.h5", **options):
    """Replaces it by one that stores nothing."""
    with h5py.File(name, "a") as file:
        dtype, attributes = file[dataset].dtype, dict(file[dataset].attrs)
        del file[dataset]
        chunks = tuple(min(size, 64) for size in shape)
        file.create_dataset(dataset, shape, dtype, chunks=chunks, **options).attrs.update(attributes)


@pytest.mark.parametrize("name", ["analysis", "clusters", "map2alm", "alm2map", "synfast", "sky", "vector"])
def test_too_little_memory(name, backend, little_memory):
    command, dataset = prepare(name, backend)
    if name == "analysis":
        succeed("simulate", "events", "-o", "in.h5", "--overwrite", "-n", 600_000)
        columns = "".join(f'c{i} = "count(Muon) + {i}"\n' for i in range(400))
        Path("wide.toml").write_text("[columns.wide]\n" + columns)
        command[3] = "wide.toml"
        command += ["--batch-bytes", 2**25]
    elif name == "clusters":
        for file in ("in.h5", "dark.h5"):
            declare(dataset, (DARKS, 6000, 6000), file, fillvalue=100)
    elif name == "map2alm":
        command += ["--lmax", 12000]
    else:
        command[command.index("-n" if name == "vector" else "--nside") + 1] = 10**9 if name == "vector" else 4096
    fail(*command, says=["iB, but the GPU has" if backend == "cuda" and "sht" in command else ""], **little_memory)
    check_spared()


@pytest.mark.parametrize(
    ("name", "shape", "says"),
    [
        ("dilepton", (2**60,), "Muon_pt"),
        ("analysis", (2**47,), "Muon_pt"),
        ("clusters", (10, 2**20, 2**20), "data"),
        ("clusters", (2**50, 12, 20), "data"),
        ("clust", (2**40, 12, 20), "data"),
        ("anafast", (3, 12 * 2**40), "map"),
        ("smooth", (2**40, 12 * 16**2), "map"),
        ("alm2map", (3, 2**50), "alm"),
        ("alm2map", (2**40, 861), "alm"),
    ],
    ids=str,
)
def test_an_absurd_shape(name, shape, says, backend, little_memory):
    command, dataset = prepare(name, backend)
    declare(dataset, shape)
    fail(*command, says=["in.h5", says], **little_memory)
    check_spared()
