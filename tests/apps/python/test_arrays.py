"""How arrays go in and come out, tried on the vector kernels."""

import tracemalloc

import numpy as np
import pytest
import thresher
from thresher import vector

VALUES = np.random.default_rng(1).normal(size=(2, 6, 50))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(0,), (), (3, 7), (1_300_001,)], ids=str)
def test_arithmetic_is_numpys(kind, dtype, shape):
    a, b = np.random.default_rng(2).normal(size=(2, *shape)).astype(dtype)
    x, y = kind.make(a), kind.make(b)
    np.testing.assert_array_equal(kind.back(vector.add(x, y)), a + b, strict=True)
    wide = a.astype(np.longdouble)
    bound = 4 * np.finfo(dtype).eps
    np.testing.assert_allclose(kind.back(vector.root_plus_sine(x)), np.sqrt(wide**2 + 1) + np.sin(wide), rtol=bound)
    assert vector.axpy(2, x, y) is y
    np.testing.assert_array_equal(kind.back(y), 2 * a + b)
    assert vector.add(x, x, out=x) is x
    np.testing.assert_array_equal(kind.back(x), 2 * a)


def test_reductions_are_numpys(kind):
    a, b = VALUES
    x, y = kind.make(a), kind.make(b)
    found = [vector.sum(x), vector.dot(x, y), vector.norm(x), vector.min(x), vector.max(x), *vector.moments(x)]
    assert found == pytest.approx([a.sum(), (a * b).sum(), np.linalg.norm(a), a.min(), a.max(), a.mean(), a.std()])


def test_random_fills_are_the_same_everywhere(kind):
    uniform = kind.back(vector.fill_uniform(kind.make(np.empty(100_000, "f4")), seed=3, low=2, high=4))
    normal = kind.back(vector.fill_normal(kind.make(np.empty(100_000)), seed=3, stream=1, mean=5, deviation=2))
    assert [uniform.min(), uniform.max(), normal.mean(), normal.std()] == pytest.approx([2, 4, 5, 2], abs=0.03)
    with thresher.backend("openmp"):
        np.testing.assert_array_equal(
            normal[:9], vector.fill_normal(np.empty(9), seed=3, stream=1, mean=5, deviation=2)
        )
        assert normal[0] != vector.fill_normal(np.empty(1), seed=3, mean=5, deviation=2)[0]


@pytest.mark.parametrize("view", [lambda a: a[:, ::3], lambda a: a.T, lambda a: a[1:], lambda a: a[2, 3:]])
def test_views_are_read_rightly(kind, view):
    given = view(kind.make(VALUES[0]))
    np.testing.assert_array_equal(kind.back(vector.add(given, given)), 2 * view(VALUES[0]))


def unaligned(values):
    return np.frombuffer(b"x" + values.tobytes(), values.dtype, offset=1)


@pytest.mark.parametrize(
    "given",
    [
        VALUES[0, 0].astype(">f8"),
        VALUES[0, 0].astype(">f4"),
        VALUES[0, 0].astype("f2"),
        VALUES[0, 0, ::-1],
        np.broadcast_to(1.5, 7),
        unaligned(VALUES[0, 0]),
        np.arange(5, dtype=">i2"),
        np.ma.array([1.0, 2.0]),
        [1, 2.5],
    ],
    ids=["big", "big32", "half", "reversed", "broadcast", "unaligned", "integers", "unmasked", "list"],
)
def test_numpys_other_forms(given, backend):
    with thresher.backend(backend):
        np.testing.assert_array_equal(vector.add(given, given), 2 * np.asarray(given))


@pytest.mark.parametrize("out", [np.zeros(8)[::2], np.zeros(4, ">f8"), np.frombuffer(bytes(32)), [0.0] * 4])
def test_an_output_that_cannot_be_written_in_place(out):
    for write in (lambda: vector.add(np.ones(4), np.ones(4), out), lambda: vector.axpy(1, np.ones(4), out)):
        with pytest.raises(ValueError, match="contiguous, writable"):
            write()
    assert not np.any(out)


@pytest.mark.parametrize(
    ("other", "error", "says"),
    [
        (np.ones(5), ValueError, r"shape \(5,\)"),
        (np.ones(4, "f4"), TypeError, "float32"),
        (np.ones(4, complex), TypeError, "complex128"),
        (np.array(list("abcd")), TypeError, "U1"),
        (np.ma.masked_less(np.arange(4.0), 1), TypeError, "masked"),
        (None, TypeError, "object"),
    ],
)
def test_arrays_that_do_not_fit(other, error, says):
    with pytest.raises(error, match=says):
        vector.add(np.ones(4), other)


def test_openmp_takes_no_copy():
    values = np.ones(1_000_000)
    read_only = np.frombuffer(values.tobytes())
    with thresher.backend("openmp"):
        tracemalloc.start()
        vector.add(read_only, values, out=values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert values.min() == 2
    assert peak < values.nbytes / 10


def test_torchs_lazy_and_tracked_tensors():
    torch = pytest.importorskip("torch")
    alm = torch.tensor([1, 2, 3 + 4j], dtype=torch.complex128)
    assert thresher.sht.almxfl(alm.conj(), [1, 1])[2] == 3 - 4j
    assert vector.sum(alm.conj().imag) == -4
    with pytest.raises(TypeError, match="detach"):
        vector.sum(torch.ones(2, requires_grad=True))


@pytest.mark.skipif("cuda" not in thresher.backends(), reason="built without CUDA")
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_cuda_work_is_ordered_with_the_callers_stream(library):
    module = pytest.importorskip(library)
    is_cupy = library == "cupy"
    with module.cuda.Stream(non_blocking=True) if is_cupy else module.cuda.stream(module.cuda.Stream()):
        values = module.zeros(1 << 26, dtype=module.float32, **({} if is_cupy else {"device": "cuda"}))
        for _ in range(20):
            values += 1
            values = vector.add(values, values)
        assert float(values.min()) == float(values.max()) == 2**21 - 2


def test_a_loop_never_writes_to_a_result_that_is_still_in_view(kind):
    ones = kind.make(np.ones(4 << 20))
    latest, views = ones, {}
    for count in range(2, 11):
        latest = vector.add(latest, ones)
        if count in (6, 8):
            views[count] = kind.back(latest)[::999]
    thresher.sht.drop_plans()
    views[10] = kind.back(latest)[::999]
    assert {count: set(view) for count, view in views.items()} == {6: {6}, 8: {8}, 10: {10}}


def test_large_results_do_not_share_the_memory_that_they_reuse():
    ones = np.ones(5 << 20)
    kept = thresher.vector.add(ones, ones)
    for _ in range(3):
        latest = thresher.vector.add(kept, ones)
    thresher.sht.drop_plans()
    assert (set(kept[::999]), set(latest[::999]), latest.flags.writeable) == ({2}, {3}, True)
