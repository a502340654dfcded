import numpy as np
import pytest
import thresher
from sky_files import assert_close, random_alm, random_maps
from thresher.sht import Plan


@pytest.mark.parametrize(("fields", "rows"), [("scalar", 5), ("qu", 2), ("tqu", 3)])
def test_synthesis_and_its_adjoint(kind, fields, rows):
    plan = Plan(5, 9, pol=True)
    alm = np.stack([random_alm(9, rows, seed) for seed in (1, 2)])
    maps = np.stack([random_maps(5, rows, seed) for seed in (3, 4)])
    made = kind.back(plan.synthesis(kind.make(alm), fields))
    taken = kind.back(plan.adjoint(kind.make(maps), fields))
    twice = np.where(np.arange(plan.alm_size) <= plan.lmax, 1, 2)
    assert (made * maps).sum() == pytest.approx((twice * alm * taken.conj()).real.sum(), rel=1e-12)
    single = kind.back(plan.synthesis(kind.make(alm[1].astype("c8")), fields))
    assert single.dtype == "f4"
    assert_close(single, made[1], 1e-6)


def test_a_plan_for_batches_gives_the_same_bits(kind):
    alm = kind.make(random_alm(9, 11))
    made = kind.back(Plan(5, 9, batch=8).synthesis(alm))
    np.testing.assert_array_equal(made, kind.back(Plan(5, 9).synthesis(alm)))


def test_analyses_recover_the_a_lm(kind):
    alm = random_alm(15, 2)
    gauss = Plan(gauss_legendre=(16, 32))
    assert_close(kind.back(gauss.map2alm(gauss.synthesis(kind.make(alm)), iter=0)), alm)
    healpix = Plan(8, 15)
    found, fits = healpix.least_squares(healpix.synthesis(kind.make(alm)), tolerance=1e-12)
    assert_close(kind.back(found), alm, 1e-10)
    assert [(fit.converged, fit.residual <= 1e-12) for fit in fits] == [(True, True)] * 2


def test_least_squares_that_has_not_converged_is_an_error():
    plan, maps = Plan(4), random_maps(4, 1)
    with pytest.raises(ValueError, match="has not converged in 2 iterations"):
        plan.least_squares(maps, max_iterations=2)
    with pytest.raises(ValueError, match="overflows"):
        plan.least_squares(1e200 * maps)
    (fit,) = plan.least_squares(maps, tolerance=0, max_iterations=2)[1]
    assert (fit.iterations, fit.converged) == (2, False)


def test_unseen_and_masked_pixels_count_as_zero(kind):
    plan, maps = Plan(4), random_maps(4)
    hidden = maps > 1
    for call in (plan.map2alm, plan.adjoint, lambda given: plan.least_squares(given, tolerance=0)[0]):
        expected = call(np.where(hidden, 0, maps))
        assert_close(kind.back(call(kind.make(np.where(hidden, thresher.sht.UNSEEN, maps)))), expected)
        assert_close(call(np.ma.array(maps, mask=hidden)), expected)


def test_the_functions_agree_with_openmp(kind):
    maps = random_maps(16)
    maps[:, :9] = thresher.sht.UNSEEN
    with thresher.backend("openmp"):
        expected = thresher.sht.smoothing(maps, 0.2, nest=True)
    np.testing.assert_allclose(kind.back(thresher.sht.smoothing(kind.make(maps), 0.2, nest=True)), expected, atol=1e-12)


def test_a_lm_that_numpy_aligned_by_halves():
    alm = random_alm(4, 1)[0]
    shifted = np.concatenate([[0], alm.view("f8")])[1:].view(complex)
    plan = Plan(2, 4)
    np.testing.assert_array_equal(plan.synthesis(shifted), plan.synthesis(alm))


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: Plan(), "either"),
        (lambda: Plan(4, 5, 6), "mmax"),
        (lambda: Plan(4, batch=0), "batch is 0"),
        (lambda: Plan(4, batch=2**32 + 8), "batch is 4294967304"),
        (lambda: Plan(4, ring_weights=np.zeros(3)).map2alm(random_maps(4)), "3 ring weights"),
        (lambda: Plan(4).adjoint(np.ones(5)), "5 pixels"),
        (lambda: Plan(4).adjoint(1.0), "axes"),
        (lambda: Plan(4).adjoint(random_maps(4), "tqu"), "polarised"),
        (lambda: Plan(4, pol=True).adjoint(random_maps(4, 6), "tqu"), "3 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(call, says):
    with pytest.raises(ValueError, match=says):
        call()
