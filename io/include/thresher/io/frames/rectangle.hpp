#pragma once

#include <cstdint>

namespace thresher::io::frames {

/// Rows and columns from the first up to, but without, the second.
struct Rectangle {
  std::int64_t x0 = 0;
  std::int64_t x1 = 0;
  std::int64_t y0 = 0;
  std::int64_t y1 = 0;

  std::int64_t rows() const { return y1 - y0; }
  std::int64_t cols() const { return x1 - x0; }
  bool operator==(Rectangle const&) const = default;
};

}  // namespace thresher::io::frames
