#pragma once

#include "hdf5/selection.hpp"

#include <thresher/io/hdf5/node.hpp>

#include <vector>

namespace thresher::io::hdf5 {

/// Describes the elements of a virtual dataset that come from one source.
struct Mapping {
  std::size_t source;  // its place among the sources
  Selection here;
  Selection there;
  /// The source has so many of them. It may end early, as after an acquisition that was stopped.
  std::int64_t count;
};

/// Says what a virtual dataset is made of. Where mappings overlap, the later one holds.
struct Mappings {
  /// Throws if a source is missing, since HDF5 would quietly read it as zeros.
  Mappings(Node const& dataset, hid_t creation_properties);

  std::vector<InputName> sources;
  std::vector<Mapping> all;
  /// These sources are being written in SWMR mode. HDF5 counts them into the length of an unlimited dataset only
  /// while they are open.
  std::vector<Node> live;
};

/// Opens those source files of a virtual dataset that are being written. Unless they are open, HDF5 2 fails to give the
/// shape of an unlimited dataset.
std::vector<Node> live_sources(Node const& dataset);

}  // namespace thresher::io::hdf5
