from pathlib import Path

import h5py
import matplotlib as mpl
import numpy as np
import pytest
import thresher
from analyses import EXAMPLES
from frame_files import DARK, LIT, arguments, with_a_line, write_raw, write_stack
from matplotlib import pyplot
from program import succeed

mpl.use("agg")


def panels(name, **options):
    figure = thresher.plot(name, "picture.png", **options)
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")
    return {axes.get_title(): axes for axes in figure.axes if axes.get_title()}


def test_events():
    succeed("simulate", "events", "-o", "in.h5", "-n", 2000)
    assert list(panels("in.h5")) == ["electron_mass", "muon_mass"]
    Path("z.toml").write_text((EXAMPLES / "z.toml").read_text().replace("a hard one", r"$^{$"))
    succeed("events", "in.h5", "--analysis", "z.toml", "-o", "z.h5")
    drawn = panels("z.h5")
    assert list(drawn) == ["muons", "z_mass", "cut flow"]
    with h5py.File("z.h5") as file:
        np.testing.assert_array_equal(drawn["z_mass"].patches[0].get_data().values, file["histograms/z_mass/counts"])


def test_clusters():
    command = arguments(write_stack(LIT))
    succeed(*command)
    succeed(*command[:-1], "out.clust")
    succeed("clusters", "in.h5", *command[1:-1], "two.h5")
    succeed("simulate", "frames", "-o", "frames.h5", "-n", 2, "--rows", 8, "--cols", 8)
    whole, bare = panels("out.h5"), panels("out.clust")
    assert list(whole) == ["spectrum", "hit map", "pedestal", "noise"]
    assert whole["hit map"].images[0].get_array().sum() == bare["hit map"].collections[0].get_array().sum() > 0
    assert [each["spectrum"].get_xlabel() for each in (whole, bare)] == ["sum of a cluster (ADU)", "sum of a cluster"]
    assert "1: noise" in panels("two.h5")
    assert list(panels("frames.h5")) == ["first frame"]
    with pytest.raises(ValueError, match="give its size"):
        panels("out.clust", size=5)


def test_the_steps_around_the_clusters():
    inputs, options = write_stack(LIT), {"dark": write_stack(DARK, "dark.h5"), "pedestal_frames": len(DARK)}
    thresher.photons.run(inputs, output="photons.h5", windows=(0, 60, 200), live="live.h5", **options)
    thresher.calibration.run(write_stack(with_a_line(LIT), "line.h5"), output="gain.h5", energy=8, **options)
    thresher.clusters.run_select(inputs, output="selected.h5", **options)
    thresher.clusters.run_components(inputs, output="components.h5", **options)
    thresher.frames.run_correct(inputs, output="corrected.h5", **options)
    forced = write_stack(np.concatenate([DARK | stage << 14 for stage in (0, 1, 3)]), "forced.h5")
    thresher.frames.run_pedestal(forced, output="stages.h5")
    for name, titles in {
        "photons": ["eta_x", "eta2", "photons from 0 to 60", "photons from 60 to 200"],
        "live": ["spectrum", "hit map"],
        "gain": ["gain", "noise", "mask", "gains"],
        "selected": ["spectrum", "hit map"],
        "components": ["spectrum", "sizes", "hit map"],
        "corrected": ["first frame"],
        "stages": [*(f"G{stage} {name}" for name in ("pedestal", "noise") for stage in range(3)), "mask"],
    }.items():
        figure = thresher.plot(f"{name}.h5")
        assert [axes.get_title() for axes in figure.axes if axes.get_title()] == titles
        assert all(axes.get_xlabel() and axes.get_ylabel() for axes in figure.axes if axes.patches)
        if name == "photons":
            assert list(figure.axes[3].images[0].get_extent()) == [-0.5, 19.5, -0.5, 11.5]
        pyplot.close(figure)


def test_a_region_is_drawn_where_it_lies_on_the_detector():
    roi = (4, 19, 2, 11)
    command = arguments(write_raw(LIT, roi=roi), "--roi", 3, 9, 1, 5, dark=write_raw(DARK, "dark", roi=roi))
    succeed(*command)
    assert list(panels("out.h5")["hit map"].images[0].get_extent()) == [6.5, 12.5, 2.5, 6.5]


@pytest.mark.parametrize("ending", ["h5", "fits"])
def test_skies(ending):
    succeed("simulate", "sky", "-o", f"sky.{ending}", "--nside", 8)
    assert next(iter(panels(f"sky.{ending}"))) == "T"
    for operation in ("map2alm", "anafast"):
        succeed("sht", operation, f"sky.{ending}", "-o", f"{operation}.{ending}", "--mmax", 20)
    of_alm, of_spectra = (panels(f"{name}.{ending}")["TT"].lines[0].get_ydata() for name in ("map2alm", "anafast"))
    np.testing.assert_allclose(of_alm, of_spectra, rtol=1e-12)


def test_a_file_with_nothing_to_draw():
    succeed("vector", "-n", 10, "-o", "out.h5")
    with pytest.raises(ValueError, match="nothing to draw"):
        thresher.plot("out.h5")


def test_a_file_of_anothers():
    with pytest.raises(ValueError, match="not written by thresher"):
        thresher.plot(write_stack(LIT))
