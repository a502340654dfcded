#pragma once

#include <thresher/io/hdf5/node.hpp>

#include <filesystem>
#include <vector>

namespace thresher::io::hdf5 {

/// The files behind a virtual dataset. Throws if a source is missing, since HDF5 would quietly read it as zeros.
std::vector<std::filesystem::path> virtual_sources(Node const& dataset);

}  // namespace thresher::io::hdf5
