#include <thresher/io/fits/plain_table.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/pieces.hpp>

#include <endian.h>

#include <bit>
#include <cstring>

namespace thresher::io::fits {
namespace {

template <class Stored>
Stored big_endian_at(std::byte const* from) {
  std::conditional_t<sizeof(Stored) == 4, std::uint32_t, std::uint64_t> word = 0;
  std::memcpy(&word, from, sizeof word);
  if constexpr (sizeof word == 4) return std::bit_cast<Stored>(be32toh(word));
  if constexpr (sizeof word == 8) return std::bit_cast<Stored>(be64toh(word));
}

template <class Stored, class T>
void take_column(PlainTable const& table, std::byte const* from, std::int64_t rows, T* to) {
  auto const take = [](std::byte const* first, std::int64_t stride, std::int64_t count, T* own) {
    for (std::int64_t i = 0; i < count; ++i) own[i] = static_cast<T>(big_endian_at<Stored>(first + i * stride));
  };
  if (table.repeat == 1) return take(from, table.row_bytes, rows, to);
  for (std::int64_t row = 0; row < rows; ++row)
    take(from + row * table.row_bytes, sizeof(Stored), table.repeat, to + row * table.repeat);
}

template <class T>
void read_columns(PlainTable const& table, T* out, int threads) {
  InputFile const file(table.file);
  // A piece stays in a core's cache while its columns are parted. A thread keeps one buffer for many of them.
  std::int64_t const piece = std::max<std::int64_t>((256 << 10) / table.row_bytes, 1);
  in_pieces(table.rows, 32 * piece, threads, [&](std::int64_t begin, std::int64_t count) {
    std::vector<std::byte> stored(std::min(piece, count) * table.row_bytes);
    for (std::int64_t first = begin; first < begin + count; first += piece) {
      std::int64_t const rows = std::min(piece, begin + count - first);
      file.read(table.start + first * table.row_bytes, std::span(stored).first(rows * table.row_bytes));
      for (std::int64_t c = 0; auto const [offset, is_double] : table.columns) {
        T* const to = out + (c++ * table.rows + first) * table.repeat;
        (is_double ? take_column<double, T> : take_column<float, T>)(table, &stored[offset], rows, to);
      }
    }
  });
}

}  // namespace

void PlainTable::read(Array const& out, int threads) const {
  out.type.bytes == 4 ? read_columns(*this, static_cast<float*>(out.data), threads)
                      : read_columns(*this, static_cast<double*>(out.data), threads);
}

}  // namespace thresher::io::fits
