"""healpy's functions keep their last plans."""

import weakref
from pathlib import Path

import numpy as np
import pytest
import thresher.sht as ours
from sky_files import random_alm, random_maps

ALM = random_alm(8)


@pytest.fixture
def made(monkeypatch):
    """Lists a weak reference to each plan that is made."""
    plans, start = [], ours.Plan._start
    monkeypatch.setattr(ours.Plan, "_start", lambda plan, *rest: (plans.append(weakref.ref(plan)), start(plan, *rest)))
    ours.drop_plans()
    yield plans
    ours.keep_plans(None)


def alive(plans):
    return [plan() is not None for plan in plans]


def test_a_loop_makes_its_plans_once(kind, made):
    results = [kind.back(ours.anafast(ours.smoothing(ours.alm2map(kind.make(ALM), 4), 0.1), lmax=8)) for _ in range(3)]
    assert alive(made) == [True, True]
    ours.drop_plans()
    assert alive(made) == [False, False]
    np.testing.assert_array_equal(results[0], results[2])


def test_the_plan_that_was_used_longest_ago_goes_first(made):
    for nside in (1, 2, 3, 4, 1, 5):
        ours.alm2map(ALM, nside)
    assert alive(made) == [True, False, True, True, True]


def test_the_limit_of_memory(made):
    ours.keep_plans(3 << 20)
    ours.alm2map(ALM[0], 2)
    ours.map2alm(random_maps(16, 1), 8)
    assert alive(made) == [True, True]
    ours.map2alm(random_maps(16, 128), 8, iter=0, pol=False)  # A prepared copy of these would pass the limit.
    assert alive(made) == [False, False]
    ours.keep_plans(0)
    ours.alm2map(ALM[0], 2)
    assert alive(made) == [False, False, False]
    with pytest.raises(ValueError, match="max_bytes is -1"):
        ours.keep_plans(-1)


def test_weights_that_change_on_disk_are_read_again(made):
    path, maps = Path("weight_ring_n00002.fits"), random_maps(2, 1)
    found = []
    for weight in ("0", "0.25", "0.25"):
        if not path.exists() or weight not in path.read_text():
            path.write_text(f"{weight}\n" * 4)
        found.append(ours.map2alm(maps, iter=0, use_weights=True, datapath="."))
    np.testing.assert_allclose(found[1], 1.25 * found[0], atol=1e-15)
    assert len(made) == 2
