#pragma once

// These kernels apply a Preparation to maps before their analysis, and undo it after smoothing.

#include "sht/modes.hpp"

#include <thresher/sht/recipe.hpp>

namespace thresher::detail {

/// This reduction counts the pixels which a transform cannot take as they are.
struct CountOddPixels {
  struct Value {
    Index marked;
    Index not_finite;
  };

  sht::Preparation rule;

  KOKKOS_FORCEINLINE_FUNCTION Value identity() const { return {0, 0}; }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Value& sum, double pixel) const {
    sum.marked += rule.is_marked(pixel) ? 1 : 0;
    sum.not_finite += sht::Preparation::is_finite(pixel) ? 0 : 1;
  }
  KOKKOS_FORCEINLINE_FUNCTION void join(Value& sum, Value const& other) const {
    sum.marked += other.marked;
    sum.not_finite += other.not_finite;
  }
  KOKKOS_FORCEINLINE_FUNCTION Value finish(Value const& sum) const { return sum; }
};

/// Walks over stored maps and their mask, whatever order each has. A row of the launch is a patch of the sky.
struct StoredMaps {
  static constexpr int patch = 4096;

  Matrix maps;
  sht::Preparation rule;
  double const* mask;  // or null
  bool mask_is_nested;
  int order;  // of the NESTED numbers, or -1 if nothing is NESTED

  int patches() const { return static_cast<int>(divide_up(maps.length, patch)); }

  /// Calls `visit(row, stored, ring, weight)` with each value's index as it is stored, and as it is in RING order.
  template <class Share, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each(int number, Share const& share, Visit const& visit) const {
    Index const first = Index{number} * patch;
    share.each(0, static_cast<int>(min<Index>(patch, maps.length - first)), [&](int i) {
      Index const nested = first + i;
      Index const ring = order < 0 ? nested : sht::ring_from_nested(order, static_cast<int>(nested));
      double const weight = mask == nullptr ? 1 : mask[mask_is_nested ? nested : ring];
      for (Index row = 0; row < maps.count; ++row)
        visit(row, row * maps.length + (rule.nested ? nested : ring), row * maps.length + ring, weight);
    });
  }
};

/// Writes the maps in RING order, as a transform needs them.
struct Prepare {
  StoredMaps stored;
  Matrix out;
  /// The first counts the values that are refused. The second says how far from the end the earliest of them lies.
  Index* refused;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int patch, Share const& share) const {
    sht::Preparation const& rule = stored.rule;
    stored.each(patch, share, [&](Index row, Index from, Index to, double weight) {
      double const value = stored.maps.real(from);
      bool const is_hidden = rule.hides(row, value, weight);
      if (!is_hidden && !sht::Preparation::is_finite(value)) {
        Kokkos::atomic_fetch_add(refused, Index{1});
        Kokkos::atomic_fetch_max(refused + 1, out.count * out.length - from);
      }
      bool const is_zero = is_hidden || (row == 0 && !rule.has_temperature);
      double const prepared = is_zero ? 0 : (value - (row == 0 ? rule.monopole : 0)) * weight;
      out.set(to, rule.flips_u && row == 2 ? -prepared : prepared);
    });
  }
};

/// Gives smoothed maps, which have the stored order already, their sign of U and their hidden pixels.
struct Restore {
  StoredMaps stored;
  Matrix out;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int patch, Share const& share) const {
    stored.each(patch, share, [&](Index row, Index i, Index /*ring*/, double weight) {
      if (stored.rule.hides(row, stored.maps.real(i), weight)) {
        out.set(i, sht::unseen);
      } else if (stored.rule.flips_u && row == 2) {
        out.set(i, -out.real(i));
      }
    });
  }
};

}  // namespace thresher::detail
