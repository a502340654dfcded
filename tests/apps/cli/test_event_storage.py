import os
import resource
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pytest
from event_files import check_reads, flat_columns, random_events, write_columns
from program import fail

EVENTS = random_events()
COLUMNS = flat_columns(EVENTS)
NO_PLUGINS = os.environ | {"HDF5_PLUGIN_PATH": os.devnull + "/none"}


@pytest.fixture
def hdf5plugin():
    return pytest.importorskip("hdf5plugin")


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f4", "<f8", ">f8", "longdouble", "i1", ">i2", "<i4", ">i8"])
def test_types_of_values(dtype):
    columns = {name: values if name[0] == "n" else values.astype(dtype) for name, values in COLUMNS.items()}
    rounded = ak.values_astype(EVENTS, np.dtype(dtype).name if dtype != "longdouble" else "f8")
    check_reads(rounded, write_columns(columns))


@pytest.mark.parametrize("dtype", ["u1", ">u2", ">i4", "u8", "f4", ">f8", h5py.enum_dtype({"none": 0}, "i2")])
def test_types_of_counts(dtype):
    check_reads(EVENTS, write_columns(COLUMNS | {"nMuon": COLUMNS["nMuon"].astype(dtype)}))


def test_columns_of_different_types_lose_no_precision():
    events = ak.with_field(EVENTS, ak.values_astype(EVENTS.Muon.eta, "f8") * (1 + 3e-8), ("Muon", "eta"))
    check_reads(events, write_columns(flat_columns(events)))


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize(
    "options",
    [
        {"chunks": (1,)},
        {"chunks": (97,), "shuffle": True},
        {"chunks": (5000,), "maxshape": (None,), "compression": "gzip"},
        {"chunks": (300,), "shuffle": True, "compression": "gzip"},
        {"chunks": (300,), "shuffle": True, "compression": "lzf"},
        {"chunks": (300,), "fletcher32": True, "compression": "gzip"},
    ],
    ids=str,
)
def test_chunks_and_built_in_filters(options, libver):
    check_reads(EVENTS, write_columns(COLUMNS, file_options={"libver": libver}, **options), "--readers", 4)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("plugin", "settings"),
    [
        ("LZ4", {}),
        ("LZ4", {"nbytes": 1000}),
        ("Bitshuffle", {}),
        ("Bitshuffle", {"nelems": 64}),
        ("Bitshuffle", {"cname": "none"}),
    ],
)
def test_lz4_and_bitshuffle_need_no_plugin(hdf5plugin, plugin, settings, dtype):
    events = random_events(6000, dtype=dtype)
    write_columns(flat_columns(events), chunks=(4999,), **getattr(hdf5plugin, plugin)(**settings))
    check_reads(events, "in.h5", env=NO_PLUGINS)


def test_other_filters_go_through_their_plugin(hdf5plugin):
    write_columns(COLUMNS, chunks=(200,), shuffle=True, **hdf5plugin.Zstd())
    fail("events", "in.h5", "-o", "out.h5", env=NO_PLUGINS, says=["in.h5:/Electron_pt", "zstd", "HDF5_PLUGIN_PATH"])
    check_reads(EVENTS, "in.h5", env=os.environ | {"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH})


def test_a_chunk_that_skipped_its_filter():
    with h5py.File(write_columns(COLUMNS, chunks=(100,), compression="gzip"), "a") as file:
        file["Muon_pt"].id.write_direct_chunk((100,), COLUMNS["Muon_pt"][100:200].tobytes(), filter_mask=1)
    check_reads(EVENTS, "in.h5")


@pytest.mark.parametrize("compression", ["gzip", "lzf"])
def test_a_damaged_chunk(compression):
    with h5py.File(write_columns(COLUMNS, chunks=(100,), compression=compression), "a") as file:
        stored = file["Muon_eta"].id.read_direct_chunk((200,))[1]
        file["Muon_eta"].id.write_direct_chunk((200,), stored[:50] + stored[54:])
    fail("events", "in.h5", "-o", "out.h5", says=["in.h5:/Muon_eta", "200 to 299", "damaged"])


@pytest.mark.parametrize("chunks", [None, (100,)])
def test_values_that_were_never_written_count_only_with_a_fill_value(chunks):
    others = {name: values for name, values in COLUMNS.items() if name != "Muon_phi"}
    for name, fill in {"unset.h5": None, "set.h5": 0.5}.items():
        with h5py.File(write_columns(others, name), "a") as file:
            file.create_dataset("Muon_phi", COLUMNS["Muon_phi"].shape, "f4", chunks=chunks, fillvalue=fill)
    fail("events", "unset.h5", "-o", "out.h5", says=["unset.h5:/Muon_phi", "never written"])
    check_reads(ak.with_field(EVENTS, ak.full_like(EVENTS.Muon.phi, 0.5), ("Muon", "phi")), "set.h5")


@pytest.mark.parametrize("options", [{}, {"chunks": (100,)}])
def test_a_user_block(options):
    check_reads(EVENTS, write_columns(COLUMNS, file_options={"userblock_size": 4096}, **options))


def link(file, name):
    file[name] = h5py.ExternalLink("part.h5", name)


def virtual(file, name):
    layout = h5py.VirtualLayout(COLUMNS[name].shape, COLUMNS[name].dtype)
    layout[:] = h5py.VirtualSource("part.h5", name, COLUMNS[name].shape)
    file.create_virtual_dataset(name, layout)


@pytest.mark.parametrize("refer", [link, virtual])
def test_data_in_another_file(refer):
    Path("sub").mkdir()
    write_columns(COLUMNS, "sub/part.h5")
    with h5py.File("sub/in.h5", "w") as file:
        for name in COLUMNS:
            refer(file, name)
    check_reads(EVENTS, "sub/in.h5")
    fail("events", "sub/in.h5", "-o", "sub/part.h5", "--overwrite", says=["is an input"])
    Path("sub/part.h5").unlink()
    fail("events", "sub/in.h5", "-o", "o.h5", says=["sub/in.h5:/Electron_pt", "part.h5"])


def write_virtual_pt(mappings, size=None, **options):
    """Each mapping is a slice of the muons' pt, which goes to a file of its own."""
    values = COLUMNS["Muon_pt"]
    layout = h5py.VirtualLayout(values.shape, values.dtype)
    for i, part in enumerate(mappings):
        write_columns({"pt": values[part][:size].astype(">f8" if i % 2 else "f4")}, f"part{i}.h5")
        layout[part] = h5py.VirtualSource(f"part{i}.h5", "pt", values[part].shape)
    with h5py.File(write_columns({k: v for k, v in COLUMNS.items() if k != "Muon_pt"}), "a") as file:
        file.create_virtual_dataset("Muon_pt", layout, **options)


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_virtual_dataset_over_more_files_than_may_be_open(interleaved):
    ends = np.linspace(0, len(COLUMNS["Muon_pt"]), 121, dtype=int)
    write_virtual_pt([slice(i, None, 120) if interleaved else slice(*ends[i : i + 2]) for i in range(120)])
    check_reads(EVENTS, "in.h5", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (110, 110)))


@pytest.mark.parametrize("options", [{"mappings": [slice(500)]}, {"mappings": [slice(None)], "size": 500}])
def test_a_virtual_dataset_with_values_that_no_source_has(options):
    write_virtual_pt(**options)
    fail("events", "in.h5", "-o", "out.h5", says=["in.h5:/Muon_pt", "no source"])


def test_values_in_a_raw_file_beside_it():
    write_columns({k: v for k, v in COLUMNS.items() if k != "Muon_pt"})
    write_columns({"Muon_pt": COLUMNS["Muon_pt"]}, external="pt.bin")
    check_reads(EVENTS, "in.h5")
    fail("events", "in.h5", "-o", "pt.bin", "--overwrite", says=["is an input"])
    os.truncate("pt.bin", 100)
    fail("events", "in.h5", "-o", "o.h5", says=["pt.bin", "cut short"])


def test_charges_without_a_sign():
    write_columns(COLUMNS | {"Muon_charge": COLUMNS["Muon_charge"] > 0})
    fail("events", "in.h5", "-o", "out.h5", "--opposite-charge", says=["Muon_charge", "boolean"])


def test_only_the_needed_columns_are_touched():
    with h5py.File(write_columns({k: v for k, v in COLUMNS.items() if "charge" not in k}), "a") as file:
        file["Muon_charge"] = h5py.ExternalLink("gone.h5", "/")
        file["Muon_tag"] = "text"
    check_reads(EVENTS, "in.h5")
