"""The kernels decode ROOT files to what the readers do, and leave those whatever they cannot vouch for."""

import json

import awkward as ak
import pytest
from analyses import analyse, read, read_skim, rich_events
from event_files import contents_of, write_awkward
from program import fail
from root_files import CODECS, baskets_of, flip_a_bit, sample, write_root

EVENTS = rich_events(900)
TEXT = """
histograms.jets = { fill = "count(Jet)", bins = [9, 0, 9] }
columns.t.index = "entry"
skim.keep = ["Muon", "Jet", "MET", "event", "HLT_mu"]
"""


def by_kernels(text, backend, *arguments):
    """Returns whether the kernels decoded anything, and whether they declined anything."""
    summary = analyse(text, *arguments, "--decode", "kernels", "--backend", backend, "--timings")
    return "thresher::unpack::values" in summary, "declined" in summary


@pytest.mark.parametrize(("codec", "ntuple"), [*((codec, False) for codec in CODECS), ("zstd", True), ("none", True)])
def test_each_compression_gives_the_same_events(codec, ntuple, backend):
    # The stretch starts and ends inside a basket, which leaves those two to the readers.
    stretch = ["--first-event", 70, "--max-events", 790]
    analyse(TEXT, write_awkward(EVENTS), *stretch, "--backend", backend)
    expected = contents_of("out.h5")
    name = write_root(EVENTS, ntuple=ntuple, step=200, compression=CODECS[codec])
    assert by_kernels(TEXT, backend, name, *stretch) == (codec != "lzma", False)
    assert contents_of("out.h5") == expected


def test_many_files_of_several_kinds_keep_their_order(backend):
    names = [write_root(EVENTS[:50], "a.root"), write_root(EVENTS[:0], "b.root"), write_awkward(EVENTS[50:70])]
    names += [write_root(EVENTS[70:99], "c.root", ntuple=True), write_root(EVENTS[99:150], "d.root", step=20)]
    assert by_kernels(TEXT, backend, *names * 15) == (True, False)
    assert read_skim().Jet.pt.tolist() == 15 * EVENTS[:150].Jet.pt.tolist()
    assert read("t/index").tolist() == list(range(15 * 150))


def test_samples_share_the_pipeline_but_not_their_results(backend):
    for number in range(4):
        write_root(EVENTS[200 * number : 200 * number + 150 + number], f"{number}.root")
    samples = "".join(f'samples.s{n} = {{ files = "{n}.root", data = true }}\n' for n in range(4))
    text = samples + TEXT.replace('columns.t.index = "entry"', "")
    analyse(text, "--decode", "readers", "--backend", backend)
    expected = contents_of("out.h5")
    assert by_kernels(text, backend) == (True, False)
    assert contents_of("out.h5") == expected


@pytest.mark.parametrize(
    ("name", "tree", "branches"),
    [
        ("small-evnt-tree-fullsplit", "tree", ["I16", "P3.Py", "SliceU64", "StlVecF64", "StlVecI16"]),
        ("mc10events", "Events", ["Muon.pt", "Muon.q", "GenParticle.pdgId", "nPU"]),
        ("small-dy-nooffsets", "tree", ["Jet_pt", "Jet_jetId", "MET_pt"]),
    ],
)
def test_vectors_members_and_baskets_without_a_table(name, tree, branches, backend):
    # --verify holds the kernels' skim against the readers'.
    assert by_kernels(f"skim.keep = {json.dumps(branches)}", backend, f"{sample(name)}:{tree}") == (True, False)


@pytest.mark.parametrize(
    "name",
    ["tree-zlib", "tree-lz4", "tree-zstd", "tree-plain", "tree-cycles", "ntuple-zstd", "ntuple-lz4", "ntuple-plain"],
)
def test_files_that_root_wrote(name, backend, written_by_root):
    keep = ["d", "s", "V", "A" if name.startswith("tree") else "c"]
    assert by_kernels(f"skim.keep = {json.dumps(keep)}", backend, written_by_root / f"{name}.root") == (True, False)


def test_the_readers_take_over_what_the_kernels_decline(backend):
    # The kernels do not decode LZMA, and the file's largest basket does not show that there is any.
    name = write_root(ak.values_astype(EVENTS, "f8"), step=300, compression=CODECS["zlib"], lzma_branch="MET_pt")
    assert by_kernels('skim.keep = ["Jet", "MET"]', backend, name)[1]
    assert read_skim().MET.pt.tolist() == EVENTS.MET.pt.tolist()


@pytest.mark.parametrize("codec", ["zlib", "lz4"])
def test_damage_gives_the_readers_message(codec, backend):
    name = write_root(ak.values_astype(EVENTS, "f8"), step=300, compression=CODECS[codec])
    position, size = baskets_of(name, "Muon_pt")[1]
    flip_a_bit(name, position + size - 50)
    says = ["in.root:/Events/Muon_pt: is damaged", "checksum"]
    fail("events", name, "-o", "none.h5", "--decode", "kernels", "--backend", backend, says=says)


@pytest.mark.parametrize("ntuple", [False, True])
def test_fields_must_agree_on_the_sizes(ntuple, backend):
    lists = ak.Array([[1.0], [2.0], [], [3.0]])
    name = write_root(ak.Array({"Muon_pt": lists, "Muon_phi": lists, "Muon_eta": lists[::-1]}), ntuple=ntuple)
    says = ["in.root:/Events/Muon_eta: disagrees with", "in event 1"]
    fail("events", name, "-o", "none.h5", "--decode", "kernels", "--backend", backend, says=says)
