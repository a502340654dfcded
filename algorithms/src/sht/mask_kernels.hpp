#pragma once

// These kernels multiply maps by masks and by their derivatives.

#include "sht/each_row.hpp"
#include "sht/prepare_kernels.hpp"

namespace thresher::detail {

/// Writes maps in RING order, times the mask of each row. It counts the pixels that are missing where that is not 0,
/// and as FindRefused does, those that are not finite.
struct ApplyMasks {
  StoredMaps stored;
  /// The rows from this one on are Q and U.
  Index first_polarised;
  double const* temperature_mask;
  double const* polarisation_mask;
  double* out;
  double* unmasked;  // gets Q and U as they are, unless it is null
  Index* found;      // what FindRefused finds, and then the count of unseen pixels

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int patch, Share const& share) const {
    sht::Preparation const& rule = stored.rule;
    Index const pixels = stored.maps.length;
    Index not_finite = 0;
    Index from_end = 0;
    Index unseen = 0;
    stored.each(patch, share, [&](Index row, Index i, Index ring, double value, double /*weight*/) {
      double const weight = (row < first_polarised ? temperature_mask : polarisation_mask)[ring - row * pixels];
      bool const is_unseen = rule.hides(row, value, 1);
      bool const is_broken = !is_unseen && !sht::Preparation::is_finite(value);
      unseen += is_unseen && weight != 0 ? 1 : 0;
      not_finite += is_broken && weight != 0 ? 1 : 0;
      if (is_broken && weight != 0) from_end = max(from_end, stored.maps.count * pixels - i);
      double const seen = is_unseen || is_broken ? 0 : rule.flips_u && row == first_polarised + 1 ? -value : value;
      out[ring] = seen * weight;
      if (unmasked != nullptr && row >= first_polarised) unmasked[ring - first_polarised * pixels] = seen;
    });
    if (not_finite > 0) add_atomically(found[0], not_finite);
    if (not_finite > 0) Kokkos::atomic_fetch_max(found + 1, from_end);
    if (unseen > 0) add_atomically(found[2], unseen);
  }
};

/// Gives a + `factor` b.
struct AddScaled {
  double factor;
  KOKKOS_FORCEINLINE_FUNCTION double operator()(double a, double b) const { return a + factor * b; }
};

/// Gives a b.
struct MultiplyMaps {
  KOKKOS_FORCEINLINE_FUNCTION double operator()(double a, double b) const { return a * b; }
};

/// Gives a b + `sign` c d, which is either part of a complex product.
struct AddProducts {
  double sign;
  KOKKOS_FORCEINLINE_FUNCTION double operator()(double a, double b, double c, double d) const {
    return a * b + sign * c * d;
  }
};

}  // namespace thresher::detail
