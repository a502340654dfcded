"""FITS maps that are large enough for several threads to read and to sum them."""

import h5py
import numpy as np
import pytest
import thresher.sht as ours
from sky_files import assert_close, random_maps

healpy = pytest.importorskip("healpy")
fits = pytest.importorskip("astropy.io.fits")

NSIDE, LMAX = 512, 4
PIXELS = 12 * NSIDE**2


def write_table(path, columns, repeat, ordering):
    """Each column is a pair of its type and its values."""
    rows = np.empty(PIXELS // repeat, [(name, kind, (repeat,)) for name, (kind, _) in columns.items()])
    for name, (_, values) in columns.items():
        rows[name] = np.broadcast_to(values, PIXELS).reshape(-1, repeat)
    table = fits.BinTableHDU(rows)
    table.header.update(NSIDE=NSIDE, ORDERING=ordering)
    table.writeto(path)
    return path


@pytest.fixture(scope="module")
def maps():
    made = random_maps(NSIDE)
    made[0] += 2
    made[::2] = made[::2].astype("f4")
    return made


@pytest.mark.parametrize("repeat", [1, 1024])
def test_columns_of_mixed_types_among_others(maps, repeat, tmp_path):
    t, q, u = maps
    # The byte leaves the columns after it unaligned, and U comes before Q.
    columns = {"HITS": (">i2", 7), "T": (">f4", t), "FLAG": ("u1", 255), "U": (">f4", u), "Q": (">f8", q)}
    source = write_table("sky.fits", columns | {"VARIANCE": (">f4", np.nan)}, repeat, "RING")
    # T alone is read as float32.
    for names, expected in [(["T", "Q", "U"], maps), (["T"], t)]:
        ours.run("map2alm", source, output="alm.h5", overwrite=True, columns=names, lmax=LMAX, iter=0)
        with h5py.File("alm.h5") as file:
            assert_close(file["alm"][:], healpy.map2alm(expected, LMAX, iter=0), 1e-10)
    (tmp_path / source).unlink()


def test_a_mask_and_the_sums_over_pixels(maps):
    mask = (np.arange(PIXELS) % 7 * np.linspace(0.1, 1, PIXELS)).astype("f4").astype("f8")
    unseen = np.arange(PIXELS) % 1000 == 1
    unseen[: 2 * PIXELS // 3] = False  # Only the last piece has any.
    write_table("mask.fits", {"MASK": (">f4", healpy.reorder(mask, r2n=True))}, 1024, "NESTED")
    source = write_table("sky.fits", {"T": (">f4", np.where(unseen, ours.UNSEEN, maps[0]))}, 1024, "RING")
    summary = ours.run("map2alm", source, output="alm.h5", mask="mask.fits", remove_monopole=True, lmax=LMAX, iter=0)
    weights = np.where(unseen, 0, mask)
    assert summary.sky_fractions[0][0] == pytest.approx(np.mean(weights**2), rel=1e-12)
    expected = healpy.map2alm(weights * (maps[0] - np.average(maps[0], weights=weights)), LMAX, iter=0)
    with h5py.File("alm.h5") as file:
        assert_close(file["alm"][:], expected, 1e-10)

    mask[-1] = -3
    write_table("wrong.fits", {"MASK": (">f4", mask)}, 1024, "RING")
    with pytest.raises(OSError, match="has the value -3"):
        ours.run("map2alm", source, output="none.h5", mask="wrong.fits", lmax=LMAX)
