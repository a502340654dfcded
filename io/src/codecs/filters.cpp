#include "codecs/filters.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <lz4.h>
extern "C" {
#include <lzf.h>
}

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <stdexcept>
#include <utility>

namespace thresher::io::codecs {
namespace {

using In = std::span<std::byte const>;
using Out = std::span<std::byte>;

/// Names a filter, for messages.
struct KnownFilter {
  int id;
  char const* name;
  char const* debian_package;
};

constexpr std::array<KnownFilter, 14> known_filters{{{deflate_id, "deflate", nullptr},
                                                     {shuffle_id, "shuffle", nullptr},
                                                     {fletcher32_id, "fletcher32", nullptr},
                                                     {4, "szip", nullptr},
                                                     {5, "nbit", nullptr},
                                                     {6, "scaleoffset", nullptr},
                                                     {307, "bzip2", "hdf5-filter-plugin"},
                                                     {lzf_id, "lzf", nullptr},
                                                     {32001, "blosc", "hdf5-filter-plugin-blosc-serial"},
                                                     {lz4_id, "lz4", "hdf5-filter-plugin"},
                                                     {bitshuffle_id, "bitshuffle", nullptr},
                                                     {32013, "zfp", "hdf5-filter-plugin-zfp-serial"},
                                                     {32015, "zstd", nullptr},
                                                     {32026, "blosc2", nullptr}}};

void expect(bool condition, char const* fault) {
  if (!condition) throw std::runtime_error(fault);
}

unsigned parameter(Filter const& filter, std::size_t i) {
  return i < filter.parameters.size() ? filter.parameters[i] : 0;
}

/// Holds what bitshuffle's stored parameters mean.
struct BitshuffleSettings {
  static constexpr unsigned none = 0;
  static constexpr unsigned lz4 = 2;

  explicit BitshuffleSettings(Filter const& filter)
      : element_bytes(parameter(filter, 2)), block_elements(parameter(filter, 3)), compression(parameter(filter, 4)) {}

  std::size_t element_bytes;
  std::size_t block_elements;
  unsigned compression;
};

In take(In& in, std::size_t bytes) {
  expect(bytes <= in.size(), "it ends too soon");
  In const head = in.first(bytes);
  in = in.subspan(bytes);
  return head;
}

std::uint64_t take_big_endian(In& in, std::size_t bytes) {
  std::uint64_t value = 0;
  for (std::byte const byte : take(in, bytes)) value = value << 8 | std::to_integer<std::uint64_t>(byte);
  return value;
}

void copy_all(In in, Out out) {
  expect(in.size() == out.size(), "its size is wrong");
  std::ranges::copy(in, out.begin());
}

/// Returns the start of `out`, for a result of that many bytes.
Out room_for(std::uint64_t bytes, Out out) {
  expect(bytes <= out.size(), "its size is wrong");
  return out.first(bytes);
}

/// Returns the data without the checksum that follows it. The sums are of big-endian words, modulo 65535.
In check_fletcher32(In in) {
  expect(in.size() >= 4, "it ends too soon");
  In const data = take(in, in.size() - 4);
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t first = 0; first < data.size(); first += 1 << 20) {
    std::size_t const end = std::min(first + (1 << 20), data.size());
    for (std::size_t i = first; i < end; i += 2) {
      sum += std::to_integer<unsigned>(data[i]) << 8 | (i + 1 < end ? std::to_integer<unsigned>(data[i + 1]) : 0);
      sum_of_sums += sum;
    }
    sum %= 0xFFFF;
    sum_of_sums %= 0xFFFF;
  }
  auto const stored = [&](std::size_t low, std::size_t high) {
    return (std::to_integer<std::uint64_t>(in[high]) << 8 | std::to_integer<std::uint64_t>(in[low])) % 0xFFFF;
  };
  expect(stored(0, 1) == sum && stored(2, 3) == sum_of_sums, "its Fletcher32 checksum is wrong");
  return data;
}

std::size_t inflate(In in, Out out) {
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> const decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  std::size_t size = 0;
  expect(libdeflate_zlib_decompress(decompressor.get(), in.data(), in.size(), out.data(), out.size(), &size) ==
             LIBDEFLATE_SUCCESS,
         "its deflate stream is invalid");
  return size;
}

std::size_t unlz4(In in, Out out) {
  out = room_for(take_big_endian(in, 8), out);
  std::size_t const block_bytes = take_big_endian(in, 4);
  std::size_t const size = out.size();
  expect(block_bytes > 0, "its header gives a block size of 0");
  while (!out.empty()) {
    Out const block = out.first(std::min(block_bytes, out.size()));
    In const stored = take(in, take_big_endian(in, 4));
    (stored.size() == block.size() ? copy_all : lz4_block)(stored, block);
    out = out.subspan(block.size());
  }
  return size;
}

/// Joins `width` planes, each with one byte of every element, into elements.
template <class Width>
void interleave(std::byte const* __restrict planes, std::size_t count, Width width, std::byte* __restrict out) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t b = 0; b < width; ++b) out[i * width + b] = planes[b * count + i];
  }
}

void unshuffle(In in, std::size_t width, Out out) {
  expect(in.size() == out.size() && width > 0, "its size is wrong");
  std::size_t const count = in.size() / width;
  // A constant width lets the loop vectorise.
  if (width == 2) {
    interleave(in.data(), count, std::integral_constant<std::size_t, 2>{}, out.data());
  } else if (width == 4) {
    interleave(in.data(), count, std::integral_constant<std::size_t, 4>{}, out.data());
  } else if (width == 8) {
    interleave(in.data(), count, std::integral_constant<std::size_t, 8>{}, out.data());
  } else {
    interleave(in.data(), count, width, out.data());
  }
  copy_all(in.subspan(count * width), out.subspan(count * width));
}

/// Joins eight rows, each with one bit of every byte, into bytes.
void merge_bit_rows(std::byte const* __restrict rows, std::size_t row_bytes, std::byte* __restrict out) {
  for (std::size_t i = 0; i < row_bytes; ++i) {
    std::array<std::uint8_t, 8> square{};
    for (std::size_t row = 0; row < 8; ++row) square[row] = std::to_integer<std::uint8_t>(rows[row * row_bytes + i]);
    // Transposes 8 x 8 bits by swapping ever smaller off-diagonal blocks.
    auto const swap_blocks = [&](std::size_t side, unsigned mask, std::array<std::size_t, 4> upper_rows) {
      for (std::size_t const row : upper_rows) {
        auto const difference = static_cast<std::uint8_t>((square[row] >> side ^ square[row + side]) & mask);
        square[row + side] ^= difference;
        square[row] ^= static_cast<std::uint8_t>(difference << side);
      }
    };
    swap_blocks(4, 0x0F, {0, 1, 2, 3});
    swap_blocks(2, 0x33, {0, 1, 4, 5});
    swap_blocks(1, 0x55, {0, 2, 4, 6});
    for (std::size_t k = 0; k < 8; ++k) out[8 * i + k] = std::byte{square[k]};
  }
}

/// Cuts `size` bytes into blocks of `block` numbers, or of the usual size if that is 0.
std::vector<BitshuffleBlock> blocks_of(In in, std::size_t width, std::size_t block, std::size_t size, bool compressed) {
  expect(size % width == 0, "its element size is wrong");
  if (block == 0) block = std::max<std::size_t>(8192 / width / 8 * 8, 128);
  expect(block % 8 == 0, "its block size is not a multiple of 8");
  std::vector<BitshuffleBlock> blocks;
  while (size / width >= 8) {
    std::size_t const bytes = std::min(block, size / width / 8 * 8) * width;
    size -= bytes;
    std::size_t const stored = compressed ? take_big_endian(in, 4) : bytes;
    blocks.push_back({take(in, stored), bytes, compressed});
  }
  if (size > 0) blocks.push_back({take(in, size), size, false});
  return blocks;
}

std::size_t unbitshuffle(In in, BitshuffleSettings const& settings, Out out) {
  std::size_t const width = settings.element_bytes;
  expect(width > 0, "its element size is wrong");
  auto const blocks = settings.compression == BitshuffleSettings::lz4
                          ? bitshuffle_blocks(in, width, out.size())
                          : blocks_of(in, width, settings.block_elements, room_for(in.size(), out).size(), false);
  std::vector<std::byte> rows(blocks.empty() ? 0 : blocks.front().bytes);
  std::vector<std::byte> planes(rows.size());
  std::size_t done = 0;
  for (BitshuffleBlock const& block : blocks) {
    Out const numbers = out.subspan(std::exchange(done, done + block.bytes), block.bytes);
    std::size_t const count = block.bytes / width;
    (block.is_compressed ? lz4_block : copy_all)(block.stored, count < 8 ? numbers : Out(rows).first(block.bytes));
    if (count < 8) break;
    for (std::size_t b = 0; b < width; ++b) merge_bit_rows(&rows[b * count], count / 8, &planes[b * count]);
    unshuffle(In(planes).first(block.bytes), width, numbers);
  }
  return done;
}

std::size_t unlzf(In in, Out out) {
  // HDF5's chunks are under 4 GiB.
  auto const room = static_cast<unsigned>(std::min<std::size_t>(out.size(), std::numeric_limits<unsigned>::max()));
  std::size_t const size =
      in.empty() ? 0 : lzf_decompress(in.data(), static_cast<unsigned>(in.size()), out.data(), room);
  expect(size > 0, "its LZF stream is damaged");
  return size;
}

bool is_decoded_here(Filter const& filter) {
  if (filter.id != bitshuffle_id) {
    return std::ranges::count(std::array{deflate_id, shuffle_id, fletcher32_id, lzf_id, lz4_id}, filter.id) > 0;
  }
  unsigned const compression = BitshuffleSettings(filter).compression;
  return compression == BitshuffleSettings::none || compression == BitshuffleSettings::lz4;
}

}  // namespace

std::string Filter::name() const {
  auto const* const known = std::ranges::find(known_filters, id, &KnownFilter::id);
  return known == known_filters.end() ? fmt::format("filter {}", id) : known->name;
}

std::string Filter::remedy() const {
  auto const* const known = std::ranges::find(known_filters, id, &KnownFilter::id);
  if (known != known_filters.end() && known->debian_package != nullptr) {
    return fmt::format("install Debian's {}, or point HDF5_PLUGIN_PATH at the plugin", known->debian_package);
  }
  return "point HDF5_PLUGIN_PATH at its plugin; PyPI's hdf5plugin has the common ones";
}

void lz4_block(In in, Out out) {
  expect(in.size() <= LZ4_MAX_INPUT_SIZE && out.size() <= LZ4_MAX_INPUT_SIZE &&
             LZ4_decompress_safe(reinterpret_cast<char const*>(in.data()), reinterpret_cast<char*>(out.data()),
                                 static_cast<int>(in.size()), static_cast<int>(out.size())) == std::ssize(out),
         "an LZ4 block is invalid");
}

std::vector<BitshuffleBlock> bitshuffle_blocks(In in, std::size_t width, std::size_t room) {
  std::uint64_t const size = take_big_endian(in, 8);
  expect(size <= room, "its size is wrong");
  std::size_t const block = take_big_endian(in, 4) / width;
  return blocks_of(in, width, block, size, true);
}

bool is_bitshuffle_with_lz4(std::span<Filter const> filters, std::size_t width) {
  if (filters.size() != 1 || filters.front().id != bitshuffle_id) return false;
  BitshuffleSettings const settings(filters.front());
  return settings.compression == BitshuffleSettings::lz4 && settings.element_bytes == width;
}

bool can_decode(std::span<Filter const> filters) { return std::ranges::all_of(filters, is_decoded_here); }

std::size_t undo(Filter const& filter, In in, Out out) {
  expect(is_decoded_here(filter), "its filter needs a plugin");
  switch (filter.id) {
    case deflate_id:
      return inflate(in, out);
    case lzf_id:
      return unlzf(in, out);
    case lz4_id:
      return unlz4(in, out);
    case bitshuffle_id:
      return unbitshuffle(in, BitshuffleSettings(filter), out);
    case fletcher32_id:
      in = check_fletcher32(in);
      copy_all(in, room_for(in.size(), out));
      return in.size();
    default:
      unshuffle(in, parameter(filter, 0), room_for(in.size(), out));
      return in.size();
  }
}

void decode(std::span<Filter const> filters, std::uint32_t skipped, In stored, Out out) {
  std::vector<Filter const*> applied;
  for (std::size_t i = 0; i < filters.size(); ++i) {
    if ((skipped >> i & 1U) == 0) applied.push_back(&filters[i]);
  }
  if (applied.empty()) return copy_all(stored, out);

  // All steps but the last alternate between two spare buffers.
  std::size_t const room = most_encoded(out.size());
  std::array<std::unique_ptr<std::byte[]>, 2> spares;
  for (std::size_t i = applied.size() - 1; i > 0; --i) {
    auto& spare = spares[i % 2];
    if (!spare) spare = std::make_unique_for_overwrite<std::byte[]>(room);
    stored = In(spare.get(), undo(*applied[i], stored, {spare.get(), room}));
  }
  expect(undo(*applied.front(), stored, out) == out.size(), "its size is wrong");
}

}  // namespace thresher::io::codecs
