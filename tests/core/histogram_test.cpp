#include "support/backends.hpp"

#include <thresher/core/detail/histogram.hpp>

#include <algorithm>
#include <cmath>

namespace thresher::tests {
namespace {

using detail::Axis;
using detail::HistogramCounts;

template <class Real>
HistogramCounts by_search(Axis const& axis, std::vector<Real> const& values) {
  HistogramCounts result{axis.edges(), std::vector<Index>(axis.bins)};
  for (double const value : values) {
    Index const bin = std::ranges::upper_bound(result.edges, value) - result.edges.begin() - 1;
    ++(std::isnan(value)  ? result.nan
       : bin < 0          ? result.underflow
       : bin == axis.bins ? result.overflow
                          : result.counts[bin]);
  }
  return result;
}

/// Fills in two parts.
template <class Real, class Exec>
HistogramCounts filled(OnBackend<Exec> const& on, Axis const& axis, std::vector<Real> const& values) {
  detail::Histogram<Exec> histogram(on.exec(), "test", axis);
  Vector<Real const, Exec> const view = on.to_device(values);
  Index const split = std::ssize(values) / 3;
  histogram.fill(on.exec(), slice(view, 0, split));
  histogram.fill(on.exec(), slice(view, split, std::ssize(values)));
  return histogram.counts(on.exec());
}

THRESHER_SUITE(Histogram);

TYPED_TEST(Histogram, KeepsNanAndFarValuesOutOfTheBins) {
  auto const counts =
      filled<double>(*this, {4, 0, 2}, {NAN, -1e300, -infinity, -1e-300, -0.0, 0.5, 2, 1e300, infinity});
  EXPECT_EQ(counts, (HistogramCounts{{0, 0.5, 1, 1.5, 2}, {1, 1, 0, 0}, 3, 3, 1}));
}

TYPED_TEST(Histogram, PutsValuesOnAndBesideEachEdgeOnTheRightSide) {
  for (Axis const axis : {Axis{100, 0, 200}, Axis{100, 0, 1}, Axis{7, -0.3, 0.9}, Axis{1, 1, 2},
                          Axis{1000, 1e9, 1e9 + 1e-3}, Axis{4096, -3, -1}, Axis{50000, -1, 7}}) {
    auto values = random_values<double>(100'000, axis.low - 0.1 * (axis.high - axis.low), axis.high);
    for (double const edge : axis.edges()) {
      values.insert(values.end(), {std::nextafter(edge, -infinity), edge, std::nextafter(edge, infinity)});
    }
    EXPECT_TRUE(filled(*this, axis, values) == by_search(axis, values)) << axis.bins << " bins";
    std::vector<float> const floats(values.begin(), values.end());
    EXPECT_TRUE(filled(*this, axis, floats) == by_search(axis, floats)) << axis.bins << " bins";
  }
}

TYPED_TEST(Histogram, TakesNoValues) { EXPECT_EQ(filled<double>(*this, {}, {}), by_search<double>({}, {})); }

TEST(Axis, RefusesWhatHasNoBins) {
  EXPECT_TRUE(throws<std::invalid_argument>([] { Axis{0, 0, 1}.edges(); }, {"bins, not 0"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Axis{5, 1, 1}.edges(); }, {"1 to 1"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Axis{5, 0, infinity}.edges(); }, {"finite"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Axis{5, NAN, 1}.edges(); }, {"finite"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Axis{100, 1e16, 1e16 + 8}.edges(); }, {"too narrow"}));
}

}  // namespace
}  // namespace thresher::tests
