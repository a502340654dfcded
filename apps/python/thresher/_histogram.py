"""These histograms follow the UHI plotting protocol."""

from collections.abc import Iterator, Mapping, Sequence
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
    """Holds a sequence of bins, each [low, high), or of categories."""

    edges: NDArray[np.float64]
    label: str = ""
    categories: tuple[Any, ...] = ()
    """These are the names of the categories, or their numbers if they have none."""

    @property
    def traits(self) -> Traits:
        return Traits(discrete=bool(self.categories))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: int) -> Any:
        if self.categories:
            return self.categories[index]
        return float(self.edges[:-1][index]), float(self.edges[1:][index])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.categories) if self.categories else pairwise(self.edges.tolist())

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Axis) and np.array_equal(self.edges, other.edges) and self.categories == other.categories
        )


class Flow(NamedTuple):
    """Holds what fell outside the bins."""

    underflow: float = 0
    overflow: float = 0
    nan: float = 0


class Histogram:
    """Counts or sums of weights, on any number of axes. `mplhep.histplot` and `hist.Hist` take it as it is.

    `flow` has the `underflow`, `overflow` and `nan` in all, and `variations` has a Histogram for each variation.
    """

    kind = "COUNT"

    def __init__(
        self,
        edges: Sequence[NDArray[np.float64] | Axis],
        values: NDArray[Any],
        flow: Flow,
        weighted: tuple[NDArray[np.float64], Flow] | None = None,
        with_flow: tuple[NDArray[Any], NDArray[Any]] | None = None,
    ) -> None:
        """With several axes, `with_flow` has the values and variances with a bin more at both ends of each."""
        self.axes = tuple(each if isinstance(each, Axis) else Axis(each) for each in edges)
        self.flow = flow
        self.variations: Mapping[str, Histogram] = {}
        self._values = values
        self._weighted = weighted
        self._with_flow = with_flow

    def _widened(self, values: NDArray[Any], flow: Flow, which: int) -> NDArray[Any]:
        """As in boost, NaN counts as overflow, and categories have only that."""
        if values.ndim == 1:
            values = np.concatenate([[flow.underflow], values, [flow.overflow + flow.nan]])
        elif self._with_flow:
            values = self._with_flow[which]
        else:
            return values
        return values[tuple(slice(1 if axis.categories else 0, None) for axis in self.axes)]

    def values(self, flow: bool = False) -> NDArray[Any]:
        """`flow` adds the underflow and overflow at the ends of each axis."""
        return self._widened(self._values, self.flow, 0) if flow else self._values

    def variances(self, flow: bool = False) -> NDArray[Any]:
        """The sums of the squared weights."""
        if not self._weighted:
            return self.values(flow)
        return self._widened(*self._weighted, 1) if flow else self._weighted[0]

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

    def _boost_axes(self) -> list[Any]:
        import boost_histogram as bh

        # Files of the first release do not say where the flow of two axes lies.
        has_flow = len(self.axes) == 1 or self._with_flow is not None

        def axis_of(axis: Axis) -> Any:
            edges, flows = axis.edges, {"underflow": has_flow, "overflow": has_flow}
            if axis.categories:
                is_named = isinstance(axis.categories[0], str)
                return (bh.axis.StrCategory if is_named else bh.axis.IntCategory)(axis.categories)
            if np.array_equal(edges, np.linspace(edges[0], edges[-1], len(edges))):
                return bh.axis.Regular(len(edges) - 1, edges[0], edges[-1], **flows)
            return bh.axis.Variable(edges, **flows)

        axes = [*map(axis_of, self.axes)]
        for place, (theirs, own) in enumerate(zip(axes, self.axes, strict=True)):
            theirs.name, theirs.label = "xyz"[place] if place < 3 else f"x{place}", own.label
        return axes

    def _to_boost_histogram_(self) -> Any:
        import boost_histogram as bh

        storage = bh.storage.Weight() if self._weighted else bh.storage.Double()
        result: Any = bh.Histogram(*self._boost_axes(), storage=storage)
        values = self.values(flow=True)
        result[...] = np.stack([values, self.variances(flow=True)], axis=-1) if self._weighted else values
        return result


def _read_axis(edges: Any) -> Axis:
    categories = edges.attrs.get("names", edges.attrs.get("categories", np.empty(0)))
    return Axis(edges[:], edges.attrs.get("long_name", ""), tuple(categories.tolist()))


def read_histogram(group: Any, axes: Sequence[Axis] = ()) -> Histogram:
    """Reads it from its group in an output file, without its variations. Its `axes` may be known already."""
    axes = axes or [_read_axis(group[name]) for name in np.atleast_1d(group.attrs["axes"])]

    def flow(suffix: str) -> Flow:
        return Flow(*(group.attrs[name + suffix].item() for name in Flow._fields))

    weighted = (group["variances"][:], flow("_variance")) if "variances" in group else None
    counts = group["counts_with_flow"][:] if "counts_with_flow" in group else None
    with_flow = None if counts is None else (counts, group["variances_with_flow"][:] if weighted else counts)
    return Histogram(axes, group["counts"][:], flow(""), weighted, with_flow)
