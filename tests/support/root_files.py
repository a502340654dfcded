"""Finds ROOT files, writes them with uproot, and damages them."""

from importlib.metadata import distribution
from pathlib import Path

import awkward as ak
import uproot
from event_files import flat_columns

CODECS = {"zlib": uproot.ZLIB(1), "lzma": uproot.LZMA(1), "lz4": uproot.LZ4(1), "zstd": uproot.ZSTD(1), "none": None}


def write_root(
    array, name="in.root", tree="Events", ntuple=False, step=None, compression=CODECS["zlib"], lzma_branch=None
):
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
            if lzma_branch:
                written[lzma_branch].compression = CODECS["lzma"]
            if len(part):
                written.extend(part if ntuple else branches)
    return name


def sample(name):
    return distribution("scikit-hep-testdata").locate_file(f"skhep_testdata/data/uproot-{name}.root")


def flip_a_bit(name, position):
    content = bytearray(Path(name).read_bytes())
    content[position] ^= 1
    Path(name).write_bytes(content)


def baskets_of(name, branch):
    with uproot.open(name) as file:
        own = file["Events"][branch]
        return list(zip(own.member("fBasketSeek").tolist(), own.member("fBasketBytes").tolist(), strict=True))
