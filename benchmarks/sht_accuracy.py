"""Prints the relative L2 error of `thresher sht alm2map` against ducc, for a flat and a steep spectrum."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import ducc0
import h5py
import numpy as np


def errors(program: Path, folder: Path, nside: int, lmax: int, slope: float) -> list[float]:
    """For spin 0 and spin 2, with C_l falling as l to the power `slope`."""
    degrees = np.concatenate([np.arange(m, lmax + 1) for m in range(lmax + 1)])
    alm = np.random.default_rng(1).uniform(-1, 1, (3, 2 * degrees.size)).view(np.complex128)
    alm *= (1.0 + degrees) ** (slope / 2)
    alm[:, : lmax + 1].imag = 0
    with h5py.File(folder / "alm.h5", "w") as file:
        file["alm"] = alm
    command = [str(program), "sht", "alm2map", "alm.h5", "-o", "map.h5", "--overwrite", "--nside", str(nside)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder)
    geometry = ducc0.healpix.Healpix_Base(nside, "RING").sht_info()
    found = []
    with h5py.File(folder / "map.h5") as file:
        for spin, rows in ((0, slice(0, 1)), (2, slice(1, 3))):
            expected = ducc0.sht.synthesis(alm=alm[rows], lmax=lmax, spin=spin, nthreads=0, **geometry)
            found.append(float(np.linalg.norm(file["map"][rows] - expected) / np.linalg.norm(expected)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sht_accuracy", description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--nside", type=int, default=2048)
    arguments = parser.parse_args()
    print("| lmax | C_l | spin 0 | spin 2 |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for lmax in (2 * arguments.nside, 3 * arguments.nside - 1):
            for name, slope in (("flat", 0), ("l^-4", -4)):
                scalar, polar = errors(arguments.program.resolve(), Path(folder), arguments.nside, lmax, slope)
                print(f"| {lmax} | {name} | {scalar:.1e} | {polar:.1e} |", flush=True)


if __name__ == "__main__":
    main()
