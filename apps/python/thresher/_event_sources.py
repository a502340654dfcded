"""Events that Python reads for the analyses: Awkward arrays, and ROOT files through uproot."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Column: TypeAlias = tuple[str, str]
"""A collection and its field. A scalar has no collection, and a collection's offsets have no field."""

PLAIN_FIELD = "*"
STRETCH_BYTES = 64 << 20
FIRST_STRETCH_EVENTS = 10_000


class Leaf(NamedTuple):
    """Numbers, one an event or a list of them. Without a `dtype` it is something else."""

    path: tuple[str, ...]
    is_list: bool = False
    dtype: str | None = None

    def __str__(self) -> str:
        return ".".join(self.path)


def _leaves_of(kind: Any, path: tuple[str, ...] = (), is_list: bool = False) -> Iterator[Leaf]:
    import awkward as ak

    is_text = kind.parameter("__array__") in ("string", "bytestring")
    if isinstance(kind, ak.types.OptionType):
        yield from _leaves_of(kind.content, path, is_list)
    elif isinstance(kind, ak.types.ListType | ak.types.RegularType) and not is_list and not is_text:
        yield from _leaves_of(kind.content, path, True)
    elif isinstance(kind, ak.types.RecordType) and not kind.is_tuple and len(path) < 2:
        for name, content in zip(kind.fields, kind.contents, strict=True):
            yield from _leaves_of(content, (*path, name), is_list)
    elif isinstance(kind, ak.types.NumpyType) and re.fullmatch(r"bool|(u?int|float)\d\d?", kind.primitive):
        yield Leaf(path, is_list, kind.primitive)
    else:
        yield Leaf(path, is_list, "float32" if isinstance(kind, ak.types.UnknownType) else None)


def _column_of(leaf: Leaf, names: set[str]) -> Column:
    if not leaf.is_list:
        first, dot, rest = str(leaf).partition(".")
        return "", first + dot + rest.replace(".", "_")
    if len(leaf.path) == 2:
        return leaf.path[0], leaf.path[1].replace(".", "_")
    # NanoAOD's nTau_iso counts Tau_iso_pt. Without such a count, the first word names the collection.
    name = leaf.path[0]
    ends = [found.start() for found in re.finditer(r"(?<=.)[_.](?=.)", name)] + [len(name)]
    # uproot gives each branch a count of its own, as nMuon_pt and nMuon_eta.
    if len(ends) > 1 and sum(other.startswith("n" + name[: ends[-2] + 1]) for other in names) > 1:
        ends.pop()
    end = next((end for end in reversed(ends) if "n" + name[:end] in names), ends[0])
    return name[:end], name[end + 1 :].replace(".", "_") or PLAIN_FIELD


class Source:
    """What the analyses ask for stretches of columns. `unusable` names what they cannot read."""

    def __init__(self, name: str, events: int, leaves: list[Leaf]) -> None:
        self.name, self.events = name, events
        names = {leaf.path[0] for leaf in leaves if leaf.path}
        self._leaves: dict[Column, Leaf] = {}
        self._rivals: dict[Column, Leaf] = {}
        for leaf in (leaf for leaf in leaves if leaf.dtype and leaf.path):
            column = _column_of(leaf, names)
            (self._rivals if column in self._leaves else self._leaves)[column] = leaf
        self.types = {column: leaf.dtype for column, leaf in self._leaves.items()}
        self.unusable = [str(leaf) for leaf in leaves if not leaf.dtype]
        self._step = FIRST_STRETCH_EVENTS
        if not self.types:
            raise ValueError(f"{name} has no fields that are numbers or lists of them")

    def read(self, path: tuple[str, ...], begin: int, end: int) -> Any:
        """One leaf, as an Awkward array."""
        raise NotImplementedError

    def close(self) -> None:
        """Until the next `read`."""

    def _present(self, layout: Any, leaf: Leaf) -> Any:
        if layout.is_option and layout.mask_as_bool(valid_when=False).any():
            raise ValueError(f"{self.name}: {leaf} has missing values; fill or drop them first")
        return layout.project() if layout.is_option or layout.is_indexed else layout

    def _buffers(self, leaf: Leaf, begin: int, end: int) -> tuple[NDArray[np.int64] | None, NDArray[Any]]:
        import awkward as ak

        layout, offsets = self._present(ak.to_layout(self.read(leaf.path, begin, end)), leaf), None
        if len(layout) != end - begin:
            raise OSError(f"{self.name}: {leaf} has fewer than {self.events} events")
        if leaf.is_list:
            lists = (layout.to_RegularArray() if layout.is_numpy else layout).to_ListOffsetArray64(True)
            offsets = np.ascontiguousarray(lists.offsets.data)
            layout = self._present(lists.content[: offsets[-1]], leaf)
        return offsets, np.ascontiguousarray(ak.to_numpy(layout, allow_missing=False), leaf.dtype)

    def load(self, columns: list[Column], begin: int, end: int) -> tuple[int, list[NDArray[np.uint8]]]:
        """The bytes of these columns, for some of the events from `begin` on, and the number of those."""
        stop = min(end, begin + self._step)
        fields = dict.fromkeys(column for column in columns if column[1])
        for collection in {name for name, field in columns if not field} - {name for name, _ in fields}:
            fields[next(column for column in self._leaves if column[0] == collection)] = None
        loaded: dict[Column, NDArray[Any]] = {}
        for collection, field in fields:
            leaf = self._leaves[collection, field]
            if rival := self._rivals.get((collection, field)):
                raise ValueError(f"{self.name}: {leaf} and {rival} are the same column; rename one")
            offsets, loaded[collection, field] = self._buffers(leaf, begin, stop)
            if offsets is not None and not np.array_equal(loaded.setdefault((collection, ""), offsets), offsets):
                raise ValueError(
                    f"{self.name}: by its name, {leaf} is a field of {collection}, but its lists have other lengths "
                    "than the other fields'; use it without those"
                )
        self._step = max(1, STRETCH_BYTES * (stop - begin) // sum(array.nbytes for array in loaded.values()))
        if stop == end:
            self.close()
        return stop - begin, [loaded[column].view(np.uint8) for column in columns]


class ArraySource(Source):
    def __init__(self, array: Any, name: str) -> None:
        import awkward as ak

        if array.ndim != 1 or not array.fields:
            raise TypeError(f"{name} is of {array.type}, but must have one record an event")
        super().__init__(name, len(array), list(_leaves_of(array.type.content)))
        self._array = ak.Array(array.layout, behavior={})

    def read(self, path: tuple[str, ...], begin: int, end: int) -> Any:
        import awkward as ak

        return ak.to_backend(self._array[path][begin:end], "cpu")


def _leaf_of_branch(name: str, how: Any) -> Leaf:
    import uproot

    is_list = isinstance(how, uproot.AsJagged)
    inner = how.content if is_list else how
    is_number = isinstance(inner, uproot.interpretation.numerical.Numerical) and inner.to_dtype.kind in "biuf"
    return Leaf((name,), is_list, inner.to_dtype.name if is_number else None)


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
    """A TTree or RNTuple, which is open only while it is being read."""

    def __init__(self, name: str, file: str, inside: str | None, decoders: Executor) -> None:
        self.name, self._file, self._inside, self._decoders = name, file, inside, decoders
        self._open: Any = None
        try:
            with _reading(name):
                tree = self._tree()
                if hasattr(tree, "branches"):
                    self._branches = {branch.name: key for key, branch in tree.items() if not branch.branches}
                    leaves = [_leaf_of_branch(own, tree[key].interpretation) for own, key in self._branches.items()]
                else:
                    leaves = list(_leaves_of(tree.arrays(entry_stop=0).type.content))
            super().__init__(name, tree.num_entries, leaves)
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

    def is_in(self, path: str | os.PathLike[str]) -> bool:
        return os.path.exists(path) and os.path.exists(self._file) and os.path.samefile(path, self._file)
