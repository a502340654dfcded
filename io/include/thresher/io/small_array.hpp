#pragma once

#include <thresher/io/hdf5/node.hpp>

namespace thresher::io {

/// Holds a small array of any numeric type, which was read whole and converted to double.
struct SmallArray {
  static constexpr std::int64_t max_values = 1 << 28;

  std::string where;
  std::vector<std::int64_t> shape;
  std::vector<double> values;

  static SmallArray of(hdf5::Node const& dataset);
  /// Reads a NumPy .npy file, or what `find_dataset` finds.
  static SmallArray read(InputName const& input, std::string const& usual_name);
};

/// Returns the HDF5 dataset that `input` names. In a group, that is the one called `usual_name`, or the only one.
hdf5::Node find_dataset(InputName const& input, std::string const& usual_name);

}  // namespace thresher::io
