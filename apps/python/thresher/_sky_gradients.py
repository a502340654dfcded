"""Lets PyTorch differentiate the transforms. Each is linear, so its gradient is its exact transpose."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from . import _core
from ._libraries import Array, is_instance

Operator: TypeAlias = Callable[[Array], Array]


def is_tracked(*values: Any) -> bool:
    """Says whether any of these, or of the rows that they list, is a tensor that requires its gradient."""
    rows = (row for value in values for row in (value[:256] if isinstance(value, list | tuple) else [value]))
    return any(is_instance(row, "torch", "Tensor") and row.requires_grad for row in rows)


def tensor(value: Any, like: Any = None) -> Array:
    """Returns one tensor, on the device of `like` or else on its own, and keeps track of its gradient."""
    torch = sys.modules["torch"]
    device = None if like is None else like.device
    if isinstance(value, list | tuple) and is_tracked(value):
        device = device or next(row.device for row in value if is_tracked(row))
        return torch.stack([torch.as_tensor(row, device=device) for row in value])
    return torch.as_tensor(value, device=device)


def is_unseen(maps: Array) -> Array:
    return (maps.detach() / _core.unseen - 1).abs() <= 1e-5


@cache
def _function() -> Any:
    class Linear(sys.modules["torch"].autograd.Function):  # type: ignore[misc]
        """Applies a linear operator. The backward pass applies its transpose in the same way, to any order."""

        @staticmethod
        def forward(context: Any, values: Array, operator: Operator, transpose: Operator) -> Array:
            context.operators = transpose, operator
            return operator(values.detach())

        @staticmethod
        def backward(context: Any, gradient: Array) -> tuple[Array, None, None]:
            return Linear.apply(gradient, *context.operators), None, None

    return Linear


def _scaled_orders(alm: Array, lmax: int, factor: float) -> Array:
    """Multiplies the a_lm of m > 0. They count twice in the adjoints' product, but once in PyTorch's."""
    scaled = alm * factor
    scaled[..., : lmax + 1] = alm[..., : lmax + 1]
    return scaled


def to_maps(alm: Array, lmax: int, operator: Operator, adjoint: Operator) -> Array:
    """Applies an `operator` from a_lm to maps."""
    alm = tensor(alm)
    alm = alm if alm.is_complex() else alm.cdouble()
    return _function().apply(alm, operator, lambda maps: _scaled_orders(adjoint(maps), lmax, 2))


def to_alm(maps: Array, lmax: int, operator: Operator, adjoint: Operator) -> Array:
    """Applies an `operator` from maps to a_lm. Unseen pixels get no gradient."""
    maps = tensor(maps)
    maps = maps if maps.dtype.itemsize >= 4 else maps.double()
    seen = maps.masked_fill(is_unseen(maps), 0)
    return _function().apply(seen, operator, lambda alm: adjoint(_scaled_orders(alm, lmax, 0.5)))


def _orders_and_degrees(alm: Array, band: _core.Band) -> Array:
    return sys.modules["torch"].triu_indices(band.mmax + 1, band.lmax + 1, device=alm.device)


def filtered(alm: Array, band: _core.Band, factors: Any) -> Array:
    """Multiplies a_lm by a function of l, or one for each row, which is 0 beyond its end. Either may be tracked."""
    factors = tensor(factors, alm)
    factors = sys.modules["torch"].nn.functional.pad(factors, (0, band.lmax + 1 - factors.shape[-1]))
    return alm * factors[..., _orders_and_degrees(alm, band)[1]]


def spectra(first: Array, second: Array, band: _core.Band) -> Array:
    """Returns the spectra of two sets of a_lm, diagonal by diagonal."""
    torch = sys.modules["torch"]
    orders, degrees = _orders_and_degrees(first, band)

    def spectrum(a: Array, b: Array) -> Array:
        # Adding by index would use atomics on a GPU, whose results vary from run to run.
        table = a.real.new_zeros(band.mmax + 1, band.lmax + 1)
        table[orders, degrees] = torch.where(orders > 0, 2 * (a * b.conj()).real, a.real * b.real)
        return table.sum(0) / (2 * degrees[: band.lmax + 1] + 1)

    if first.ndim == 1:
        return spectrum(first, second)
    rows = len(first)
    return torch.stack([spectrum(first[i], second[i + apart]) for apart in range(rows) for i in range(rows - apart)])
