"""Maps, a_lm and spectra as users store them, and as they go wrong."""

import gzip
import resource
from pathlib import Path

import h5py
import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from program import fail, succeed
from sky_files import assert_close, random_alm, random_maps, sht, write_hdf5, write_map

MAPS = random_maps(4).astype(np.float32).astype(float)
ALM = hp.map2alm(MAPS)


def write_table(path, columns, **keys):
    table = fits.BinTableHDU(np.rec.fromarrays(list(columns.values()), names=list(columns)))
    table.header.update(keys)
    table.writeto(path)
    return path


def planck(path):
    names = ["I_STOKES", "Q_STOKES", "U_STOKES", "HITS", "II_COV"]
    values = [*hp.reorder(MAPS, r2n=True).astype(">f4"), np.arange(192), MAPS[0]]
    write_table(path, dict(zip(names, values, strict=True)), NSIDE=4, ORDERING="nested ")


def zipped(path):
    hp.write_map("plain.fits", MAPS, dtype=float)
    Path(path).write_bytes(gzip.compress(Path("plain.fits").read_bytes()))


STORED = {
    "planck.fits": planck,
    "iau.fits": lambda path: write_table(
        path, {"t": MAPS[0], "q": MAPS[1], "u": -MAPS[2]}, ORDERING="RING", POLCCONV="IAU"
    ),
    "odd [1] name.dat": lambda path: hp.write_map(path, MAPS, dtype=np.float32),
    "map.fits.gz": zipped,
    "chunked.h5": lambda path: write_hdf5(
        path, "Map", MAPS.astype(">f4"), {"compression": "gzip"}, ordering=np.bytes_("NEST")
    ),
    "transposed.h5": lambda path: write_hdf5(path, "sky", MAPS.T, ORDERING="ring", nside=4.0),
}


@pytest.mark.parametrize("name", STORED)
def test_a_map_gives_the_same_however_it_is_stored(name):
    STORED[name](name)
    expected = hp.map2alm(hp.reorder(MAPS, n2r=True)) if name == "chunked.h5" else ALM
    assert_close(sht("map2alm", name)[0], expected)
    assert "T, Q and U at nside 4" in succeed("info", name)


@pytest.mark.parametrize("storage", [{}, {"chunks": True}, {"chunks": True, "dtype": ">f4", "shuffle": True}])
@pytest.mark.parametrize("layout", ["rows", "columns", "flat"])
def test_a_map_that_is_read_in_pieces_is_whole_to_its_last_pixel(layout, storage):
    maps = random_maps(420).astype(np.float32).astype(float)
    maps[-1, -1] = hp.UNSEEN
    stored = {"rows": maps, "columns": maps.T, "flat": maps[-1]}[layout]
    found, _ = sht("map2alm", write_hdf5("big.h5", "map", stored, storage, ORDERING="RING"), "--lmax", 4, "--iter", 0)
    assert_close(found, hp.map2alm(stored.T if layout == "columns" else stored, lmax=4, iter=0), 1e-10)


@pytest.mark.parametrize(("repeat", "types"), [(1, "EEEE"), (1, "DDDD"), (256, "EEEE"), (256, "DDED"), (256, "EDEE")])
def test_columns_reach_the_device_whatever_lies_between_them(repeat, types):
    maps = random_maps(128, 4).astype(np.float32).astype(float)
    maps[1, -1] = np.float32(hp.UNSEEN)
    stored = zip("abcd", types, maps, strict=True)
    columns = [fits.Column(name, f"{repeat}{kind}", array=row.reshape(-1, repeat)) for name, kind, row in stored]
    fits.BinTableHDU.from_columns(columns, fits.Header({"ORDERING": "RING"})).writeto("in.fits", checksum=True)
    for chosen in ([0, 1, 3], [3, 1, 1], [1]):
        found, _ = sht("map2alm", "in.fits", "--columns", ",".join(map(str, chosen)), "--lmax", 4, "--iter", 0)
        assert_close(found, hp.map2alm(maps[chosen], lmax=4, iter=0), 1e-10)


def test_the_maps_of_one_job_may_differ_in_their_byte_order():
    hp.write_map("swapped.fits", MAPS, dtype=np.float32)
    for other in ("<f4", ">f4", ">f8"):
        second = write_map("second.h5", MAPS[::-1].astype(other))
        assert_close(sht("anafast", "swapped.fits", "--map2", second)[0], hp.anafast(MAPS, MAPS[::-1]))


def test_a_column_of_text_may_come_first_and_a_beam_may_span_the_sky():
    columns = {"LABEL": np.full(192, "north"), "I_STOKES": MAPS[0], "Q_STOKES": MAPS[1], "U_STOKES": MAPS[2]}
    write_table("text.fits", columns, NSIDE=4, ORDERING="RING")
    assert_close(sht("map2alm", "text.fits")[0], ALM)
    assert_close(sht("smooth", "text.fits", "--fwhm-arcmin", 21600)[0], hp.smoothing(MAPS, fwhm=2 * np.pi))


def test_columns_can_be_chosen_and_q_and_u_can_stand_alone():
    planck("planck.fits")
    assert "first 3 of 5 columns" in sht("map2alm", "planck.fits")[1]["summary"]
    assert_close(sht("map2alm", "planck.fits", "--columns", "ii_cov")[0], hp.map2alm(hp.reorder(MAPS[0], n2r=True)))
    write_table("qu.fits", {"Q_POLARISATION": MAPS[1], "U_POLARISATION": MAPS[2]}, ORDERING="RING")
    for source in (["planck.fits", "--columns", "1,2"], ["qu.fits"], [write_map("qu.h5", MAPS[1:])]):
        assert_close(sht("map2alm", *source)[0], ALM * [[0], [1], [1]])


def test_unseen_pixels_of_any_kind_count_as_zero_and_come_back():
    holes = MAPS.copy()
    holes[:, 10:50] = hp.UNSEEN
    expected = hp.smoothing(holes, np.radians(10))
    hp.write_map("partial.fits", holes, partial=True, dtype=np.float32)
    hp.write_map("mask.fits", holes[0] != hp.UNSEEN, dtype=np.uint8)
    nan = write_map("nan.h5", np.where(holes == hp.UNSEEN, np.nan, holes))
    marked = write_hdf5(
        "marked.h5", "map", np.where(holes == hp.UNSEEN, -999.5, holes), ORDERING="RING", BAD_DATA=-999.5
    )
    write_table("masks.fits", {"A": np.ones(192), "B": holes[0] != hp.UNSEEN}, ORDERING="RING")
    chosen = [nan, "--mask", "masks.fits", "--mask-column", "b"]
    for source in (["partial.fits"], [marked], chosen, [nan, "--nan-unseen"], [nan, "--mask", "mask.fits"]):
        np.testing.assert_allclose(sht("smooth", *source, "--fwhm-arcmin", 600)[0], expected, atol=1e-12)
    fail("sht", "anafast", nan, "-o", "x.h5", says=["nan.h5:/map", "pixel 10", "NaN", "--nan-unseen"])


def test_a_smoothed_map_keeps_its_conventions():
    columns = {"I": MAPS[0], "Q": MAPS[1], "U": -MAPS[2]}
    write_table("in.fits", columns, ORDERING="RING", POLCCONV="IAU", COORDSYS="G", TUNIT1="K_CMB")
    succeed("sht", "smooth", "in.fits", "-o", "out.fits", "--fwhm-arcmin", 600)
    found, header = hp.read_map("out.fits", (0, 1, 2), h=True)
    assert_close(found * [[1], [1], [-1]], hp.smoothing(MAPS, np.radians(10)))
    assert [dict(header)[key] for key in ("POLCCONV", "COORDSYS", "TUNIT3")] == ["IAU", "G", "K_CMB"]
    for alm in ("alm.fits", "alm.h5"):
        succeed("sht", "map2alm", "in.fits", "-o", alm)
        attributes = sht("alm2map", alm)[1]
        assert (attributes["COORDSYS"], attributes["units"]) == ("G", "K_CMB")
    write_table("other.fits", columns, ORDERING="RING", COORDSYS="EQUATORIAL")
    for option in ("--mask", "--map2"):
        fail("sht", "anafast", "in.fits", option, "other.fits", "-o", "x.h5", says=["other.fits", "COORDSYS"])


def test_an_iteration_that_diverges_is_an_error():
    source, empty = write_map("map.h5", MAPS), write_map("empty.h5", 0 * MAPS)
    for command in (["map2alm", source], ["smooth", source, "--fwhm-arcmin", 60], ["anafast", empty, "--map2", source]):
        fail("sht", *command, "--lmax", 20, "-o", "x.h5", says=["map.h5", "diverged", "lmax 20", "up to lmax 11"])
    # One correction of a smooth map is far smaller than the first estimate, although it does harm.
    fail(
        "sht",
        "anafast",
        write_map("smooth.h5", np.ones(192)),
        "--lmax",
        22,
        "--iter",
        1,
        "-o",
        "x.h5",
        says=["diverged"],
    )
    # This many iterations overflow.
    fail("sht", "map2alm", source, "--lmax", 20, "--iter", 1000, "-o", "x.h5", says=["diverged"])
    weights = write_hdf5("weights.h5", "weight", np.r_[0, np.full(7, 2.0)])
    fail("sht", "map2alm", source, "--ring-weights", weights, "-o", "x.h5", says=["diverged", "weights"])


def test_spectra_that_were_rounded_in_print_give_a_sky():
    degrees = np.arange(24)
    tt, ee = 1000 / (degrees + 1.0) ** 2, 3 / (degrees + 7.0)
    table = np.c_[degrees, tt, ee, 0 * tt, np.sqrt(tt * ee)]
    for name, form in (("exact.txt", "%.17g"), ("rounded.txt", "%.4g")):
        np.savetxt(name, table, form, header="l Cl_TT Cl_EE Cl_BB Cl_TE")
    exact = sht("synfast", "exact.txt", "--nside", 8, "--verify")[0]
    assert_close(sht("synfast", "rounded.txt", "--nside", 8)[0][1:], exact[1:], 0.03)


def test_alm_give_the_same_however_they_are_stored():
    alm = random_alm(9, mmax=5).astype(np.complex64)
    expected = hp.alm2map(alm.astype(complex), 4, lmax=9, mmax=5)
    hp.write_alm("alm.fits", alm, mmax_in=5, mmax=5, lmax=9)
    renamed = alm.view([("real", "f4"), ("imag", "f4")])
    for source in (
        ["alm.fits"],
        [write_hdf5("a.h5", "alm", alm, LMAX=9, MMAX=5)],
        [write_hdf5("b.h5", "x", renamed), "--mmax", 5],
    ):
        assert_close(sht("alm2map", *source, "--nside", 4)[0], expected)
    lower = np.array(hp.resize_alm(list(alm.astype(complex)), 9, 5, 4, 4))
    assert_close(sht("alm2map", "a.h5", "--nside", 4, "--lmax", 4)[0], hp.alm2map(lower, 4))
    assert_close(sht("alm2map", "alm.fits:/1", "--nside", 4)[0], expected[0])


def cut_short(path):
    hp.write_map(path, random_maps(16), dtype=float)
    Path(path).write_bytes(Path(path).read_bytes()[:30000])


def damaged(path):
    table = fits.BinTableHDU(np.rec.fromarrays([MAPS[0]], names=["T"]), fits.Header({"ORDERING": "RING"}))
    table.writeto(path, checksum=True)
    contents = bytearray(Path(path).read_bytes())
    contents[2 * 2880 + 3] ^= 1
    Path(path).write_bytes(contents)


def alm_table(change):
    ell, m = hp.Alm.getlm(11)
    return lambda path: write_table(
        path, {"index": change(ell**2 + ell + m + 1)} | dict.fromkeys("ri", change(m) * 1.0)
    )


def alm_cut_in_a_header(path):
    hp.write_alm(path, ALM)
    contents = Path(path).read_bytes()
    Path(path).write_bytes(contents[: contents.rindex(b"XTENSION") + 800])


def huge(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("map", (3, 12 * 2**36), "f4", fillvalue=1)


def text(contents):
    return lambda path: Path(path).write_text(contents)


FAULTS = [
    ("map2alm", lambda path: write_hdf5(path, "map", np.ones((1, 100)), ORDERING="RING"), [], "100 pixels"),
    ("map2alm", lambda path: write_hdf5(path, "map", MAPS, ORDERING="RING", NSIDE=8), [], "NSIDE 8"),
    ("map2alm", lambda path: write_map(path, MAPS, "SPIRAL"), [], "ORDERING 'SPIRAL'"),
    ("map2alm", lambda path: write_hdf5(path, "map", MAPS), [], "--ordering"),
    ("map2alm", lambda path: write_map(path, random_maps(3), "NESTED"), [], "power of 2"),
    ("map2alm", lambda path: write_map(path, MAPS), ["--columns", "V"], "no column 'V'"),
    ("anafast", lambda path: write_map(path, MAPS * 1e200), [], "overflows"),
    ("map2alm", cut_short, [], "cut short"),
    ("map2alm", damaged, [], "DATASUM"),
    ("map2alm", planck, ["--columns", "0,1"], "must be Q and U"),
    ("synfast", planck, ["--nside", 4], "is a map"),
    ("synfast", text("# L Dl_EE\n2 1\n"), ["--nside", 4, "--no-pol"], "no TT"),
    ("alm2map", lambda path: write_hdf5(path, "alm", ALM), ["--nside", 4, "--lmax", 8, "--mmax", 2], "wrong length"),
    ("alm2map", alm_table(lambda column: column[:-2]), ["--nside", 4], "wrong length"),
    ("alm2map", alm_table(lambda column: np.r_[column[:5], column[4], column[6:]]), ["--nside", 4], "twice"),
    ("alm2map", alm_cut_in_a_header, ["--nside", 4], "cut short"),
    ("map2alm", huge, [], "limit of nside 8192"),
    ("map2alm", text("hello"), [], "neither FITS nor HDF5"),
    (
        "map2alm",
        lambda path: write_table(path, {"PIXEL": [1, 192], "T": [1.0, 2]}, NSIDE=4, ORDERING="RING"),
        [],
        "pixel 192",
    ),
    ("alm2map", lambda path: write_hdf5(path, "alm", ALM[:, :-1]), ["--nside", 4], "wrong length"),
    ("alm2map", lambda path: write_hdf5(path, "alm", ALM, lmax=12, mmax=12), ["--nside", 4], "wrong length"),
    ("alm2map", lambda path: write_hdf5(path, "alm", ALM * np.nan), ["--nside", 4], "NaN"),
    ("alm2map", lambda path: write_hdf5(path, "alm", ALM), [], "--nside"),
    ("alm2map", lambda path: write_map(path, MAPS), ["--nside", 4], "complex"),
    ("alm2map", lambda path: hp.write_map(path, MAPS, dtype=float), ["--nside", 4], "not a table of a_lm"),
    ("synfast", text("# L Dl\n2 1\n3 1\n"), ["--nside", 4, "--lmax", 8], "ends at l = 3"),
    ("synfast", text("# L Dl\n2 1\n3 -1\n"), ["--nside", 4], "negative"),
    ("synfast", text("# L TT EE TE\n2 1 1 1.002\n"), ["--nside", 4, "--spectrum", "cl"], "TE^2"),
    ("synfast", text("# L TT EE BB TE\n2 1 1 1 1\n"), ["--nside", 4], "--spectrum"),
    ("synfast", lambda path: write_table(path, {"L": [2, 3], "TT": [1.0, 2]}), ["--nside", 4], "C_l or D_l"),
]


@pytest.mark.parametrize(("operation", "write", "options", "says"), FAULTS, ids=[fault[3] for fault in FAULTS])
def test_a_fault_is_named_and_leaves_nothing(operation, write, options, says):
    write("input")
    fail("sht", operation, "input", "-o", "out.fits", *options, says=["input", says])


def test_wrong_usage_and_a_full_disk_leave_nothing():
    source = write_map("map.h5", random_maps(32))
    weights = write_hdf5("weights.h5", "weight", np.zeros(8))
    fail("sht", "smooth", source, "-o", "out.h5", status=2, says=["--fwhm-arcmin"])
    fail("sht", "map2alm", source, source, "-o", "out.fits", status=2, says=["one result"])
    fail("sht", "map2alm", source, "-o", source, "--overwrite", says=["is an input"])
    fail("sht", "anafast", source, "--map2", write_map("small.h5", MAPS), "-o", "out.h5", says=["small.h5", "nside 4"])
    fail("sht", "map2alm", source, "-o", "out.h5", "--ring-weights", weights, says=["ring weights of nside 32"])
    for output in ("out.h5", "out.fits"):
        fail(
            "sht",
            "map2alm",
            source,
            "-o",
            output,
            says=[output, "cannot be written"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000)),
        )
