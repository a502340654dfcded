#pragma once

// These kernels apply a Preparation to maps before their analysis, and undo it after smoothing.

#include "sht/modes.hpp"

#include <thresher/sht/recipe.hpp>

namespace thresher::detail {

/// This reduction counts the pixels which a transform cannot take as they are.
struct CountOddPixels {
  using Value = sht::OddPixels;

  sht::Preparation rule;

  KOKKOS_FORCEINLINE_FUNCTION Value identity() const { return {0, 0}; }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Value& sum, double pixel) const { rule.count(sum, pixel); }
  KOKKOS_FORCEINLINE_FUNCTION void join(Value& sum, Value const& other) const {
    sum.marked += other.marked;
    sum.not_finite += other.not_finite;
  }
  KOKKOS_FORCEINLINE_FUNCTION Value finish(Value const& sum) const { return sum; }
};

/// Returns a mask's weights, or null if there is none. Throws unless it suits maps of so many pixels.
inline double const* weights_in(std::optional<Array> const& mask, Index pixels) {
  require(!mask || (mask->type == NumberType::of<double>() && mask->size() == pixels), "sht: the mask must be ", pixels,
          " values of float64");
  return mask ? static_cast<double const*>(mask->data) : nullptr;
}

/// Walks over stored maps and their mask, whatever order each has. A row of the launch is a patch of the sky.
struct StoredMaps {
  static constexpr int patch = 4096;

  Matrix maps;
  sht::Preparation rule;
  double const* mask;  // or null
  bool mask_is_nested;
  int order;  // of the NESTED numbers, or -1 to take all arrays in the order that they have

  /// Returns a faster walk for work that needs no index in RING order.
  StoredMaps as_stored() const {
    return {maps, rule, mask, mask_is_nested, mask == nullptr || mask_is_nested == rule.nested ? -1 : order};
  }
  int patches() const { return static_cast<int>(divide_up(maps.length, patch)); }

  /// Calls `visit(row, stored, ring, value, weight)` with each value's index as it is stored and in RING order.
  template <class Share, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each(int number, Share const& share, Visit const& visit) const {
    Index const first = Index{number} * patch;
    int const count = static_cast<int>(min<Index>(patch, maps.length - first));
    if (order >= 0) {
      return share.each(0, count, [&](int i) {
        Index const nested = first + i;
        Index const ring = sht::ring_from_nested(order, static_cast<int>(nested));
        double const weight = mask == nullptr ? 1 : mask[mask_is_nested ? nested : ring];
        for (Index row = 0; row < maps.count; ++row) {
          Index const stored = row * maps.length + (rule.nested ? nested : ring);
          visit(row, stored, row * maps.length + ring, maps.real(stored), weight);
        }
      });
    }
    // Each case has a loop of its own, which a CPU can vectorise.
    auto const walk = [&](auto const* values) {
      for (Index row = 0; row < maps.count; ++row) {
        Index const start = row * maps.length + first;
        if (mask == nullptr) {
          share.each(0, count, [&](int i) { visit(row, start + i, start + i, values[start + i], 1); });
        } else {
          share.each(0, count, [&](int i) { visit(row, start + i, start + i, values[start + i], mask[first + i]); });
        }
      }
    };
    maps.is_float ? walk(static_cast<float const*>(maps.data)) : walk(static_cast<double const*>(maps.data));
  }
};

/// Counts the values that are not finite and not hidden, and finds how far from the end the first of them lies.
struct FindRefused {
  StoredMaps stored;
  Index* found;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int patch, Share const& share) const {
    stored.each(patch, share, [&](Index row, Index i, Index /*ring*/, double value, double weight) {
      if (sht::Preparation::is_finite(value) || stored.rule.hides(row, value, weight)) return;
      Kokkos::atomic_fetch_add(found, Index{1});
      Kokkos::atomic_fetch_max(found + 1, stored.maps.count * stored.maps.length - i);
    });
  }
};

/// Writes the maps in RING order, as a transform needs them.
template <class Real>
struct Prepare {
  StoredMaps stored;
  Real* out;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int patch, Share const& share) const {
    sht::Preparation const& rule = stored.rule;
    stored.each(patch, share, [&](Index row, Index /*stored*/, Index ring, double value, double weight) {
      double const seen = (value - (row == 0 ? rule.monopole : 0)) * (row == 0 && !rule.has_temperature ? 0 : weight);
      out[ring] = static_cast<Real>((rule.flips_u && row == 2 ? -1 : 1) * (rule.hides(row, value, weight) ? 0 : seen));
    });
  }
};

/// Gives smoothed maps, which have the stored order already, their sign of U and their hidden pixels.
template <class Real>
struct Restore {
  StoredMaps stored;
  Real* out;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int patch, Share const& share) const {
    stored.each(patch, share, [&](Index row, Index i, Index /*ring*/, double value, double weight) {
      Real const seen = (stored.rule.flips_u && row == 2 ? -1 : 1) * out[i];
      out[i] = stored.rule.hides(row, value, weight) ? static_cast<Real>(sht::unseen) : seen;
    });
  }
};

}  // namespace thresher::detail
