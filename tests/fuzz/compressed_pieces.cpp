// The first byte chooses the codec, and the next two the size. The device's decoder either declines the rest, or gives
// what the codec's own library gives.

#include "codecs/lz4_decoder.hpp"
#include "codecs/zlib_decoder.hpp"
#include "codecs/zstd_decoder.hpp"
#include "fuzz/one_lane.hpp"
#include "fuzz/targets.hpp"
#include "support/compressed.hpp"

namespace thresher::tests::fuzz {
namespace {

bool decode_piece(std::string const& text) {
  if (text.size() < 4) return false;
  auto const byte_at = [&](int place) { return static_cast<unsigned char>(text[place]); };
  auto const codec = static_cast<Codec>(1 + byte_at(0) % 3);
  int const bytes = 1 + byte_at(1) + 256 * byte_at(2);
  auto const size = static_cast<int>(text.size() - 3);
  // These have no more room than the decoders are promised, so that a sanitizer sees both ends.
  int const skipped = byte_at(0) / 3 % 4;
  std::vector<std::uint8_t> stored(skipped + size + 8);
  std::uint8_t const* const in = &stored[skipped];
  std::copy(text.begin() + 3, text.end(), &stored[skipped]);
  std::vector<std::uint8_t> found(bytes);
  std::vector<std::uint8_t> spare(bytes);
  codecs::ZlibTables zlib;
  codecs::ZstdTables zstd;
  bool const is_accepted =
      codec == Codec::zlib   ? codecs::ZlibDecoder(OneLane{}, zlib, in, size, found.data(), bytes).run()
      : codec == Codec::zstd ? codecs::ZstdDecoder(OneLane{}, zstd, in, size, found.data(), bytes, spare.data()).run()
                             : codecs::decode_lz4(OneLane{}, in, size, found.data(), bytes);
  if (is_accepted)
    expect(unpacked_by_library(codec, text.substr(3), bytes) == std::string(found.begin(), found.end()),
           "the decoders differ");
  return is_accepted;
}

}  // namespace

Target compressed_pieces() {
  Target target{"compressed_pieces", decode_piece, {}};
  for (char kind = 0; kind < 12; ++kind) {
    auto const pages = static_cast<char>(kind * kind / 8);
    target.samples.push_back(std::string{kind, 99, pages} + packed_by_library(static_cast<Codec>(1 + kind % 3),
                                                                              mixed_runs(100 + 256 * pages, kind),
                                                                              kind));
  }
  return target;
}

}  // namespace thresher::tests::fuzz
