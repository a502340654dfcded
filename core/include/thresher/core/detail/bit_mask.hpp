#pragma once

// A cut keeps one bit for each object in a team's scratch. The objects are read in stored order at full bandwidth, and
// each event then looks at its own bits.

#include <thresher/core/detail/team.hpp>

#include <array>

namespace thresher::detail {

template <class Lane>
inline constexpr auto single_bits = [] {
  std::array<Lane, 32> bits{};
  for (int k = 0; k < 32; ++k) bits[k] = Lane{1} << k;
  return bits;
}();

/// Holds the bits of up to `Capacity` objects.
template <int Capacity>
struct BitMask {
  static_assert(Capacity % 32 == 0);
  std::uint32_t words[Capacity / 32 + 2];

  /// Sets bit i to keep(i) for i in [0, size), with 0 < size <= Capacity. A barrier must follow.
  template <class TeamType, class Keep>
  KOKKOS_FORCEINLINE_FUNCTION void fill(TeamType const& team, int size, Keep const& keep) {
    int const used = (size + 31) / 32;
    if (team.rank() == 0) words[used] = words[used + 1] = 0;
    if constexpr (TeamType::lanes == 32) {
      constexpr int depth = 8;
      for (int word = team.warp() * depth; word < used; word += TeamType::warps * depth) {
        // Repeating the last object instead of branching lets all the loads start together.
        bool kept[depth];
        THRESHER_UNROLL
        for (int d = 0; d < depth; ++d) kept[d] = keep(min((word + d) * 32 + team.lane(), size - 1));
        std::uint32_t mine = 0;
        THRESHER_UNROLL
        for (int d = 0; d < depth; ++d) {
          std::uint32_t const votes = ballot(kept[d]);
          if (team.lane() == d) mine = votes;
        }
        if (team.lane() < min(depth, used - word)) words[word + team.lane()] = mine;
      }
    } else {
      for (int word = 0; word < size / 32; ++word) words[word] = gather(keep, word * 32, 32);
      if (size % 32 != 0) words[size / 32] = gather(keep, size / 32 * 32, size % 32);
    }
  }

  /// The bits of [begin, end), or the first 32 of them, with 0 <= begin <= end <= size.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t bits(int begin, int end) const {
    std::uint64_t const both = std::uint64_t{words[(begin >> 5) + 1]} << 32 | words[begin >> 5];
    return static_cast<std::uint32_t>(both >> (begin & 31) & ((std::uint64_t{1} << min(end - begin, 32)) - 1));
  }

 private:
  template <class Keep>
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t gather(Keep const& keep, int first, [[maybe_unused]] int count) {
    keep.prefetch_beyond(first);
    // As wide as the values that are tested, and with a table instead of shifts, this vectorises without packing.
    using Lane = typename Keep::Lane;
    Lane word = 0;
#ifndef __CUDA_ARCH__
#pragma omp simd reduction(| : word)
    for (int k = 0; k < count; ++k) word |= -static_cast<Lane>(keep(first + k)) & single_bits<Lane>[k];
#endif
    return static_cast<std::uint32_t>(word);
  }
};

}  // namespace thresher::detail
