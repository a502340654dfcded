#pragma once

// How a team walks its tile and halo. A GPU thread owns a strip of a few rows in one column, and keeps their state in
// registers. A CPU thread owns all cells, keeps their state in arrays, and vectorises along each row.

#include <thresher/clusters/detail/tiling.hpp>
#include <thresher/clusters/detail/window.hpp>
#include <thresher/core/detail/team.hpp>

namespace thresher::detail {

/// Rows and columns count from the corner of the halo.
struct Cell {
  int k;     // in its strip
  int slot;  // of that strip, among its thread's
  int row;
  int col;
};

template <class Exec, int Size>
class TeamRegion {
 public:
  static constexpr int width = region_limits<Exec>(Size).width;
  static constexpr int height = region_limits<Exec>(Size).height;
  static constexpr int strip = tuned<Exec>(4, 1);
  static constexpr int threads = tuned<Exec>(divide_up(width * height / strip, 32) * 32, 1);
  static constexpr int slots = tuned<Exec>(1, width* height);

  /// A value for each cell that this thread owns.
  template <class T>
  struct Local {
    T values[strip][slots];
    KOKKOS_FORCEINLINE_FUNCTION T& operator[](Cell const& cell) { return values[cell.k][cell.slot]; }
  };

  KOKKOS_FUNCTION TeamRegion(Team<Exec, threads> const& team, Tiling const& tiling, int rows, int cols)
      : rank_(team.rank()), rows_(rows), cols_(cols), halo_(tiling.halo) {
    auto const tile = static_cast<int>(team.index());
    top_ = tile / tiling.across * tiling.height - halo_;
    left_ = tile % tiling.across * tiling.width - halo_;
    tile_rows_ = min(tiling.height, rows - top_ - halo_);
    tile_cols_ = min(tiling.width, cols - left_ - halo_);
  }

  KOKKOS_FORCEINLINE_FUNCTION int pixel(Cell const& cell) const { return (top_ + cell.row) * cols_ + left_ + cell.col; }

  /// A CPU never visits the cells for which this is false.
  KOKKOS_FORCEINLINE_FUNCTION bool in_frame(Cell const& cell) const {
    return !is_gpu<Exec> || (within(top_ + cell.row, rows_) && within(left_ + cell.col, cols_));
  }

  /// Calls `visit` with the first cell of each strip that comes within `margin` of the tile, and perhaps with more.
  template <bool Simd = true, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_strip(int margin, Visit const& visit) const {
    if constexpr (is_gpu<Exec>) {
      int const row = rank_ / width * strip;
      if (row + strip > halo_ - margin && row < halo_ + tile_rows_ + margin) visit(Cell{0, 0, row, rank_ % width});
    } else {
      int const first_col = max(halo_ - margin, -left_);
      int const end_col = min(halo_ + tile_cols_ + margin, cols_ - left_);
      for (int row = max(halo_ - margin, -top_); row < min(halo_ + tile_rows_ + margin, rows_ - top_); ++row) {
        along_row<Simd>(row, first_col, end_col, visit);
      }
    }
  }

  template <bool Simd = true, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_cell(int margin, Visit const& visit) const {
    each_strip<Simd>(margin, [&](Cell const& first) { repeat<strip>([&](int k) { visit(below(first, k)); }); });
  }

  /// Exactly the tile's own cells.
  template <bool Simd = true, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_own_cell(Visit const& visit) const {
    each_cell<Simd>(0, [&](Cell const& cell) {
      if (!is_gpu<Exec> || (within(cell.row - halo_, tile_rows_) && within(cell.col - halo_, tile_cols_))) visit(cell);
    });
  }

  /// Covers the tile, `margin` around it and half a window above and below, in runs of `strip` cells along the rows.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_run(int margin, Visit const& visit) const {
    constexpr int reach = Size / 2;
    if constexpr (is_gpu<Exec>) {
      // Neighbouring threads take neighbouring rows, which an odd pitch spreads over the banks.
      Cell const first{0, 0, rank_ % height, reach + rank_ / height * strip};
      bool const row_counts = within(first.row - halo_ + margin + reach, tile_rows_ + 2 * (margin + reach));
      if (row_counts && first.col + strip > halo_ - margin && first.col < halo_ + tile_cols_ + margin) visit(first);
    } else {
      for (int row = halo_ - margin - reach; row < halo_ + tile_rows_ + margin + reach; ++row) {
        along_row<true>(row, halo_ - margin, halo_ + tile_cols_ + margin, visit);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Cell below(Cell const& first, int k) {
    return {k, first.slot, first.row + k, first.col};
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static bool within(int value, int count) {
    return static_cast<unsigned>(value) < static_cast<unsigned>(count);
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION static void visit_at(int row, int col, Visit const& visit) {
    visit(Cell{0, row * width + col, row, col});
  }

  template <bool Simd, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION static void along_row(int row, int begin, int end, Visit const& visit) {
    if constexpr (Simd) {
      THRESHER_INDEPENDENT
      for (int col = begin; col < end; ++col) visit_at(row, col, visit);
    } else {
      for (int col = begin; col < end; ++col) visit_at(row, col, visit);
    }
  }

  int rank_;
  int rows_;
  int cols_;
  int halo_;
  int top_;
  int left_;
  int tile_rows_;
  int tile_cols_;
};

}  // namespace thresher::detail
