// The first byte chooses the width and the second the size. The device's decoder either refuses the block after them,
// or gives what the host's decoder gives.

#include "codecs/block_decoder.hpp"
#include "codecs/filters.hpp"
#include "fuzz/one_lane.hpp"
#include "fuzz/targets.hpp"

#include <lz4.h>

namespace thresher::tests::fuzz {
namespace {

bool unpack(std::string const& text) {
  if (text.size() < 2) return false;
  unsigned const width = 1U << (text[0] & 3);
  unsigned const bytes = 8 * width * (1 + static_cast<unsigned char>(text[1]));
  // These have buffers of their own, so that a sanitizer sees both ends.
  std::vector<std::uint8_t> const stored(text.begin() + 2, text.end());
  std::vector<std::uint8_t> rows(bytes);
  std::vector<std::uint8_t> found(bytes);
  if (!codecs::unpack_block(OneLane{}, stored.data(), static_cast<int>(stored.size()), static_cast<int>(width),
                            rows.data(), found.data(), static_cast<int>(bytes))) {
    return false;
  }

  std::vector<std::uint8_t> chunk;
  for (std::size_t const word : std::initializer_list<std::size_t>{0, bytes, bytes, stored.size()}) {
    for (int const shift : {24, 16, 8, 0}) chunk.push_back(static_cast<std::uint8_t>(word >> shift));
  }
  chunk.insert(chunk.end(), stored.begin(), stored.end());
  std::vector<std::uint8_t> expected(bytes);
  io::codecs::undo({io::codecs::bitshuffle_id, {0, 3, width, 0, 2}}, std::as_bytes(std::span(chunk)),
                   std::as_writable_bytes(std::span(expected)));
  expect(found == expected, "the two decoders differ");
  return true;
}

std::string packed_sample(char log_width) {
  std::string rows;
  for (int i = 0; i < 512 << log_width; ++i) rows += static_cast<char>(i % 200 < 40 ? i * i / 7 : i / 300 * (i % 3));
  auto const size = static_cast<int>(rows.size());
  std::string packed(LZ4_compressBound(size), ' ');
  packed.resize(LZ4_compress_default(rows.data(), packed.data(), size, static_cast<int>(packed.size())));
  return std::string{log_width, 63} + packed;
}

}  // namespace

Target packed_blocks() { return {"packed_blocks", unpack, {packed_sample(0), packed_sample(1), packed_sample(3)}}; }

}  // namespace thresher::tests::fuzz
