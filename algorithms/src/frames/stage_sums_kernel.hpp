#pragma once

// This kernel sums JUNGFRAU's darks for each pixel and stage.

#include "frames/correction_kernels.hpp"

namespace thresher::detail {

/// Adds each sample's 1, value and square to the sums of its stage.
template <class Exec>
struct StageSumsKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 2;
  static constexpr int tile = tuned<Exec>(threads, 1024);
  static constexpr int own = tile / threads;
  static constexpr int depth = 16;  // frames whose squares fit 32 bits
  struct Shared {};

  std::uint16_t const* darks;
  Index frames;
  Index pixels;
  Index* sums;

  /// Holds the sums of a few frames. A count lies above its sum of values, in one word.
  struct Partial {
    std::uint32_t values[own];
    std::uint32_t squares[own];
  };

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& /*unused*/) const {
    StageSumsKernel const self = *this;  // which no store can change
    Index const first = team.index() * tile + team.rank() * own;
    auto const count = static_cast<int>(min<Index>(own, pixels - first));
    Partial partials[3]{};
    for (Index begin = 0; begin < self.frames; begin += depth) {
      unsigned stages = 0;
      for (Index f = begin; f < min(begin + depth, self.frames); ++f) {
        // A CPU does not foresee the jump to a later frame.
        for (int k = 0; f + 2 < self.frames && k < count; k += 32)
          prefetch(self.darks + (f + 2) * self.pixels + first + k);
        stages |= add(self.darks + f * self.pixels + first, count, partials);
      }
      repeat<3>([&](int g) {
        if ((stages >> g & 1) != 0) self.move(partials[g], count, self.sums + g * self.pixels + first);
      });
    }
  }

  /// Returns a bit for each stage that it may have added to.
  KOKKOS_FORCEINLINE_FUNCTION static unsigned add(std::uint16_t const* samples, int count, Partial (&partials)[3]) {
    auto const add_to = [&](Partial& partial, auto const& chosen) {
      for (int k = 0; k < count; ++k) {
        std::uint32_t const value = samples[k] & stage_values;
        partial.values[k] += (value | 1U << 24) & chosen(samples[k]);
        partial.squares[k] += value * value & chosen(samples[k]);
      }
    };
    if constexpr (!is_gpu<Exec>) {
      // A dark run forces one stage on a whole frame.
      std::uint16_t lowest = 0xFFFF;
      std::uint16_t highest = 0;
      for (int k = 0; k < count; ++k) {
        lowest = min(lowest, samples[k]);
        highest = max(highest, samples[k]);
      }
      if (lowest >> stage_shift == highest >> stage_shift && highest != 0xFFFF) {
        add_to(partials[stage_of(highest)], [](std::uint32_t /*bits*/) { return ~0U; });
        return 1U << stage_of(highest);
      }
    }
    repeat<3>([&](int g) {
      add_to(partials[g], [&](std::uint32_t bits) {
        return (bits == 0xFFFF ? 3 : stage_of(bits)) == static_cast<std::uint32_t>(g) ? ~0U : 0;
      });
    });
    return 7;
  }

  KOKKOS_FORCEINLINE_FUNCTION void move(Partial& partial, int count, Index* to) const {
    for (int k = 0; k < count; ++k) to[k] += partial.values[k] >> 24;
    for (int k = 0; k < count; ++k) to[3 * pixels + k] += partial.values[k] & 0xFFFFFF;
    for (int k = 0; k < count; ++k) to[6 * pixels + k] += partial.squares[k];
    partial = {};
  }
};

}  // namespace thresher::detail
