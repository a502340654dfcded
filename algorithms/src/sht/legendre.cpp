#include "sht/legendre.hpp"
#include "sht/series_cpu.hpp"
#include "sht/series_gpu.hpp"
#include "sht/series_table.hpp"
#include "sht/series_tensor.hpp"
#include "sht/term_kernels.hpp"

#include <optional>

namespace thresher::detail {
namespace {

/// Holds the sizes of the series that a band needs, before anything is allocated.
struct Layouts {
  Layouts(sht::Grid const& grid, sht::Band given, int pair_spin)
      : band(given), wide{band.lmax + (pair_spin == 2 ? 2 : 0), band.mmax}, scalar(grid, wide, 0) {
    // Both series must leave out the same orders as the ring transforms do.
    for (Point& point : scalar.points) point.highest_order = highest_order(band.lmax, point.sin_theta);
    if (pair_spin != 0) polar.emplace(grid, band, pair_spin);
  }

  /// Two rows need room for each of the `ways`. More rows are on the tensor cores, which have only one.
  Index terms(int ways, int rows) const {
    return max(4 * max(2 * ways, rows) * scalar.steps(), polar ? 4 * ways * polar->steps() : 0);
  }
  Index widened() const { return polar && polar->spin == 2 ? 2 * wide.size() : 0; }

  sht::Band band;
  sht::Band wide;
  SeriesLayout scalar;
  std::optional<SeriesLayout> polar;
};

template <class Exec>
inline constexpr bool has_tensor_cores = is_gpu<Exec> && has_double_tensor_cores();

/// Says whether there are tensor cores, and their start values take at most the `share` of the GPU's memory.
template <class Exec>
bool stretches_fit([[maybe_unused]] SeriesLayout const& layout, [[maybe_unused]] double share) {
#ifdef KOKKOS_ENABLE_CUDA
  if constexpr (has_tensor_cores<Exec>) {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total));
    return static_cast<double>(layout.bytes(stretches) - layout.bytes()) <= share * static_cast<double>(total);
  }
#endif
  return false;
}

/// The largest skies do without the tensor cores, so that they still fit.
template <class Exec>
int stretches_for(SeriesLayout const& layout) {
  return stretches_fit<Exec>(layout, 1.0 / 8) ? stretches : 1;
}

}  // namespace

template <class Exec>
struct Legendre<Exec>::State {
  static constexpr int ways = projection_ways<Exec>;

  State(Exec const& instance, Layouts const& layouts, int rows)
      : exec(instance),
        band(layouts.band),
        wide(layouts.wide),
        degrees(exec, "degrees", Degree::table(wide.lmax)),
        on_tensor_cores(stretches_for<Exec>(layouts.scalar) > 1),
        scalar(exec, layouts.scalar, widest_tile<Exec>, on_tensor_cores ? stretches : 1),
        terms(exec, "terms", layouts.terms(ways, rows)),
        widened(exec, "widened", layouts.widened()) {
    if (layouts.polar) polar.emplace(exec, *layouts.polar);
    if constexpr (has_tensor_cores<Exec>) {
      if (on_tensor_cores) fill_stretches(exec, scalar_pass({}, Spin::zero));
    }
  }

  SeriesPass scalar_pass(Modes const& modes, Spin spin) const {
    int const points = scalar.series().points - (spin == Spin::two ? polar.value().series().points / 2 : 0);
    return {scalar.series(), points, spin == Spin::two, modes, terms.data(), on_tensor_cores ? 0 : terms.size() / ways};
  }
  SeriesPass polar_pass(Modes const& modes) const {
    return {polar.value().series(), polar.value().series().points, false, modes, terms.data(), terms.size() / ways};
  }
  /// Above spin 2, the series with spin takes all rings.
  bool takes_scalar_series(Spin spin) const { return spin == Spin::zero || polar.value().series().spin == 2; }
  Coefficients given(Matrix const& alm) const { return {alm, band, degrees.data()}; }
  Coefficients of_sin_squared() const { return {{widened.data(), false, 2, wide.size(), 2}, wide, degrees.data()}; }

  // A single row takes the tensor cores too, so that its bits are the same alone and in any batch.

  void sum(SeriesPass const& pass, int rows) const {
    if constexpr (has_tensor_cores<Exec>) {
      if (on_tensor_cores && pass.series.spin == 0) return sum_on_tensor_cores(exec, pass, rows);
    }
    rows == 2 ? sum_series<8, points_a_lane<Exec>(8)>(exec, pass) : sum_series<4, points_a_lane<Exec>(4)>(exec, pass);
  }
  void project(SeriesPass const& pass, int rows) const {
    if constexpr (has_tensor_cores<Exec>) {
      if (on_tensor_cores && pass.series.spin == 0) return project_on_tensor_cores(exec, pass, rows);
    }
    // With one point a lane, a CPU would store a sum for each multiply-add. It does better to leave values in memory.
    rows == 2 ? project_series<8, std::max(points_a_lane<Exec>(8), 2)>(exec, pass)
              : project_series<4, points_a_lane<Exec>(4)>(exec, pass);
  }

  Exec exec;
  sht::Band band;
  sht::Band wide;
  Buffer<Degree, Exec> degrees;
  bool on_tensor_cores;
  SeriesTable<Exec> scalar;
  std::optional<SeriesTable<Exec>> polar;
  Buffer<double, Exec> terms;
  Buffer<Complex, Exec> widened;
};

template <class Exec>
Legendre<Exec>::Legendre(Exec const& exec, sht::Grid const& grid, sht::Band band, int pair_spin, int rows)
    : state_(std::make_unique<State>(exec, Layouts(grid, band, pair_spin), rows)) {}

template <class Exec>
Legendre<Exec>::~Legendre() = default;

template <class Exec>
Index Legendre<Exec>::bytes(sht::Grid const& grid, sht::Band band, int pair_spin, int rows) {
  Layouts const layouts(grid, band, pair_spin);
  return layouts.scalar.bytes(stretches_for<Exec>(layouts.scalar)) + (layouts.polar ? layouts.polar->bytes() : 0) +
         8 * layouts.terms(State::ways, rows) + 16 * layouts.widened();
}

template <class Exec>
int Legendre<Exec>::most_rows(sht::Grid const& grid, sht::Band band, int batch) {
  // The caller needs room for the modes of each row, which is worth it only where memory is plenty.
  bool const has_plenty = has_tensor_cores<Exec> && stretches_fit<Exec>(SeriesLayout(grid, band, 0), 1.0 / 32);
  return has_plenty ? rows_of_pass(max(batch, 4), false) : 2;
}

template <class Exec>
void Legendre<Exec>::synthesis(Matrix const& alm, Modes const& modes, Spin spin) const {
  State const& s = *state_;
  int const orders = s.band.mmax + 1;
  if (s.takes_scalar_series(spin)) {
    if (spin == Spin::two)
      each_row(s.exec, "thresher::sht::widen", orders, Widen<false>{s.given(alm), s.of_sin_squared()});
    SeriesPass const pass = s.scalar_pass(modes, spin);
    each_row(s.exec, "thresher::sht::spread", orders,
             SpreadScalar<State::ways>{{pass, spin == Spin::two ? s.of_sin_squared() : s.given(alm)}});
    s.sum(pass, static_cast<int>(alm.count));
  }
  if (spin == Spin::zero) return;
  SeriesPass const polar = s.polar_pass(modes);
  each_row(s.exec, "thresher::sht::spread_polar", polar.series.orders, SpreadPolar<State::ways>{{polar, s.given(alm)}});
  s.sum(polar, 1);
  each_row(s.exec, "thresher::sht::join_spins", polar.points, JoinSpins{polar, s.band.mmax});
}

template <class Exec>
void Legendre<Exec>::transpose(Modes const& modes, Matrix const& alm, Spin spin) const {
  State const& s = *state_;
  int const orders = s.band.mmax + 1;
  if (s.takes_scalar_series(spin)) {
    SeriesPass const pass = s.scalar_pass(modes, spin);
    s.project(pass, static_cast<int>(alm.count));
    each_row(s.exec, "thresher::sht::collect", orders,
             CollectScalar<State::ways>{{pass, spin == Spin::two ? s.of_sin_squared() : s.given(alm)}});
    if (spin == Spin::zero) return;
    each_row(s.exec, "thresher::sht::narrow", orders, Widen<true>{s.of_sin_squared(), s.given(alm)});
  }
  SeriesPass const polar = s.polar_pass(modes);
  s.project(polar, 1);
  each_row(s.exec, "thresher::sht::collect_polar", polar.series.orders,
           CollectPolar<State::ways>{{polar, s.given(alm)}});
}

#define THRESHER_INSTANTIATE(Exec) template class Legendre<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
