// Sound chunks from the real plugins are read in tests/apps/cli. These are about damaged ones.

#include "codecs/filters.hpp"

#include <gtest/gtest.h>
#include <lz4.h>

#include <algorithm>
#include <random>

namespace thresher::tests {
namespace {

using io::codecs::Filter;
using Bytes = std::vector<std::byte>;

constexpr std::size_t block_bytes = 256;
constexpr std::size_t chunk_bytes = 3 * block_bytes;

void put_big_endian(Bytes& out, std::uint64_t value, int bytes) {
  for (int i = bytes - 1; i >= 0; --i) out.push_back(static_cast<std::byte>(value >> (8 * i)));
}

/// Bytes with all bits set are the same shuffled, so this is a sound chunk of either LZ4 filter.
Bytes chunk_of_ones() {
  std::vector<char> const ones(block_bytes, -1);
  Bytes packed(LZ4_compressBound(block_bytes));
  packed.resize(LZ4_compress_default(ones.data(), reinterpret_cast<char*>(packed.data()), block_bytes,
                                     static_cast<int>(packed.size())));
  Bytes chunk;
  put_big_endian(chunk, chunk_bytes, 8);
  put_big_endian(chunk, block_bytes, 4);
  for (std::size_t done = 0; done < chunk_bytes; done += block_bytes) {
    put_big_endian(chunk, packed.size(), 4);
    chunk.insert(chunk.end(), packed.begin(), packed.end());
  }
  return chunk;
}

class Lz4Filters : public testing::TestWithParam<Filter> {
 protected:
  /// Whether it decodes. Either way the bytes around the output must be spared.
  static bool decodes(Bytes const& chunk, Bytes* result = nullptr) {
    constexpr std::size_t guard = 1024;
    Bytes memory(chunk_bytes + 2 * guard);
    auto const out = std::span(memory).subspan(guard, chunk_bytes);
    bool sound = true;
    try {
      decode(std::span(&GetParam(), 1), 0, chunk, out);
    } catch (std::runtime_error const&) {
      sound = false;
    }
    if (result != nullptr) result->assign(out.begin(), out.end());
    std::ranges::fill(out, std::byte{0});
    EXPECT_EQ(memory, Bytes(memory.size()));
    return sound;
  }
};

INSTANTIATE_TEST_SUITE_P(Each, Lz4Filters, testing::Values(Filter{32004, {}}, Filter{32008, {0, 3, 4, 0, 2}}),
                         [](auto const& test) { return test.param.name(); });

TEST_P(Lz4Filters, RefuseEveryTruncation) {
  Bytes chunk = chunk_of_ones();
  Bytes result;
  ASSERT_TRUE(decodes(chunk, &result));
  EXPECT_EQ(result, Bytes(chunk_bytes, std::byte{255}));
  while (!chunk.empty()) {
    chunk.pop_back();
    EXPECT_FALSE(decodes(chunk)) << chunk.size();
  }
}

TEST_P(Lz4Filters, StayWithinTheirBuffersOnRandomDamage) {
  std::mt19937 engine(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Bytes chunk = chunk_of_ones();
    chunk[engine() % chunk.size()] = static_cast<std::byte>(engine());
    refused += decodes(chunk) ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace thresher::tests
