"""Plain references for spectra of a masked sky: sums over 3j symbols, and a search through all pixels."""

from functools import cache
from math import factorial, sqrt

import healpy
import numpy as np

PAIRS = [(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2), (1, 0), (2, 1), (2, 0)]
"""The rows of TT, EE, BB, TE, EB, TB, ET, BE and BT."""


def galactic_mask(nside, tilt=0.2, width=0.3):
    _, y, z = healpy.pix2vec(nside, np.arange(12 * nside**2))
    return 1.0 * (np.abs(z + tilt * y - 0.1) > width)


def tapered(mask, degrees, taper):
    directions = np.array(healpy.pix2vec(healpy.npix2nside(len(mask)), np.arange(len(mask))))
    nearest = (directions.T @ directions[:, mask <= 0]).max(axis=1, initial=-1)
    x = np.minimum(np.sqrt(np.abs(1 - nearest) / (1 - np.cos(np.radians(degrees)))), 1)
    return mask * (x - np.sin(2 * np.pi * x) / (2 * np.pi) if taper == "C1" else (1 - np.cos(np.pi * x)) / 2)


def _three_j(a, b, c, m, n):
    """Racah's formula for (a b c; m n -m-n), summed in integers."""
    lengths = [a + m, a - m, b + n, b - n, c + m + n, c - m - n, a + b - c, a - b + c, b + c - a]
    if min(lengths) < 0:
        return 0
    scale, total = factorial(a + b + c), 0
    for k in range(max(0, b - c - m, a - c + n), min(a + b - c, a - m, b + n) + 1):
        parts = [k, a + b - c - k, a - m - k, b + n - k, c - b + m + k, c - a - n + k]
        total += (-1) ** k * (scale // np.prod([factorial(part) for part in parts], dtype=object))
    square = total**2 * np.prod([factorial(length) for length in lengths], dtype=object)
    return (-1) ** (a - b + m + n) * (1 if total > 0 else -1) * sqrt(square / (scale**2 * factorial(a + b + c + 1)))


@cache
def symbols(lmax, mask_lmax, spin, is_pure=False):
    """Returns (l l' L; s -s 0) as [l, l', L], or what takes its place for a pure mode."""
    shape = lmax + 1, lmax + 1, mask_lmax + 1
    table = np.zeros(shape)
    for own, other, big in np.ndindex(shape):
        for a in range(min(3, big + 1) if is_pure and own >= 2 else 1):
            derivative = factorial(big + a) / factorial(big - a)
            factor = (
                sqrt(
                    derivative
                    * factorial(own + 2 - a)
                    / factorial(own - 2 + a)
                    / (own + 2)
                    / (own + 1)
                    / own
                    / (own - 1)
                )
                if a
                else 1
            )
            table[own, other, big] += [1, 2, 1][a] * factor * _three_j(own, other, big, spin - a, -spin)
    return table


def coupling(mask_cl, lmax, spins, pure=(False, False)):
    """Returns M+ and M-, of which the first is M if a spin is 0."""
    first, second = (symbols(lmax, len(mask_cl) - 1, *field) for field in zip(spins, pure, strict=True))
    degrees = np.indices(first.shape)
    terms = first * second * (2 * degrees[1] + 1) * (2 * degrees[2] + 1) * mask_cl / (4 * np.pi)
    return np.array([(terms * (degrees.sum(axis=0) % 2 == parity)).sum(axis=2) for parity in (0, 1)])


def full_coupling(masks, lmax, mask_lmax, pure=(False, False)):
    """Returns [spectrum, l, spectrum, l'] of two skies, whose `masks` are [sky][row]."""
    full = np.zeros((9, lmax + 1) * 2)
    for i, (a, b) in enumerate(PAIRS):
        mask_cl = healpy.anafast(masks[0][a], masks[1][b], lmax=mask_lmax)
        plus, minus = coupling(mask_cl, lmax, (2 * (a > 0), 2 * (b > 0)), [row > 0 and pure[row - 1] for row in (a, b)])
        full[i, :, i] = plus
        if a and b:
            full[i, :, PAIRS.index((3 - a, 3 - b))] = minus if a == b else -minus
    return full


def pseudo_spectra(first, second, lmax):
    alms = [healpy.map2alm(maps, lmax) for maps in (first, second)]
    return np.array([healpy.alm2cl(alms[0][a], alms[1][b]) for a, b in PAIRS])


def assert_near_peak(found, expected, bound=1e-10):
    """Compares each spectrum with its own largest value."""
    assert found.shape == np.shape(expected)
    for own, theirs in zip(found, expected, strict=True):
        assert np.abs(own - theirs).max() <= bound * np.abs(theirs).max()
