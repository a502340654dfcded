#pragma once

// A warp fits one curve. Its lanes share the sums over the points, and each then solves the same small system in its
// registers, so they never disagree about a branch. A solver that works on Views would be slower for six unknowns.

#include "fitting/curve.hpp"

#include <thresher/core/detail/repeat.hpp>

namespace thresher::detail {

/// Holds the weighted products of the N derivatives and the residual, which is column N, as a lower triangle.
template <int N>
struct NormalEquations {
  static constexpr int products = (N + 1) * (N + 2) / 2;
  static constexpr int terms = products + 2;

  double sums[terms];

  KOKKOS_FORCEINLINE_FUNCTION double operator()(int i, int j) const { return sums[i * (i + 1) / 2 + j]; }
  KOKKOS_FORCEINLINE_FUNCTION double chi2() const { return sums[products - 1]; }
  /// This is the chi^2 of a model that is 0.
  KOKKOS_FORCEINLINE_FUNCTION double norm() const { return sums[products]; }
  KOKKOS_FORCEINLINE_FUNCTION double points() const { return sums[products + 1]; }
};

/// Factors the damped normal equations as L L^T. With damping, a parameter that has no effect stays as it is.
template <int N>
class FitCholesky {
 public:
  KOKKOS_FORCEINLINE_FUNCTION FitCholesky(NormalEquations<N> const& normal, double damping) {
    repeat<N>([&](int i) {
      repeat<N>([&](int j) {
        if (j > i) return;
        double value = normal(i, j);
        if (i == j) value = value == 0 && damping > 0 ? 1 : value * (1 + damping);
        repeat<N>([&](int k) { value -= k < j ? lower_[i][k] * lower_[j][k] : 0; });
        if (i == j) is_regular = is_regular && value > 1e-14 * normal(i, i);
        lower_[i][j] = i == j ? 1 / math::sqrt(value) : value * lower_[j][j];
      });
    });
  }

  /// Replaces v by L^-1 v, and returns its squared length.
  KOKKOS_FORCEINLINE_FUNCTION double forward(double (&v)[N]) const {
    double length = 0;
    repeat<N>([&](int i) {
      repeat<N>([&](int k) { v[i] -= k < i ? lower_[i][k] * v[k] : 0; });
      v[i] *= lower_[i][i];
      length += v[i] * v[i];
    });
    return length;
  }

  /// Finds the step, and returns by how much that should lower chi^2.
  KOKKOS_FORCEINLINE_FUNCTION double solve(NormalEquations<N> const& normal, double (&step)[N]) const {
    repeat<N>([&](int i) { step[i] = normal(N, i); });
    double const gain = forward(step);
    repeat<N>([&](int from_end) {
      int const i = N - 1 - from_end;
      repeat<N>([&](int k) { step[i] -= k > i ? lower_[k][i] * step[k] : 0; });
      step[i] *= lower_[i][i];
    });
    return gain;
  }

  bool is_regular = true;

 private:
  double lower_[N][N]{};  // with the inverses on its diagonal
};

/// Says where a launch's results go.
struct FitOutputs {
  double* parameters;
  double* errors;
  double* chi2;
  std::uint8_t* converged;
};

/// Fits a model to each curve.
template <class Exec, class Model>
struct FitKernel {
  static constexpr int threads = tuned<Exec>(128, 1);
  static constexpr int resident = 2;
  using TeamType = Team<Exec, threads>;
  using Curve = FitCurve<TeamType>;
  static constexpr int n = Model::count;
  using Normal = NormalEquations<n>;
  static constexpr int tile = tuned<Exec>(TeamType::warps, 16);  // curves
  static constexpr int run = tuned<Exec>(1, 128);                // points that a lane takes at a time
  static constexpr int side_by_side = tuned<Exec>(1, 4);         // partial sums
  static constexpr int max_steps = 200;
  struct Shared {};

  FitCurves curves;
  Model model;
  bool near_peak;
  FitOutputs out;

  /// Holds a fit's parameters, and the stretch of x that it uses.
  struct Trial {
    double p[n];
    double low = -std::numeric_limits<double>::max();
    double high = std::numeric_limits<double>::max();
  };

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(TeamType const& team, Shared& /*unused*/) const {
    FitKernel const self = *this;  // which no store can change
    Index const end = min((team.index() + 1) * tile, curves.count);
    for (Index i = team.index() * tile + team.warp(); i < end; i += TeamType::warps) self.fit(team, i);
  }

  KOKKOS_FORCEINLINE_FUNCTION void fit(TeamType const& team, Index number) const {
    Curve const curve(team, curves, number);
    Trial start;
    model.start(curve, start.p);
    Trial best = start;
    Normal normal{};
    bool converged = false;
    THRESHER_KEEP_LOOP
    for (int round = 0; round < (near_peak ? 3 : 1); ++round) {
      if (round > 0) {
        if (!converged) best = start;
        double const width = max(best.p[n - 1], 1.5 * curve.spacing(0));
        best.low = best.p[1] - 1.5 * width;
        best.high = best.p[1] + 3 * width;
      }
      converged = descend(team, curve, best, normal);
    }
    if (team.lane() != 0) return;
    bool const has_errors = curves.sigma.data != nullptr || curves.are_counts;
    double const scale = has_errors ? 1 : normal.chi2() / (normal.points() - n);
    FitCholesky<n> const factors(normal, 0);
    repeat<n>([&](int i) {
      double unit[n]{};
      unit[i] = 1;
      double value = best.p[i];
      if constexpr (Model::level >= 0) {
        if (i == Model::level) unit[Model::slope] = -model.middle;
        if (i == Model::level) value -= best.p[Model::slope] * model.middle;
      }
      out.parameters[number * n + i] = value;
      out.errors[number * n + i] =
          converged ? math::sqrt(scale * factors.forward(unit)) : std::numeric_limits<double>::quiet_NaN();
    });
    out.chi2[number] = normal.chi2();
    out.converged[number] = converged ? 1 : 0;
  }

  /// Improves `best`, whose equations it leaves in `normal`. Returns whether it has converged.
  KOKKOS_FORCEINLINE_FUNCTION bool descend(TeamType const& team, Curve const& curve, Trial& best,
                                           Normal& normal) const {
    Trial trial = best;
    double damping = Model::width < 0 ? 1e-15 : 1e-3;
    double step[n];
    THRESHER_KEEP_LOOP
    for (int steps = 0; steps < max_steps && damping < 1e10; ++steps) {
      Normal const next = equations(team, curve, trial);
      if (steps == 0 || (next.chi2() < normal.chi2() && width_of(trial) > 0)) {
        best = trial;
        normal = next;
        damping /= 10;
        if (normal.points() < n) return false;
        FitCholesky<n> const factors(normal, 0);
        // The second term allows for rounding where the model fits exactly.
        if (factors.is_regular && factors.solve(normal, step) <= 1e-9 * normal.chi2() + 1e-18 * normal.norm())
          return normal.norm() <= std::numeric_limits<double>::max();
      } else {
        damping = max(10 * damping, 1e-6);
      }
      FitCholesky<n>(normal, damping).solve(normal, step);
      repeat<n>([&](int i) { trial.p[i] = best.p[i] + step[i]; });
    }
    return false;
  }

  KOKKOS_FORCEINLINE_FUNCTION static double width_of(Trial const& trial) {
    return Model::width < 0 ? 1 : trial.p[Model::width < 0 ? 0 : Model::width];
  }

  KOKKOS_FORCEINLINE_FUNCTION Normal equations(TeamType const& team, Curve const& curve, Trial const& trial) const {
    double const inverse_width = 1 / width_of(trial);
    double partial[Normal::terms][side_by_side]{};
    for (int begin = team.lane() * run; begin < curve.points(); begin += TeamType::lanes * run) {
      int const count = run == 1 ? 1 : min(run, curve.points() - begin);
      double y[run];
      double weight[run];
      double columns[n + 3][run];  // the derivatives, the residual, the value, and 1 for a point that is used
      curve.load(begin, count, trial.low, trial.high, y, weight);
      for (int k = 0; k < count; ++k) {
        double slopes[n];
        double const value = model.at(curve.x(begin + k), trial.p, inverse_width, slopes);
        repeat<n>([&](int i) { columns[i][k] = weight[k] * slopes[i]; });
        columns[n][k] = weight[k] * (y[k] - value);
        columns[n + 1][k] = weight[k] * y[k];
        columns[n + 2][k] = weight[k] > 0 ? 1 : 0;
      }
      for (int k = count; k % side_by_side != 0; ++k) repeat<n + 3>([&](int i) { columns[i][k] = 0; });
      for (int k = 0; k < count; k += side_by_side) {
        auto const add = [&](int term, int i, int j) {
          THRESHER_INDEPENDENT
          for (int s = 0; s < side_by_side; ++s) partial[term][s] += columns[i][k + s] * columns[j][k + s];
        };
        repeat<n + 1>([&](int i) {
          repeat<n + 1>([&](int j) {
            if (j <= i) add(i * (i + 1) / 2 + j, i, j);
          });
        });
        repeat<2>([&](int i) { add(Normal::products + i, n + 1 + i, n + 1 + i); });
      }
    }
    Normal normal;
    repeat<Normal::terms>([&](int term) {
      double sum = 0;
      repeat<side_by_side>([&](int s) { sum += partial[term][s]; });
      normal.sums[term] = team.warp_sum(sum);
    });
    return normal;
  }
};

}  // namespace thresher::detail
