#pragma once

// These functions undo LZ4 and bitshuffle for one block. A warp shares the work: all its lanes parse the same bytes,
// and each copies its share. They need no Kokkos, so that the fuzzer can run them too.

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define THRESHER_DECODER __host__ __device__ __forceinline__
#else
#define THRESHER_DECODER inline
#endif

namespace thresher::codecs {

/// Adds LZ4's extra bytes to a `length` of 15, and returns false if the block ends among them.
THRESHER_DECODER bool extend_length(std::uint8_t const* in, int size, int& next, int& length) {
  for (int more = length == 15 ? 255 : 0; more == 255; length += more) {
    if (next == size) return false;
    more = in[next++];
  }
  return true;
}

/// Returns false unless the `size` bytes at `in` are an LZ4 block of exactly `bytes`. `size` must be below 2^23, so
/// that no length overflows. A Warp has `lanes`, `lane` and `synchronise()`.
template <class Warp>
THRESHER_DECODER bool decode_lz4(Warp const& warp, std::uint8_t const* __restrict in, int size, std::uint8_t* out,
                                 int bytes) {
  // By the format, the last match starts and ends at least this far from the end.
  constexpr int last_start = 12;
  constexpr int last_end = 5;
  for (int next = 0, done = 0; next < size;) {
    int const token = in[next++];
    int literals = token >> 4;
    if (!extend_length(in, size, next, literals) || literals > size - next || literals > bytes - done) return false;
    for (int i = warp.lane; i < literals; i += Warp::lanes) out[done + i] = in[next + i];
    next += literals;
    done += literals;
    if (next == size) return done == bytes;

    if (size - next < 2 || bytes - done < last_start) return false;
    int const offset = in[next] | in[next + 1] << 8;
    next += 2;
    int match = token & 15;
    if (!extend_length(in, size, next, match)) return false;
    match += 4;
    if (offset == 0 || offset > done || match > bytes - last_end - done) return false;
    warp.synchronise();
    // A match that overlaps itself repeats its first `offset` bytes, so no lane waits for another's.
    bool const repeats = match > offset;
    for (int i = warp.lane; i < match; i += Warp::lanes)
      out[done + i] = out[done - offset + (repeats ? static_cast<unsigned>(i) % offset : i)];
    done += match;
  }
  return false;
}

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
  if (!decode_lz4(warp, in, stored_bytes, rows, bytes)) return false;
  warp.synchronise();
  if (width == 1) join_bit_rows<1>(warp, rows, groups, out);
  if (width == 2) join_bit_rows<2>(warp, rows, groups, out);
  if (width == 4) join_bit_rows<4>(warp, rows, groups, out);
  if (width == 8) join_bit_rows<8>(warp, rows, groups, out);
  return true;
}

}  // namespace thresher::codecs

#undef THRESHER_DECODER
