"""These histograms follow the UHI plotting protocol."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Traits(NamedTuple):
    """Tells a plotting library what kind of axis it has."""

    circular: bool = False
    discrete: bool = False


@dataclass(frozen=True, eq=False)
class Axis:
    """Holds a sequence of bins, each [low, high)."""

    edges: NDArray[np.float64]

    @property
    def traits(self) -> Traits:
        return Traits()

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: int) -> tuple[float, float]:
        return float(self.edges[:-1][index]), float(self.edges[1:][index])

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return pairwise(self.edges.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and np.array_equal(self.edges, other.edges)


class Flow(NamedTuple):
    """Holds what fell outside the bins."""

    underflow: float = 0
    overflow: float = 0
    nan: float = 0


class Histogram:
    """Counts or sums of weights, in one or two dimensions. `mplhep.histplot` and `hist.Hist` take it as it is.

    `flow` has the `underflow`, `overflow` and `nan`.
    """

    kind = "COUNT"

    def __init__(
        self,
        edges: list[NDArray[np.float64]],
        values: NDArray[Any],
        flow: Flow,
        weighted: tuple[NDArray[np.float64], Flow] | None = None,
    ) -> None:
        self.axes = tuple(map(Axis, edges))
        self.flow = flow
        self._values = values
        self._weighted = weighted

    def _with_flow(self, values: NDArray[Any], flow: Flow) -> NDArray[Any]:
        """Only in one dimension is it known where the flow lies. There, NaN counts as overflow, as in boost."""
        return np.concatenate([[flow.underflow], values, [flow.overflow + flow.nan]]) if values.ndim == 1 else values

    def values(self, flow: bool = False) -> NDArray[Any]:
        """In one dimension, `flow` adds the underflow and overflow at the ends."""
        return self._with_flow(self._values, self.flow) if flow else self._values

    def variances(self, flow: bool = False) -> NDArray[Any]:
        """The sums of the squared weights."""
        if not self._weighted:
            return self.values(flow)
        return self._with_flow(*self._weighted) if flow else self._weighted[0]

    def counts(self) -> NDArray[Any]:
        """With weights, the effective number of entries."""
        if not self._weighted:
            return self._values
        variances = self.variances()
        counts: NDArray[Any] = np.divide(self._values**2, variances, out=np.zeros_like(variances), where=variances > 0)
        return counts

    def __repr__(self) -> str:
        bins = " x ".join(str(len(axis)) for axis in self.axes)
        return f"<Histogram of {bins} bins with the sum {self._values.sum():g}>"

    def _to_boost_histogram_(self) -> Any:
        import boost_histogram as bh

        def axis_of(edges: NDArray[np.float64], has_flow: bool) -> Any:
            if np.array_equal(edges, np.linspace(edges[0], edges[-1], len(edges))):
                return bh.axis.Regular(len(edges) - 1, edges[0], edges[-1], underflow=has_flow, overflow=has_flow)
            return bh.axis.Variable(edges, underflow=has_flow, overflow=has_flow)

        storage = bh.storage.Weight() if self._weighted else bh.storage.Double()
        result: Any = bh.Histogram(*(axis_of(axis.edges, len(self.axes) == 1) for axis in self.axes), storage=storage)
        values = self.values(flow=True)
        result[...] = np.stack([values, self.variances(flow=True)], axis=-1) if self._weighted else values
        return result


def read_histogram(group: Any) -> Histogram:
    """From its group in an output file."""
    edges = [group[name][:] for name in ("edges", "x_edges", "y_edges") if name in group]

    def flow(suffix: str) -> Flow:
        return Flow(*(group.attrs[name + suffix].item() for name in Flow._fields))

    weighted = (group["variances"][:], flow("_variance")) if "variances" in group else None
    return Histogram(edges, group["counts"][:], flow(""), weighted)
