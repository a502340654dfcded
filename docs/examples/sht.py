"""A healpy script with one import changed."""

import numpy as np
import thresher.sht as hp

np.random.seed(1)
sky = hp.synfast(np.full(129, 2.0), nside=64)
print(f"C_l is about {hp.anafast(sky, lmax=128)[50:].mean():.0f}")

# For repeated calls. With CuPy's or PyTorch's arrays, nothing leaves the GPU.
plan = hp.Plan(nside=64, lmax=128)
alm, fits = plan.least_squares(sky)
print(f"{alm.size} a_lm leave a residual of {fits[0].residual:.0e}")
