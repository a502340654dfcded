#pragma once

// This says how a team walks its tile and halo. A GPU thread owns a strip of a few rows in one column and keeps their
// state in registers; each step of a frame covers the region before the next begins. A CPU thread owns all cells and
// vectorises along the rows; it takes each row through all steps, so that what passes between them stays in the L1
// cache.

#include "clusters/window.hpp"
#include "clusters/window_lists.hpp"

#include <thresher/core/detail/bit_mask.hpp>

namespace thresher::detail {

/// Rows and columns count from the corner of the halo.
struct Cell {
  int k;  // in its strip
  int row;
  int col;
};

/// A part is the cells within `margin` of the tile. A CPU takes only those in the rows from `first` up to `end`.
struct Part {
  int margin;
  int first;
  int end;
};

/// A region is one team's tile with its halo. Its functions visit the cells that the calling thread owns.
template <class Exec, int Size, Mean Kind>
class TeamRegion {
 public:
  static constexpr RegionShape shape = region_shape<Exec>(Size, Kind);
  static constexpr int width = shape.width;
  static constexpr int height = shape.height;
  static constexpr int strip = shape.strip;
  static constexpr int resident = shape.resident;
  static constexpr int threads = tuned<Exec>(divide_up(width * height / strip, 32) * 32, 1);
  static constexpr int reach = Size / 2;

  /// Holds a value for each cell that this thread owns. A CPU has room for only the last `Rows` rows.
  template <class T, int Rows = height>
  struct Local {
    alignas(is_gpu<Exec> ? alignof(T) : 64) T values[tuned<Exec>(strip, Rows* width)];
    KOKKOS_FORCEINLINE_FUNCTION T& operator[](Cell const& cell) {
      return values[is_gpu<Exec> ? cell.k : (Rows == height ? cell.row : cell.row % Rows) * width + cell.col];
    }
  };

  /// Holds a value that lasts only from the first step of a frame to the last.
  template <class T>
  using Passing = Local<T, reach + 1>;

  KOKKOS_FUNCTION TeamRegion(Team<Exec, threads> const& team, Tiling const& tiling, int rows, int cols)
      : rank_(kept_in_register(team.rank())), rows_(rows), cols_(cols), halo_(tiling.halo) {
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

  KOKKOS_FORCEINLINE_FUNCTION Place place(Cell const& cell) const {
    return static_cast<Place>(top_ + cell.row) << 16 | (left_ + cell.col);
  }

  /// Only a GPU may ask these two. They return 0 for no.
  KOKKOS_FORCEINLINE_FUNCTION unsigned in_frame(Cell const& cell) const { return flags_ & 1U << cell.k; }
  KOKKOS_FORCEINLINE_FUNCTION unsigned in_tile(Cell const& cell) const { return flags_ & 1U << (strip + cell.k); }

  /// Says whether this thread has cells in `part`. One such test around several steps saves a GPU those within.
  KOKKOS_FORCEINLINE_FUNCTION bool works_in(Part const& part) const {
    return !is_gpu<Exec> || strip_distance_ <= part.margin;
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T* element(T* array, Cell const& cell) const {
    return array + first_pixel_ + Index{cols_} * cell.k;
  }

  KOKKOS_FORCEINLINE_FUNCTION Part around(int margin) const {
    return {margin, halo_ - margin, halo_ + tile_rows_ + margin};
  }

  /// Calls `steps` with the cells to prepare, and with those within `margin` whose windows are then whole.
  template <class Steps>
  KOKKOS_FORCEINLINE_FUNCTION void sweep(int margin, Steps const& steps) const {
    Part const outer = around(margin + reach);
    if constexpr (is_gpu<Exec>) {
      steps(outer, around(margin));
    } else {
      for (int row = outer.first; row < outer.end; ++row) {
        steps(Part{outer.margin, row, row + 1}, Part{margin, max(row - reach, halo_ - margin), row - reach + 1});
      }
    }
  }

  /// Calls `visit` with the first cell of each strip in `part`, and perhaps with more, also outside the frame.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_strip(Part const& part, Visit const& visit) const {
    if constexpr (is_gpu<Exec>) {
      if (works_in(part)) visit(my_strip());
    } else {
      int const whole_vectors = (tile_cols_ + 2 * halo_ + 7) / 8 * 8;
      for (int row = part.first; row < part.end; ++row) along_row<true>(row, 0, whole_vectors, visit);
    }
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_cell(Part const& part, Visit const& visit) const {
    each_strip(part, [&](Cell const& first) { repeat<strip>([&](int k) { visit(below(first, k)); }); });
  }

  /// Visits only the cells that lie in the frame.
  template <bool Simd = true, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_pixel(Part const& part, Visit const& visit) const {
    each_flagged<Simd>(part, halo_, 0, visit);
  }

  /// Visits those of them that pass a slow `test`, which a GPU's code then holds only once.
  template <class Test, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_pixel_if(Part const& part, Test const& test, Visit const& visit) const {
    unsigned passed = 0;
    THRESHER_KEEP_LOOP
    for (int k = 0; is_gpu<Exec> && k < strip; ++k) {
      if (Cell const cell = below(my_strip(), k); in_frame(cell) && test(cell)) passed |= 1U << k;
    }
    each_pixel<false>(part, [&](Cell const& cell) {
      if (is_gpu<Exec> ? (passed & 1U << cell.k) != 0 : test(cell)) visit(cell);
    });
  }

  /// Visits only the tile's own pixels, and none of its halo.
  template <bool Simd = true, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_own_pixel(Part const& part, Visit const& visit) const {
    each_flagged<Simd>({0, max(part.first, halo_), min(part.end, halo_ + tile_rows_)}, 0, strip, visit);
  }

  /// Covers the rows of `part`, less half a window at each end, in runs of `strip` cells.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_run(Part const& part, Visit const& visit) const {
    if constexpr (is_gpu<Exec>) {
      if (run_distance_ <= part.margin) visit(my_run());
    } else {
      each_strip(part, visit);
    }
  }

  /// On a CPU, lists the columns of the tile's own pixels in the row of `part` whose `marks` have `bit`, and counts
  /// them.
  template <class Word>
  int marked_columns(Part const& part, Local<Word>& marks, Word bit, int (&cols)[width + 2]) const {
    if (part.first >= part.end || !within(part.first - halo_, tile_rows_)) return 0;
    int const end = halo_ + tile_cols_;
    int count = 0;
    for (int first = 0; first < end; first += 32) {
      Word const* const row = &marks[Cell{0, part.first, first}];
      Word flags = 0;
#pragma omp simd reduction(| : flags)
      for (int k = 0; k < 32; ++k) flags |= -static_cast<Word>((row[k] & bit) != 0) & single_bits<Word>[k];
      std::uint32_t word = flags & ~0U >> max(first + 32 - end, 0) & ~0U << max(halo_ - first, 0);
      // Two at a time, and the first without a branch, which would often be mispredicted.
      int next = count;
      count += std::popcount(word);
      do {
        repeat<2>([&](int /*unused*/) {
          cols[next++] = first + std::countr_zero(word);
          word &= word - 1;
        });
      } while (word != 0);
    }
    return count;
  }

  /// Asks a CPU for the row of `array` that a sweep comes to two rows after `part`.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_row(Part const& part, T const* array) const {
    int const row = top_ + part.end + 1;
    int const end = !is_gpu<Exec> && within(row, rows_) ? tile_cols_ : 0;
    for (int col = 0; col < end; col += 64 / sizeof(T)) prefetch(array + row * cols_ + left_ + halo_ + col);
  }

  KOKKOS_FORCEINLINE_FUNCTION static Cell below(Cell const& first, int k) { return {k, first.row + k, first.col}; }

 private:
  KOKKOS_FORCEINLINE_FUNCTION Cell my_strip() const {
    return {0, static_cast<int>(rank_ / width * strip), static_cast<int>(rank_ % width)};
  }
  /// Neighbouring threads take neighbouring rows, which an odd pitch spreads over the banks.
  KOKKOS_FORCEINLINE_FUNCTION Cell my_run() const {
    return {0, static_cast<int>(rank_ % height), static_cast<int>(reach + rank_ / height * strip)};
  }

  /// Works out once what every frame would otherwise ask again.
  KOKKOS_FORCEINLINE_FUNCTION void place_thread() {
    auto const distance = [&](int first, int count, int tile) {
      return max(halo_ - (first + count - 1), first - (halo_ + tile - 1));
    };
    Cell const first = my_strip();
    first_pixel_ = (top_ + first.row) * cols_ + left_ + first.col;
    strip_distance_ = max(distance(first.row, strip, tile_rows_), first.row < height ? 0 : height);
    run_distance_ = max(distance(my_run().row, 1, tile_rows_), distance(my_run().col, strip, tile_cols_) + reach);
    repeat<strip>([&](int k) {
      if (within(top_ + first.row + k, rows_) && within(left_ + first.col, cols_)) flags_ |= 1U << k;
      if (within(first.row + k - halo_, tile_rows_) && within(first.col - halo_, tile_cols_))
        flags_ |= 1U << (strip + k);
    });
  }

  template <bool Simd, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_flagged(Part const& part, int sideways, int flag, Visit const& visit) const {
    if constexpr (is_gpu<Exec>) {
      each_cell(part, [&](Cell const& cell) {
        if ((flags_ >> (flag + cell.k) & 1) != 0) visit(cell);
      });
    } else {
      int const first_col = max(halo_ - sideways, -left_);
      int const end_col = min(halo_ + tile_cols_ + sideways, cols_ - left_);
      for (int row = max(part.first, -top_); row < min(part.end, rows_ - top_); ++row) {
        along_row<Simd>(row, first_col, end_col, visit);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static bool within(int value, int count) {
    return static_cast<unsigned>(value) < static_cast<unsigned>(count);
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION static void visit_at(int row, int col, Visit const& visit) {
    visit(Cell{0, row, col});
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
  // Only a GPU's thread uses the rest.
  int first_pixel_ = 0;
  int strip_distance_ = 0;  // from the tile
  int run_distance_ = 0;
  unsigned flags_ = 0;  // for each cell of the strip, whether it is in the frame; then whether it is in the tile
};

}  // namespace thresher::detail
