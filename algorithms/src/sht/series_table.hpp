#pragma once

#include "sht/buffer.hpp"
#include "sht/table_kernels.hpp"

#include <thresher/core/memory.hpp>

#include <numbers>

namespace thresher::detail {

/// Spin 2 has a series of its own only on rings whose sine is below this. Elsewhere sin^2(theta) Q and sin^2(theta) U
/// are summed as scalar fields, at less than half the cost; nearer the poles the division would amplify the rounding.
inline constexpr double polar_sine = 0.25;

/// Holds the points and sizes of a series on the host.
struct SeriesLayout {
  /// With spin 2, it takes only the polar rings.
  SeriesLayout(sht::Grid const& grid, sht::Band band, int series_spin) : spin(series_spin), lmax(band.lmax) {
    auto const rings = grid.rings();
    int const last = static_cast<int>(rings.size()) - 1;
    if (spin > 2) {
      // A ring and its mirror image differ too much in size to share a tile.
      for (int r = 0; r <= last; ++r) points.push_back(point_on(rings[r], r, last - r));
    }
    for (int r = last / 2; r >= 0 && spin <= 2; --r) {
      if (spin == 2 && rings[r].sin_theta >= polar_sine) continue;
      points.push_back(point_on(rings[r], r, last - r));
      if (spin == 2) points.push_back(point_on(rings[last - r], last - r, r));
    }
    orders = 1 + (spin != 2 ? band.mmax : points.empty() ? -1 : min(band.mmax, points.front().highest_order));
    for (int m = 0; m < orders; ++m) {
      offsets.push_back(offsets.back() + divide_up(true_steps(spin, lmax, m), step_block) * step_block);
    }
  }

  Point point_on(sht::Ring const& ring, int number, int mirror) const {
    double const x = ring.cos_theta;
    double const s = ring.sin_theta;
    double const argument = spin != 0 ? x : s < 0.5 ? std::fma(-s, s, 1.0) : x * x;
    if (spin <= 2) return {x, s, argument, 1 / (s * s), number, mirror, highest_order(lmax, s), 0};
    // The orders that matter lie around -spin x. Where lmax is near the spin, they fall off as a binomial does.
    auto const across = static_cast<int>(std::sqrt((lmax + 3.0 - spin) * (lmax + 3.0 + spin)) + 10 * std::sqrt(spin));
    int const reach = highest_order(across, s) + 1;
    auto const middle = static_cast<int>(-spin * x);
    return {x, s, argument, 0, number, mirror, middle + reach, middle - reach};
  }

  Index steps() const { return offsets.back(); }

  Index bytes(int stretches = 1) const {
    Index const starts = orders * std::ssize(points);
    return steps() * Index{sizeof(Factors) + sizeof(double)} + stretches * starts * Index{sizeof(StartValues)} +
           starts / 2;
  }

  /// Returns the constant factor of each order's first function: for spin 0, of lambda_{m+1,m} / cos(theta).
  std::vector<FirstFactor> norms() const {
    std::vector<FirstFactor> result(orders);
    long double square = 1 / (4 * std::numbers::pi_v<long double>);
    for (int l = 1; l <= spin; ++l) square *= (2.0L * l + 1) / (2.0L * l);
    double level = 0;
    for (int m = 0; m < orders; ++m) {
      long double const order = m;
      if (m > 0 && m <= spin) square *= 4 * (spin - order + 1) / (spin + order);
      if (m > spin) square *= (2 * order + 1) * order / (2 * (order + spin) * (order - spin));
      // A high spin's are beyond the range of a double.
      if (int const step = square > 0x1p200L ? -1 : square < 0x1p-800L ? 1 : 0; step != 0) {
        square = std::ldexp(square, 1000 * step);
        level += step;
      }
      result[m] = {(m % 2 == 0 ? 1 : -1) * static_cast<double>(std::sqrt(square * (spin == 0 ? 2 * order + 3 : 1))),
                   level};
    }
    return result;
  }

  int spin;
  int lmax;
  int orders;
  std::vector<Point> points;
  std::vector<Index> offsets{0};
};

/// Owns a series' tables.
template <class Exec>
class SeriesTable {
 public:
  /// Waits. A tile shares its first step, at which its most polar point may still underflow; it is then halved.
  /// There is room for the start values of so many `stretches`, of which this fills the first.
  SeriesTable(Exec const& exec, SeriesLayout const& layout, int tile = widest_tile<Exec>, int stretches = 1)
      : offsets_(exec, "offsets", layout.offsets),
        points_(exec, "points", layout.points),
        factors_(exec, "factors", layout.steps()),
        scales_(exec, "scales", layout.steps()),
        starts_(exec, "starts", std::ssize(layout.points) * layout.orders * stretches),
        series_{layout.spin,    layout.lmax,     layout.orders,  static_cast<int>(layout.points.size()),
                tile,           offsets_.data(), points_.data(), factors_.data(),
                scales_.data(), nullptr,         starts_.data()} {
    each_row<FillFactors::orders_a_row>(exec, "thresher::sht::factors",
                                        static_cast<int>(divide_up(series_.orders, FillFactors::orders_a_row)),
                                        FillFactors{series_});
    Buffer<FirstFactor, Exec> const norms(exec, "norms", layout.norms());
    for (;; series_.tile /= 2) {
      first_steps_ = {exec, "first_steps", Index{series_.orders} * series_.tiles()};
      series_.first_steps = first_steps_.data();
      auto const lost = to_device(exec, "thresher::sht::lost", std::vector<std::uint64_t>{0});
      constexpr int lanes = tuned<Exec>(32, 1);
      each_row<32>(exec, "thresher::sht::starts", series_.orders * series_.tiles(),
                   FillStarts<lanes, widest_tile<Exec> / lanes>{series_, norms.data(), lost.data()});
      if (to_host(exec, lost).front() == 0) return;
    }
  }

  Series const& series() const { return series_; }

 private:
  Buffer<Index, Exec> offsets_;
  Buffer<Point, Exec> points_;
  Buffer<Factors, Exec> factors_;
  Buffer<double, Exec> scales_;
  Buffer<StartValues, Exec> starts_;
  Buffer<int, Exec> first_steps_;
  Series series_;
};

}  // namespace thresher::detail
