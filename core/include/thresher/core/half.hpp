#pragma once

#include <bit>
#include <cstdint>

namespace thresher {

/// Returns the value of the float16 that has these bits. Kernels may call it too.
constexpr float float_from_half(std::uint16_t bits) {
  std::uint32_t const magnitude = bits & 0x7FFFU;
  // Moved into a float's fields, a finite value is too small by the difference of the exponents' biases.
  float const value = magnitude < 0x7C00U ? std::bit_cast<float>(magnitude << 13) * 0x1p112F
                                          : std::bit_cast<float>(magnitude << 13 | 0x7F800000U);
  return bits == magnitude ? value : -value;
}

}  // namespace thresher
