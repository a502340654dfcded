"""The command, `thresher.sht.run` and healpy's functions give the same skies from files and from arrays."""

import signal
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
import thresher
import thresher.sht as ours
from program import succeed
from sky_files import assert_close, random_alm, random_maps, sht, write_hdf5, write_map

healpy = pytest.importorskip("healpy")

DATASETS = {"map2alm": "alm", "anafast": "cl"}
FWHM = 2700 * np.pi / (180 * 60)
HIDDEN = np.random.default_rng(2).random(768) < 0.2


def by_both(operation, source, backend, **options):
    """Returns what the command and `run` have both written, with the summary of `run`."""
    arguments = [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]
    values, about = sht(operation, source, *arguments, "--backend", backend)
    summary = ours.run(operation, source, output="run.h5", overwrite=True, backend=backend, **options)
    with h5py.File("run.h5") as file:
        dataset = file[DATASETS.get(operation, "map")]
        np.testing.assert_array_equal(dataset[:], values)
        assert dict(dataset.attrs) | {"summary": about["summary"]} == about
    return values, summary


@pytest.mark.parametrize("ending", ["h5", "fits"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("hiding", ["nothing", "unseen", "mask"])
def test_files_and_arrays_give_the_same_bits(backend, hiding, rows, dtype, ending):
    def write(name, maps, ordering):
        if ending == "h5":
            return write_map(f"{name}.h5", maps, ordering)
        healpy.write_map(f"{name}.fits", maps, nest=ordering == "NESTED", dtype=maps.dtype, overwrite=True)
        return f"{name}.fits"

    stored = given = random_maps(8, rows).astype(dtype)
    if hiding == "unseen":
        stored[:, HIDDEN] = ours.UNSEEN
    if hiding == "mask":
        stored[:, HIDDEN] = np.nan
        given = np.ma.masked_invalid(stored)
    with thresher.backend(backend):
        expected = [
            ("map2alm", "RING", {}, ours.map2alm(given, lmax=16)),
            ("anafast", "RING", {}, ours.anafast(given, lmax=16)),
            ("smooth", "RING", {"fwhm_arcmin": 2700}, ours.smoothing(given, FWHM, lmax=16)),
            ("smooth", "NESTED", {"fwhm_arcmin": 2700}, ours.smoothing(given, FWHM, lmax=16, nest=True)),
        ]
    for operation, ordering, options, of_arrays in expected:
        mask = {"mask": write("mask", 1.0 - HIDDEN, ordering)} if hiding == "mask" else {}
        values, summary = by_both(operation, write("map", stored, ordering), backend, lmax=16, **options, **mask)
        np.testing.assert_array_equal(values, np.atleast_2d(np.ma.filled(of_arrays, ours.UNSEEN)))
        assert summary.sky_fractions == [[] if hiding == "nothing" else [np.mean(~HIDDEN)] * min(rows, 2)]


def test_a_lm_and_spectra_give_the_same_maps(backend):
    alm = random_alm(12)
    maps, _ = by_both("alm2map", write_hdf5("alm.h5", "alm", alm), backend, nside=4, fwhm_arcmin=2700)
    with thresher.backend(backend):
        np.testing.assert_array_equal(maps, ours.alm2map(alm, 4, fwhm=FWHM))
    source = write_hdf5("cl.h5", "cl", np.outer([4, 2, 1, -1.5], np.ones(12)))
    assert by_both("synfast", source, backend, nside=4, seed=5)[0].shape == (3, 192)


@pytest.mark.parametrize(("rows", "chunks"), [(0, (16,)), (slice(3), (1, 40)), (slice(3), (2, 16))])
def test_a_lm_are_read_from_compressed_chunks(rows, chunks):
    alm = random_alm(12)[rows].astype(">c8")
    source = write_hdf5("alm.h5", "alm", alm, {"chunks": chunks, "compression": "lzf"})
    assert_close(sht("alm2map", source, "--nside", 4)[0], ours.alm2map(alm, 4))


def test_a_scaled_fits_column_is_not_rounded_to_float32():
    fits = pytest.importorskip("astropy.io.fits")
    maps = random_maps(4, 1).astype("f4")
    healpy.write_map("map.fits", maps, dtype=np.float32)
    fits.setval("map.fits", "TSCAL1", value=0.1, ext=1)
    assert_close(sht("map2alm", "map.fits")[0], ours.map2alm(0.1 * maps.astype("f8")))


def test_the_summary_is_the_commands():
    maps = [random_maps(4, seed=seed) for seed in (1, 2)]
    names = [write_map(Path("a.h5"), maps[0][1:]), write_map("b.h5", maps[1])]
    summary = ours.run("anafast", names, output=Path("cl.h5"), map2="b.h5", mmax=5, verify=True, timings=True)
    assert (summary.nside, summary.lmax, summary.mmax, summary.components) == (4, 11, 5, 3)
    assert summary.notices == ["a.h5:/map: Q and U alone, so T is 0"]
    assert [[fit.iterations for fit in fits] for fits in summary.fits] == [[3, 3]] * 2
    assert 0 < summary.verification.sampled < summary.verification.sampled_bound
    assert 0 < summary.timings["make the plan"] < summary.seconds
    with h5py.File("cl.h5") as file:
        np.testing.assert_array_equal(summary.spectrum, file["inputs/0/cl"][1])
        assert file["inputs/1/cl"].attrs["residual"] == summary.fits[1][0].residual
        assert file.attrs["command_line"].startswith("thresher.sht.run('anafast', ")


@pytest.mark.parametrize(
    ("operation", "options", "error", "says"),
    [
        ("simulate", {}, ValueError, "must be map2alm"),
        ("map2alm", {"fwhm_arcmin": 3}, TypeError, "no option 'fwhm_arcmin'"),
        ("map2alm", {"lmax": -2}, ValueError, "^lmax: '-2'"),
        ("map2alm", {"mask": "map.h5\0.fits"}, ValueError, "has a null byte"),
        ("smooth", {}, ValueError, "give fwhm_arcmin, beam or pixel_window"),
        ("anafast", {"columns": ["T", "V"]}, OSError, "no column 'V'"),
        ("anafast", {"map2": "nan.h5"}, OSError, "nan.h5:/map: pixel 7 of column 'Q' .* 1 after .* give nan_unseen"),
        ("map2alm", {"tolerance": 1e-12, "max_iter": 1}, OSError, "map.h5: .* not converged .* raise max_iter"),
    ],
)
def test_what_is_refused_leaves_no_file(operation, options, error, says):
    maps = random_maps(4)
    write_map("map.h5", maps)
    maps[1, 7] = maps[2, 3] = np.nan
    write_map("nan.h5", maps, "NESTED")
    with pytest.raises(error, match=says):
        ours.run(operation, "map.h5", output="out.h5", **options)
    assert not list(Path().glob("*out.h5*"))


@pytest.mark.parametrize("ending", ["h5", "fits"])
def test_released_files_open_and_are_what_the_product_gives(data, ending):
    def contents(path, dataset):
        if ending == "fits" and dataset == "cl":
            return healpy.read_cl(path)
        if ending == "fits":
            return healpy.read_alm(path, (1, 2, 3)) if dataset == "alm" else healpy.read_map(path, (0, 1, 2))
        with h5py.File(path) as file:
            return file[dataset][:]

    sky, alm, cl = (data / "released" / "format1" / f"{name}.{ending}" for name in ("sky", "alm", "cl"))
    succeed("simulate", "sky", "-o", f"map.{ending}", "--nside", 8, "--lmax", 16, "--seed", 3)
    ours.run("map2alm", sky, output=f"alm.{ending}", lmax=16)
    ours.run("anafast", sky, output=f"cl.{ending}", lmax=16)
    for dataset, released in (("map", sky), ("alm", alm), ("cl", cl)):
        assert_close(contents(f"{dataset}.{ending}", dataset), contents(released, dataset))
    assert_close(sht("alm2map", alm)[0], ours.alm2map(contents(alm, "alm"), 8))
    assert_close(*(sht("synfast", path, "--nside", 4)[0] for path in (cl, f"cl.{ending}")), 1e-9)


def test_ctrl_c_leaves_no_file():
    write_map("map.h5", random_maps(32))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt():
        while not list(Path().glob(".*.partial")) and not ended.wait(0.01):
            pass
        if not ended.wait(0.2):
            signal.raise_signal(signal.SIGINT)

    ended = threading.Event()
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ours.run("map2alm", ["map.h5"] * 50, output="out.h5", iter=10_000)
    finally:
        ended.set()
        signal.signal(signal.SIGINT, previous)
    assert [path.name for path in Path().iterdir()] == ["map.h5"]
