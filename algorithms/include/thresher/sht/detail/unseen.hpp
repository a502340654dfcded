#pragma once

// Kernels for maps on the device whose pixels are not all measurements.

#include <thresher/core/detail/backend.hpp>

#include <cfloat>

namespace thresher::detail {

/// Whether a pixel is HEALPix's mark for missing data, to within healpy's tolerance.
KOKKOS_FORCEINLINE_FUNCTION bool is_unseen(double pixel, double unseen) {
  return pixel >= unseen * (1 + 1e-5) && pixel <= unseen * (1 - 1e-5);
}

/// Gives `otherwise`, or `instead` where `pixel` is unseen.
struct WhereUnseen {
  double unseen;
  double instead;

  template <class Pixel, class T>
  KOKKOS_FORCEINLINE_FUNCTION T operator()(Pixel pixel, T otherwise) const {
    return is_unseen(pixel, unseen) ? static_cast<T>(instead) : otherwise;
  }
};

/// A reduction that counts the pixels which a transform cannot take as they are.
struct CountOddPixels {
  struct Value {
    Index unseen;
    Index not_finite;
  };

  double unseen;

  KOKKOS_FORCEINLINE_FUNCTION Value identity() const { return {0, 0}; }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Value& sum, double pixel) const {
    sum.unseen += is_unseen(pixel, unseen) ? 1 : 0;
    sum.not_finite += pixel >= -DBL_MAX && pixel <= DBL_MAX ? 0 : 1;
  }
  KOKKOS_FORCEINLINE_FUNCTION void join(Value& sum, Value const& other) const {
    sum.unseen += other.unseen;
    sum.not_finite += other.not_finite;
  }
  KOKKOS_FORCEINLINE_FUNCTION Value finish(Value const& sum) const { return sum; }
};

}  // namespace thresher::detail
