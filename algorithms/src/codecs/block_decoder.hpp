#pragma once

// These functions undo LZ4 and bitshuffle for one block.

#include "codecs/lz4_decoder.hpp"

namespace thresher::codecs {

/// Transposes 8 x 8 bits, of which each byte is a row, by swapping ever larger blocks across the diagonal.
THRESHER_DECODER std::uint64_t transposed(std::uint64_t bits) {
  auto const swap = [&](int distance, std::uint64_t mask) {
    std::uint64_t const difference = (bits ^ bits >> distance) & mask;
    bits ^= difference ^ difference << distance;
  };
  swap(7, 0x00AA00AA00AA00AA);
  swap(14, 0x0000CCCC0000CCCC);
  swap(28, 0x00000000F0F0F0F0);
  return bits;
}

/// Joins 8 `Width` rows, each with one bit of `groups` x 8 numbers, into those numbers.
template <int Width, class Warp>
THRESHER_DECODER void join_bit_rows(Warp const& warp, std::uint8_t const* rows, int groups,
                                    std::uint8_t* __restrict out) {
  bool const is_aligned = reinterpret_cast<std::uintptr_t>(out) % 8 == 0;
  for (int group = warp.lane; group < groups; group += Warp::lanes) {
    std::uint64_t words[Width] = {};
    for (int byte = 0; byte < Width; ++byte) {
      std::uint64_t square = 0;
      for (int bit = 0; bit < 8; ++bit) square |= std::uint64_t{rows[(8 * byte + bit) * groups + group]} << 8 * bit;
      square = transposed(square);
      for (int number = 0, at = byte; number < 8; ++number, at += Width)
        words[at / 8] |= (square >> 8 * number & 0xFF) << at % 8 * 8;
    }
    std::uint8_t* const numbers = out + std::int64_t{8} * Width * group;
    if (is_aligned) {
      for (int w = 0; w < Width; ++w) reinterpret_cast<std::uint64_t*>(numbers)[w] = words[w];
    } else {
      for (int at = 0; at < 8 * Width; ++at) numbers[at] = static_cast<std::uint8_t>(words[at / 8] >> at % 8 * 8);
    }
  }
}

/// Unpacks a PackedBlock through `rows`, which has room for its `bytes`. Returns false if it is damaged.
template <class Warp>
THRESHER_DECODER bool unpack_block(Warp const& warp, std::uint8_t const* in, int stored_bytes, int width,
                                   std::uint8_t* rows, std::uint8_t* out, int bytes) {
  int const groups = bytes / (8 * width);
  if (groups == 0) {
    for (int i = warp.lane; i < bytes; i += Warp::lanes) out[i] = in[i];
    return true;
  }
  if (!decode_lz4_to_scratch(warp, in, stored_bytes, rows, bytes)) return false;
  warp.synchronise();
  if (width == 1) join_bit_rows<1>(warp, rows, groups, out);
  if (width == 2) join_bit_rows<2>(warp, rows, groups, out);
  if (width == 4) join_bit_rows<4>(warp, rows, groups, out);
  if (width == 8) join_bit_rows<8>(warp, rows, groups, out);
  return true;
}

}  // namespace thresher::codecs
