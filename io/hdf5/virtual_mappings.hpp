#pragma once

#include <thresher/io/hdf5/box.hpp>
#include <thresher/io/hdf5/node.hpp>

#include <optional>
#include <vector>

namespace thresher::io::hdf5 {

/// Evenly spaced runs of slices, and the same box within each slice.
struct Selection {
  Triple start;
  Triple size;  // `slice` counts all the runs' slices
  std::int64_t run = 1;
  std::int64_t stride = 1;

  /// Where its slice number `k` lies.
  std::int64_t slice_at(std::int64_t k) const { return start.slice + k / run * stride + k % run; }
  /// How many of its slices lie before `slice`.
  std::int64_t count_before(std::int64_t slice) const {
    std::int64_t const distance = std::max<std::int64_t>(slice - start.slice, 0);
    return std::min(distance / stride * run + std::min(distance % stride, run), size.slice);
  }
};

/// One source of a virtual dataset.
struct Mapping {
  InputName source;
  /// Either is empty where the selection has another form.
  std::optional<Selection> here;
  std::optional<Selection> there;
  /// The source's slices, as this mapping sees them.
  Triple source_shape;
};

/// Throws if a source is missing, since HDF5 would quietly read it as zeros.
std::vector<Mapping> mappings_of(Node const& dataset, hid_t creation_properties);

}  // namespace thresher::io::hdf5
