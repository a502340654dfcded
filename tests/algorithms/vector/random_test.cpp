#include "support/backends.hpp"

#include <thresher/core/philox.hpp>
#include <thresher/vector/random.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace thresher::tests {
namespace {

template <class Real, class Exec, class Options>
std::vector<Real> draw(OnBackend<Exec> const& on, Index size, Options const& options, Index shift = 0) {
  constexpr Real untouched = -77;
  auto const all = on.to_device(std::vector(size + 1, untouched), shift);
  if constexpr (std::is_same_v<Options, vector::NormalOptions>) {
    vector::fill_normal(on.exec(), slice(all, 0, size), options);
  } else {
    vector::fill_uniform(on.exec(), slice(all, 0, size), options);
  }
  auto values = on.to_host(all);
  EXPECT_EQ(values.back(), untouched);
  values.pop_back();
  return values;
}

/// The Kolmogorov-Smirnov distance times the root of the count. Chance takes it over 1.95 once in 1000.
template <class Real, class Cumulative>
double distance_from(std::vector<Real> values, Cumulative const& cumulative) {
  std::sort(values.begin(), values.end());
  auto const count = static_cast<double>(values.size());
  double largest = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    largest = std::max(largest, std::abs(cumulative(values[i]) - (i + 0.5) / count));
  }
  return largest * std::sqrt(count);
}

THRESHER_SUITE(VectorRandom);

template <class Real, class Exec, class Options>
void check_same_everywhere(OnBackend<Exec> const& on, Options const& options) {
  auto const longest = draw<Real>(OnHost(), awkward_sizes.back() + 9, options);
  for (Index const size : awkward_sizes) {
    for (Index const shift : {0, 1}) {
      ASSERT_EQ(draw<Real>(on, size, options, shift), std::vector(longest.begin(), longest.begin() + size)) << size;
    }
  }
}

TYPED_TEST(VectorRandom, IsTheSameOnEveryBackendAtAnyLengthAndAlignment) {
  vector::UniformOptions const uniform{.seed = 5, .low = -0.3, .high = 7};
  vector::NormalOptions const normal{.seed = 5, .mean = 0.3, .deviation = 7};
  check_same_everywhere<float>(*this, uniform);
  check_same_everywhere<double>(*this, uniform);
  check_same_everywhere<float>(*this, normal);
  check_same_everywhere<double>(*this, normal);
}

template <class Real, class Exec>
void check_distributions(OnBackend<Exec> const& on) {
  constexpr Index size = 200'000;
  auto const uniform = draw<Real>(on, size, vector::UniformOptions{.seed = 1, .low = -2, .high = 6});
  EXPECT_LT(distance_from(uniform, [](double x) { return (x + 2) / 8; }), 1.95);
  auto const normal = draw<Real>(on, size, vector::NormalOptions{.seed = 1, .mean = 3, .deviation = 2});
  EXPECT_LT(distance_from(normal, [](double x) { return std::erfc((3 - x) / 2 / std::numbers::sqrt2) / 2; }), 1.95);

  auto const first = draw<Real>(on, size, vector::NormalOptions{.seed = 1});
  auto const correlation = [&](std::vector<Real> const& other, int lag) {
    return std::inner_product(first.begin() + lag, first.end(), other.begin(), 0.0) / std::sqrt(size);
  };
  EXPECT_NEAR(correlation(first, 1), 0, 4);
  EXPECT_NEAR(correlation(draw<Real>(on, size, vector::NormalOptions{.seed = 2}), 0), 0, 4);
  EXPECT_NEAR(correlation(draw<Real>(on, size, vector::NormalOptions{.seed = 1, .stream = 1}), 0), 0, 4);
}

TYPED_TEST(VectorRandom, FollowsItsDistributionWithIndependentSeedsAndStreams) {
  check_distributions<float>(*this);
  check_distributions<double>(*this);
}

// This fixes the sequences, which users' seeds rely on.
TYPED_TEST(VectorRandom, IsBoxAndMullerOnThePhiloxBits) {
  constexpr Index packs = 20'000;
  auto const floats = draw<float>(*this, 4 * packs, vector::NormalOptions{.seed = 9, .stream = 4});
  auto const doubles = draw<double>(*this, 2 * packs, vector::NormalOptions{.seed = 9, .stream = 4});
  auto const uniform = draw<float>(*this, 4 * packs, vector::UniformOptions{.seed = 9, .stream = 4});
  auto const expect_pair = [](auto const* pair, double tail, double turn, std::uint32_t mirror, double tolerance) {
    double const radius = std::sqrt(-2 * std::log(tail));
    double const angle = std::numbers::pi * (turn - 0.5);
    ASSERT_NEAR(pair[0], radius * std::sin(angle), tolerance * radius);
    ASSERT_NEAR(pair[1], radius * std::cos(angle) * (mirror % 2 == 1 ? -1 : 1), tolerance * radius);
  };
  for (Index pack = 0; pack < packs && !this->HasFailure(); ++pack) {
    auto const bits = philox(9, 4, pack);
    auto const* const w = bits.words;
    for (int k : {0, 2}) {
      float const tail = static_cast<float>(w[k] >> 1) * 0x1p-31F + 0x1p-32F;
      expect_pair(&floats[4 * pack + k], tail, (w[k + 1] >> 9) * 0x1p-23, w[k + 1], 5e-7);
    }
    auto const fraction = [&](int k) { return w[k] * 0x1p-32 + (w[k + 1] >> 12) * 0x1p-52; };
    expect_pair(&doubles[2 * pack], 1 - fraction(0), fraction(2), w[3], 2e-15);
    for (int k = 0; k < 4; ++k) ASSERT_EQ(uniform[4 * pack + k], (w[k] >> 9) * 0x1p-23);
  }
}

TYPED_TEST(VectorRandom, NeverReachesTheUpperEnd) {
  auto const values = draw<float>(*this, 1000, vector::UniformOptions{.low = 1 << 23, .high = (1 << 23) + 2});
  EXPECT_EQ(std::ranges::min(values), 1 << 23);
  EXPECT_EQ(std::ranges::max(values), (1 << 23) + 1);
}

TYPED_TEST(VectorRandom, RefusesParametersThatMakeNoSense) {
  auto const refused = [&](auto const& options, char const* words) {
    return throws<std::invalid_argument>([&] { draw<float>(*this, 1, options); }, {words});
  };
  EXPECT_TRUE(refused(vector::UniformOptions{.low = 2, .high = 2}, "low is 2"));
  EXPECT_TRUE(refused(vector::UniformOptions{.high = 1e39}, "high is 1e+39"));
  EXPECT_TRUE(refused(vector::NormalOptions{.mean = NAN}, "mean is nan"));
  EXPECT_TRUE(refused(vector::NormalOptions{.deviation = -1}, "deviation is -1"));
}

}  // namespace
}  // namespace thresher::tests
