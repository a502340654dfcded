"""Finds one photon in a frame of noise."""

import numpy as np
from thresher.clusters import ClusterFinder

darks = np.random.default_rng(1).normal(1000, 10, (1000, 40, 60)).round().astype(np.uint16)
finder = ClusterFinder((40, 60), size=3, sigma=5)
finder.add_darks(darks)

frames = np.full((1, 40, 60), 1000, np.uint16)
frames[0, 20, 30] += 1200
found = finder.find(frames)
print(f"{len(found.x)} cluster: {found.data[0].sum().round(-1)} ADU in column {found.x[0]}")
