#pragma once

// A workspace is stored with its masks in the group /workspace of an HDF5 file.

#include <thresher/io/hdf5/writer.hpp>
#include <thresher/io/input_name.hpp>
#include <thresher/sht/workspace.hpp>

namespace thresher::io::sky {

/// Holds a solved workspace and its masks, on the host.
struct StoredWorkspace {
  /// Reads the group that `input` names, or else /workspace.
  static StoredWorkspace read(InputName const& input);
  void write(hdf5::Writer& writer) const;

  sht::Workspace workspace{};
  /// These are [mask, pixel] in double and in RING order, after their apodisation.
  Array masks{};
  /// This is the masks' COORDSYS, where it is known.
  std::string coordinates{};
};

}  // namespace thresher::io::sky
