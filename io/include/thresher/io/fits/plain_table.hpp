#pragma once

#include <thresher/core/array.hpp>

#include <filesystem>

namespace thresher::io::fits {

/// Says where some columns of a binary table lie in its file, if they hold unscaled floats or doubles. CFITSIO reads on
/// one thread and a record at a time, which takes far longer than a GPU needs for the map.
struct PlainTable {
  /// Rows are read whole, so they must be no longer than this.
  static constexpr std::int64_t max_row_bytes = 1 << 20;

  struct Column {
    std::int64_t offset;  // within a row
    bool is_double;
  };

  /// Fills `out`, which is of float or double, with a row for each column.
  void read(Array const& out, int threads) const;

  std::filesystem::path file;
  std::int64_t start;
  std::int64_t rows;
  std::int64_t row_bytes;
  /// Each column has so many values in a row.
  std::int64_t repeat;
  std::vector<Column> columns{};
};

}  // namespace thresher::io::fits
