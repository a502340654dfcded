#pragma once

#include <array>
#include <cstdint>

namespace thresher::io::frames {

/// A rectangle has the columns x0 to x1 - 1 of the rows y0 to y1 - 1.
struct Rectangle {
  std::int64_t x0 = 0;
  std::int64_t x1 = 0;
  std::int64_t y0 = 0;
  std::int64_t y1 = 0;

  std::int64_t rows() const { return y1 - y0; }
  std::int64_t cols() const { return x1 - x0; }
  /// Returns them in the order in which options take them and outputs store them.
  std::array<std::int64_t, 4> edges() const { return {x0, x1, y0, y1}; }
  bool operator==(Rectangle const&) const = default;
};

}  // namespace thresher::io::frames
