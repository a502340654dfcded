#pragma once

#include "clusters/pixel.hpp"

#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Adds darks to the pedestal in place, and refreshes the mean and variance.
template <class Exec, class Real>
struct DarkKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int tile = tuned<Exec>(threads, 1024);
  struct Shared {};

  SampleStack<Real> source;
  int frames;
  int* absences;  // counts each pixel's absent samples among the first N darks, and is null for later ones
  bool has_stages;
  Averaging<Real> average;
  PixelArrays<Real> state;
  int pixels;
  int cols;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    int const begin = static_cast<int>(team.index()) * tile + team.rank();
    int const end = min(static_cast<int>(team.index() + 1) * tile, pixels);
    auto const self = *this;
    with_sample_type(source.type, [&](auto type) {
      for (int f = 0; f < frames; ++f) {
        for (int p = begin; p < end; p += threads) self.template add<decltype(type)::value>(f, p);
      }
    });
    for (int p = begin; p < end; p += threads) {
      state.mean[p] = average.mean(state.sum[p]);
      state.variance[p] = average.variance(state.mean[p], state.squares[p]);
    }
  }

  template <SampleType Type>
  KOKKOS_FORCEINLINE_FUNCTION void add(int f, int p) const {
    std::uint32_t const bits = sample_bits<Type>(source.frame(f), p);
    Real x = sample_value<Type>(bits, source.origin_of(p));
    if (!is_present(x) || (bits == source.all_ones() && source.is_padding(f, p, cols))) {
      if (absences != nullptr) ++absences[p];
      return;
    }
    if (has_stages && bits >> stage_shift != 0) x = absent<Real>;
    if (absences != nullptr) {
      state.sum[p] += x;
      state.squares[p] = fused(x, x, state.squares[p]);
    } else if (is_present(x)) {
      state.sum[p] = average.next_sum(state.sum[p], x);
      state.squares[p] = average.next_squares(state.squares[p], x);
    }
  }
};

}  // namespace thresher::detail
