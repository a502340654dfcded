#pragma once

#include <thresher/core/detail/team.hpp>

namespace thresher::codecs {

/// Is a team of one warp, as the decoders want it.
template <class Exec>
struct TeamWarp {
  static constexpr int lanes = detail::tuned<Exec>(32, 1);
  int lane;

  KOKKOS_FORCEINLINE_FUNCTION static void synchronise() { detail::synchronise_warp(); }
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t ballot(bool flag) { return detail::ballot(flag); }
  KOKKOS_FORCEINLINE_FUNCTION static int shuffle(int value, int source) { return detail::shuffle(value, source); }
  KOKKOS_FORCEINLINE_FUNCTION static int highest_bit(std::uint32_t bits) { return detail::highest_bit(bits); }
  KOKKOS_FORCEINLINE_FUNCTION static void prefetch(void const* address) { detail::prefetch_nearby(address); }
};

}  // namespace thresher::codecs
