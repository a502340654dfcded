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

  /// Returns the type that all columns have in the file, if they share one.
  std::optional<NumberType> stored_type() const;
  /// Fills `out` with a row for each column. It is of float or double, or of the `stored_type`.
  void read(Array const& out, int threads) const;

  std::filesystem::path file;
  std::int64_t start;
  std::int64_t rows;
  std::int64_t row_bytes;
  /// Each column has so many values in a row.
  std::int64_t repeat;
  std::vector<Column> columns{};
};

/// Returns FITS's checksum of so many bytes of a file, which are a multiple of 4.
std::uint32_t sum_of_words(std::filesystem::path const& file, std::int64_t start, std::int64_t bytes, int threads);

}  // namespace thresher::io::fits
