"""Reads Awkward arrays for the analyses, and through uproot those ROOT files that the library cannot read itself.

A source only lists and reads its leaves. The library sorts those into collections, as it does for HDF5 files.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

STRETCH_BYTES = 64 << 20
FIRST_STRETCH_EVENTS = 10_000

Offsets: TypeAlias = NDArray[np.int64]
_SeenOffsets: TypeAlias = dict[int, tuple[NDArray[Any], Offsets]]
"""The fields of a record share their offsets. This leads from an address to those, and to their copy from 0 on."""


class Leaf(NamedTuple):
    """Describes a column. If it has a `dtype`, it holds a number or a list of numbers for each event."""

    path: tuple[str, ...]
    is_list: bool = False
    dtype: str | None = None
    owner: str = ""
    """It is in the list of records of this name."""
    counter: str = ""
    """A TTree says that this branch has its counts."""
    is_empty: bool = False
    """This is set if it has no values, so that Awkward knows no type for them."""

    @property
    def name(self) -> str:
        return ".".join(self.path)


def _leaves_of(kind: Any, leaf: Leaf) -> Iterator[Leaf]:
    """`leaf` holds what is known from the way to this type."""
    import awkward as ak

    is_text = kind.parameter("__array__") in ("string", "bytestring")
    if isinstance(kind, ak.types.OptionType):
        yield from _leaves_of(kind.content, leaf)
    elif isinstance(kind, ak.types.ListType | ak.types.RegularType) and not leaf.is_list and not is_text:
        yield from _leaves_of(kind.content, leaf._replace(is_list=True))
    elif isinstance(kind, ak.types.RecordType) and not kind.is_tuple:
        owner = leaf.owner or (leaf.name if leaf.is_list else "")
        for name, content in zip(kind.fields, kind.contents, strict=True):
            yield from _leaves_of(content, leaf._replace(path=(*leaf.path, name), owner=owner))
    elif isinstance(kind, ak.types.NumpyType) and re.fullmatch(r"bool|(u?int|float)\d\d?", kind.primitive):
        yield leaf._replace(dtype=kind.primitive)
    else:
        yield leaf._replace(dtype="float32", is_empty=True) if isinstance(kind, ak.types.UnknownType) else leaf


class Source:
    """Supplies stretches of columns to an analysis. `unusable` names what they cannot read."""

    def __init__(self, name: str, events: int, leaves: list[Leaf]) -> None:
        self.name, self.events = name, events
        self.leaves = [leaf for leaf in leaves if leaf.dtype and leaf.path]
        self.unusable = [leaf.name for leaf in leaves if not leaf.dtype]
        self._step = FIRST_STRETCH_EVENTS
        if not self.leaves:
            raise ValueError(f"{name} has no fields that are numbers or lists of them")

    def read(self, path: tuple[str, ...], begin: int, end: int) -> Any:
        """Returns one leaf as an Awkward array."""
        raise NotImplementedError

    def close(self) -> None:
        """Releases any file until the next `read`."""

    def _present(self, layout: Any, leaf: Leaf) -> Any:
        if layout.is_option and layout.mask_as_bool(valid_when=False).any():
            raise ValueError(f"{self.name}: {leaf.name} has missing values; fill or drop them first")
        return layout.project() if layout.is_option or layout.is_indexed else layout

    def _buffers(self, leaf: Leaf, begin: int, end: int, seen: _SeenOffsets) -> tuple[Offsets | None, NDArray[Any]]:
        import awkward as ak

        layout, offsets = self._present(ak.to_layout(self.read(leaf.path, begin, end)), leaf), None
        if len(layout) != end - begin:
            raise OSError(f"{self.name}: {leaf.name} has fewer than {self.events} events")
        if leaf.is_list:
            lists = layout
            if not isinstance(layout, ak.contents.ListOffsetArray):
                lists = (layout.to_RegularArray() if layout.is_numpy else layout).to_ListOffsetArray64(False)
            stored = np.ascontiguousarray(lists.offsets.data)
            if stored.ctypes.data not in seen:
                seen[stored.ctypes.data] = stored, np.subtract(stored, stored[0], dtype=np.int64)
            offsets = seen[stored.ctypes.data][1]
            layout = self._present(lists.content[stored[0] : stored[-1]], leaf)
        return offsets, np.ascontiguousarray(ak.to_numpy(layout, allow_missing=False), leaf.dtype)

    def counts(self, leaf: int, first: int, most: int) -> list[int]:
        """Returns some values of a leaf, or the sizes of its lists. There are none if it is no use as a counter."""
        own = self.leaves[leaf]
        if first >= self.events:
            return []
        try:
            offsets, values = self._buffers(own, first, min(first + most, self.events), {})
        except (OSError, ValueError):
            return []  # A fault in a column is reported when an analysis uses it.
        with np.errstate(invalid="ignore"):
            counts: list[int] = (values.astype(np.int64) if offsets is None else np.diff(offsets)).tolist()
        return counts

    def load(self, leaves: list[int], begin: int, end: int) -> tuple[int, list[NDArray[np.uint8]]]:
        """Reads some events from `begin` on. Returns their number, and the bytes of each leaf's offsets and values."""
        stop = min(end, begin + self._step)
        seen: _SeenOffsets = {}
        buffers = (buffer for leaf in leaves for buffer in self._buffers(self.leaves[leaf], begin, stop, seen))
        loaded = [buffer.view(np.uint8) for buffer in buffers if buffer is not None]
        size = sum({array.ctypes.data: array.nbytes for array in loaded}.values())
        self._step = max(1, STRETCH_BYTES * (stop - begin) // max(size, stop - begin))
        if stop == end:
            self.close()
        return stop - begin, loaded


class ArraySource(Source):
    """Reads an Awkward array with one record an event."""

    def __init__(self, array: Any, name: str) -> None:
        import awkward as ak

        if array.ndim != 1 or not array.fields:
            raise TypeError(f"{name} is of {array.type}, but must have one record an event")
        super().__init__(name, len(array), list(_leaves_of(array.type.content, Leaf(()))))
        self._array = ak.Array(array.layout, behavior={})

    def read(self, path: tuple[str, ...], begin: int, end: int) -> Any:
        import awkward as ak

        return ak.to_backend(self._array[path][begin:end], "cpu")


def _branches_of(tree: Any) -> dict[str, str]:
    """Maps each branch's name to its key. The name is its whole path only if others are named the same."""
    names = {key: branch.name for key, branch in tree.items() if not branch.branches}
    uses = Counter(names.values())
    return {name if uses[name] == 1 else key.replace("/", "."): key for key, name in names.items()}


def _leaf_of_branch(name: str, branch: Any) -> Leaf:
    import uproot

    how = branch.interpretation
    is_list = isinstance(how, uproot.AsJagged)
    inner = how.content if is_list else how
    is_number = isinstance(inner, uproot.interpretation.numerical.Numerical) and inner.to_dtype.kind in "biuf"
    counter = branch.count_leaf.member("fName") if is_list and branch.count_leaf is not None else ""
    return Leaf((name,), is_list, inner.to_dtype.name if is_number else None, counter=counter)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """uproot and its decoders raise errors of many types, most without the file's name."""
    try:
        yield
    except (FileNotFoundError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise OSError(f"{name}: cannot be read: {' '.join(str(error).split())}") from error


class RootSource(Source):
    """Reads a TTree or RNTuple, which is open only while it is being read."""

    def __init__(self, name: str, file: str, inside: str | None, decoders: Executor) -> None:
        self.name, self._file, self._inside, self._decoders = name, file, inside, decoders
        self._open: Any = None
        try:
            with _reading(name):
                tree = self._tree()
                if hasattr(tree, "branches"):
                    self._branches = _branches_of(tree)
                    leaves = [_leaf_of_branch(own, tree[key]) for own, key in self._branches.items()]
                else:
                    leaves = list(_leaves_of(tree.arrays(entry_stop=0).type.content, Leaf(())))
            super().__init__(name, int(tree.num_entries), leaves)
        finally:
            self.close()

    def _tree(self) -> Any:
        import uproot

        if self._open is None:
            self._open = uproot.open({self._file: None}, array_cache=None)
        if not self._inside:
            trees = self._open.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "ROOT::RNTuple"])
            if len(trees) != 1 and "Events" not in trees:
                found = f"the trees {', '.join(trees)}; name one as FILE:TREE" if trees else "no TTree or RNTuple"
                raise ValueError(f"it has {found}")
            self._inside = "Events" if "Events" in trees else trees[0]
        tree = self._open[self._inside]
        if not hasattr(tree, "num_entries"):
            raise ValueError("it is no TTree or RNTuple")
        return tree

    def read(self, path: tuple[str, ...], begin: int, end: int) -> Any:
        with _reading(self.name):
            tree = self._tree()
            if hasattr(tree, "branches"):
                branch = tree[self._branches[path[0]]]
                return branch.array(entry_start=begin, entry_stop=end, decompression_executor=self._decoders)
            return tree.arrays(filter_name=".".join(path), entry_start=begin, entry_stop=end)[path]

    def close(self) -> None:
        if self._open is not None:
            self._open.close()
        self._open = None

    def runs(self) -> "RootSource | None":
        """Returns the Runs tree of the same file, if there is one."""
        try:
            with _reading(self.name):
                self._tree()
                has_runs = "Runs" in self._open
        finally:
            self.close()
        return RootSource(f"{self._file}:Runs", self._file, "Runs", self._decoders) if has_runs else None

    def is_in(self, path: str | os.PathLike[str]) -> bool:
        return os.path.exists(path) and os.path.exists(self._file) and os.path.samefile(path, self._file)
