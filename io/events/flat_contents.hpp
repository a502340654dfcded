#pragma once

// What a group of plain datasets has for an analysis, told from their names and types.

#include <thresher/io/events/collection.hpp>

namespace thresher::io::events {

Contents flat_contents(hdf5::Node const& group);
Collection open_flat_scalar(hdf5::Node const& group, std::string const& name);

}  // namespace thresher::io::events
