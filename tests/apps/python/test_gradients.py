"""PyTorch's gradients of the transforms. The adjoints behind them are tested without it, in the library's tests."""

import numpy as np
import program
import pytest
import thresher.sht as ours
from sky_files import assert_close, random_alm, random_maps

torch = pytest.importorskip("torch")

ALM, MAPS = random_alm(3), random_maps(1)
BAND = (3, 6), {"CTYPE1": "RA---CAR", "CTYPE2": "DEC--CAR", "CDELT1": -45, "CDELT2": 30, "CRVAL1": 10, "CRPIX2": 2}
OTHER = np.linspace(1, 2, 36).reshape(3, 12)

CASES = {
    "synthesis": (ALM, lambda alm: ours.Plan(1, 3, pol=True).synthesis(alm, "tqu")),
    "adjoint": (MAPS[:2], lambda maps: ours.Plan(1, 3, 2, spin=1).adjoint(maps, "qu")),
    "car": (np.ones((2, 3, 6)), lambda maps: ours.Plan(lmax=2, car=BAND).map2alm(maps, iter=1)),
    "car_synthesis": (ALM[0], lambda alm: ours.Plan(lmax=3, car=BAND).synthesis(alm)),
    "map2alm": (MAPS, ours.map2alm),
    "cut": (random_maps(2, 1), lambda maps: ours.map2alm(maps, 3, iter=1, gal_cut=10)),
    "alm2map": (ALM, lambda alm: ours.alm2map(list(alm), 1, fwhm=0.5)),
    "real_alm": (ALM[0].real, lambda alm: ours.alm2map(alm, 1)),
    "map2alm_spin": (MAPS[:2], lambda maps: tuple(ours.map2alm_spin(maps, 3, 3))),
    "alm2map_spin": (ALM[:2], lambda alm: tuple(ours.alm2map_spin(alm, 1, 1, 3))),
    "alm2map_der1": (ALM[0], lambda alm: ours.alm2map_der1(alm, 1)),
    "alm2cl": (ALM, lambda alm: ours.alm2cl(alm, alm * 1j + 1, nspec=5)),
    "anafast": (MAPS, lambda maps: ours.anafast(maps, OTHER, iter=1)),
    "almxfl": (ALM[0], lambda alm: ours.almxfl(alm, [1, 2j, 3])),
    "smoothing": (MAPS, lambda maps: ours.smoothing(maps, 0.5, iter=1)),
}


@pytest.fixture(params=["cpu", *(["cuda"] if "cuda" in program.backends() else [])])
def device(request):
    return request.param


def joined(result):
    return torch.stack(result) if isinstance(result, tuple) else result


@pytest.mark.parametrize("name", CASES)
def test_gradients_of_the_first_and_second_order(device, name):
    values, function = CASES[name]
    tracked = torch.tensor(values, device=device, requires_grad=True)
    result = joined(function(tracked))
    assert result.device == tracked.device
    torch.testing.assert_close(result, joined(function(tracked.detach().clone())), rtol=0, atol=1e-13)
    assert torch.autograd.gradcheck(function, tracked)
    assert torch.autograd.gradgradcheck(function, tracked, fast_mode=True)


def test_a_filter_has_a_gradient_too(device):
    window = torch.tensor([1.0, 0.8, 0.5], dtype=torch.float64, device=device, requires_grad=True)
    assert_close(ours.almxfl(ALM[0], window).detach().cpu().numpy(), ours.almxfl(ALM[0], [1, 0.8, 0.5]))
    assert torch.autograd.gradcheck(lambda own: ours.smoothing(MAPS, beam_window=own), window)


def test_single_precision_and_unseen_pixels(device):
    values = MAPS[0].astype("f4")
    values[3] = ours.UNSEEN
    maps = torch.tensor(values, device=device, requires_grad=True)
    alm = ours.Plan(1).map2alm(maps)
    smooth = ours.smoothing(maps, 0.5)
    (alm.abs().sum() + smooth[4:].square().sum()).backward()
    assert (alm.dtype, maps.grad.dtype, smooth[3].item()) == (torch.complex64, torch.float32, ours.UNSEEN)
    assert (maps.grad == 0).tolist() == [pixel == 3 for pixel in range(12)]


def test_a_gradient_outlives_the_kept_plan(device):
    alm = torch.tensor(ALM[0], device=device, requires_grad=True)
    total = ours.alm2map(alm, 2).mean()
    ours.drop_plans()
    total.backward()
    assert alm.grad[0].item() == pytest.approx((4 * np.pi) ** -0.5)
