import pickle

import h5py
import numpy as np
import pytest
from frame_files import DARK, DARKS, LIT, SHAPE, clean_result, find, make_frames
from thresher.clusters import ClusterFinder


def finder_after_darks(make=np.array, **options):
    finder = ClusterFinder(SHAPE, pedestal_frames=DARKS, **options)
    finder.add_darks(make(DARK))
    return finder


def listed(clusters, back=np.asarray):
    return {name: back(values).tolist() for name, values in clusters._asdict().items()}


@pytest.mark.parametrize("size", [3, 9])
def test_the_clusters_that_aare_found(kind, data, size):
    def stack(name):
        with h5py.File(data / "frames" / name) as file:
            return kind.make(file["entry/data/data"][:])

    finder = ClusterFinder((32, 44), size)
    finder.add_darks(stack("dark.h5"))
    clusters = finder.find(stack("lit.h5"))
    del finder
    with h5py.File(data / "frames" / "aare_clusters.h5") as file:
        for name, values in clusters._asdict().items():
            np.testing.assert_array_equal(kind.back(values), file[f"{size}x{size}"][name], strict=True)


def test_aare_finds_the_same_centres():
    aare = pytest.importorskip("aare")
    darks = make_frames(1000, lit=False, seed=3)
    theirs = aare.ClusterFinder(SHAPE, cluster_size=(3, 3), n_sigma=5)
    ours = ClusterFinder(SHAPE, fixed_noise=hasattr(theirs, "update_threshold"))
    for dark in darks:
        theirs.push_pedestal_frame(dark)
    ours.add_darks(darks)
    for frame in LIT:
        theirs.find_clusters(frame)
        expected, found = np.array(theirs.steal_clusters(True)), ours.find(frame)
        assert (found.x.tolist(), found.y.tolist()) == (expected["x"].tolist(), expected["y"].tolist())
    assert ours.hit_map().sum() > len(LIT)


def test_a_long_stack_gives_what_the_command_does(kind):
    frames = make_frames(9000)
    finder = finder_after_darks(kind.make)
    assert listed(finder.find(kind.make(frames[:0])), kind.back) == {"offsets": [0], "x": [], "y": [], "data": []}
    assert listed(finder.find(kind.make(frames)), kind.back) == clean_result(frames)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_the_way_of_a_gpus_arrays_gives_what_the_pipeline_does(kind, dtype, monkeypatch):
    # Several batches, none, and odd numbers of int16 values.
    stacks = [make_frames(9000), LIT[:0], *LIT]
    finder = finder_after_darks(dtype=dtype)
    expected = [listed(finder.find(stack)) for stack in stacks]
    assert {len(found["x"]) % 2 for found in expected} == {0, 1}
    if finder._host.backend == "openmp":  # Its kernels reach the host's arrays.
        monkeypatch.setattr(ClusterFinder, "_find_on_host", ClusterFinder._find_on_device)
    finder = finder_after_darks(kind.make, dtype=dtype)
    assert [listed(finder.find(kind.make(stack)), kind.back) for stack in stacks] == expected


def test_the_options_and_maps_are_the_commands(kind):
    gain, mask, places = np.linspace(1, 3, 240).reshape(SHAPE), np.eye(*SHAPE), np.arange(240)[::-1].reshape(SHAPE)
    clean_result()
    for name, values in (("gain", gain), ("mask", mask), ("places", places)):
        np.save(name, values)
    maps = ["--gain", "gain.npy", "--mask", "mask.npy", "--pixel-map", "places.npy"]
    options = ["--size", 4, "--sigma", 4, "--pedestal-interval", 3, "--state", "float32", "--payload", "float32"]
    expected = find("clean.h5", *maps, *options, "--bins", 7)
    settings = {"size": 4, "sigma": 4, "pedestal_interval": 3, "state": "float32", "dtype": "f4", "bins": 7}
    finder = finder_after_darks(kind.make, gain=kind.make(gain), mask=mask, pixel_map=places, **settings)
    assert listed(finder.find(kind.make(LIT)), kind.back) == expected
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(finder.hit_map(), file["hitmap"])
        np.testing.assert_array_equal(finder.frames_since_quiet(), file["frames_since_quiet"])
        np.testing.assert_array_equal(finder.pedestal().noise, file["pedestal/noise"])
        np.testing.assert_array_equal(finder.spectrum().values(), file["histograms/spectrum/counts"])
        np.testing.assert_array_equal(finder.spectrum().axes[0].edges, file["histograms/spectrum/edges"])


def test_gain_stages_give_kev():
    pedestals, gains = np.full((3, *SHAPE), 9000.0), np.full((3, *SHAPE), 1.0) * np.array([40, -2, -0.1])[:, None, None]
    frame = DARK[0].copy()
    frame[5, 6] = 1 << 14 | 8000
    found = finder_after_darks(gain_stages=(pedestals, gains), dtype="f4").find(frame)
    assert (found.x.tolist(), found.data[0, 1, 1]) == ([6], 500)


def test_a_pickled_pedestal_goes_on():
    first, second = finder_after_darks(), ClusterFinder(SHAPE, pedestal_frames=DARKS)
    first.find(LIT[:11])
    second.restore(pickle.loads(pickle.dumps(first.pedestal())))
    assert listed(second.find(LIT[11:])) == listed(first.find(LIT[11:]))


@pytest.mark.parametrize("form", [np.asfortranarray, list, np.ndarray.tolist], ids=str)
def test_other_forms_of_frames(form):
    assert listed(finder_after_darks().find(form(LIT))) == listed(finder_after_darks().find(LIT))


def test_errors_leave_the_finder_usable(kind):
    with pytest.raises(ValueError, match="0 darks"):
        ClusterFinder(SHAPE).find(kind.make(LIT))
    with pytest.raises(ValueError, match="mask has the shape"):
        ClusterFinder(SHAPE, mask=np.zeros(SHAPE[::-1]))
    finder = finder_after_darks(kind.make, dtype="i2")
    with pytest.raises(ValueError, match="20 x 12"):
        finder.find(kind.make(LIT.transpose(0, 2, 1)))
    with pytest.raises(TypeError, match="complex64"):
        finder.find(kind.make(LIT.astype("c8")))
    with pytest.raises(OverflowError):
        finder.find(kind.make(LIT[0] + 60000))
    assert listed(finder.find(kind.make(LIT)), kind.back) == listed(finder_after_darks().find(LIT))


def test_a_long_stack_gives_the_clusters_of_its_parts():
    # Its payloads outgrow the first block of memory that is reserved for them.
    shape = (200, 200)
    finders = [ClusterFinder(shape, 9, pedestal_frames=DARKS) for _ in range(2)]
    for finder in finders:
        finder.add_darks(make_frames(DARKS, lit=False, shape=shape))
    frames = make_frames(40, shape=shape)
    whole = finders[0].find(np.tile(frames, (22, 1, 1)))
    assert whole.data.nbytes > 65 << 20
    np.testing.assert_array_equal(whole.data, np.concatenate([finders[1].find(frames).data for _ in range(22)]))
