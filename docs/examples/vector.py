"""Estimates pi from random points in a square."""

import numpy as np
from thresher import vector

x = vector.fill_uniform(np.empty(10_000_000), seed=1)
y = vector.fill_uniform(np.empty_like(x), seed=1, stream=1)
print(f"pi is about {4 * vector.moments(x * x + y * y < 1).mean:.2f}")
