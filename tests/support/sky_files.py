"""Skies as healpy and TOAST store them."""

import h5py
import numpy as np
from program import succeed


def random_maps(nside, rows=3, seed=1):
    return np.random.default_rng(seed).normal(size=(rows, 12 * nside**2))


def random_alm(lmax, rows=3, seed=1, mmax=None):
    mmax = lmax if mmax is None else mmax
    size = (mmax + 1) * (2 * lmax + 2 - mmax) // 2
    alm = np.random.default_rng(seed).normal(size=(rows, 2 * size)).view(complex)
    alm[:, : lmax + 1].imag = 0
    return alm


def write_hdf5(path, name, values, storage=None, **attributes):
    with h5py.File(path, "w") as file:
        file.create_dataset(name, data=values, **storage or {}).attrs.update(attributes)
    return path


def write_map(path, maps, ordering="RING"):
    return write_hdf5(path, "map", maps, NSIDE=round((maps.shape[-1] / 12) ** 0.5), ORDERING=ordering)


def sht(operation, *arguments):
    """Returns the result and its attributes, with the summary among them."""
    summary = succeed("sht", operation, *arguments, "-o", "out.h5", "--overwrite")
    with h5py.File("out.h5") as file:
        dataset = file[{"map2alm": "alm", "anafast": "cl"}.get(operation, "map")]
        return dataset[:], dict(dataset.attrs) | {"summary": summary}


def assert_close(found, expected, bound=1e-12):
    expected = np.atleast_2d(expected)
    assert np.atleast_2d(found).shape == expected.shape
    assert np.linalg.norm(found - expected) <= bound * np.linalg.norm(expected)
