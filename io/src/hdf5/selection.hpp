#pragma once

#include <thresher/io/hdf5/handle.hpp>
#include <thresher/io/stretches.hpp>

#include <optional>
#include <vector>

namespace thresher::io::hdf5 {

/// Picks some of a dataset's elements, of any rank, in their stored order. A position counts all elements in
/// that order. A mapping of a virtual dataset pairs the k-th element of one selection with the k-th of another.
class Selection {
 public:
  /// Describes evenly spaced blocks along one dimension. The last block may be cut short.
  struct Axis {
    std::int64_t extent;  // of the dataset
    std::int64_t start;
    std::int64_t stride;
    std::int64_t block;
    std::int64_t size;  // selected in all blocks together

    std::int64_t count_before(std::int64_t place) const;
    std::int64_t place_of(std::int64_t k) const { return start + k / block * stride + k % block; }
  };

  /// Describes what HDF5 calls a regular hyperslab. An unlimited axis has been ended where the dataset ends.
  struct Pattern {
    std::vector<Axis> axes;
    std::optional<std::size_t> unlimited;
  };

  /// Is empty if `space` is a union of blocks without a pattern. It may reach beyond the dataset's first dimension,
  /// as after an acquisition that was stopped; beyond another is an error.
  static std::optional<Pattern> pattern_of(hid_t space, std::vector<std::int64_t> const& shape,
                                           std::string const& where);

  explicit Selection(Pattern const& pattern);
  /// Reads a `space` without a pattern.
  Selection(hid_t space, std::vector<std::int64_t> const& shape, std::string const& where);

  std::int64_t size() const { return size_; }
  /// Counts its elements that lie before `position`.
  std::int64_t count_before(std::int64_t position) const;
  /// Returns the positions of its element `k`, and of those that follow that one without a gap.
  Stretch run_at(std::int64_t k) const;
  /// Returns the places that it touches when the dataset is cut into frames of `frame` elements.
  Stretches footprint(std::int64_t frame) const;

 private:
  std::vector<Axis> axes_;            // with a pattern
  Stretches runs_;                    // without one
  std::vector<std::int64_t> before_;  // the elements in the runs before each
  std::int64_t size_ = 0;
};

}  // namespace thresher::io::hdf5
