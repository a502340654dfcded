#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace thresher::io::hdf5 {

/// Sizes or a position in a dataset of up to three dimensions: its slices, and the rows and columns of each.
struct Triple {
  std::int64_t slice = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;

  /// `missing` stands for the dimensions that `values` lacks.
  template <class Values>
  static Triple of(Values const& values, std::int64_t missing) {
    auto const at = [&](std::size_t i) {
      return i < std::size(values) ? static_cast<std::int64_t>(values[i]) : missing;
    };
    return {at(0), at(1), at(2)};
  }

  std::int64_t per_slice() const { return row * column; }
  auto operator<=>(Triple const&) const = default;
};

/// Where a box starts within an array in memory.
struct Placement {
  Triple shape;
  Triple start;

  std::int64_t element(std::int64_t slice, std::int64_t row) const {
    return ((start.slice + slice) * shape.row + start.row + row) * shape.column + start.column;
  }
};

inline void copy_box(Triple size, std::int64_t element_bytes, std::byte const* from, Placement const& source,
                     std::byte* to, Placement const& target) {
  for (std::int64_t slice = 0; slice < size.slice; ++slice) {
    for (std::int64_t row = 0; row < size.row; ++row) {
      std::copy_n(from + source.element(slice, row) * element_bytes, size.column * element_bytes,
                  to + target.element(slice, row) * element_bytes);
    }
  }
}

}  // namespace thresher::io::hdf5
