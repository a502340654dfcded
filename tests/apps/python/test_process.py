"""Threads, signals, forks and exits, each in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import thresher
from program import BUILD, PYTHONPATH, ROOT, succeed
from sky_files import random_alm

PRELUDE = """
import os, signal, threading, time
import numpy as np
import thresher
from thresher import sht, vector
signal.signal(signal.SIGINT, signal.default_int_handler)
def endless():
    sht.map2alm(np.ones(12 * 32**2), iter=2**31 - 1)
"""


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": PYTHONPATH, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    environment["PYTHONWARNINGS"] = "ignore:thresher computes on OpenMP"  # A wheel says that without a GPU.
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120, env=environment)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def run(code):
    return python("-c", PRELUDE + textwrap.dedent(code))


def test_importing_starts_nothing():
    code = "import os, sys, numpy; before = os.listdir('/proc/self/task'); import thresher\n"
    code += (
        "print(os.listdir('/proc/self/task') == before, {'h5py', 'healpy', 'awkward', 'matplotlib'} & {*sys.modules})"
    )
    assert python("-c", code) == "True set()\n"


def test_libraries_that_another_thread_is_still_importing(monkeypatch):
    for name in ("awkward", "cupy", "torch"):
        monkeypatch.setitem(sys.modules, name, type(sys)(name))
    assert thresher.vector.sum([1, 2]) == 3
    with pytest.raises(OSError, match="absent"):
        thresher.events.run(["absent.h5"])


def test_many_threads_share_a_plan_and_make_their_own():
    shared = thresher.sht.Plan(8, 12)
    alms = [random_alm(12, 1, seed)[0] for seed in range(60)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda alm: (shared.synthesis(alm), thresher.sht.alm2map(alm, 8)), alms))
    np.testing.assert_array_equal(found, [2 * [shared.synthesis(alm)] for alm in alms])


@pytest.mark.parametrize(
    "work",
    [
        "endless()",
        "threading.Thread(target=endless, daemon=True).start(); any(vector.sum([0]) for _ in iter(int, 1))",
        "thresher.events.run(['in.h5'] * 100, 'slow.toml', 'out.h5')",
    ],
    ids=["sht", "queued", "events"],
)
def test_ctrl_c_ends_a_long_call(work, tmp_path):
    succeed("simulate", "events", "-o", "in.h5", "-n", 300_000, "--model", "benchmark")
    (tmp_path / "slow.toml").write_text('cuts.a = "max(dr(Muon, Electron)) > 1"')
    # The signal comes from a thread of Python's, which runs only if the call has released the lock.
    code = f"""
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {work}
        except KeyboardInterrupt:
            print(threading.active_count() > 1 or vector.sum([1]) == 1)
        """
    assert run(code) == "True\n"
    assert not list(tmp_path.glob("*out.h5*"))


@pytest.mark.parametrize(
    "work",
    [
        "thresher.clusters.run(['in.h5'] * 9999, dark='in.h5', output='out.h5', pedestal_frames=9, payload='none')",
        "finder = thresher.clusters.ClusterFinder((99, 99), 9, pedestal_frames=1);"
        "frames = np.zeros((500_000, 99, 99), 'u1'); finder.add_darks(frames[0]);"
        "[finder.find(frames) for _ in range(1000)]",
    ],
    ids=["files", "array"],
)
def test_ctrl_c_ends_a_search_for_clusters(work, tmp_path):
    succeed("simulate", "frames", "-o", "in.h5", "-n", 100, "--darks", 9, "--rows", 99, "--cols", 99)
    code = f"""
        threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.monotonic()
        try:
            {work}
        except KeyboardInterrupt:
            print(time.monotonic() - start < 10, vector.sum([1]) == 1)
        """
    assert run(code) == "True True\n"
    assert not list(tmp_path.glob("*out.h5*"))


def test_exit_with_plans_results_and_calls_alive():
    code = """
        import atexit
        cycle = [sht.Plan(4), thresher.clusters.ClusterFinder((4, 4)), sht.synfast(np.ones(9), 4)]
        cycle.append(cycle)
        def busy():
            while True:
                vector.sum(np.ones(9))
        for work in (endless, busy):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
        """
    assert run(code) == "done\n"


def test_a_forked_child_computes_or_is_told_why_not():
    code = """
        import sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        for _ in range(2):
            if os.fork() == 0:
                try:
                    print(vector.sum([1, 2]))
                except RuntimeError as error:
                    print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0
            plan = sht.Plan(2)
        """
    assert run(code) == "3.0\nTrue\n"


def test_a_forked_child_keeps_a_result_whose_memory_the_parent_reuses():
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        thresher._call.STAGED.add("openmp")
        latest = ones = np.ones(4 << 20)
        for _ in range(5):
            latest = vector.add(latest, ones)
        waiting, going = os.pipe()
        if os.fork() == 0:
            os.read(waiting, 1)
            sht.drop_plans()
            os._exit(int(latest.mean()))
        for _ in range(5):
            latest = vector.add(latest, ones)
        os.write(going, b"x")
        print(os.waitstatus_to_exitcode(os.wait()[1]), latest.mean())
        """
    assert run(code) == "6 11.0\n"


def test_a_signal_handler_cannot_call_within_a_call():
    code = """
        signal.signal(signal.SIGALRM, lambda *_: vector.sum([1]))
        signal.setitimer(signal.ITIMER_REAL, 2)
        try:
            endless()
        except RuntimeError as error:
            print(error)
        """
    assert "while this thread is waiting" in run(code)


def test_too_little_memory_is_an_exception():
    code = """
        import resource
        with thresher.backend("openmp"):
            vector.sum([1])
            in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**27, -1))
            for nside in (1024, 8192):
                try:
                    sht.Plan(nside, pol=True)
                except MemoryError:
                    print("refused")
            print(sht.Plan(2).pixels)
        """
    assert run(code) == "refused\nrefused\n48\n"


@pytest.mark.parametrize(
    ("example", "prints"),
    [
        ("clusters", "1 cluster: 1200 ADU in column 30"),
        ("events", "the peak is at 91 GeV"),
        ("masks", "the bandpower at l = 105.5 is 2 +- 0.06"),
        ("sht", "C_l is about 2"),
        ("vector", "pi is about 3.14"),
    ],
)
def test_the_examples(example, prints):
    assert prints in python(ROOT / "docs" / "examples" / f"{example}.py")
