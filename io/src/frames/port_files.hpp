#pragma once

// With a receiver ROI, slsReceiver before release 10 writes each port's HDF5 files, but nothing that joins them.

#include <thresher/io/hdf5/node.hpp>

namespace thresher::io::frames {

/// If `master` is the root of NAME_master_INDEX.h5 and the ports' files lie beside it, returns a group in memory whose
/// virtual datasets join them, as NAME_virtual_INDEX.h5 would.
std::optional<hdf5::Node> join_port_files(hdf5::Node const& master);

}  // namespace thresher::io::frames
