#pragma once

#include <thresher/io/hdf5/node.hpp>

namespace thresher::io::frames {

/// Names the datasets of one group that hold one acquisition between them, in order.
struct StackPlace {
  hdf5::Node group;
  std::vector<std::string> parts;
};

/// Returns the frames, rows and columns of a dataset. It may have more dimensions before the rows, if those are 1.
/// Any other dataset gives its shape as it is.
std::vector<std::int64_t> stack_shape(hdf5::Node const& dataset);

/// Finds the frames in a file. Throws if there are none, if several fit, or if a part of a numbered series is missing.
StackPlace find_stack(InputName const& input, bool darks);

}  // namespace thresher::io::frames
