"""Writes ROOT files with uproot."""

from pathlib import Path

import awkward as ak
import uproot
from event_files import flat_columns

ZLIB = uproot.ZLIB(1)


def write_root(array, name="in.root", tree="Events", ntuple=False, step=None, compression=ZLIB):
    """Adds a tree to a file, with a basket or a cluster for each `step` events."""
    lists = [field for field in array.fields if array[field].ndim > 1]
    plain = [field for field in array.fields if field not in lists]
    with (uproot.update if Path(name).exists() else uproot.recreate)(name) as file:
        file.compression = compression
        for first in range(0, len(array) or 1, step or len(array) or 1):
            part = array[first:][:step]
            branches = {field: part[field] for field in lists}
            branches |= flat_columns(part[plain]) if plain else {}
            if first == 0 and ntuple:
                written = file.mkrntuple(tree, part.layout.form)
            elif first == 0:
                written = file.mktree(tree, {key: ak.Array(values).type.content for key, values in branches.items()})
            if len(part):
                written.extend(part if ntuple else branches)
    return name
