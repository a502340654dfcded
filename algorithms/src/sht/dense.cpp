#include "sht/dense.hpp"
#include "sht/each_row.hpp"

#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>

namespace thresher::detail {
namespace {

/// This is a SIMD register. The device's compiler knows no such type, and never runs what uses it.
#ifdef __CUDA_ARCH__
using FourDoubles = double;
#else
using FourDoubles = double __attribute__((vector_size(32)));
#endif

/// A team takes a square tile of the product, and stages a stretch of both factors at a time. It adds them up in
/// patches that fit the registers: one for each thread of a GPU, and one after the other on a CPU.
template <class Exec>
struct ProductKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 2;
  static constexpr int tile = tuned<Exec>(64, 144);
  static constexpr int stretch = tuned<Exec>(16, 64);
  static constexpr int patch_rows = tuned<Exec>(4, 6);
  static constexpr int patch_columns = tuned<Exec>(4, 8);
  static constexpr int across = tile / patch_columns;
  static constexpr int patches = tile / patch_rows * across / threads;
  /// The pitch spreads a column over the banks of scratch, or over the sets of a cache.
  using Staged = double[stretch][tile + tuned<Exec>(1, 8)];
  struct Shared {
    alignas(64) Staged left;
    alignas(64) Staged right;
  };
  using Patch = double[patch_rows][patch_columns];

  using Lanes = std::conditional_t<is_gpu<Exec>, double, FourDoubles>;
  static constexpr int lanes = tuned<Exec>(1, 4);

  DenseProduct product;

  KOKKOS_FORCEINLINE_FUNCTION static Lanes* lanes_at(double* first) { return reinterpret_cast<Lanes*>(first); }

  // A GPU's patches interleave, so that a warp reads neighbouring values.

  KOKKOS_FORCEINLINE_FUNCTION static int row_of(int patch, int r) {
    return is_gpu<Exec> ? patch / across + r * (tile / patch_rows) : patch / across * patch_rows + r;
  }
  KOKKOS_FORCEINLINE_FUNCTION static int column_of(int patch, int c) {
    return is_gpu<Exec> ? patch % across + c * across : patch % across * patch_columns + c;
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage(Strided const from, int first, int end, int begin, double const* weights,
                                         int rank, Staged& to) const {
    int const depth = min(stretch, product.depth - begin);
    for (int i = rank / stretch; i < tile; i += max(threads / stretch, 1)) {
      for (int k = rank % stretch; k < stretch; k += threads) {
        bool const is_inside = first + i < end && k < depth;
        to[k][i] = is_inside ? from(first + i, begin + k) * (weights == nullptr ? 1 : weights[begin + k]) : 0;
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add(Shared& shared, int patch, Patch& total) {
    constexpr int groups = patch_columns / lanes;
    Lanes sums[patch_rows * groups];
    repeat<patch_rows * groups>([&](int i) { sums[i] = *lanes_at(total[i / groups] + i % groups * lanes); });
    THRESHER_UNROLL
    for (int k = 0; k < stretch; ++k) {
      Lanes right[groups];
      repeat<groups>([&](int c) { right[c] = *lanes_at(shared.right[k] + column_of(patch, c * lanes)); });
      repeat<patch_rows * groups>(
          [&](int i) { sums[i] += shared.left[k][row_of(patch, i / groups)] * right[i % groups]; });
    }
    repeat<patch_rows * groups>([&](int i) { *lanes_at(total[i / groups] + i % groups * lanes) = sums[i]; });
  }

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    auto const tiles = static_cast<int>(divide_up(product.columns, tile));
    int down = 0;
    auto along = static_cast<int>(team.index());
    // A symmetric product leaves out the tiles below the diagonal.
    for (; along >= tiles; along -= tiles - (product.is_symmetric ? down : 0)) ++down;
    int const top = down * tile;
    int const left = along * tile;
    alignas(32) Patch sums[patches] = {};
    for (int begin = 0; begin < product.depth; begin += stretch) {
      team.barrier();
      stage(product.left, top, product.rows, begin, product.weights, team.rank(), shared.left);
      stage(product.right, left, product.columns, begin, nullptr, team.rank(), shared.right);
      team.barrier();
      for (int p = 0; p < patches; ++p) {
        int const patch = p + team.rank();
        if (top + row_of(patch, 0) < product.rows && left + column_of(patch, 0) < product.columns)
          add(shared, patch, sums[p]);
      }
    }
    for (int p = 0; p < patches; ++p) {
      repeat<patch_rows * patch_columns>([&](int i) {
        int const row = top + row_of(p + team.rank(), i / patch_columns);
        int const column = left + column_of(p + team.rank(), i % patch_columns);
        if (row < product.rows && column < product.columns)
          product.out(row, column) += sums[p][i / patch_columns][i % patch_columns];
      });
    }
  }
};

/// Starts a step of Gauss and Jordan's inversion in place. One team brings the row with the largest pivot up, divides
/// it, and sets the pivot's column aside.
template <class Exec>
struct PivotKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 1;

  struct Candidate {
    double value;
    int row;
  };
  struct Larger {
    KOKKOS_FORCEINLINE_FUNCTION void join(Candidate& best, Candidate const& other) const {
      if (math::fabs(other.value) > math::fabs(best.value)) best = other;
    }
  };
  struct Shared {
    Candidate of_warp[Team<Exec, threads>::warps];
    Candidate pivot;
  };

  Strided matrix;
  int size;
  int step;
  int* swaps;
  double* column;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    Candidate best{0, step};
    for (int i = step + team.rank(); i < size; i += threads) Larger{}.join(best, {matrix(i, step), i});
    best = team.reduce(Larger{}, best, shared.of_warp);
    if (team.rank() == 0) shared.pivot = best;
    if (team.rank() == 0) swaps[step] = best.row;
    team.barrier();
    for (int j = team.rank(); j < size; j += threads) {
      double const value = j == step ? 1 : matrix(shared.pivot.row, j);
      matrix(shared.pivot.row, j) = matrix(step, j);
      matrix(step, j) = value / shared.pivot.value;
    }
    team.barrier();
    for (int i = team.rank(); i < size; i += threads) column[i] = matrix(i, step);
  }
};

/// Ends that step, in each other row.
struct Eliminate {
  Strided matrix;
  int size;
  int step;
  double const* column;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int i, Share const& share) const {
    if (i == step) return;
    double* const own = &matrix(i, 0);
    double const* const pivots = &matrix(step, 0);
    double const factor = column[i];
    share.each(0, size, [&](int j) { own[j] = (j == step ? 0 : own[j]) - factor * pivots[j]; });
  }
};

}  // namespace

template <class Exec>
void add_product(Exec const& exec, DenseProduct const& product) {
  Index const down = divide_up(product.rows, ProductKernel<Exec>::tile);
  Index const along = divide_up(product.columns, ProductKernel<Exec>::tile);
  launch_teams(exec, "thresher::sht::product", product.is_symmetric ? down * (down + 1) / 2 : down * along,
               ProductKernel<Exec>{product});
}

template <class Exec>
std::vector<double> product_of(Exec const& exec, std::vector<double> const& left, std::vector<double> const& right,
                               int depth, bool transposed) {
  auto const rows = static_cast<int>(std::ssize(left) / depth);
  auto const columns = static_cast<int>(std::ssize(right) / depth);
  require_memory<Exec>(8 * (std::ssize(left) + std::ssize(right) + Index{rows} * columns),
                       "sht: a product of matrices");
  auto const first = to_device(exec, "thresher::sht::factor", left);
  auto const second = to_device(exec, "thresher::sht::factor", right);
  auto const out = allocate<double>(exec, "thresher::sht::product", Index{rows} * columns);
  fill(exec, "thresher::sht::clear", out, 0);
  Strided const by_rows{second.data(), transposed ? depth : 1, transposed ? 1 : columns};
  add_product(exec, {{first.data(), depth}, by_rows, {out.data(), columns}, rows, columns, depth});
  return to_host(exec, out);
}

template <class Exec>
std::vector<double> inverse_of(Exec const& exec, std::vector<double> const& matrix, int size) {
  auto const values = to_device(exec, "thresher::sht::inverse", matrix);
  auto const swaps = allocate<int>(exec, "thresher::sht::swaps", size);
  auto const column = allocate<double>(exec, "thresher::sht::column", size);
  Strided const own{values.data(), size};
  for (int step = 0; step < size; ++step) {
    launch_teams(exec, "thresher::sht::pivot", 1, PivotKernel<Exec>{own, size, step, swaps.data(), column.data()});
    each_row(exec, "thresher::sht::eliminate", size, Eliminate{own, size, step, column.data()});
  }
  // The swaps of the matrix's rows are undone in the inverse's columns.
  auto inverse = to_host(exec, values);
  auto const swapped = to_host(exec, swaps);
  for (Index first = 0; first < std::ssize(inverse); first += size) {
    for (int step = size - 1; step >= 0; --step) std::swap(inverse[first + step], inverse[first + swapped[step]]);
  }
  return inverse;
}

#define THRESHER_INSTANTIATE(Exec)                                                                                  \
  template void add_product(Exec const&, DenseProduct const&);                                                      \
  template std::vector<double> product_of(Exec const&, std::vector<double> const&, std::vector<double> const&, int, \
                                          bool);                                                                    \
  template std::vector<double> inverse_of(Exec const&, std::vector<double> const&, int);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
