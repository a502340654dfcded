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
    if constexpr (is_gpu<Exec>) place_thread();
  }

  KOKKOS_FORCEINLINE_FUNCTION int pixel(Cell const& cell) const {
    return is_gpu<Exec> ? first_pixel_ + cell.k * cols_ : (top_ + cell.row) * cols_ + left_ + cell.col;
  }

  /// A CPU never visits the cells for which this is false.
  KOKKOS_FORCEINLINE_FUNCTION bool in_frame(Cell const& cell) const {
    return !is_gpu<Exec> || (flags_ >> cell.k & 1) != 0;
  }

  /// Calls `visit` with the first cell of each strip that comes within `margin` of the tile, and perhaps with more.
  template <bool Simd = true, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_strip(int margin, Visit const& visit) const {
    if constexpr (is_gpu<Exec>) {
      if (strip_distance_ <= margin) visit(my_strip());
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
      if (!is_gpu<Exec> || (flags_ >> (strip + cell.k) & 1) != 0) visit(cell);
    });
  }

  /// Covers the tile, `margin` around it and half a window above and below, in runs of `strip` cells along the rows.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_run(int margin, Visit const& visit) const {
    if constexpr (is_gpu<Exec>) {
      if (run_distance_ <= margin) visit(my_run());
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
  static constexpr int reach = Size / 2;

  KOKKOS_FORCEINLINE_FUNCTION Cell my_strip() const {
    return {0, 0, static_cast<int>(rank_ / width * strip), static_cast<int>(rank_ % width)};
  }
  /// Neighbouring threads take neighbouring rows, which an odd pitch spreads over the banks.
  KOKKOS_FORCEINLINE_FUNCTION Cell my_run() const {
    return {0, 0, static_cast<int>(rank_ % height), static_cast<int>(reach + rank_ / height * strip)};
  }

  /// Works out once what every frame would otherwise ask again.
  KOKKOS_FORCEINLINE_FUNCTION void place_thread() {
    auto const distance = [&](int first, int count, int tile) {
      return max(halo_ - (first + count - 1), first - (halo_ + tile - 1));
    };
    Cell const first = my_strip();
    first_pixel_ = (top_ + first.row) * cols_ + left_ + first.col;
    strip_distance_ = distance(first.row, strip, tile_rows_);
    run_distance_ = max(distance(my_run().row, 1, tile_rows_) - reach, distance(my_run().col, strip, tile_cols_));
    repeat<strip>([&](int k) {
      if (within(top_ + first.row + k, rows_) && within(left_ + first.col, cols_)) flags_ |= 1U << k;
      if (within(first.row + k - halo_, tile_rows_) && within(first.col - halo_, tile_cols_))
        flags_ |= 1U << (strip + k);
    });
  }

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

  unsigned rank_;
  int rows_;
  int cols_;
  int halo_;
  int top_;
  int left_;
  int tile_rows_;
  int tile_cols_;
  // Of a GPU's thread.
  int first_pixel_ = 0;
  int strip_distance_ = 0;  // from the tile
  int run_distance_ = 0;
  unsigned flags_ = 0;  // for each cell of the strip, whether it is in the frame; then whether it is in the tile
};

}  // namespace thresher::detail
