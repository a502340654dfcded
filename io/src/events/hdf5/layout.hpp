#pragma once

// HDF5 files hold events in two kinds of container, which the manual calls layouts.

#include <thresher/io/events/catalogue.hpp>
#include <thresher/io/hdf5/column.hpp>

namespace thresher::io::events {

/// Says whether a group is as `ak.to_buffers` fills it, with the attributes `form` and `length`.
bool is_awkward_group(hdf5::Node const& group);
std::shared_ptr<Container const> awkward_layout(hdf5::Node const& group);

/// Opens a group of columns such as `nMuon` and `Muon_pt`, a group of groups that each hold a collection, or one of the
/// latter. If there are `wanted` collections, it leaves out the members whose names show that they belong to none.
std::shared_ptr<Container const> flat_layout(hdf5::Node const& group, std::span<Request const> wanted);

/// Finds the one group that has the events, or throws a message that says what the file has instead.
Catalogue find_in_hdf5(InputName const& input, Search const& search);

}  // namespace thresher::io::events
