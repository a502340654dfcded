"""Measures a spectrum on two thirds of the sky."""

import numpy as np
import thresher.sht as hp

np.random.seed(1)
sky = hp.synfast(np.full(129, 2.0), nside=64)
mask = np.ones(len(sky))
mask[len(sky) // 3 : 2 * len(sky) // 3] = 0

workspace = hp.Workspace(mask, hp.Bins.linear(lmax=128, width=16), apodise_deg=5)
found = workspace.measure(sky)
error = np.sqrt(workspace.covariance(np.full(129, 2.0))[0, -1, 0, -1])
print(f"the pseudo-spectrum is about {found.pseudo_cl[0, 50:].mean():.0f}")
print(f"the bandpower at l = {workspace.ell[-1]} is {found.cl[0, -1]:.0f} +- {error:.2f}")
