#pragma once

#include <thresher/io/hdf5/node.hpp>

namespace thresher::io::frames {

/// Datasets of one group that hold one acquisition between them, in order.
struct StackPlace {
  hdf5::Node group;
  std::vector<std::string> parts;
};

/// The frames, rows and columns of a dataset of three dimensions, or of more if the others before the rows are 1.
/// Any other dataset gives its shape as it is.
std::vector<std::int64_t> stack_shape(hdf5::Node const& dataset);

/// Throws if there is none, if several fit, or if a part of a numbered series is missing.
StackPlace find_stack(InputName const& input, bool darks);

}  // namespace thresher::io::frames
