#include "sht/buffer.hpp"
#include "sht/divergence.hpp"
#include "sht/each_row.hpp"
#include "sht/quadrature.hpp"
#include "sht/rows.hpp"

#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/reduce.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/analysis.hpp>
#include <thresher/sht/spectra.hpp>

#include <optional>

#ifdef THRESHER_KOKKOS_KERNELS
#include <KokkosBlas1_axpby.hpp>
#endif

namespace thresher::detail {
namespace {

struct Combine {
  double a;
  double b;
  KOKKOS_FORCEINLINE_FUNCTION double operator()(double x, double y) const { return fused(a, x, b * y); }
};

struct Convert {
  static constexpr int piece = 8192;
  Matrix from;
  Matrix to;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    Index const first = Index{row} * piece;
    share.each(0, static_cast<int>(min<Index>(piece, from.count * from.length * from.parts - first)),
               [&](int i) { to.set(first + i, from.real(first + i)); });
  }
};

/// y = a x + b y, through Kokkos Kernels where the build has it. Its older releases take no instance, so this waits.
template <class Exec>
void update([[maybe_unused]] Exec const& exec, double a, Vector<double, Exec> const& x, double b,
            Vector<double, Exec> const& y) {
#ifdef THRESHER_KOKKOS_KERNELS
  using Device = Kokkos::Device<Exec, typename Exec::memory_space>;
  fence(exec, "thresher::sht::update");
  KokkosBlas::axpby(a, Kokkos::View<double const*, Device>(x.data(), x.size()), b,
                    Kokkos::View<double*, Device>(y.data(), y.size()));
  fence(Exec(), "thresher::sht::update");
#else
  transform(exec, "thresher::sht::update", Combine{a, b}, y, x, y);
#endif
}

}  // namespace

/// An analyser stands behind an Analysis. It holds the workspace of one sky, and takes that through each method.
template <class Exec>
struct Analyser {
  static constexpr int threads = tuned<Exec>(256, 1);

  /// This owns the maps or the a_lm of one sky, in double.
  using Sky = OwnRows<Exec>;

  Analyser(sht::Plan<Exec> shared, sht::AnalysisOptions const& options, std::vector<WeightedRing> const& table)
      : plan(std::move(shared)),
        exec(plan.exec()),
        fields(options.fields),
        rows(rows_of(fields)),
        may_diverge(!options.ring_weights.empty() || !options.pixel_weights.empty() ||
                    !resolves(plan.grid(), plan.band())),
        rings(exec, "weights", table),
        pixel_weights(exec, "pixel_weights", options.pixel_weights),
        model(sky(plan.grid().pixels(), 1)),
        remainder(sky(plan.grid().pixels(), 1)),
        solution(sky(plan.band().size(), 2)),
        gradient(sky(plan.band().size(), 2)),
        direction(sky(plan.band().size(), 2)),
        squares(allocate<double>(exec, "thresher::sht::squares",
                                 max<Index>(rings.size(), plan.band().mmax + 1) * rows * threads)),
        total(allocate<double>(exec, "thresher::sht::total", 1)),
        spectra(allocate<double>(exec, "thresher::sht::spectra", spectra_of(fields) * (plan.band().lmax + 1))),
        reducer(exec, "thresher::sht::partials") {}

  Sky sky(Index length, int parts) const { return {exec, "analysis", rows, length, parts}; }

  void copy(Matrix const& from, Matrix const& to) const {
    each_row(exec, "thresher::sht::copy",
             static_cast<int>(divide_up(from.count * from.length * from.parts, Convert::piece)), Convert{from, to});
  }

  /// Waits.
  double sum_of_squares(Index row_count) const {
    reducer(exec, "thresher::sht::norm", Sum<double>{}, total.data(), slice(squares, 0, row_count * threads));
    return to_host(exec, total).front();
  }

  /// `out` = W (maps - `less`); either may be null. `weighed_norm` then gives the square of that difference's norm.
  void weigh(Matrix const& maps, double const* less, double* out) const {
    auto const count = static_cast<int>(rings.size());
    each_row(exec, "thresher::sht::weigh", rows * count,
             Weigh<threads>{rings.data(), count, pixel_weights.size() > 0 ? pixel_weights.data() : nullptr, maps, less,
                            out, squares.data()});
  }
  double weighed_norm() const { return sum_of_squares(rows * rings.size()); }

  double power(Sky const& alm) const {
    int const count = rows * (plan.band().mmax + 1);
    each_row(exec, "thresher::sht::power", count, SumPower<threads>{alm.rows, plan.band(), squares.data()});
    return sum_of_squares(count);
  }

  /// Waits.
  std::vector<double> spectra_of_solution() const {
    sht::spectra(exec, plan.band(), solution.rows,
                 Matrix{spectra.data(), false, spectra_of(fields), plan.band().lmax + 1, 1});
    return to_host(exec, spectra);
  }

  /// Leaves the a_lm in `solution`.
  void iterate(Matrix const& maps, int iterations) const {
    weigh(maps, nullptr, model.values.data());
    plan.adjoint(model.rows, solution.rows, fields);
    std::optional<Corrections> corrections;
    std::vector<double> first_spectra;
    if (may_diverge && iterations > 0) {
      double const map = weighed_norm();  // `power` overwrites its parts.
      corrections.emplace(map, power(solution));
      if (may_spoil_low_degrees(plan.grid(), plan.band())) first_spectra = spectra_of_solution();
    }
    for (int i = 0; i < iterations; ++i) {
      plan.synthesis(solution.rows, model.rows, fields);
      weigh(maps, model.values.data(), model.values.data());
      plan.adjoint(model.rows, gradient.rows, fields);
      transform(exec, "thresher::sht::correct", Combine{1, 1}, solution.values, solution.values, gradient.values);
      if (corrections) corrections->add(power(gradient));
    }
    if (corrections) refuse_divergence(*corrections, iterations, first_spectra);
  }

  /// With R = 1 - Y^H W Y, the iteration is (1 + R + R^2 + ...) Y^H W. This leaves its adjoint's maps in `model`.
  void iterate_adjoint(Matrix const& alm, int iterations) const {
    copy(alm, solution.rows);
    copy(alm, direction.rows);
    for (int i = 0; i < iterations; ++i) {
      shrink(direction, gradient);
      transform(exec, "thresher::sht::correct", Combine{1, 1}, solution.values, solution.values, direction.values);
    }
    plan.synthesis(solution.rows, model.rows, fields);
    weigh(model.rows, nullptr, model.values.data());
  }

  /// Multiplies `alm` by 1 - Y^H W Y.
  void shrink(Sky const& alm, Sky const& spare) const {
    plan.synthesis(alm.rows, model.rows, fields);
    weigh(model.rows, nullptr, model.values.data());
    plan.adjoint(model.rows, spare.rows, fields);
    transform(exec, "thresher::sht::correct", Combine{1, -1}, alm.values, alm.values, spare.values);
  }

  /// Expects the last correction in `gradient`. `first_spectra` are those of the first estimate, or empty.
  void refuse_divergence(Corrections corrections, int iterations, std::vector<double> const& first_spectra) const {
    bool const is_resolved = resolves(plan.grid(), plan.band());
    // The first estimate of a smooth map is so large that it hides the growth of one or two corrections. So those that
    // would follow are computed too, but not applied.
    for (int i = iterations; i < 3 && !is_resolved; ++i) {
      shrink(gradient, direction);
      corrections.add(power(gradient));
    }
    int const nside = plan.grid().nside();
    int const lmax = plan.band().lmax;
    auto const cause = [&] {
      if (is_resolved) return message("its weights do not suit the grid");
      return message("lmax ", lmax, " is too high for ",
                     nside > 0 ? message("nside ", nside, "; it converges up to lmax ", 3 * nside - 1) : "the grid");
    };
    if (corrections.have_grown()) throw sht::Diverged("the analysis diverged, because " + cause());
    if (first_spectra.empty() || !corrections.have_stalled()) return;
    if (auto const l = spoiled_degree(nside, lmax, fields, first_spectra, spectra_of_solution())) {
      throw sht::Diverged(
          message("the analysis diverged and changed C_l by over 5% at l = ", *l, ", because ", cause()));
    }
  }

  /// Solves the normal equations by conjugate gradients, into `solution`. With the weights, the norm of Y is about 1.
  sht::Fit solve(Matrix const& maps, sht::LeastSquaresOptions const& options) const {
    copy(maps, remainder.rows);
    fill(exec, "thresher::sht::clear", solution.values, 0);
    fill(exec, "thresher::sht::clear", direction.values, 0);
    double whole = 0;
    double last_slope = 1;
    for (int iteration = 0;; ++iteration) {
      weigh(remainder.rows, nullptr, model.values.data());
      double const left = weighed_norm();
      if (iteration == 0) whole = left;
      sht::Fit fit{whole == 0 ? 0 : std::sqrt(left / whole), iteration, true};
      if (fit.residual <= options.tolerance) return fit;
      plan.adjoint(model.rows, gradient.rows, fields);
      double const slope = power(gradient);
      fit.converged = std::sqrt(slope / left) <= options.tolerance;
      if (fit.converged || iteration == options.max_iterations || !std::isfinite(slope)) return fit;

      update(exec, 1, gradient.values, iteration == 0 ? 0 : slope / last_slope, direction.values);
      plan.synthesis(direction.rows, model.rows, fields);
      weigh(model.rows, nullptr, nullptr);
      double const step = slope / weighed_norm();
      update(exec, step, direction.values, 1, solution.values);
      update(exec, -step, model.values, 1, remainder.values);
      last_slope = slope;
    }
  }

  sht::Plan<Exec> plan;
  Exec exec;
  sht::Fields fields;
  int rows;
  bool may_diverge;
  Buffer<WeightedRing, Exec> rings;
  Buffer<double, Exec> pixel_weights;
  Sky model;
  Sky remainder;
  Sky solution;
  Sky gradient;
  Sky direction;
  Vector<double, Exec> squares;
  Vector<double, Exec> total;
  Vector<double, Exec> spectra;
  Reducer<Exec> reducer;
};

}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
Analysis<Exec>::Analysis(Plan<Exec> const& plan, AnalysisOptions const& options) {
  auto const& [fields, ring_weights, pixel_weights] = options;
  Index const rows = rows_of(fields);
  Index const pixels = plan.grid().pixels();
  plan.check(detail::Matrix{nullptr, false, rows, plan.band().size(), 2},
             detail::Matrix{nullptr, false, rows, pixels, 1}, fields);
  auto const table = detail::WeightedRing::table(plan.grid(), ring_weights, pixel_weights);
  require_memory<Exec>(bytes(plan.grid(), plan.band(), fields), "sht: the workspace of this analysis");
  state_ = std::make_shared<detail::Analyser<Exec>>(plan, options, table);
}

template <class Exec>
void Analysis<Exec>::iterate(RealIn<Exec> maps, ComplexOut<Exec> alm, int iterations) {
  auto const& s = *state_;
  s.plan.check(alm, maps, s.fields);
  require(iterations >= 0, "sht: iterations is ", iterations);
  for (Index first = 0; first < maps.count; first += s.rows) {
    s.iterate(maps.from(first, s.rows), iterations);
    s.copy(s.solution.rows, alm.from(first, s.rows));
  }
}

template <class Exec>
void Analysis<Exec>::iterate_adjoint(ComplexIn<Exec> alm, RealOut<Exec> maps, int iterations) {
  auto const& s = *state_;
  s.plan.check(alm, maps, s.fields);
  require(iterations >= 0, "sht: iterations is ", iterations);
  for (Index first = 0; first < maps.count; first += s.rows) {
    s.iterate_adjoint(alm.from(first, s.rows), iterations);
    s.copy(s.model.rows, maps.from(first, s.rows));
  }
}

template <class Exec>
std::vector<Fit> Analysis<Exec>::least_squares(RealIn<Exec> maps, ComplexOut<Exec> alm,
                                               LeastSquaresOptions const& options) {
  auto const& s = *state_;
  s.plan.check(alm, maps, s.fields);
  require(options.tolerance >= 0, "sht: tolerance is ", options.tolerance);
  require(options.max_iterations >= 0, "sht: max_iterations is ", options.max_iterations);
  std::vector<Fit> fits;
  for (Index first = 0; first < maps.count; first += s.rows) {
    fits.push_back(s.solve(maps.from(first, s.rows), options));
    s.copy(s.solution.rows, alm.from(first, s.rows));
  }
  fence(s.exec, "thresher::sht::least_squares");
  return fits;
}

template <class Exec>
std::vector<double> Analysis<Exec>::residuals(RealIn<Exec> maps, ComplexIn<Exec> alm) {
  auto const& s = *state_;
  s.plan.check(alm, maps, s.fields);
  std::vector<double> result;
  for (Index first = 0; first < maps.count; first += s.rows) {
    s.weigh(maps.from(first, s.rows), nullptr, nullptr);
    double const whole = s.weighed_norm();
    s.plan.synthesis(alm.from(first, s.rows), s.model.rows, s.fields);
    s.weigh(maps.from(first, s.rows), s.model.values.data(), nullptr);
    double const left = s.weighed_norm();
    result.push_back(left == 0 ? 0 : std::sqrt(left / whole));
  }
  return result;
}

template <class Exec>
void Analysis<Exec>::smooth(RealIn<Exec> maps, RealIn<Exec> beam, RealOut<Exec> out, int iterations) {
  auto const& s = *state_;
  detail::Matrix const alm{nullptr, false, maps.count, s.plan.band().size(), 2};
  s.plan.check(alm, maps, s.fields);
  s.plan.check(alm, out, s.fields);
  check_filter(s.plan.band(), beam, s.rows);
  require(iterations >= 0, "sht: iterations is ", iterations);
  for (Index first = 0; first < maps.count; first += s.rows) {
    s.iterate(maps.from(first, s.rows), iterations);
    filter(s.exec, s.plan.band(), beam, s.solution.rows);
    s.plan.synthesis(s.solution.rows, out.from(first, s.rows), s.fields);
  }
}

#define THRESHER_INSTANTIATE(Exec) template class Analysis<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
