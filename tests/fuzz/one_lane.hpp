#pragma once

#include <bit>
#include <cstdint>

namespace thresher::tests::fuzz {

/// Is a warp for the device's decoders. On the host that has one lane.
struct OneLane {
  static constexpr int lanes = 1;
  int lane = 0;

  static void synchronise() {}
  static std::uint32_t ballot(bool flag) { return flag ? 1 : 0; }
  static int shuffle(int value, int /*source*/) { return value; }
  static int highest_bit(std::uint32_t bits) { return 31 - std::countl_zero(bits); }
  static void prefetch(void const* /*address*/) {}
};

}  // namespace thresher::tests::fuzz
