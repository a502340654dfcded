#include "sht/each_row.hpp"
#include "sht/wigner_sums.hpp"

#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>

#include <numbers>
#include <numeric>

namespace thresher::detail {
namespace {

/// A row of each launch has this many nodes: one for each lane of a warp, or all for the SIMD registers of a CPU.
constexpr int nodes_a_row = 32;
/// A thread loads so many steps at once, and their number is padded to a multiple of it.
constexpr int wigner_block = 8;

template <int Depth, class Visit>
KOKKOS_FORCEINLINE_FUNCTION void each_node(Visit const& visit) {
  THRESHER_INDEPENDENT
  for (int d = 0; d < Depth; ++d) visit(d);
}

/// Finds the roots of P_count and their weights by Newton's method in theta. The recurrence runs in the differences
/// P_k - P_(k-1) and in 1 - x, which keeps it accurate near the pole.
template <int Depth>
struct FindGaussNodes {
  int count;
  double* points;
  double* weights;

  template <class Share>
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int row, Share const& share) const {
    int const first = row * nodes_a_row + share.rank;
    double const n = count + 0.5;
    double theta[Depth];
    double slope[Depth];
    for (int d = 0; d < Depth; ++d) {
      double const guess = std::numbers::pi * (first + d + 0.75) / n;
      theta[d] = guess + math::cos(guess) / (8 * n * n * math::sin(guess));
    }
    // The guess is good to 1e-3, and the last of four steps is only for the slope.
    for (int iteration = 0; iteration < 4; ++iteration) {
      double drop[Depth];
      double value[Depth];
      double change[Depth];
      for (int d = 0; d < Depth; ++d) {
        drop[d] = 2 * math::sin(theta[d] / 2) * math::sin(theta[d] / 2);
        value[d] = 1;
        change[d] = 0;
      }
      for (int k = 0; k < count; ++k) {
        double const ratio = k / (k + 1.0);
        each_node<Depth>([&](int d) {
          change[d] = ratio * change[d] - (1 + ratio) * drop[d] * value[d];
          value[d] += change[d];
        });
      }
      for (int d = 0; d < Depth; ++d) {
        slope[d] = count * (change[d] - drop[d] * value[d]) / math::sin(theta[d]);
        theta[d] -= value[d] / slope[d];
      }
    }
    for (int d = 0; d < Depth; ++d) {
      points[first + d] = math::cos(theta[d]);
      points[first + d + count / 2] = -math::cos(theta[d]);
      weights[first + d] = weights[first + d + count / 2] = 2 / (slope[d] * slope[d]);
    }
  }
};

/// Runs the recurrence in l at each node, and adds its sums to the rows of a table.
template <int Depth>
struct SumWigner {
  double const* points;
  double const* factors;  // or null
  int nodes;
  WignerStep const* steps;
  int count;
  /// The first d is this times sin(theta / 2)^`sines` cos(theta / 2)^`cosines`.
  double norm;
  int sines;
  int cosines;
  double* out;

  template <class Share>
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int row, Share const& share) const {
    int const first = row * nodes_a_row + share.rank;
    double x[Depth];
    double now[Depth];
    double before[Depth] = {};
    double sums[Depth] = {};
    for (int d = 0; d < Depth; ++d) {
      x[d] = points[first + d];
      now[d] = norm * (factors == nullptr ? 1 : factors[first + d]);
      for (int i = 0; i < sines + cosines; ++i) now[d] *= math::sqrt((1 + (i < sines ? -x[d] : x[d])) / 2);
    }
    for (int k = 0; k < count; k += wigner_block) {
      WignerStep block[wigner_block];
      repeat<wigner_block>([&](int i) { block[i] = steps[k + i]; });
      THRESHER_UNROLL
      for (WignerStep const& step : block) {
        each_node<Depth>([&](int d) {
          sums[d] += step.weight * now[d];
          double const next = (step.slope * x[d] + step.offset) * now[d] + step.before * before[d];
          before[d] = now[d];
          now[d] = next;
        });
        if (step.row < 0) continue;
        double* const own = out + step.row * nodes + first;
        each_node<Depth>([&](int d) {
          own[d] += sums[d];
          sums[d] = 0;
        });
      }
    }
  }
};

std::vector<WignerStep> wigner_steps(std::array<int, 2> orders, std::span<double const> weights,
                                     std::span<int const> rows) {
  double const m = orders[0];
  double const n = orders[1];
  auto const root = [&](double l) { return l == 0 ? 0 : std::sqrt((l * l - m * m) * (l * l - n * n)) / l; };
  std::vector<WignerStep> steps;
  for (std::size_t i = max(std::abs(orders[0]), std::abs(orders[1])); i < weights.size(); ++i) {
    auto const l = static_cast<double>(i);
    double const slope = (2 * l + 1) / root(l + 1);
    bool const ends_run = i + 1 == weights.size() || rows[i + 1] != rows[i];
    steps.push_back({slope, i == 0 ? 0 : -slope * m * n / (l * (l + 1)), -root(l) / root(l + 1),
                     rows[i] < 0 ? 0 : weights[i], ends_run ? rows[i] : -1});
  }
  while (steps.size() % wigner_block != 0) steps.push_back({0, 0, 0, 0, -1});
  return steps;
}

}  // namespace

template <class Exec>
WignerSums<Exec>::WignerSums(Exec const& exec, int lmax, int mask_lmax, int spare_nodes)
    : exec_(exec),
      points_(exec, "nodes", 2, divide_up(lmax + mask_lmax / 2 + 1 + spare_nodes, 2 * nodes_a_row) * 2 * nodes_a_row),
      steps_(allocate<char>(exec, "thresher::sht::wigner_steps",
                            (max(lmax, mask_lmax) + wigner_block) * sizeof(WignerStep))) {
  each_row<nodes_a_row>(
      exec, "thresher::sht::nodes", nodes() / 2 / nodes_a_row,
      FindGaussNodes<tuned<Exec>(1, nodes_a_row)>{nodes(), points_.part(0).data(), points_.part(1).data()});
}

template <class Exec>
OwnRows<Exec> WignerSums<Exec>::table(Index rows) const {
  require_memory<Exec>(8 * rows * nodes(), "sht: a table for the coupling");
  OwnRows<Exec> made(exec_, "wigner_table", rows, nodes());
  fill(exec_, "thresher::sht::clear", made.values, 0);
  return made;
}

template <class Exec>
void WignerSums<Exec>::add(std::array<int, 2> orders, std::span<double const> weights, std::span<int const> rows,
                           OwnRows<Exec> const& out, double const* factors) const {
  auto const steps = wigner_steps(orders, weights, rows);
  if (steps.empty()) return;
  auto const bytes = std::as_bytes(std::span(steps));
  Kokkos::deep_copy(exec_, slice(steps_, 0, std::ssize(bytes)),
                    HostVector<char const>(reinterpret_cast<char const*>(bytes.data()), bytes.size()));
  fence(exec_, "thresher::sht::upload");
  int const sines = std::abs(orders[0] - orders[1]);
  int const cosines = std::abs(orders[0] + orders[1]);
  double norm = orders[0] > orders[1] && sines % 2 != 0 ? -1 : 1;
  for (int k = 1; k <= sines; ++k) norm *= std::sqrt(static_cast<double>(cosines + k) / k);
  each_row<nodes_a_row>(exec_, "thresher::sht::wigner", nodes() / nodes_a_row,
                        SumWigner<tuned<Exec>(1, nodes_a_row)>{
                            points_.values.data(), factors, nodes(), reinterpret_cast<WignerStep const*>(steps_.data()),
                            static_cast<int>(steps.size()), norm, sines, cosines, out.values.data()});
}

template <class Exec>
OwnRows<Exec> WignerSums<Exec>::by_degree(std::array<int, 2> orders, std::span<double const> weights) const {
  std::vector<int> rows(weights.size());
  std::iota(rows.begin(), rows.end(), 0);
  OwnRows<Exec> made = table(std::ssize(rows));
  add(orders, weights, rows, made);
  return made;
}

template <class Exec>
void WignerSums<Exec>::correlate(std::array<int, 2> orders, std::span<double const> spectrum,
                                 OwnRows<Exec> const& out) const {
  std::vector<double> weights(spectrum.size());
  for (int l = 0; l < std::ssize(weights); ++l) weights[l] = (2 * l + 1) / (4 * std::numbers::pi) * spectrum[l];
  fill(exec_, "thresher::sht::clear", out.values, 0);
  add(orders, weights, std::vector<int>(weights.size()), out, points_.part(1).data());
}

#define THRESHER_INSTANTIATE(Exec) template class WignerSums<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
