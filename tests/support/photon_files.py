"""Makes photons and .clust files, without thresher."""

import math
import struct
from pathlib import Path

import numpy as np

erf = np.vectorize(math.erf)


def clouds(count, size=3, seed=1, noise=15):
    """Returns payloads of 1200 ADU in clouds of 0.35 pixel, and where in the centre pixel each fell, as [2, count]."""
    random = np.random.default_rng(seed)
    grid = np.linspace(-6, 6, 2001)
    hit = random.random((2, count))
    share = np.diff(np.interp(np.arange(size + 1) - size // 2 - hit[..., None], grid, erf(grid / 0.35 / 2**0.5) / 2))
    data = 1200 * share[1][:, :, None] * share[0][:, None, :] + random.normal(0, noise, (count, size, size))
    return data.round().astype("i4"), hit


def write_clust(name, x, y, data, sizes=None):
    """The frames are numbered from 11. The records are aligned as aare's structs are."""
    records = np.zeros(
        len(data), np.dtype([("x", "u2"), ("y", "u2"), ("data", data.dtype, data.shape[1:])], align=True)
    )
    records["x"], records["y"], records["data"] = x, y, data
    frames = np.split(records, np.cumsum(sizes or [len(data)])[:-1])
    Path(name).write_bytes(
        b"".join(struct.pack("<iI", 11 + f, len(own)) + own.tobytes() for f, own in enumerate(frames))
    )
    return name
