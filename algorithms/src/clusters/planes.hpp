#pragma once

// The planes hold a frame's v in a team's scratch, and give the sum and the maximum of each window.

#include "clusters/region.hpp"

#include <algorithm>

namespace thresher::detail {

/// A GPU reads a small window whole, and v alternates between two planes, so one barrier a frame will do. Otherwise the
/// rows are summed first; in a large region those sums replace v, for lack of room.
template <class Exec, class Real, int Size, Mean Kind>
class Planes {
 public:
  using Region = TeamRegion<Exec, Size, Kind>;
  static constexpr bool gpu = is_gpu<Exec>;
  static constexpr int reach = Region::reach;
  static constexpr int strip = Region::strip;
  static constexpr bool separable = !gpu || Size > 4;
  static constexpr bool in_place = gpu && separable && Kind == Mean::fresh;
  static constexpr int rows = tuned<Exec>(Region::height, 2 * reach + 1);
  static constexpr int pitch = Region::width + (gpu && separable ? 1 : 0);
  // The windows of cells whose results are not needed may reach outside their plane, but never into another.
  static constexpr int padding = tuned<Exec>(reach % strip == 0 ? 2 * reach : reach * (pitch + 1), 16);
  static constexpr int plane = pitch * rows + padding;
  static constexpr int maxima_pitch = gpu ? divide_up(Region::width - 2 * reach, strip) * strip + 1 : pitch;
  static constexpr int sums_at = in_place ? 0 : plane;
  static constexpr int maxima_at = sums_at + plane;
  static constexpr int used = separable ? maxima_at + maxima_pitch * rows + padding : 2 * plane;

  struct Shared {
    alignas(tuned<Exec>(8, 64)) Real cells[padding + used];

    /// A CPU is slow on whatever else might lie in the cells that it sums in vain.
    KOKKOS_FORCEINLINE_FUNCTION void prepare() {
      if constexpr (!gpu) std::fill_n(cells, padding + used, Real{0});
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION Planes(Shared& shared, int frame)
      : cells_(shared.cells + padding + (separable ? 0 : frame % 2 * plane)) {}

  KOKKOS_FORCEINLINE_FUNCTION Real& v(Cell const& c) const { return cells_[at(c.row, c.col)]; }

  /// This must come between the writing of v in `part` and `windows`.
  template <class TeamType>
  KOKKOS_FORCEINLINE_FUNCTION void sum_rows(TeamType const& team, Region const& region, Part const& part) const {
    team.barrier();
    if constexpr (separable) {
      Real sums[strip];
      region.each_run(part, [&](Cell const& c) {
        auto const line = windows_along<Size, strip, Real>([&](int i) { return cells_[at(c.row, c.col - reach + i)]; });
        repeat<strip>([&](int k) {
          maximum(c.row, c.col + k) = line.largest[k];
          (in_place ? sums[k] : sum(c.row, c.col + k)) = line.sum[k];
        });
      });
      team.barrier();
      if constexpr (in_place) {
        region.each_run(part, [&](Cell const& c) { repeat<strip>([&](int k) { sum(c.row, c.col + k) = sums[k]; }); });
        team.barrier();
      }
    }
  }

  /// Returns the windows of the strip that begins with `first`.
  KOKKOS_FORCEINLINE_FUNCTION Windows<Real, strip> windows(Cell const& first) const {
    Real sums[Size + strip - 1];
    Real maxima[Size + strip - 1];
    repeat<Size + strip - 1>([&](int i) {
      int const row = first.row - reach + i;
      if constexpr (separable) {
        sums[i] = sum(row, first.col);
        maxima[i] = maximum(row, first.col);
      } else {
        auto const line = windows_along<Size, 1, Real>([&](int j) { return cells_[at(row, first.col - reach + j)]; });
        sums[i] = line.sum[0];
        maxima[i] = line.largest[0];
      }
    });
    Windows<Real, strip> result;
    sliding_sums<Size, strip>(sums, result.sum);
    sliding_maxima<Size, strip>(maxima, result.largest);
    return result;
  }

  /// This must come between `windows` and the next frame's v.
  template <class TeamType>
  KOKKOS_FORCEINLINE_FUNCTION static void release(TeamType const& team) {
    if constexpr (in_place) team.barrier();
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static int at(int row, int col) { return (gpu ? row : row % rows) * pitch + col; }
  KOKKOS_FORCEINLINE_FUNCTION Real& sum(int row, int col) const { return cells_[sums_at + at(row, col)]; }
  KOKKOS_FORCEINLINE_FUNCTION Real& maximum(int row, int col) const {
    return cells_[maxima_at + (gpu ? row * maxima_pitch + col - reach : at(row, col))];
  }

  Real* cells_;
};

}  // namespace thresher::detail
