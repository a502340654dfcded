#pragma once

// A warp decodes one compressed piece: all its lanes parse the same bytes, and each copies its share. The decoders need
// no Kokkos, so that the fuzzer can run them too. They take a Warp, which has `lanes` and `lane`, and `synchronise`,
// `ballot`, `shuffle`, `highest_bit` and `prefetch` as core/detail/intrinsics.hpp describes them.

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define THRESHER_DECODER __host__ __device__ __forceinline__
#else
#define THRESHER_DECODER inline
#endif

namespace thresher::codecs {

/// Reads compressed bytes as bits, lowest first. It loads aligned words, so the 4 bytes before them and the 8 after
/// them must be readable too. A position beyond either end gives some bits, so a decoder may check it afterwards.
class Bits {
 public:
  THRESHER_DECODER Bits(std::uint8_t const* bytes, int size)
      : skipped_(static_cast<int>(reinterpret_cast<std::uintptr_t>(bytes) % 4)),
        last_((skipped_ + size) / 4),
        words_(reinterpret_cast<Word const*>(bytes - skipped_)) {}

  /// Returns the position of a byte's lowest bit.
  THRESHER_DECODER int start_of(int byte) const { return 8 * (skipped_ + byte); }
  /// Returns the first byte that has no bit before `position`.
  THRESHER_DECODER int byte_after(int position) const { return (position + 7) / 8 - skipped_; }

  THRESHER_DECODER std::uint32_t const* word_of(int position) const {
    auto const index = static_cast<unsigned>(position) / 32;
    return words_ + (index < static_cast<unsigned>(last_) ? index : last_);
  }

  /// Returns the 32 bits from `position` on.
  THRESHER_DECODER std::uint32_t at(int position) const {
    Word const* const word = word_of(position);
    return static_cast<std::uint32_t>((std::uint64_t{word[1]} << 32 | word[0]) >> (position & 31));
  }
  /// Returns fewer than 32.
  THRESHER_DECODER int at(int position, int count) const {
    return static_cast<int>(at(position) & ((1U << count) - 1));
  }

 private:
  using Word = std::uint32_t;

  int skipped_;
  int last_;
  Word const* words_;
};

/// Runs work that cannot be shared on the first lane, between two barriers. All lanes get what it returns.
template <class Warp, class Work>
THRESHER_DECODER int on_first_lane(Warp const& warp, Work const& work) {
  warp.synchronise();
  int const result = warp.lane == 0 ? static_cast<int>(work()) : 0;
  warp.synchronise();
  return warp.shuffle(result, 0);
}

}  // namespace thresher::codecs
