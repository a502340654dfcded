// This tests the kernels of decoupling. The tests in Python hold whole workspaces against sums over 3j symbols.

#include "algorithms/sht/skies.hpp"
#include "sht/dense.hpp"

#include <thresher/sht/masks.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

THRESHER_SUITE(MaskedSkies);

std::vector<std::array<double, 3>> directions_of(sht::Grid const& grid) {
  std::vector<std::array<double, 3>> directions;
  for (sht::Ring const& ring : grid.rings()) {
    for (int j = 0; j < ring.pixels; ++j) {
      double const phi = ring.phi0 + 2 * std::numbers::pi * j / ring.pixels;
      directions.push_back({ring.sin_theta * std::cos(phi), ring.sin_theta * std::sin(phi), ring.cos_theta});
    }
  }
  return directions;
}

/// Returns (-1)^m (a b c; m -m 0) by Racah's formula.
double three_j(int a, int b, int c, int m) {
  if (c < std::abs(a - b) || c > a + b || m > std::min(a, b)) return 0;
  auto const f = [](int n) { return std::tgamma(Wide{n + 1.0}); };
  Wide sum = 0;
  for (int k = std::max({0, b - c - m, a - c - m}); k <= std::min({a + b - c, a - m, b - m}); ++k)
    sum += (k % 2 == 0 ? 1 : -1) /
           (f(k) * f(a + b - c - k) * f(a - m - k) * f(b - m - k) * f(c - b + m + k) * f(c - a + m + k));
  Wide const triangle = f(a + b - c) * f(a - b + c) * f(b + c - a) / f(a + b + c + 1);
  return static_cast<double>(((a + b + m) % 2 == 0 ? sum : -sum) * f(c) *
                             std::sqrt(triangle * f(a + m) * f(a - m) * f(b + m) * f(b - m)));
}

TYPED_TEST(MaskedSkies, MultiplyAndInvertMatricesAcrossTiles) {
  constexpr int size = 277;
  auto const matrix = random_values(size * size, -1.0, 1.0);
  auto const product = detail::product_of(this->exec(), detail::inverse_of(this->exec(), matrix, size), matrix, size);
  for (int i = 0; i < size * size; ++i) ASSERT_NEAR(product[i], i % (size + 1) == 0 ? 1 : 0, 1e-10) << i;
  auto const row = random_values(size, -1.0, 1.0, 2);
  std::vector<double> expected(size);
  for (int i = 0; i < size; ++i) expected[i] = std::inner_product(row.begin(), row.end(), &matrix[i * size], 0.0);
  EXPECT_LT(relative_error(detail::product_of(this->exec(), row, matrix, size, true), expected), 1e-14);
}

TYPED_TEST(MaskedSkies, AreCoupledAsThe3jSymbolsSay) {
  constexpr int size = 12;
  auto const mask = random_values(17, -1.0, 1.0);
  for (std::array<int, 2> const spins : {std::array{0, 0}, {0, 2}, {2, 2}, {3, 0}, {1, 2}}) {
    int const count = spins[0] * spins[1] > 0 ? 2 : 1;
    std::vector<double> expected(count * size * size);
    for (int i = 0; i < size * size; ++i) {
      int const l = i / size;
      int const other = i % size;
      for (int big = 0; big < std::ssize(mask); ++big) {
        expected[(l + other + big) % count * size * size + i] +=
            (2 * other + 1) * (2 * big + 1) * mask[big] / (4 * std::numbers::pi) * three_j(l, other, big, spins[0]) *
            three_j(l, other, big, spins[1]);
      }
    }
    DeviceMaps<TypeParam> const found(*this, count * size, size);
    sht::coupling_matrix(this->exec(), mask, spins, found.view);
    EXPECT_LT(relative_error(found.reals(), expected), 1e-13) << spins[0] << spins[1];
  }
}

// A mask passes on the mean of its square of each degree's power, if all degrees that get some are counted.
TYPED_TEST(MaskedSkies, KeepTheirPowerInLargeCouplings) {
  constexpr int size = 331;
  auto const mask = random_values(21, 0.0, 1.0);
  double mean_square = 0;
  for (int big = 0; big < std::ssize(mask); ++big) mean_square += (2 * big + 1) * mask[big] / (4 * std::numbers::pi);
  DeviceMaps<TypeParam> const found(*this, 2 * size, size);
  sht::coupling_matrix(this->exec(), mask, {2, 2}, found.view);
  auto const both = found.reals();
  for (int l = 2; l + 20 < size; ++l) {
    auto const row = [&](int r) { return std::reduce(both.begin() + r * size, both.begin() + (r + 1) * size); };
    ASSERT_NEAR(row(l) + row(size + l), mean_square, 1e-11 * mean_square) << l;
  }
}

TYPED_TEST(MaskedSkies, AreTaperedFromTheNearestMaskedPixel) {
  for (auto const& [nside, degrees, holes] :
       {std::tuple{1, 100.0, 0.2}, {7, 180.0, 0.003}, {12, 25.0, 0.005}, {12, 9.0, 0.3}}) {
    auto const directions = directions_of(sht::Grid::healpix(nside));
    auto mask = random_values(std::ssize(directions), 0.0, 1.0, nside);
    std::ranges::replace_if(mask, [limit = holes](double weight) { return weight < limit; }, 0);
    mask.back() = 0;
    std::vector<double> expected = mask;
    for (std::size_t p = 0; p < mask.size(); ++p) {
      double cosine = -1;
      for (std::size_t q = 0; q < mask.size(); ++q) {
        if (mask[q] == 0)
          cosine = std::max(cosine,
                            std::inner_product(directions[p].begin(), directions[p].end(), directions[q].begin(), 0.0));
      }
      double const x =
          std::min(std::sqrt(std::abs(1 - cosine) / (1 - std::cos(degrees * std::numbers::pi / 180))), 1.0);
      expected[p] *= (1 - std::cos(std::numbers::pi * x)) / 2;
    }
    DeviceMaps<TypeParam> const given(*this, 1, mask);
    DeviceMaps<TypeParam> const found(*this, 1, std::ssize(mask));
    sht::apodise(this->exec(), given.view, found.view, {degrees, sht::Apodisation::Taper::c2});
    EXPECT_LT(relative_error(found.reals(), expected), 1e-13) << nside;
  }
}

// These skies are a basis of one degree of E, so their bandpowers add up to the exact mean for C_l = 1 there.
TYPED_TEST(MaskedSkies, GiveTheirWindowsOnAverageAndKeepEOutOfPureB) {
  sht::Plan<TypeParam> const plan(this->exec(), sht::Grid::healpix(16), {.lmax = 13, .polarised = true});
  std::vector<double> mask;
  for (auto const& [x, y, z] : directions_of(plan.grid())) mask.push_back(std::pow(1 + 0.6 * x + 0.8 * z, 2) / 4);
  auto const on_device = this->to_device(mask);
  std::array const masks{Array{on_device.data(), NumberType::of<double>(), {std::ssize(mask)}}};
  auto const decoupler = sht::make_decoupler(
      this->exec(),
      {.fields = sht::Fields::qu, .bins = sht::Bins::linear(13, 3), .mask_lmax = 13, .purifies = {false, true}}, masks);
  constexpr int degree = 6;
  std::vector<double> mean(3 * 4);
  DeviceMaps<TypeParam> const maps(*this, 2, plan.grid().pixels());
  for (int m = -degree; m <= degree; ++m) {
    std::vector<double> parts(4 * plan.band().size());
    parts[2 * plan.band().index(degree, std::abs(m)) + (m < 0 ? 1 : 0)] = m == 0 ? 1 : std::sqrt(0.5);
    DeviceAlm<TypeParam> const alm(*this, 2, parts);
    plan.synthesis(alm.view, maps.view, sht::Fields::qu);
    std::array const skies{sht::Recipe::Input{{maps.view.data(), NumberType::of<double>(), {2, plan.grid().pixels()}}}};
    std::ranges::transform(mean, decoupler->measure(skies, {}).bandpowers, mean.begin(), std::plus{});
  }
  std::vector<double> windows(4 * 3 * 14);
  decoupler->workspace().windows(0, false, windows);
  EXPECT_GT(mean[1], 0.3);
  for (int bin = 0; bin < 4; ++bin) {
    EXPECT_NEAR(mean[bin], windows[bin * 3 * 14 + degree], 1e-7);
    EXPECT_NEAR(mean[4 + bin], 0, 1e-12);
  }
}

}  // namespace
}  // namespace thresher::tests
