"""A publisher on the loopback interface stands in for an slsDetector receiver."""

import json
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import zmq
from frame_files import DARK, LIT, arguments, clean_result, read_clusters, read_output, write_raw, write_stack
from program import PROGRAM, fail, succeed


class Receiver:
    """Has a socket for each port, and the ports lie below each other. An XPUB socket also sees who subscribes."""

    def __init__(self, context, ports):
        self.sockets = [context.socket(zmq.XPUB) for _ in range(ports)]
        self.address = ",".join(f"tcp://127.0.0.1:{s.bind_to_random_port('tcp://127.0.0.1')}" for s in self.sockets)
        self.process = None

    def start(self, *words):
        self.process = subprocess.Popen(
            [PROGRAM, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        for socket in self.sockets:
            assert socket.poll(60_000)
            assert socket.recv() == b"\x01"

    def send(self, index, frame, skip=None, **changes):
        for row, (socket, part) in enumerate(zip(self.sockets, np.split(frame, len(self.sockets)), strict=True)):
            header = {
                **{"jsonversion": 4, "bitmode": 8 * part.itemsize, "fileIndex": 0, "detshape": [1, len(self.sockets)]},
                **{"shape": part.shape[::-1], "size": part.nbytes, "acqIndex": 101 + index, "frameIndex": index},
                **{"progress": 3.3, "fname": "/data/run", "data": 1, "completeImage": 1, "frameNumber": 101 + index},
                **{"expLength": 0, "packetNumber": 40, "timestamp": 0, "modId": 0, "row": row, "column": 0},
                **{"detType": 5, "version": 2, "flipRows": 0, "quad": 0, "rx_roi": [-1, -1, -1, -1]},
            }
            if row != skip:
                socket.send_multipart([json.dumps(header | changes).encode() + b"\n", part.tobytes()])

    def end(self):
        for socket in self.sockets:
            socket.send_json(
                {"jsonversion": 4, "bitmode": 0, "detshape": [0, 0], "shape": [0, 0], "size": 0, "data": 0}
            )

    def finish(self, status=0):
        out, error = self.process.communicate(timeout=60)
        assert self.process.returncode == status, out + error
        return out + error


@pytest.fixture
def receiver(request):
    context = zmq.Context()
    own = Receiver(context, getattr(request, "param", 1))
    yield own
    if own.process:
        own.process.kill()
        own.process.communicate()
    context.destroy(linger=0)


def wait_until_shown(frames):
    for _ in range(6000):
        if Path("live.h5").exists():
            with h5py.File("live.h5") as file:
                if file.attrs["frames_read"] == frames:
                    return {name: file[name][:] for name in ("hitmap", "image/counts") if name in file}
        time.sleep(0.01)
    raise AssertionError(f"live.h5 never showed {frames} frames")


@pytest.mark.parametrize("receiver", [2], indirect=True)
def test_ports_are_joined_and_losses_counted(receiver, backend):
    kept = [f for f in range(30) if f not in (0, 7, 8, 12, 20)]
    expected = clean_result(LIT[kept])
    receiver.start(*arguments(receiver.address, "--batch-frames", 4, "--backend", backend))
    for f, frame in enumerate(LIT):
        if f not in (0, 7, 8):
            receiver.send(f, frame, skip=1 if f == 12 else None, completeImage=int(f != 20))
    receiver.end()
    assert "missed 3 frames" in receiver.finish()
    assert read_clusters() == expected
    assert read_output("clusters/frame_number").tolist() == [101 + f for f in kept]
    assert (read_output("frames_missed"), read_output("frames_incomplete")) == (3, 2)


def test_a_run_can_be_watched_and_ctrl_c_keeps_it(receiver):
    command = ["photons", *arguments(write_stack(LIT))[1:]]
    succeed(*command[:-1], "flat.h5")
    receiver.start(
        "photons", receiver.address, *command[2:], "--flat", "flat.h5", "--live", "live.h5", "--live-every", 0
    )
    assert wait_until_shown(0)["hitmap"].sum() == 0
    receiver.end()  # of an earlier acquisition
    for f, frame in enumerate(LIT):
        receiver.send(f, frame)
    shown = wait_until_shown(30)
    receiver.process.send_signal(signal.SIGINT)
    receiver.finish()
    with h5py.File("flat.h5") as file:
        assert shown["hitmap"].sum() == file.attrs["clusters"] > 0
        np.testing.assert_array_equal(read_output("image/counts"), file["image/counts"])
        np.testing.assert_array_equal(shown["image/counts"], file["image/counts"])


def test_a_fault_ends_a_stream_but_keeps_its_frames(receiver):
    expected = clean_result(LIT[:10])
    succeed(*arguments(write_stack(LIT))[:-1], "pedestal.h5", "--max-frames", 0)
    receiver.start("clusters", receiver.address, "--pedestal", "pedestal.h5", "-o", "out.h5")
    for f in (*range(10), 0):
        receiver.send(f, LIT[f])
    assert "sent frame 101 after frame 110, which ended the acquisition" in receiver.finish()
    assert read_clusters() == expected


@pytest.mark.parametrize("bad", [0, 13])
def test_a_gain_switch_keeps_the_frames_before_it(receiver, backend, bad):
    expected = clean_result(LIT[:13])
    Path("out.h5").unlink(missing_ok=True)
    dark = write_raw(DARK, **{"Detector Type": "Jungfrau"})
    receiver.start(
        "clusters",
        receiver.address,
        "--dark",
        dark,
        "--pedestal-frames",
        len(DARK),
        "-o",
        "out.h5",
        "--batch-frames",
        4,
        "--backend",
        backend,
    )
    for f, frame in enumerate(LIT):
        receiver.send(f, frame | np.uint16((f == bad) << 14), detType=3)
    assert f"frame {bad} has a JUNGFRAU pixel that switched its gain" in receiver.finish(status=int(bad == 0))
    assert read_clusters() == expected if bad else not Path("out.h5").exists()


def test_a_value_beyond_the_payload_keeps_the_frames_before_it(receiver, backend):
    expected = clean_result(LIT[:13], DARK, "--payload", "int16")
    receiver.start(*arguments(receiver.address, "--payload", "int16", "--batch-frames", 1, "--backend", backend))
    for f, frame in enumerate(LIT):
        receiver.send(f, frame | np.uint16((f == 13) << 15) | np.uint16((f == 13) << 12))
    assert "does not fit the int16 payload" in receiver.finish()
    assert read_clusters() == expected


@pytest.mark.parametrize(
    ("changes", "says"),
    [({"shape": [12, 20]}, "sends frames of 20 x 12"), ({"detshape": [1, 2]}, "2 ports"), (None, "interrupted")],
)
def test_nothing_is_written_without_a_frame(receiver, changes, says):
    receiver.start(*arguments(receiver.address))
    receiver.send(0, LIT[0], **changes) if changes else receiver.process.send_signal(signal.SIGINT)
    assert says in receiver.finish(status=1)
    assert [path.name for path in Path().iterdir()] == ["dark.h5"]


def test_a_live_file_that_fails_does_not_cost_the_run(receiver):
    expected = clean_result(LIT)
    Path("shown").mkdir()
    receiver.start(*arguments(receiver.address, "--live", "shown/live.h5", "--live-every", 0))
    while not Path("shown/live.h5").exists():
        assert receiver.process.poll() is None
        time.sleep(0.01)
    Path("shown").rename("gone")
    for f, frame in enumerate(LIT):
        receiver.send(f, frame)
    receiver.end()
    assert "so the run went on without it" in receiver.finish()
    assert read_clusters() == expected


def test_a_wrong_name_is_an_error_before_the_first_frame(receiver):
    succeed(*arguments(write_stack(LIT))[:-1], "pedestal.h5", "--max-frames", 0)
    start = [receiver.address, "--pedestal", "pedestal.h5", "-o"]
    fail("clusters", *start, "in.h5", says=["in.h5", "exists"])
    fail("clusters", *start, "out.h5", "--mask", "lacking.npy", says=["lacking.npy"])
    fail("photons", *start, "out.h5", "--flat", "in.h5", says=["has no flat field"])


def test_what_a_stream_cannot_do(receiver):
    command = arguments(receiver.address)
    fail(*command, "--verify", status=2, says=["only once", "--verify"])
    fail("photons", *command[1:], status=2, says=["--flat", "--only-flat"])
    fail("calibrate", *command[1:], "--energy", 8, status=2, says=["--range"])
    fail(*arguments("tcp://127.0.0.1"), says=["tcp://host:30001"])
