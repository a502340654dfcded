"""Maps in plate carree, as arrays and as files, beside ducc and pixell."""

import h5py
import numpy as np
import pytest
import thresher
import thresher.sht as ours
from program import fail, succeed
from sky_files import assert_close, random_alm, random_maps, sht, write_hdf5, write_map

ducc0 = pytest.importorskip("ducc0")
fits = pytest.importorskip("astropy.io.fits")


def geometry(rows, first_dec, dec_step, columns, first_ra, ra_step):
    keys = {"CTYPE1": "RA---CAR", "CRPIX1": 1.0, "CRVAL1": first_ra, "CDELT1": ra_step}
    return (rows, columns), keys | {"CTYPE2": "DEC--CAR", "CRPIX2": 1 - first_dec / dec_step, "CDELT2": dec_step}


GEOMETRIES = {
    "fejer": geometry(18, -85, 10, 36, 180, -10),
    "odd": geometry(15, 84, -12, 45, 1.7, 8),
    "poles": geometry(19, -90, 10, 36, 175, -10),
    "band": geometry(8, -55, 10, 36, 180, -10),
    "south": geometry(3, -90, 10, 36, 0, -10),
    "cap": geometry(2, 85, 5, 36, 0, 10),
    "patch": geometry(5, -12.5, 10, 7, 40, -10),
}
ALM = random_alm(8)
ALM[1:, [0, 1, 9]] = 0


def ducc_synthesis(alm, lmax, spin, shape, keys):
    dec = (np.arange(shape[0]) + 1 - keys["CRPIX2"]) * keys["CDELT2"]
    circle, step = round(360 / abs(keys["CDELT1"])), int(np.sign(keys["CDELT1"]))
    rings = {"theta": np.radians(90 - dec), "nphi": np.full(shape[0], circle, "u8")}
    rings |= {
        "phi0": np.full(shape[0], np.radians(keys["CRVAL1"])),
        "ringstart": circle * np.arange(shape[0], dtype="u8"),
    }
    maps = ducc0.sht.synthesis(alm=alm, lmax=lmax, spin=spin, **rings)
    return maps.reshape(-1, shape[0], circle)[..., step * np.arange(shape[1])]


def sky_on(name):
    return np.concatenate(
        [ducc_synthesis(ALM[rows], 8, spin, *GEOMETRIES[name]) for rows, spin in (([0], 0), ([1, 2], 2))]
    )


def write_image(path, maps, name, **keys):
    fits.writeto(path, maps, fits.Header(GEOMETRIES[name][1] | keys))
    return path


@pytest.mark.parametrize("spin", [1, 2, 3])
@pytest.mark.parametrize("name", GEOMETRIES)
def test_synthesis_and_its_adjoint(kind, name, spin):
    plan, alm = ours.Plan(lmax=40, car=GEOMETRIES[name], spin=spin), random_alm(40)
    made = kind.back(plan.synthesis(kind.make(alm), "tqu"))
    assert_close(made[:1], ducc_synthesis(alm[:1], 40, 0, *GEOMETRIES[name]))
    assert_close(made[1:], ducc_synthesis(alm[1:], 40, spin, *GEOMETRIES[name]))
    maps = np.random.default_rng(2).normal(size=made.shape)
    taken = kind.back(plan.adjoint(kind.make(maps), "tqu"))
    twice = np.where(np.arange(plan.alm_size) <= 40, 1, 2)
    assert (made * maps).sum() == pytest.approx((twice * alm * taken.conj()).real.sum(), rel=1e-10)


@pytest.mark.parametrize("name", ["fejer", "poles"])
def test_a_whole_sky_gives_its_a_lm_back(name):
    assert_close(ours.Plan(lmax=8, pol=True, car=GEOMETRIES[name]).map2alm(sky_on(name), "tqu", iter=0), ALM)
    plan = ours.Plan(car=GEOMETRIES[name])
    alm = random_alm(plan.lmax, 1)
    assert_close(plan.least_squares(plan.synthesis(alm), tolerance=1e-13)[0], alm, 1e-11)
    assert_close(plan.map2alm(plan.synthesis(alm)), alm, 0.05)


def test_a_band_is_a_whole_sky_with_zeros():
    whole = sky_on("fejer")
    whole[:, :3] = whole[:, 11:] = 0
    expected = ours.Plan(lmax=8, pol=True, car=GEOMETRIES["fejer"]).map2alm(whole, "tqu", iter=0)
    assert_close(ours.Plan(lmax=8, pol=True, car=GEOMETRIES["band"]).map2alm(sky_on("band"), "tqu", iter=0), expected)


@pytest.mark.parametrize("name", ["poles", "patch"])
def test_the_command_gives_the_plans_numbers(name, backend):
    maps = sky_on(name).astype("f4")
    source = write_image("in.fits", maps, name, BUNIT="uK")
    alm, about = sht("map2alm", source, "--lmax", 8, "--verify", "--backend", backend)
    assert_close(alm, ours.Plan(lmax=8, pol=True, car=GEOMETRIES[name]).map2alm(maps.astype("f8"), "tqu"))
    area = 1 if name == "poles" else 70 / 360 * (np.sin(np.radians(32.5)) + np.sin(np.radians(17.5))) / 2
    assert (about["units"], about["COORDSYS"], about["sky_fraction"]) == ("uK", "C", pytest.approx(area))
    for output in ("back.fits", "back.h5"):
        ours.run("alm2map", write_hdf5("alm.h5", "alm", ALM), output=output, like=source, verify=True)
        ours.run("map2alm", output, output="again.h5", lmax=8, overwrite=True)
        with h5py.File("again.h5") as file:
            assert_close(file["alm"][:], alm, 1e-6)
    assert_close(fits.getdata("back.fits"), sky_on(name))
    assert f"T, Q and U on a CAR grid of {maps.shape[1]} x {maps.shape[2]}" in succeed("info", "back.fits")


def test_an_image_may_be_scaled_or_compressed():
    maps = np.round(8 * sky_on("fejer"))
    expected = ours.Plan(lmax=8, pol=True, car=GEOMETRIES["fejer"]).map2alm(maps, "tqu")
    scaled = write_image("scaled.fits", maps / 2, "fejer")
    fits.setval(scaled, "BSCALE", value=2.0, do_not_scale_image_data=True)
    fits.CompImageHDU(maps, fits.Header(GEOMETRIES["fejer"][1]), compression_type="GZIP_1", quantize_level=0).writeto(
        "tiled.fits"
    )
    for source in (scaled, write_image("zipped.fits.gz", maps, "fejer"), "tiled.fits:/1"):
        assert_close(sht("map2alm", source, "--lmax", 8)[0], expected)


def test_a_large_map_that_only_hdf5_itself_can_read():
    shape, keys = geometry(750, -89.88, 0.24, 1500, 180, -0.24)
    pixels = np.random.default_rng(1).random(shape, "f4")
    with h5py.File("maps.h5", "w") as file:
        file.create_dataset("plain", data=pixels).attrs.update(keys)
        file.create_dataset("external", data=pixels, external="pixels.bin").attrs.update(keys)
    plain, external = (
        sht("map2alm", f"maps.h5:/{name}", "--lmax", 2, "--iter", 0)[0] for name in ("plain", "external")
    )
    np.testing.assert_array_equal(external, plain)


def test_masks_monopoles_and_the_sign_of_u():
    maps, mask = sky_on("fejer"), np.ones((18, 36), "i2")
    mask[:4] = 0
    source = write_image("in.fits", maps * [[[1]], [[1]], [[-1]]] + [[[9]], [[0]], [[0]]], "fejer", CTYPE3="STOKES")
    ours.run("smooth", source, output="smooth.fits", fwhm_arcmin=0, lmax=8)
    assert_close(fits.getdata("smooth.fits"), fits.getdata(source))
    assert fits.getheader("smooth.fits")["POLCCONV"] == "IAU"
    alm, _ = sht(
        "map2alm",
        source,
        "--lmax",
        8,
        "--iter",
        0,
        "--mask",
        write_image("mask.fits", mask, "fejer"),
        "--remove-monopole",
    )
    assert abs(alm[0, 0]) < 1e-13
    assert_close(alm[1:], ours.Plan(lmax=8, pol=True, car=GEOMETRIES["fejer"]).map2alm(maps[1:] * mask, "qu", iter=0))


def test_a_drawn_sky_is_rotated_and_plotted():
    np.save("cl.npy", np.ones(9))
    ours.run("synfast", "cl.npy", output="sky.fits", car_arcmin=600, dtype="float32")
    ours.run("rotate", "sky.fits", output="turned.fits", to_coords="G", lmax=8, verify=True)
    assert (fits.getdata("turned.fits").shape, fits.getheader("turned.fits")["CTYPE1"]) == ((18, 36), "GLON-CAR")
    spectra = [ours.run("anafast", name, output=f"cl-{name}", lmax=8).spectrum for name in ("sky.fits", "turned.fits")]
    assert_close(*spectra, 1e-6)
    assert thresher.plot("sky.fits", "sky.png").axes[0].images[0].get_array().shape == (18, 36)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"CTYPE1": "RA---TAN"}, "must be RA---CAR"),
        ({"CRVAL2": 10}, "CRVAL2 is 10"),
        ({"CDELT1": -7}, "whole number of times"),
        ({"CDELT1": -20}, "36 columns, but 18 go round"),
        ({"CDELT2": 11}, "beyond a pole"),
        ({"CDELT2": 0}, "CDELT2 is 0"),
        ({"PC1_2": 0.1}, "rotated"),
        ({"CUNIT1": "rad"}, "must be deg"),
        ({"LONPOLE": 180}, "upside down"),
    ],
)
def test_geometries_that_are_refused(keys, says):
    shape, usual = GEOMETRIES["fejer"]
    with pytest.raises(ValueError, match=says):
        ours.Plan(car=(shape, usual | keys))
    with pytest.raises(OSError, match=rf"in\.fits:/0: cannot be taken as a CAR map: .*{says}"):
        ours.run("anafast", write_image("in.fits", np.ones(shape), "fejer", **keys), output="out.h5")


def test_degrees_in_any_letter_case():
    shape, keys = GEOMETRIES["fejer"]
    plan = ours.Plan(lmax=8, car=(shape, keys | {"CUNIT1": "DEG", "CUNIT2": "Degree"}))
    assert_close(plan.synthesis(ALM[0]), sky_on("fejer")[0])


def test_what_does_not_go_together(tmp_path):
    source = write_image("in.fits", sky_on("fejer"), "fejer")
    for options, error, says in [
        ({"mask": write_image("band.fits", sky_on("band")[0], "band")}, OSError, "another CAR geometry than in.fits"),
        ({"map2": write_map("ring.h5", random_maps(2))}, OSError, "has nside 2, but in.fits:/0 has a CAR grid"),
        ({"ring_weights": "ring.h5"}, ValueError, "only for HEALPix"),
    ]:
        with pytest.raises(error, match=says):
            ours.run("anafast", source, output="out.h5", **options)
    with pytest.raises(ValueError, match=r"must end with \(18, 36\)"):
        ours.Plan(car=GEOMETRIES["fejer"]).adjoint(np.ones((36, 18)))
    (tmp_path / "short.fits").write_bytes((tmp_path / source).read_bytes()[:8640])
    fail("sht", "anafast", "short.fits", "-o", "out.h5", says=["short.fits", "cut short"])
    fail("sht", "synfast", "cl.npy", "--car-arcmin", 7, "-o", "out.h5", status=2, says=["whole number of times"])


@pytest.mark.parametrize("variant", ["fejer1", "CC"])
@pytest.mark.parametrize("band", [None, (-63, 23)])
def test_pixells_maps_and_files(variant, band):
    enmap, curvedsky = (pytest.importorskip(f"pixell.{name}") for name in ("enmap", "curvedsky"))
    options = {"res": np.radians(2), "variant": variant}
    shape, wcs = enmap.band_geometry(np.radians(band), **options) if band else enmap.fullsky_geometry(**options)
    alm = random_alm(40)
    maps = curvedsky.alm2map(alm, enmap.zeros((3, *shape), wcs))
    plan = ours.Plan(lmax=40, pol=True, car=(shape, wcs))
    assert_close(plan.synthesis(alm, "tqu"), maps)
    for iterations in (0, 2):
        assert_close(plan.map2alm(maps, "tqu", iter=iterations), curvedsky.map2alm(maps, lmax=40, niter=iterations))
    enmap.write_map("in.fits", maps)
    assert_close(sht("map2alm", "in.fits", "--lmax", 40, "--iter", 0)[0], curvedsky.map2alm(maps, lmax=40))
    grid = {"car_arcmin": 120} if (variant, band) == ("fejer1", None) else {"like": "in.fits"}
    ours.run("alm2map", write_hdf5("alm.h5", "alm", alm), output="back.fits", **grid)
    back = enmap.read_map("back.fits")
    assert_close(back, maps)
    np.testing.assert_allclose(back.posmap(), maps.posmap(), atol=1e-12)
    coarse = enmap.downgrade(maps, 4)
    assert_close(ours.Plan(lmax=40, car=coarse.geometry).synthesis(alm[0]), curvedsky.alm2map(alm[0], 0 * coarse[0]))
