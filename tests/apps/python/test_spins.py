"""Transforms of any spin, and rotations."""

import numpy as np
import pytest
import thresher.sht as ours
from sky_files import assert_close, random_alm, random_maps, sht, write_hdf5, write_map

healpy = pytest.importorskip("healpy")
ducc0 = pytest.importorskip("ducc0")


@pytest.mark.parametrize(("spin", "mmax"), [(0, 20), (1, 20), (2, 20), (3, 20), (4, 2), (7, 9), (20, 20)])
def test_healpys_spins(kind, spin, mmax):
    alm, maps = random_alm(20, 2, mmax=mmax), random_maps(8, 2)
    maps[1, 5] = healpy.UNSEEN
    made = ours.alm2map_spin([kind.make(row) for row in alm], 8, spin, 20, mmax)
    taken = ours.map2alm_spin(kind.make(maps), spin, 20, mmax)
    assert (type(made), type(taken)) == (list, list)
    assert_close(np.array([*map(kind.back, made)]), healpy.alm2map_spin(alm, 8, spin, 20, mmax))
    maps[1, 5] = 0
    assert_close(np.array([*map(kind.back, taken)]), healpy.map2alm_spin(maps, spin, 20, mmax))


def test_a_monopole_has_no_gradient():
    assert_close(ours.alm2map_der1([(4 * np.pi) ** 0.5], 1), np.outer([1, 0, 0], np.ones(12)))


@pytest.mark.parametrize("spin", [1, 6, 150, 399])
def test_high_degrees_on_a_gauss_grid(spin):
    lmax = 400
    alm = random_alm(lmax, 2) * (healpy.Alm.getlm(lmax)[0] >= spin)
    plan = ours.Plan(gauss_legendre=(lmax + 1, 810), spin=spin)
    maps = plan.synthesis(alm, "qu")
    expected = ducc0.sht.synthesis_2d(alm=alm, spin=spin, lmax=lmax, geometry="GL", ntheta=lmax + 1, nphi=810)
    assert_close(maps, expected.reshape(2, -1), 1e-11)
    assert_close(plan.map2alm(maps, "qu", iter=0), alm, 1e-11)


@pytest.mark.parametrize("angles", [(0.3, 1.1, -2.0), (1, 0, 2), (0, np.pi, 0), (-6, -0.4, 6)])
def test_healpys_rotations(kind, angles):
    for alm in (random_alm(17, 4), random_alm(0, 1)[0], random_alm(8, 1)[0]):
        given = kind.make(alm)
        assert ours.rotate_alm(given, *angles) is None
        healpy.rotate_alm(alm, *angles)
        assert_close(kind.back(given), alm)


def test_a_rotation_whose_first_values_would_underflow():
    alm = random_alm(1100, 1)[0]
    expected = ducc0.sht.rotate_alm(alm, 1100, 0.3, 1.1, -2.0)
    ours.rotate_alm(alm, 0.3, 1.1, -2.0)
    assert_close(alm, expected, 3e-12)


@pytest.mark.parametrize(
    "rotator", [{"coord": "GC"}, {"rot": (30, 0, 0)}, {"rot": (10, 0, 180)}, {"rot": (5, 1e-7, 0)}]
)
def test_matrices_and_arrays_that_are_not_plain(rotator):
    matrix, alm = healpy.Rotator(**rotator).mat, random_alm(9)
    expected = np.array([ducc0.sht.rotate_alm(row, 9, *euler_angles(matrix)) for row in alm])
    for given in (np.asfortranarray(alm), list(alm.copy()), alm.astype("c8")):
        ours.rotate_alm(given, matrix=matrix)
        assert_close(np.array(given), expected, 1e-6 if given[0].dtype == "c8" else 1e-12)


def euler_angles(m):
    """Goes by the half angles' sum and difference, each of which is well defined wherever it matters."""
    total = np.arctan2(m[1, 0] - m[0, 1], m[0, 0] + m[1, 1])
    phi = np.arctan2(m[1, 2], m[0, 2])
    psi = total - phi if m[2, 2] > 0 else phi - np.arctan2(-m[1, 0] - m[0, 1], m[1, 1] - m[0, 0])
    return psi, np.arctan2(np.hypot(m[0, 2], m[1, 2]), m[2, 2]), phi


@pytest.mark.parametrize("coord", ["GC", "CG", "EG", "CE", "GG"])
def test_changes_of_coordinates(kind, coord):
    maps = random_maps(8)
    expected = healpy.Rotator(coord=coord).rotate_map_alms(maps, use_pixel_weights=False, lmax=16)
    assert_close(kind.back(ours.rotate_map(kind.make(maps), coord, lmax=16)), expected, 1e-9)
    nested = ours.rotate_map(healpy.reorder(maps[0], r2n=True), list(coord.lower()), lmax=16, nest=True)
    assert_close(healpy.reorder(nested, n2r=True), expected[0], 1e-9)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: ours.map2alm_spin(random_maps(2), 1), "3 rows, but a field with spin has 2"),
        (lambda: ours.map2alm_spin(random_maps(2, 2), -1), "spin is -1"),
        (lambda: ours.map2alm_spin(random_maps(2, 2), 2**32 + 1), "spin is 4294967297"),
        (lambda: ours.alm2map_spin(random_alm(3, 2), 2, 4, 3), "spin is 4, but must be from 0 to lmax"),
        (lambda: ours.rotate_alm(random_alm(5, 1, mmax=2), 1, lmax=5, mmax=2), "needs all orders"),
        (lambda: ours.rotate_alm(random_alm(2).tolist(), 1), "in place"),
        (lambda: ours.rotate_alm(random_alm(2), np.nan), "angles"),
        (lambda: ours.rotate_alm(random_alm(2), 1, matrix=np.eye(3)), "either"),
        (lambda: ours.rotate_alm(random_alm(2), matrix=-np.eye(3)), "reflection"),
        (lambda: ours.rotate_alm(random_alm(2), matrix=2 * np.eye(3)), "not a rotation"),
        (lambda: ours.rotate_map(random_maps(2), "GX"), "must be G, E or C"),
        (lambda: ours.rotate_map(random_maps(2), "G"), "two of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(call, says):
    with pytest.raises(ValueError, match=says):
        call()


def test_the_command_rotates(backend):
    maps = random_maps(4)
    maps[0, 7] = ours.UNSEEN
    stored = healpy.reorder(maps * [[1], [1], [-1]], r2n=True)
    write_hdf5("in.h5", "map", stored, ORDERING="NESTED", COORDSYS="GALACTIC", POLCCONV="IAU")
    found, about = sht("rotate", "in.h5", "--to-coords", "c", "--verify", "--backend", backend)
    assert_close(healpy.reorder(found, n2r=True), ours.rotate_map(maps, "GC"))
    assert (about["COORDSYS"], about["POLCCONV"], about["ORDERING"]) == ("C", "COSMO", "NESTED")
    assert "rotated as zeros" in about["summary"]
    found, about = sht("rotate", write_map("bare.h5", maps[0]), "--euler-deg=-90,45,0")
    assert_close(found, ours.rotate_map(maps[0], psi=-np.pi / 2, theta=np.pi / 4))
    assert "COORDSYS" not in about
    with pytest.raises(OSError, match="has no COORDSYS of G, E or C; give from_coords"):
        ours.run("rotate", "bare.h5", output="e.h5", to_coords="E")
    with pytest.raises(ValueError, match="either to_coords or euler_deg"):
        ours.run("rotate", "bare.h5", output="e.h5")
    assert "taken to be in E" in ours.run("rotate", "in.h5", output="e.h5", from_coords="E", to_coords="C").notices[-1]
