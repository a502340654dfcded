#pragma once

// These steps surround a ring's FFT. A ring and its mirror image go through one complex transform, as north + i south.
// Rings of the grid's full length take a plain one. HEALPix's shorter rings have 4 r pixels, for every r: each is split
// into four transforms of length r, and those are convolutions with a chirp (Bluestein's) of a few common lengths.

#include "sht/modes.hpp"

#include <thresher/core/detail/repeat.hpp>

#include <numbers>

namespace thresher::detail {

/// Describes a ring and its mirror image.
struct RingPair {
  Index north_pixel;  // or -1 for a ring that a CAR map lacks
  Index south_pixel;
  Index work;    // where its transforms lie, on a GPU
  Index phases;  // where its `Phase`s begin
  Index filter;  // where the chirp's spectrum begins
  int ring;
  int mirror;
  int length;  // of a transform, unpadded
  int padded;
  int highest_order;
  bool shifted;  // by half a pixel
};

/// Holds the two phase factors for one index k of a ring.
struct Phase {
  Complex half_pixel;  // exp(i pi k / pixels)
  Complex chirp;       // exp(i pi k^2 / length)
};

/// Says how a CAR map holds a ring: only its first `count` pixels, which may run westwards. Other maps have no count.
struct CarColumns {
  int count = 0;
  bool run_west = false;

  /// Converts a column to its place in the transform, or the reverse.
  KOKKOS_FORCEINLINE_FUNCTION int swapped(int j, int length) const { return run_west && j > 0 ? length - j : j; }
};

/// Returns exp(i pi numerator / denominator)
KOKKOS_FORCEINLINE_FUNCTION Complex half_turns(Index numerator, int denominator) {
  Index const reduced = (numerator + denominator) % (2 * Index{denominator}) - denominator;
  double const angle = std::numbers::pi * (static_cast<double>(reduced) / denominator);
  return {math::cos(angle), math::sin(angle)};
}

/// Holds the steps for one row, on pairs that are split into 1 or 4 transforms. Each step takes a pair's own `work`.
template <int Split>
struct RingSteps {
  RingPair const* pairs;
  Phase* phases;
  Complex* filters;
  Modes modes;
  int mmax;
  Matrix map;
  OrderSlots slots;
  CarColumns columns;
  Complex const* turns;  // exp(i m phi0), for a CAR map

  KOKKOS_FORCEINLINE_FUNCTION bool is_car() const { return Split == 1 && columns.count > 0; }

  KOKKOS_FORCEINLINE_FUNCTION Complex mode(int ring, int m) const {
    Complex const value = modes.at(0, ring, slots(m));
    return is_car() ? value * turns[m] : value;
  }
  KOKKOS_FORCEINLINE_FUNCTION void set_mode(int ring, int m, Complex value) const {
    modes.at(0, ring, slots(m)) = is_car() ? value * turns[m].conjugate() : value;
  }

  /// There is one value for each transform, or for the orders k, k + length, ... within one period of the ring.
  struct Values {
    Complex at[Split];
  };

  KOKKOS_FORCEINLINE_FUNCTION int last_order(RingPair const& pair) const {
    return modes.trimmed ? min(mmax, pair.highest_order + slots.spin) : mmax;
  }

  /// Takes c to b through the matrix exp(i pi c (2 b + 1) / 4), or b to c.
  template <bool Transposed>
  KOKKOS_FORCEINLINE_FUNCTION static void butterfly(Values& v) {
    if constexpr (Split == 4) {
      auto const eighths = [&] {
        constexpr double root = std::numbers::sqrt2 / 2;
        v.at[1] = (v.at[1] + v.at[1].times_i()) * root;
        v.at[2] = v.at[2].times_i();
        v.at[3] = (v.at[3].times_i() - v.at[3]) * root;
      };
      if constexpr (!Transposed) eighths();
      Complex const even[2] = {v.at[0] + v.at[2], v.at[0] - v.at[2]};
      Complex const odd[2] = {v.at[1] + v.at[3], (v.at[1] - v.at[3]).times_i()};
      v = {{even[0] + odd[0], even[1] + odd[1], even[0] - odd[0], even[1] - odd[1]}};
      if constexpr (Transposed) eighths();
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void twiddle(RingPair const& pair, int k, Values& v) const {
    if (!pair.shifted) return;
    Phase const& phase = phases[pair.phases + k];
    Complex const step = phase.half_pixel * phase.half_pixel;
    Complex factor = Split == 1 ? phase.half_pixel : phase.half_pixel * phase.chirp;
    repeat<Split>([&](int b) {
      v.at[b] = v.at[b] * factor;
      factor = factor * step;
    });
  }

  /// Calls `visit(c, m, sign)` for the orders m = k + (c + q Split) length. Each period q flips a shifted ring's sign.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_alias(RingPair const& pair, int k, Visit const& visit) const {
    int const last = last_order(pair);
    double sign = 1;
    for (int first = k; first <= last; first += Split * pair.length) {
      repeat<Split>([&](int c) {
        if (first + c * pair.length <= last) visit(c, first + c * pair.length, sign);
      });
      sign = pair.shifted ? -sign : sign;
    }
  }

  /// Adds the orders from `k` on to `own`, and their negatives to `opposite`, which is that of length - k.
  KOKKOS_FORCEINLINE_FUNCTION void fold(RingPair const& pair, int k, Values& own, Values& opposite) const {
    each_alias(pair, k, [&](int c, int m, double sign) {
      Complex const north = mode(pair.ring, m) * sign;
      Complex const south = mode(pair.mirror, m) * sign;
      own.at[c] = own.at[c] + (m == 0 ? Complex{north.re, south.re} : north + south.times_i());
      Complex const negative = north.conjugate() + south.conjugate().times_i();
      opposite.at[Split - 1 - c] = opposite.at[Split - 1 - c] + negative * (pair.shifted ? -1 : 1);
    });
  }

  /// This is the transpose, which takes conjugated values.
  KOKKOS_FORCEINLINE_FUNCTION void unfold(RingPair const& pair, int k, Values const& own,
                                          Values const& opposite) const {
    each_alias(pair, k, [&](int c, int m, double sign) {
      Complex const positive = own.at[c].conjugate() * (0.5 * sign);
      Complex const negative = opposite.at[Split - 1 - c] * (pair.shifted ? -0.5 * sign : 0.5 * sign);
      set_mode(pair.mirror, m, (negative - positive).times_i());
      set_mode(pair.ring, m, positive + negative);  // last, for the equator
    });
  }

  /// A ring's blocks of modes lie too far apart for a CPU to foresee them. GCC drops a lambda that only prefetches.
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_aliases(RingPair const& pair, int k) const {
    for (int m = k; m <= last_order(pair); m += pair.length) {
      prefetch(&modes.at(0, pair.ring, slots(m)));
      prefetch(&modes.at(0, pair.mirror, slots(m)));
    }
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION static void pad(RingPair const& pair, Complex* work, Share const& share) {
    repeat<Split>([&](int b) { share.each(pair.length, pair.padded, [&](int k) { work[b * pair.padded + k] = {}; }); });
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void from_modes(RingPair const& pair, Complex* work, Share const& share) const {
    auto const put = [&](int k, Values& v) {
      butterfly<false>(v);
      twiddle(pair, k, v);
      repeat<Split>([&](int b) { work[b * pair.padded + k] = v.at[b]; });
    };
    share.each(0, pair.length / 2 + 1, [&](int k) {
      Values low{};
      Values high{};
      fold(pair, k, low, high);
      fold(pair, pair.length - k, high, low);
      put(k, low);
      if (k > 0 && 2 * k < pair.length) put(pair.length - k, high);
    });
    pad(pair, work, share);
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void to_modes(RingPair const& pair, Complex const* work, Share const& share) const {
    auto const get = [&](int k) {
      Values v;
      repeat<Split>([&](int b) { v.at[b] = work[b * pair.padded + k]; });
      twiddle(pair, k, v);
      butterfly<true>(v);
      return v;
    };
    share.each(0, pair.length / 2 + 1, [&](int k) {
      // A cache line holds four modes.
      if (int const later = k + 32; k % 4 == 0 && later <= pair.length / 2) {
        prefetch_aliases(pair, later);
        prefetch_aliases(pair, pair.length - later);
      }
      Values const low = get(k);
      Values high = get(k == 0 ? 0 : pair.length - k);
      if (k == 0)
        repeat<Split>([&](int c) { high.at[c] = low.at[(c + 1) % Split] * (c == Split - 1 && pair.shifted ? -1 : 1); });
      unfold(pair, k, low, high);
      if (k > 0 && 2 * k < pair.length) unfold(pair, pair.length - k, high, low);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Complex chirped(RingPair const& pair, int a, Complex value) const {
    return Split == 1 ? value : value * phases[pair.phases + a].chirp;
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void to_pixels(RingPair const& pair, Complex const* work, Share const& share) const {
    if (is_car()) {
      return share.each(0, columns.count, [&](int j) {
        Complex const value = work[columns.swapped(j, pair.length)];
        if (pair.south_pixel >= 0) map.set(pair.south_pixel + j, value.im);
        if (pair.north_pixel >= 0) map.set(pair.north_pixel + j, value.re);
      });
    }
    share.each(0, Split * pair.length, [&](unsigned j) {
      Complex const value = chirped(pair, j / Split, work[j % Split * pair.padded + j / Split]);
      map.set(pair.south_pixel + j, value.im);
      map.set(pair.north_pixel + j, value.re);
    });
  }

  /// The values are conjugated, so that the transpose takes the same transforms.
  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void from_pixels(RingPair const& pair, Complex* work, Share const& share) const {
    if (is_car()) {
      return share.each(0, pair.length, [&](int j) {
        auto const value = [&](Index first) { return first >= 0 && j < columns.count ? map.real(first + j) : 0; };
        work[columns.swapped(j, pair.length)] = {value(pair.north_pixel), -value(pair.south_pixel)};
      });
    }
    share.each(0, Split * pair.length, [&](unsigned j) {
      work[j % Split * pair.padded + j / Split] =
          chirped(pair, j / Split, {map.real(pair.north_pixel + j), -map.real(pair.south_pixel + j)});
    });
    pad(pair, work, share);
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void convolve(RingPair const& pair, Complex* work, Share const& share) const {
    share.each(0, pair.padded, [&](int k) {
      Complex const filter = filters[pair.filter + k];
      Values v;
      repeat<Split>([&](int b) { v.at[b] = work[b * pair.padded + k]; });
      repeat<Split>([&](int b) { work[b * pair.padded + k] = v.at[b] * filter; });
    });
  }

  /// Fills the pair's phases, and puts the chirp that is to be transformed into its filter in its first transform.
  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void prepare(RingPair const& pair, Complex* work, Share const& share) const {
    if constexpr (Split == 4) share.each(pair.length, pair.padded - pair.length + 1, [&](int k) { work[k] = {}; });
    share.each(0, pair.length, [&](int k) {
      Complex const chirp = half_turns(Index{k} * k, pair.length);
      phases[pair.phases + k] = {half_turns(k, Split * pair.length), chirp};
      if constexpr (Split == 4)
        work[k] = work[(pair.padded - k) % pair.padded] = chirp.conjugate() * (1.0 / pair.padded);
    });
    share.each(pair.padded, Split * pair.padded, [&](int k) { work[k] = {}; });
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void keep_filter(RingPair const& pair, Complex const* work, Share const& share) const {
    share.each(0, pair.padded, [&](int k) { filters[pair.filter + k] = work[k]; });
  }
};

/// Names the steps of RingSteps that can be launched.
enum class RingStep : std::uint8_t { from_modes, to_modes, from_pixels, to_pixels, convolve, prepare, keep_filter };

/// Makes one of those steps a body for `each_row`.
template <int Split, RingStep Step>
struct RingKernel {
  RingSteps<Split> steps;
  Complex* work;

  template <class Share>
  __attribute__((flatten)) KOKKOS_FUNCTION void on(RingPair const pair, Complex* own, Share const& share) const {
    RingSteps<Split> const self = steps;  // which no store can change
    if constexpr (Step == RingStep::from_modes) self.from_modes(pair, own, share);
    if constexpr (Step == RingStep::to_modes) self.to_modes(pair, own, share);
    if constexpr (Step == RingStep::from_pixels) self.from_pixels(pair, own, share);
    if constexpr (Step == RingStep::to_pixels) self.to_pixels(pair, own, share);
    if constexpr (Step == RingStep::convolve) self.convolve(pair, own, share);
    if constexpr (Step == RingStep::prepare) self.prepare(pair, own, share);
    if constexpr (Step == RingStep::keep_filter) self.keep_filter(pair, own, share);
  }

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    on(steps.pairs[row], work + steps.pairs[row].work, share);
  }
};

}  // namespace thresher::detail
