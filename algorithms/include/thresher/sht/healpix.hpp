#pragma once

// These functions follow HEALPix's numbering of pixels (Gorski et al. 2005).

#include <cmath>
#include <cstdint>

namespace thresher::sht {

/// Returns 0 unless there are 12 nside^2 `pixels`.
inline int nside_of(std::int64_t pixels) {
  auto const nside = pixels > 0 ? std::llround(std::sqrt(static_cast<double>(pixels) / 12)) : 0;
  return 12 * nside * nside == pixels ? static_cast<int>(nside) : 0;
}

/// Packs every second bit together.
constexpr int even_bits(std::uint32_t bits) {
  bits &= 0x55555555;
  bits = (bits | bits >> 1) & 0x33333333;
  bits = (bits | bits >> 2) & 0x0F0F0F0F;
  bits = (bits | bits >> 4) & 0x00FF00FF;
  return static_cast<int>((bits | bits >> 8) & 0xFFFF);
}

/// Converts a number for nside = 2^`order`. Within a base pixel, the nested number interleaves two coordinates from its
/// southern corner.
constexpr int ring_from_nested(int order, int nested) {
  int const nside = 1 << order;
  int const face = nested >> 2 * order;
  auto const inside = static_cast<std::uint32_t>(nested) & ((1U << 2 * order) - 1);
  int const x = even_bits(inside);
  int const y = even_bits(inside >> 1);
  int const ring = (face / 4 + 2) * nside - x - y - 1;  // from 1
  int const from_pole = ring < 2 * nside ? ring : 4 * nside - ring;
  int const quarter = from_pole < nside ? from_pole : nside;
  int const first = ring < nside       ? 2 * ring * (ring - 1)
                    : ring > 3 * nside ? 12 * nside * nside - 2 * from_pole * (from_pole + 1)
                                       : 2 * nside * (nside - 1) + (ring - nside) * 4 * nside;
  // The longitude in half pixels. The equatorial base pixels are centred on multiples of 90 degrees.
  int const half_steps = (2 * (face % 4) + (face / 4 == 1 ? 0 : 1)) * quarter + x - y;
  return first + (half_steps < 0 ? half_steps + 8 * quarter : half_steps) / 2;
}

}  // namespace thresher::sht
