#pragma once

#include "sht/buffer.hpp"

#include <thresher/sht/detail/matrix.hpp>

namespace thresher::detail {

/// Owns rows of real or complex numbers on the device, in double. Their values start unset.
template <class Exec>
struct OwnRows {
  OwnRows() = default;
  OwnRows(Exec const& exec, std::string const& name, Index count, Index length, int parts = 1)
      : values(allocate<double>(exec, "thresher::sht::" + name, count * length * parts)),
        rows{values.data(), false, count, length, parts} {
    prefer_huge_pages<Exec>(values.data(), values.size() * sizeof(double));
  }

  /// Shows some of the rows as one vector.
  Vector<double, Exec> part(Index first, Index count = 1) const {
    return slice(values, first * rows.length * rows.parts, (first + count) * rows.length * rows.parts);
  }

  Vector<double, Exec> values;
  Matrix rows{};
};

}  // namespace thresher::detail
