#pragma once

// This is the arithmetic of one pixel. No product is left for a compiler to fuse or not, so every backend gives the
// same bits.

#include "clusters/types.hpp"

#include <thresher/core/detail/elementary.hpp>

namespace thresher::detail {

/// Stands for a sample that takes no part, and for the state of a pixel without a pedestal. Any test on it fails.
template <class Real>
inline constexpr Real absent = std::numeric_limits<Real>::quiet_NaN();

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION bool is_present(Real value) {
  return value == value;  // NOLINT(misc-redundant-expression)
}

/// Returns a || b without the short cut, which would be a branch.
KOKKOS_FORCEINLINE_FUNCTION bool either(bool a, bool b) {
  return a | b;
}  // NOLINT(clang-diagnostic-bitwise-instead-of-logical)

/// JUNGFRAU's samples keep their gain stage above this many bits.
inline constexpr int stage_shift = 14;

/// Keeps a running average over N samples.
template <class Real>
struct Averaging {
  Real n;
  Real inverse;

  explicit Averaging(int frames) : n(static_cast<Real>(frames)), inverse(1 / n) {}

  /// Returns sum / N with the rounding of a division, at a fraction of its cost. Exact ties in the data then stay ties.
  KOKKOS_FORCEINLINE_FUNCTION Real mean(Real sum) const {
    Real const estimate = sum * inverse;
    return fused(fused(-estimate, n, sum), inverse, estimate);
  }

  KOKKOS_FORCEINLINE_FUNCTION Real variance(Real mean_sample, Real squares) const {
    return max(fused(-mean_sample, mean_sample, mean(squares)), Real{0});
  }

  KOKKOS_FORCEINLINE_FUNCTION Real next_sum(Real sum, Real x) const { return sum + (x - mean(sum)); }
  KOKKOS_FORCEINLINE_FUNCTION Real next_squares(Real squares, Real x) const {
    return squares + fused(x, x, -mean(squares));
  }
};

/// Returns the bits of sample `i` of a frame.
template <SampleType Type>
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t sample_bits(char const* frame, int i) {
  if constexpr (Type == SampleType::uint16) return reinterpret_cast<std::uint16_t const*>(frame)[i];
  if constexpr (Type == SampleType::uint32) return reinterpret_cast<std::uint32_t const*>(frame)[i];
  return same_bits<std::uint32_t>(reinterpret_cast<float const*>(frame)[i]);
}

template <SampleType Type>
using SampleBits = std::conditional_t<Type == SampleType::uint16, std::uint16_t, std::uint32_t>;

/// Returns the sample with those bits, less `origin`.
template <SampleType Type, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real sample_value(std::uint32_t bits, Real origin) {
  if constexpr (Type == SampleType::uint16) return static_cast<Real>(static_cast<std::int32_t>(bits)) - origin;
  if constexpr (Type == SampleType::uint32) return static_cast<Real>(static_cast<double>(bits) - origin);
  auto const value = same_bits<float>(bits);
  return math::fabs(value) <= std::numeric_limits<float>::max() ? value - origin : absent<Real>;
}

/// Calls `work` with the type as a compile-time constant.
template <class Work>
KOKKOS_FORCEINLINE_FUNCTION void with_sample_type(SampleType type, Work const& work) {
  if (type == SampleType::uint16) return work(std::integral_constant<SampleType, SampleType::uint16>{});
  if (type == SampleType::uint32) return work(std::integral_constant<SampleType, SampleType::uint32>{});
  work(std::integral_constant<SampleType, SampleType::float32>{});
}

/// Returns x |x|, which orders as x does. Comparing these saves the noise its square root.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real signed_square(Real x) {
  return x * math::fabs(x);
}

/// Points to the four arrays of a pedestal.
template <class Real>
struct PixelArrays {
  Real* sum;
  Real* squares;
  Real* mean;
  Real* variance;
};

/// Says where the samples of a launch come from.
template <class Real>
struct SampleStack {
  char const* frames;
  Index frame_bytes;
  SampleType type;
  int least_padding;   // see RawFrames
  Real const* origin;  // read only for float

  KOKKOS_FORCEINLINE_FUNCTION char const* frame(int f) const { return frames + f * frame_bytes; }
  KOKKOS_FORCEINLINE_FUNCTION Real origin_of(int pixel) const { return sizeof(Real) == 4 ? origin[pixel] : 0; }

  /// Returns the sample that has every bit set.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t all_ones() const {
    return type == SampleType::uint16 ? 0xFFFF : 0xFFFFFFFF;
  }

  /// Says whether a pixel of frame `f` lies in a stretch of padding. This is slow, so it is asked only near a sample
  /// that has every bit set.
  KOKKOS_FORCEINLINE_FUNCTION bool is_padding(int f, int pixel, int cols) const {
    auto const is_set = [&](int i) {
      return all_ones() == (type == SampleType::uint16 ? sample_bits<SampleType::uint16>(frame(f), i)
                                                       : sample_bits<SampleType::uint32>(frame(f), i));
    };
    if (!is_set(pixel)) return false;
    int const least = min(least_padding, cols);
    int const col = pixel % cols;
    int run = 0;
    THRESHER_KEEP_LOOP
    for (int i = max(1 - least, -col); i < min(least, cols - col) && run < least; ++i) {
      run = is_set(pixel + i) ? run + 1 : 0;
    }
    return run == least;
  }
};

}  // namespace thresher::detail
