"""What the headers of sky files say, as healpy and HEALPix write them: units, checksums, extensions and nside."""

from pathlib import Path

import h5py
import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from program import fail, succeed
from sky_files import assert_close, random_alm, random_maps, sht, write_hdf5

MAPS = random_maps(4).astype(np.float32).astype(float)
STOKES = ["TEMPERATURE", "Q_POLARISATION", "U_POLARISATION"]


def units_in(path):
    if path.endswith(".h5"):
        with h5py.File(path) as file:
            (dataset,) = file.values()
            assert not {"units", "row_units"} <= set(dataset.attrs)
            return (
                [dataset.attrs["units"]] * len(dataset)
                if "units" in dataset.attrs
                else dataset.attrs["row_units"].split(";")
            )
    with fits.open(path) as file:
        return file[1].columns.units if len(file) == 2 else [table.columns.units[1] for table in file[1:]]


@pytest.mark.parametrize("ending", [".fits", ".h5"])
@pytest.mark.parametrize(
    ("units", "squares"),
    [
        (["K", "uK", "uK"], ["K^2", "uK^2", "uK^2", "K*uK", "uK^2", "K*uK"]),
        (["MJy/sr"] * 3, ["(MJy/sr)^2"] * 6),
    ],
    ids=["mixed", "same"],
)
def test_each_component_keeps_its_unit(ending, units, squares):
    hp.write_map("in.fits", MAPS, dtype=float, column_units=units)
    for operation, source, options, expected in [
        ("smooth", "in.fits", ["--fwhm-arcmin", 60], units),
        ("map2alm", "smooth" + ending, [], units),
        ("alm2map", "map2alm" + ending, [], units),
        ("anafast", "alm2map" + ending, [], squares),
        ("synfast", "anafast" + ending, ["--nside", 4], units),
    ]:
        succeed("sht", operation, source, *options, "-o", operation + ending)
        assert units_in(operation + ending) == expected


def test_cross_spectra_have_both_units_and_others_must_fit():
    hp.write_map("a.fits", MAPS, dtype=float, column_units=["K", "uK", "uK"])
    hp.write_map("b.fits", MAPS, dtype=float, column_units="mK")
    succeed("sht", "anafast", "a.fits", "--map2", "b.fits", "-o", "cl.fits")
    assert units_in("cl.fits") == ["K*mK", "uK*mK", "uK*mK", "K*mK", "uK*mK", "K*mK"]
    fail("sht", "synfast", "cl.fits", "--nside", 4, "-o", "x.h5", says=["cl.fits", "do not fit together"])
    hp.write_map("c.fits", MAPS, dtype=float, column_units=["K", "K", "uK"])
    fail("sht", "map2alm", "c.fits", "-o", "x.h5", says=["c.fits", "different units", "'K' and 'uK'"])
    assert sht("map2alm", "c.fits", "--no-pol")[1]["units"] == "K"
    alm = write_hdf5("alm.h5", "alm", random_alm(4), row_units="K;K;uK")
    fail("sht", "alm2map", alm, "--nside", 4, "-o", "x.h5", says=["alm.h5", "different units"])


@pytest.mark.parametrize("checksum", [True, "datasum"])
def test_a_copied_checksum_is_told_from_damage(checksum):
    hp.write_map("plain.fits", MAPS[0], dtype=float)
    with fits.open("plain.fits") as file:
        file.writeto("archive.fits", checksum=checksum)
    sky, header = hp.read_map("archive.fits", h=True)
    hp.write_map("scaled.fits", 2 * sky, dtype=float, extra_header=header)
    found, about = sht("map2alm", "scaled.fits")
    assert_close(found, hp.map2alm(2 * MAPS[0]))
    assert "DATASUM was copied" in about["summary"]

    # An edit of the header does not excuse damaged data.
    contents = bytearray(Path("archive.fits").read_bytes().replace(b"HEALPIX pixelisation", b"HEALPix pixelisation"))
    contents[2 * 2880 + 3] ^= 1
    Path("damaged.fits").write_bytes(contents)
    fail("sht", "map2alm", "damaged.fits", "-o", "x.h5", says=["DATASUM", "damaged", "remove that key"])


def test_a_header_copied_from_more_columns_is_named_as_the_cause():
    hp.write_map("three.fits", MAPS, dtype=float)
    sky, header = hp.read_map("three.fits", h=True)
    hp.write_map("one.fits", sky, dtype=float, extra_header=header)
    fail("sht", "map2alm", "one.fits", "-o", "x.h5", says=["one.fits", "NAXIS1", "extra_header"])
    kept = [card for card in header if not card[0].startswith(("NAXIS", "TFIELDS", "TFORM"))]
    hp.write_map("again.fits", sky, dtype=float, extra_header=kept)
    assert_close(sht("map2alm", "again.fits")[0], hp.map2alm(MAPS[0]))


def test_maps_a_lm_and_beams_may_be_ascii_tables():
    def write(path, columns, **keys):
        listed = [
            fits.Column(name, "I10" if values.dtype.kind == "i" else "D25.17", array=values)
            for name, values in columns.items()
        ]
        fits.TableHDU.from_columns(listed, fits.Header(keys)).writeto(path)
        return path

    alm = hp.map2alm(MAPS[0])
    assert_close(sht("map2alm", write("map.fits", {"T": MAPS[0]}, ORDERING="RING"))[0], alm)
    degree, order = hp.Alm.getlm(11)
    source = write("alm.fits", {"INDEX": degree**2 + degree + order + 1, "REAL": alm.real, "IMAG": alm.imag})
    beam = write("beam.fits", {"TEMPERATURE": hp.gauss_beam(0.3, 11)})
    assert_close(sht("alm2map", source, "--nside", 4, "--beam", beam)[0], hp.alm2map(alm, 4, fwhm=0.3))


def test_a_right_checksum_of_the_header_shows_damage_without_a_comment():
    hp.write_map("plain.fits", MAPS[0], dtype=float)
    with fits.open("plain.fits") as file:
        file[1].add_datasum(when="")
        file[1].add_checksum(override_datasum=True)
        file.writeto("map.fits")
    assert "DATASUM" not in sht("map2alm", "map.fits")[1]["summary"]
    contents = bytearray(Path("map.fits").read_bytes())
    contents[2 * 2880 + 3] ^= 1
    Path("map.fits").write_bytes(contents)
    fail("sht", "map2alm", "map.fits", "-o", "x.h5", says=["damaged"])


def write_cut_sky(path, names, polar, repeat=1, last=()):
    """As HEALPix's write_fits_cut4 does, with other pixels in each extension. Returns the full maps."""
    maps, tables = np.full((len(names), 192), hp.UNSEEN), [fits.PrimaryHDU()]
    for row, name in enumerate(names):
        pixels = np.arange(10 * row, 150 + row)
        maps[row, pixels] = MAPS[row, pixels]
        columns = [
            fits.Column(
                own, f"{repeat}{kind}", unit, array=np.pad(values, (0, -len(pixels) % repeat)).reshape(-1, repeat)
            )
            for own, kind, unit, values in [
                ("PIXEL", "J", None, pixels),
                ("SIGNAL", "E", "uK" if row else "K", MAPS[row, pixels]),
                ("N_OBS", "J", None, 0 * pixels + 7),
                ("SERROR", "E", None, 0 * pixels),
            ]
        ]
        tables.append(fits.BinTableHDU.from_columns(columns, name=name))
        tables[-1].header.update(NSIDE=4, ORDERING="RING", POLAR=polar, INDXSCHM="EXPLICIT", OBS_NPIX=len(pixels))
    tables[-1].header.update(last)
    fits.HDUList(tables).writeto(path)
    return maps


@pytest.mark.parametrize(
    ("names", "polar", "repeat"), [(STOKES, True, 1), (STOKES, "T", 16), (["MINE"] * 3, True, 1), (STOKES[:1], "T", 1)]
)
def test_a_cut_sky_has_an_extension_for_each_of_t_q_and_u(names, polar, repeat):
    maps = write_cut_sky("cut.fits", names, polar, repeat)
    found, about = sht("map2alm", "cut.fits")
    assert_close(found, hp.map2alm(maps))
    assert about.get("row_units") == ("K;uK;uK" if len(names) == 3 else None)
    assert_close(sht("map2alm", f"cut.fits:/{len(names)}")[0], hp.map2alm(maps[-1]))
    assert_close(sht("map2alm", "cut.fits", "--columns", "n_obs")[0], hp.map2alm(7.0 * (maps[0] != hp.UNSEEN)))


def test_a_cut_sky_may_state_its_sign_of_u_last():
    maps = write_cut_sky("cut.fits", STOKES, True, last={"POLCCONV": "IAU"})
    assert_close(sht("map2alm", "cut.fits")[0], hp.map2alm(np.where(maps == hp.UNSEEN, 0, maps) * [[1], [1], [-1]]))


@pytest.mark.parametrize(
    ("names", "polar", "last", "says"),
    [
        (STOKES[:2], True, {}, "none for U"),
        (["SKY_OBSERVATION"] * 3, False, {}, "FILE:/1"),
        ([STOKES[i] for i in (0, 2, 1)], True, {}, "in that order"),
        (STOKES, True, {"NSIDE": 8}, "another NSIDE"),
        (STOKES, True, {"ORDERING": "NESTED"}, "another ORDERING"),
    ],
)
def test_extensions_that_do_not_make_one_sky_are_refused(names, polar, last, says):
    write_cut_sky("cut.fits", names, polar, last=last)
    fail("sht", "map2alm", "cut.fits", "-o", "x.h5", says=["cut.fits", says])


def test_a_pixel_window_must_be_the_maps(data):
    stated = data / "sky/pixel_window_functions/pixel_window_n0032.fits"
    np.savetxt("bare.txt", hp.read_cl(stated)[0, :96])
    np.savetxt("filter.txt", np.linspace(1, 0.5, 96))
    alm = write_hdf5("alm.h5", "alm", random_alm(20, 1))
    for window in (stated, "bare.txt"):
        expected = hp.almxfl(random_alm(20, 1)[0], hp.read_cl(stated)[0])
        assert_close(sht("alm2map", alm, "--nside", 32, "--pixel-window", window)[0], hp.alm2map(expected, 32))
        assert_close(sht("alm2map", alm, "--nside", 16, "--beam", window)[0], hp.alm2map(expected, 16))
        for nside in (16, 64):
            command = ["sht", "alm2map", alm, "--nside", nside, "--pixel-window", window, "-o", "x.h5"]
            fail(*command, says=["pixel window of nside 32", f"has nside {nside}"])
    succeed("sht", "alm2map", alm, "--nside", 16, "--pixel-window", "filter.txt", "-o", "x.h5")


def test_later_inputs_are_not_cut_down_to_the_first():
    first, second = (write_hdf5(f"alm{n}.h5", "alm", random_alm(4), NSIDE=n) for n in (2, 4))
    fail("sht", "alm2map", first, second, "-o", "x.h5", says=[second, "NSIDE 4", "--nside"])
    first, second = (write_hdf5(f"cl{n}.h5", "cl", np.ones(n)) for n in (5, 9))
    fail("sht", "synfast", first, second, "--nside", 4, "-o", "x.h5", says=[first, "ends at l = 4", "--lmax"])


def test_a_spectrum_under_a_longer_name_is_not_taken_as_zero():
    table = np.c_[np.arange(12), np.ones((12, 2))]
    np.savetxt("long.txt", table, header="l Cl_TT Cl_EE_lensed")
    np.savetxt("plain.txt", table, header="l Cl_TT Cl_EE")
    command = ["sht", "synfast", "--nside", 4, "--seed", 1]
    fail(*command, "long.txt", "-o", "long.h5", says=["Cl_EE_lensed", "--columns"])
    succeed(*command, "long.txt", "--columns", "l,TT,EE", "-o", "long.h5")
    succeed(*command, "plain.txt", "-o", "plain.h5")
    with h5py.File("long.h5") as named, h5py.File("plain.h5") as plain:
        assert named["map"][1].any()
        np.testing.assert_array_equal(named["map"], plain["map"])
