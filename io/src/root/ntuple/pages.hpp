#pragma once

// An RNTuple stores a column in pages, each of which is encoded and compressed on its own.

#include "root/file.hpp"
#include "root/series.hpp"

namespace thresher::io::root {

/// Describes a column.
struct PagedColumn {
  /// Returns what its values decode to, or nothing if they are no numbers.
  std::optional<NumberType> number_type() const;
  /// Says whether it holds the ends of lists.
  bool is_index() const;

  std::uint16_t code = 0;
  int bits = 0;
  /// A column that was added during writing has only zeros before this value, which are not stored.
  std::int64_t first_stored = 0;
  /// Quantised values span this range. They decode to doubles if their field has that type.
  double low = 0;
  double high = 0;
  bool is_double = false;
};

/// Says where some bytes are. They are stored as they are if that takes their whole size.
struct Locator {
  std::int64_t position = 0;
  std::int64_t stored_bytes = 0;
};

struct Page {
  PagedColumn const* column;
  std::int64_t values;
  /// The zeros before a column's first stored value have none.
  std::optional<Locator> locator{};
  bool has_checksum = false;

  std::int64_t bytes_in_file() const { return locator ? locator->stored_bytes + (has_checksum ? 8 : 0) : 0; }
  /// Counts the bytes that it has once it is decompressed.
  std::int64_t packed_bytes() const { return (values * column->bits + 7) / 8; }
};

Decoded decode_page(File const& file, Page const& page);
std::optional<Undecoded> inspect_page(ByteSpan stored, Page const& page);

}  // namespace thresher::io::root
