"""`thresher sht --verify` accepts right results, and finds a fault that a second run would only repeat."""

import os
import re

import healpy as hp
import numpy as np
import pytest
from program import BUILD, ENGINES, fail, installed_with, succeed
from sky_files import random_alm, random_maps, sht, write_hdf5, write_map

COMMANDS = {
    "map2alm": ["map2alm", "map.h5"],
    "quadrature": ["map2alm", "map.h5", "--iter", 0, "--no-pol", "--lmax", 40, "--mmax", 17],
    "least squares": ["map2alm", "nested.h5", "--lmax", 14, "--tolerance", 1e-9],
    "anafast": ["anafast", "nested.h5", "--map2", "map.h5", "--mask", "mask.h5", "--remove-monopole"],
    "smooth": ["smooth", "nested.h5", "--fwhm-arcmin", 600],
    "alm2map": ["alm2map", "alm.h5", "--nside", 7, "--fwhm-arcmin", 100],
    "synfast": ["synfast", "cl.h5", "--nside", 8, "--nested", "--seed", 3],
}


@pytest.fixture
def inputs():
    write_map("map.h5", random_maps(8))
    write_map("nested.h5", random_maps(8, seed=2) * [[1e3], [1], [1]], "NESTED")
    write_map("mask.h5", np.random.default_rng(3).random(768))
    write_hdf5("alm.h5", "alm", random_alm(30))
    write_hdf5("cl.h5", "cl", np.outer([4, 2, 1, -1.5, 0.5, 0.7], 1 / np.arange(1, 25)))


@pytest.fixture
def faulty():
    """Returns a program whose FFT on the CPU is that of tests/support/faulty_fft.cpp."""
    engine = BUILD / "lib" / "faulty_fft.so"
    if not engine.exists():
        pytest.skip("only a build with the tests has the faulty engine")
    return installed_with(f"{backend} native 0 {engine}" for backend in ENGINES)


def differences(summary):
    """From the second computation, and from the direct sums."""
    whole, sampled = map(float, re.findall(r"^verified .* at most (\S+)", summary, re.MULTILINE))
    return whole, sampled


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("name", COMMANDS)
def test_right_results_pass_and_a_planted_fault_does_not(name, backend, faulty):
    command = ["sht", *COMMANDS[name], "--verify", "--backend", backend]
    whole, sampled = differences(succeed(*command, "-o", "right.h5"))
    assert whole < (1e-7 if name == "least squares" else 1e-13)
    assert 0 < sampled < 1e-13
    fail(*command, "-o", "wrong.h5", says=["verification failed", "direct sum"], executable=faulty)


@pytest.mark.parametrize(
    ("options", "offset", "says"),
    [
        (["--no-pol"], 0, "sky 0"),
        (["--no-pol", "--mask", "holes.h5"], 0, "what is seen of sky 0"),
        (["--iter", 0], 1e9, "the polarisation of"),
    ],
)
def test_a_fault_of_the_first_run_is_hidden_neither_by_unseen_nor_by_a_bright_t(options, offset, says, faulty):
    write_map("holes.h5", np.arange(768.0) % 7)
    write_map("map.h5", random_maps(8) + np.array([[offset], [0], [0]]))
    command = ["sht", "smooth", "map.h5", "--fwhm-arcmin", 600, *options, "--verify", "--backend", "openmp"]
    succeed(*command, "-o", "right.h5")
    environment = os.environ | {"BRIEF_FAULT": "1"}
    fail(
        *command,
        "-o",
        "wrong.h5",
        says=["verification failed", says, "of its norm"],
        env=environment,
        executable=faulty,
    )


@pytest.mark.usefixtures("inputs")
def test_a_fault_in_the_first_workspace_is_found(faulty):
    command = ["sht", "decouple", "map.h5", "--mask", "mask.h5", "--bin-width", 4, "--iter", 0]
    command += ["--verify", "--backend", "openmp"]
    environment = os.environ | {"BRIEF_FAULT": "1"}
    fail(*command, "-o", "wrong.h5", says=["verification failed", "of sky 0"], env=environment, executable=faulty)


@pytest.mark.parametrize(("nside", "lmax"), [(1, 0), (1, 1), (2, 5), (5, 14), (16, 700), (96, 287)])
def test_the_direct_sums_hold_at_any_size(nside, lmax):
    source = write_hdf5("alm.h5", "alm", random_alm(lmax))
    assert max(differences(sht("alm2map", source, "--nside", nside, "--verify")[1]["summary"])) < 1e-11
    source = write_map("map.h5", random_maps(nside))
    assert max(differences(sht("map2alm", source, "--lmax", lmax, "--iter", 0, "--verify")[1]["summary"])) < 1e-11


@pytest.mark.parametrize(("option", "count"), [("--ring-weights", 16), ("--pixel-weights", 25 * 9 // 4)])
def test_weights_are_verified(option, count):
    weights = write_hdf5("weights.h5", "weight", np.random.default_rng(1).uniform(-0.1, 0.1, count))
    _, about = sht("anafast", write_map("map.h5", random_maps(8)), option, weights, "--lmax", 16, "--verify")
    assert max(differences(about["summary"])) < 1e-13


def test_skies_without_structure_pass():
    point = np.zeros((3, 768))
    point[:, 0] = 1
    for maps in (np.zeros((3, 768)), np.ones((3, 768)), point, np.full(768, hp.UNSEEN)):
        assert "verified" in sht("smooth", write_map("map.h5", maps), "--fwhm-arcmin", 900, "--verify")[1]["summary"]
