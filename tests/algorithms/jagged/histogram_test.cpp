#include "support/backends.hpp"

#include <thresher/jagged/histogram.hpp>
#include <thresher/jagged/objects.hpp>

#include <algorithm>
#include <cmath>

namespace thresher::tests {
namespace {

using jagged::Bins;
using jagged::HistogramValues;

/// Counts by searching the edges. `values` has one for each axis, entry after entry.
template <class Real>
HistogramValues by_search(std::vector<Bins> const& axes, std::vector<Real> const& values) {
  Index size = 1;
  for (Bins const& axis : axes) size *= axis.size();
  HistogramValues result{std::vector<jagged::Bin>(size), {}, {}, {}};
  for (auto value = values.begin(); value != values.end();) {
    Index bin = 0;
    bool nan = false;
    bool under = false;
    bool over = false;
    for (Bins const& axis : axes) {
      Index const place = std::ranges::upper_bound(axis.edges(), double{*value}) - axis.edges().begin() - 1;
      nan = std::isnan(*value++) || nan;
      under = under || place < 0;
      over = over || place == axis.size();
      bin = bin * axis.size() + place;
    }
    jagged::Bin& own = nan ? result.nan : under ? result.underflow : over ? result.overflow : result.bins[bin];
    own = {own.entries + 1, own.weight + 1, own.variance + 1};
  }
  return result;
}

/// Counts in two parts.
template <class Real, class Exec>
HistogramValues counted(OnBackend<Exec> const& on, Bins const& axis, std::vector<Real> const& values) {
  jagged::Histogram<Exec> const histogram(on.exec(), {{axis}});
  Vector<Real const, Exec> const view = on.to_device(values);
  Index const split = std::ssize(values) / 3;
  histogram.count(on.exec(), slice(view, 0, split));
  histogram.count(on.exec(), slice(view, split, std::ssize(values)));
  return histogram.values(on.exec());
}

struct FillRows {
  jagged::Filler fill;
  double const* values;
  int axes;
  KOKKOS_FUNCTION void operator()(Index i) const {
    axes == 0 ? fill({values[i], values[i]}) : fill.at(values + i * axes);
  }
};

THRESHER_SUITE(Histogram);

TYPED_TEST(Histogram, KeepsNanAndFarValuesOutOfTheBins) {
  auto const values =
      counted<double>(*this, Bins::equal(4, 0, 2), {NAN, -1e300, -infinity, -1e-300, -0.0, 0.5, 2, 1e300, infinity});
  EXPECT_TRUE(values == (HistogramValues{{{1, 1, 1}, {1, 1, 1}, {}, {}}, {3, 3, 3}, {3, 3, 3}, {1, 1, 1}}));
}

TYPED_TEST(Histogram, PutsValuesOnAndBesideEachEdgeOnTheRightSide) {
  for (Bins const& axis : {Bins::equal(100, 0, 200), Bins::equal(100, 0, 1), Bins::equal(7, -0.3, 0.9),
                           Bins::equal(1, 1, 2), Bins::equal(1000, 1e9, 1e9 + 1e-3), Bins::equal(4096, -3, -1),
                           Bins::equal(50000, -1, 7), Bins::between({-1, 0, 0.1, 30})}) {
    double const low = axis.edges().front();
    double const high = axis.edges().back();
    auto values = random_values<double>(100'000, low - 0.1 * (high - low), high);
    for (double const edge : axis.edges()) {
      values.insert(values.end(), {std::nextafter(edge, -infinity), edge, std::nextafter(edge, infinity)});
    }
    EXPECT_TRUE(counted(*this, axis, values) == by_search({axis}, values)) << axis.size() << " bins";
    std::vector<float> const floats(values.begin(), values.end());
    EXPECT_TRUE(counted(*this, axis, floats) == by_search({axis}, floats)) << axis.size() << " bins";
  }
}

TYPED_TEST(Histogram, TakesNoValues) {
  Bins const axis = Bins::equal(3, 0, 1);
  EXPECT_TRUE(counted<double>(*this, axis, {}) == by_search<double>({axis}, {}));
}

TYPED_TEST(Histogram, TakesAnyNumberOfAxes) {
  std::vector<Bins> axes;
  for (int count = 1; count <= 6; ++count) {
    axes.push_back(count % 2 == 0 ? Bins::between({-1, 0, 0.3, 1}) : Bins::equal(count + 1, -1, 1));
    auto values = random_values<double>(5000 * count, -1.1, 1.1, count);
    for (std::size_t i = 0; i < values.size(); i += 101) values[i] = NAN;
    auto const view = this->to_device(values);
    jagged::Histogram<TypeParam> const histogram(this->exec(), {axes});
    jagged::for_each_event(this->exec(), 5000, FillRows{histogram.filler(), view.data(), count});
    EXPECT_TRUE(histogram.values(this->exec()) == by_search(axes, values)) << count << " axes";
    if (count < 3) continue;
    jagged::for_each_event(this->exec(), 2, FillRows{histogram.filler(), view.data(), 0});
    EXPECT_TRUE(throws([&] { histogram.values(this->exec()); }, {"refused 2", "lacked a value"}));
    EXPECT_TRUE(throws([&] { histogram.count(this->exec(), Vector<double const, TypeParam>(view)); }, {"one axis"}));
  }
}

TEST(EqualBins, RefuseWhatHasNoBins) {
  EXPECT_TRUE(throws<std::invalid_argument>([] { Bins::equal(0, 0, 1); }, {"bins, not 0"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Bins::equal(5, 1, 1); }, {"1 to 1"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Bins::equal(5, 0, infinity); }, {"finite"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Bins::equal(5, NAN, 1); }, {"finite"}));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Bins::equal(100, 1e16, 1e16 + 8); }, {"too narrow"}));
}

}  // namespace
}  // namespace thresher::tests
