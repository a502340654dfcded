// The first byte chooses the filters and the second the size. Any chunk after them decodes or is refused.

#include "codecs/filters.hpp"
#include "fuzz/targets.hpp"

#include <lz4.h>

#include <array>

namespace thresher::tests::fuzz {
namespace {

using io::codecs::Filter;

constexpr int block_bytes = 64;

bool decode(std::string const& bytes) {
  std::array<std::vector<Filter>, 9> const choices{{{{32004, {}}},
                                                    {{32008, {0, 3, 4, 0, 2}}},
                                                    {{32008, {0, 3, 2, 16, 2}}},
                                                    {{32008, {0, 3, 8, 0, 0}}},
                                                    {{2, {4}}, {32000, {}}},
                                                    {{2, {3}}, {1, {}}},
                                                    {{32000, {}}, {3, {}}},
                                                    {{3, {}}, {2, {2}}, {32004, {}}},
                                                    {{1, {}}, {32008, {0, 3, 1, 0, 2}}}}};
  if (bytes.size() < 2) return false;
  // Copies of their own, so that a sanitizer sees both ends.
  auto const stored = std::as_bytes(std::span(bytes)).subspan(2);
  std::vector<std::byte> const chunk(stored.begin(), stored.end());
  std::vector<std::byte> out(4 * static_cast<unsigned char>(bytes[1]));
  try {
    io::codecs::decode(choices[static_cast<unsigned char>(bytes[0]) % choices.size()], 0, chunk, out);
    return true;
  } catch (std::runtime_error const&) {
    return false;
  }
}

std::string big_endian(int value, int bytes) { return std::string(bytes - 1, '\0') + static_cast<char>(value); }

/// Two blocks, which suit either LZ4 filter.
std::string stored_chunk(char filters) {
  std::string const block(block_bytes, 'a');
  std::string packed(LZ4_compressBound(block_bytes), ' ');
  int const size = LZ4_compress_default(block.data(), packed.data(), block_bytes, static_cast<int>(packed.size()));
  std::string const framed = big_endian(size, 4) + packed.substr(0, size);
  return std::string{filters, block_bytes / 2} + big_endian(2 * block_bytes, 8) + big_endian(block_bytes, 4) + framed +
         framed;
}

}  // namespace

Target chunks() { return {"chunks", decode, {stored_chunk(0), stored_chunk(1), stored_chunk(2)}}; }

}  // namespace thresher::tests::fuzz
