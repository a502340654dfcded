#include <thresher/io/fits/plain_table.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/pieces.hpp>

#include <endian.h>

#include <atomic>
#include <bit>
#include <climits>
#include <cstring>

namespace thresher::io::fits {
namespace {

/// A piece stays in a core's cache while it is worked on.
constexpr std::int64_t cached_bytes = 256 << 10;

/// Gives a float or a double its value. An integer stands for bytes that are to keep their order.
template <class Stored>
Stored stored_at(std::byte const* from) {
  std::conditional_t<sizeof(Stored) == 4, std::uint32_t, std::uint64_t> word = 0;
  std::memcpy(&word, from, sizeof word);
  if constexpr (std::is_same_v<Stored, float>) word = be32toh(word);
  if constexpr (std::is_same_v<Stored, double>) word = be64toh(word);
  return std::bit_cast<Stored>(word);
}

template <class Stored, class T>
void take_column(PlainTable const& table, std::byte const* from, std::int64_t rows, T* to) {
  auto const take = [](std::byte const* first, std::int64_t stride, std::int64_t count, T* own) {
    for (std::int64_t i = 0; i < count; ++i) own[i] = static_cast<T>(stored_at<Stored>(first + i * stride));
  };
  if (table.repeat == 1) return take(from, table.row_bytes, rows, to);
  for (std::int64_t row = 0; row < rows; ++row)
    take(from + row * table.row_bytes, sizeof(Stored), table.repeat, to + row * table.repeat);
}

template <class T>
void read_columns(PlainTable const& table, T* out, int threads) {
  InputFile const file(table.file);
  // A thread keeps one buffer for many pieces.
  std::int64_t const piece = std::max<std::int64_t>(cached_bytes / table.row_bytes, 1);
  in_pieces(table.rows, 32 * piece, threads, [&](std::int64_t begin, std::int64_t count) {
    std::vector<std::byte> stored(std::min(piece, count) * table.row_bytes);
    for (std::int64_t first = begin; first < begin + count; first += piece) {
      std::int64_t const rows = std::min(piece, begin + count - first);
      file.read(table.start + first * table.row_bytes, std::span(stored).first(rows * table.row_bytes));
      for (std::int64_t c = 0; auto const [offset, is_double] : table.columns) {
        T* const to = out + (c++ * table.rows + first) * table.repeat;
        if constexpr (std::is_integral_v<T>) {
          take_column<T>(table, &stored[offset], rows, to);
        } else {
          (is_double ? take_column<double, T> : take_column<float, T>)(table, &stored[offset], rows, to);
        }
      }
    }
  });
}

/// Says whether the columns' runs of so many bytes are few and long enough to be read one by one, and lie in order.
bool has_long_runs(PlainTable const& table, std::int64_t run) {
  auto const is_out_of_order = [](auto const& a, auto const& b) { return a.offset >= b.offset; };
  return run >= 1024 && table.columns.size() < IOV_MAX / 2 &&
         std::ranges::adjacent_find(table.columns, is_out_of_order) == table.columns.end();
}

/// Lets the system put each run in its place. What lies between them goes to a buffer.
void scatter_runs(PlainTable const& table, std::int64_t run, std::byte* out, int threads) {
  InputFile const file(table.file);
  std::int64_t const piece = IOV_MAX / (2 * std::ssize(table.columns));
  in_pieces(table.rows, 4 * piece, threads, [&](std::int64_t begin, std::int64_t count) {
    auto const unwanted = std::make_unique_for_overwrite<std::byte[]>(table.row_bytes);
    for (std::int64_t first = begin; first < begin + count; first += piece) {
      std::vector<iovec> parts;
      std::int64_t end = first * table.row_bytes;
      for (std::int64_t row = first; row < std::min(first + piece, begin + count); ++row) {
        for (std::int64_t c = 0; PlainTable::Column const& column : table.columns) {
          std::int64_t const start = row * table.row_bytes + column.offset;
          if (start > end) parts.push_back({unwanted.get(), static_cast<std::size_t>(start - end)});
          parts.push_back({out + (c++ * table.rows + row) * run, static_cast<std::size_t>(run)});
          end = start + run;
        }
      }
      file.scatter(table.start + first * table.row_bytes, parts);
    }
  });
}

void read_as_stored(PlainTable const& table, Array const& out, int threads) {
  auto* const bytes = static_cast<std::byte*>(out.data);
  std::int64_t const run = table.repeat * static_cast<std::int64_t>(out.type.bytes);
  if (run == table.row_bytes && table.columns.size() == 1) {
    InputFile const file(table.file);
    return in_pieces(table.rows * run, 4 << 20, threads, [&](std::int64_t first, std::int64_t count) {
      file.read(table.start + first, std::span(bytes + first, count));
    });
  }
  if (has_long_runs(table, run)) return scatter_runs(table, run, bytes, threads);
  out.type.bytes == 4 ? read_columns(table, static_cast<std::uint32_t*>(out.data), threads)
                      : read_columns(table, static_cast<std::uint64_t*>(out.data), threads);
}

/// Adds what lies beyond 32 bits back in, as a sum in ones' complement does.
std::uint32_t carried_round(std::uint64_t sum) {
  while (sum >> 32 != 0) sum = (sum & 0xFFFFFFFF) + (sum >> 32);
  return static_cast<std::uint32_t>(sum);
}

}  // namespace

std::optional<NumberType> PlainTable::stored_type() const {
  auto const doubles = std::ranges::count(columns, true, &Column::is_double);
  if (doubles > 0 && doubles < std::ssize(columns)) return std::nullopt;
  return NumberType{NumberType::Kind::real, doubles > 0 ? 8U : 4U, std::endian::native != std::endian::big};
}

void PlainTable::read(Array const& out, int threads) const {
  if (out.type == stored_type()) return read_as_stored(*this, out, threads);
  out.type.bytes == 4 ? read_columns(*this, static_cast<float*>(out.data), threads)
                      : read_columns(*this, static_cast<double*>(out.data), threads);
}

std::uint32_t sum_of_words(std::filesystem::path const& file, std::int64_t start, std::int64_t bytes, int threads) {
  InputFile const input(file);
  std::atomic<std::uint64_t> total = 0;
  in_pieces(bytes, 32 * cached_bytes, threads, [&](std::int64_t begin, std::int64_t count) {
    std::vector<std::uint32_t> buffer(cached_bytes / 4);
    std::uint64_t sum = 0;
    for (std::int64_t first = begin; first < begin + count; first += cached_bytes) {
      auto const words = std::span(buffer).first(std::min(cached_bytes, begin + count - first) / 4);
      input.read(start + first, std::as_writable_bytes(words));
      for (std::uint32_t const word : words) sum += be32toh(word);
    }
    total += carried_round(sum);
  });
  return carried_round(total);
}

}  // namespace thresher::io::fits
