#pragma once

// These functions undo LZ4's block format.

#include "codecs/sequences.hpp"

namespace thresher::codecs {

/// Adds LZ4's extra bytes to a `length` of 15, and returns false if the block ends among them.
THRESHER_DECODER bool extend_length(std::uint8_t const* in, int size, int& next, int& length) {
  for (int more = length == 15 ? 255 : 0; more == 255; length += more) {
    if (next == size) return false;
    more = in[next++];
  }
  return true;
}

/// Calls `use` with each Sequence, whose literals lie in the input. Returns false unless the `size` bytes at `in` are a
/// block of exactly `bytes`. `size` must be below 2^23, so that no length overflows.
template <class Use>
THRESHER_DECODER bool parse_lz4(std::uint8_t const* __restrict in, int size, int bytes, Use const& use) {
  // By the format, the last match starts and ends at least this far from the end.
  constexpr int last_start = 12;
  constexpr int last_end = 5;
  for (int next = 0, done = 0; next < size;) {
    int const token = in[next++];
    Sequence own{done, 0, token >> 4};
    if (!extend_length(in, size, next, own.literals) || own.literals > size - next || own.literals > bytes - done)
      return false;
    own.from = next;
    next += own.literals;
    done += own.literals;
    if (next < size) {
      if (size - next < 2 || bytes - done < last_start) return false;
      own.offset = in[next] | in[next + 1] << 8;
      next += 2;
      own.match = token & 15;
      if (!extend_length(in, size, next, own.match)) return false;
      own.match += 4;
      if (own.offset == 0 || own.offset > done || own.match > bytes - last_end - done) return false;
      done += own.match;
    }
    use(own);
    if (own.match == 0) return done == bytes;
  }
  return false;
}

/// Decodes a block to global memory.
template <class Warp>
THRESHER_DECODER bool decode_lz4(Warp const& warp, std::uint8_t const* in, int size, std::uint8_t* out, int bytes) {
  SequenceQueue queue(warp, in, out);
  auto const add = [&](Sequence const& sequence) {
    warp.prefetch(in + (sequence.from + 256 < size ? sequence.from + 256 : 0));
    queue.add(sequence);
  };
  return parse_lz4(in, size, bytes, add) && queue.flush();
}

/// Decodes a block to the team's scratch, which is so near that the whole warp takes each sequence at once.
template <class Warp>
THRESHER_DECODER bool decode_lz4_to_scratch(Warp const& warp, std::uint8_t const* __restrict in, int size,
                                            std::uint8_t* out, int bytes) {
  return parse_lz4(in, size, bytes, [&](Sequence const& own) {
    for (int i = warp.lane; i < own.literals; i += Warp::lanes) out[own.to + i] = in[own.from + i];
    warp.synchronise();
    // A match that overlaps itself repeats its first `offset` bytes, so no lane waits for another's.
    bool const repeats = own.match > own.offset;
    int const start = own.to + own.literals;
    for (int i = warp.lane; i < own.match; i += Warp::lanes)
      out[start + i] = out[start - own.offset + (repeats ? static_cast<unsigned>(i) % own.offset : i)];
  });
}

}  // namespace thresher::codecs
