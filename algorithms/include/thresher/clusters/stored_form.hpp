#pragma once

// The finder takes frames of uint16, uint32 or float32. These types say how other frames become such, and need no
// Kokkos.

#include <thresher/core/array.hpp>

namespace thresher {

/// Returns the type as which frames of `stored` are searched.
inline NumberType working_type(NumberType stored) {
  if (stored.kind != NumberType::Kind::unsigned_integer) return NumberType::of<float>();
  return stored.bytes <= 2 ? NumberType::of<std::uint16_t>() : NumberType::of<std::uint32_t>();
}

/// Says whether a sample with every bit set is an ordinary value of `stored`, such as 255 or -1. A detector does
/// measure a few of those side by side, so it takes a whole row of them, or 256, to count as a receiver's padding.
inline bool hides_padding(NumberType stored) {
  NumberType const working = working_type(stored);
  return stored.kind != NumberType::Kind::real && (stored.kind != working.kind || stored.bytes != working.bytes);
}

/// Describes frames as they are stored, and the region of them that is to be searched.
struct StoredForm {
  NumberType type{};
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t first_row = 0;
  std::int64_t first_col = 0;
  std::int64_t region_rows = rows;
  std::int64_t region_cols = cols;
  /// Makes it a fault if a sample of uint16 has one of JUNGFRAU's gain bits set, unless `mask` is not 0 for it.
  bool refuse_switched = false;
  /// This is empty, or has an entry for each sample of the region.
  std::vector<std::uint8_t> mask{};

  std::int64_t frame_bytes() const { return rows * cols * static_cast<std::int64_t>(type.bytes); }
  /// Says whether the finder can take the frames as they are.
  bool is_ready() const { return working_type(type) == type && region_rows == rows && region_cols == cols; }
};

/// Says why a batch cannot be searched.
struct FrameFault {
  enum class Kind : std::uint8_t {
    /// A packed block is damaged. The frame and the sample are not known.
    damaged,
    /// The working type cannot hold an integer.
    inexact,
    switched,
  };

  Kind kind = Kind::damaged;
  /// These count within the batch, and within the region.
  std::int64_t frame = 0;
  std::int64_t sample = 0;
};

}  // namespace thresher
