#include "algorithms/sht/skies.hpp"

#include <thresher/sht/healpix.hpp>
#include <thresher/sht/intake.hpp>

namespace thresher::tests {
namespace {

THRESHER_SUITE(SkyIntake);

template <class Real>
std::vector<Real> with_bytes_swapped(std::vector<Real> values) {
  for (Real& value : values) std::ranges::reverse(std::as_writable_bytes(std::span(&value, 1)));
  return values;
}

template <class Rows>
Array stored_array(Rows const& rows, bool swapped = false) {
  return {rows.view.data(),
          {NumberType::Kind::real, sizeof(typename Rows::Real), swapped},
          {length(rows.view), static_cast<Index>(rows.view.extent(1))}};
}

TYPED_TEST(SkyIntake, SwapsBytesOnlyOnce) {
  sht::Grid const grid = sht::Grid::healpix(21);
  auto const intake = sht::make_intake(this->exec(), grid);
  auto const check = [&]<class Real>(std::vector<Real> const& values) {
    DeviceRows<Real, TypeParam> const maps(*this, 3, with_bytes_swapped(values));
    std::vector<sht::Recipe::Input> inputs{{stored_array(maps, true)}};
    intake->order_bytes(inputs[0].maps);
    EXPECT_TRUE(intake->take(inputs, {}).empty());
    EXPECT_TRUE(std::ranges::equal(maps.reals(), values));
  };
  check(random_values<float>(3 * grid.pixels(), -1, 1, 1));
  check(random_values<double>(3 * grid.pixels(), -1, 1, 2));
}

// The first sky is NESTED and swapped, and the second is in RING order. The mask is tried in both.
TYPED_TEST(SkyIntake, SumsThePixelsThatAreSeen) {
  constexpr int order = 5;
  constexpr int pixels = 12 << 2 * order;
  auto first = random_values<double>(3 * pixels, 2, 3, 1);
  auto second = random_values<double>(3 * pixels, -1, 3, 2);
  auto weights = random_values<double>(pixels, 0, 1, 3);
  first[7] = first[pixels + 9000] = first[3 * pixels - 1] = second[pixels - 1] = sht::unseen;
  second[4100] = NAN;
  weights[4100] = 0;
  std::vector<double> nested_weights(pixels);
  std::array<Wide, 4> sums{};
  for (int p = 0; p < pixels; ++p) {
    int const ring = sht::ring_from_nested(order, p);
    Wide const weight = nested_weights[p] = weights[ring];
    sums[0] += p == 7 ? 0 : weight * first[p];
    sums[1] += p == 7 ? 0 : weight;
    sums[2] += p == 7 || ring == pixels - 1 ? 0 : weight * weight;
    sums[3] += p == 9000 ? 0 : weight * weight;
  }

  auto const intake = sht::make_intake(this->exec(), sht::Grid::healpix(1 << order));
  DeviceMaps<TypeParam> const swapped(*this, 3, with_bytes_swapped(first));
  DeviceMaps<TypeParam> const plain(*this, 3, second);
  std::vector<sht::Recipe::Input> inputs{{stored_array(swapped, true), {.nested = true}}, {stored_array(plain)}};
  auto const figures_with = [&](bool nested) {
    DeviceMaps<TypeParam> const mask(*this, 1, nested ? nested_weights : weights);
    auto figures = intake->take(inputs, {stored_array(mask), nested, true});
    for (auto const& input : inputs) figures.push_back(input.preparation.monopole);
    return figures;
  };
  auto const found = figures_with(false);
  ASSERT_EQ(found.size(), 4U);
  EXPECT_DOUBLE_EQ(found[0], static_cast<double>(sums[2] / pixels));
  EXPECT_DOUBLE_EQ(found[1], static_cast<double>(sums[3] / pixels));
  EXPECT_DOUBLE_EQ(found[2], static_cast<double>(sums[0] / sums[1]));
  EXPECT_EQ(figures_with(true), found);
  EXPECT_EQ(inputs[0].odd_pixels.value().marked, 3);
  EXPECT_EQ(inputs[1].odd_pixels.value().not_finite, 1);

  std::vector<sht::Recipe::Input> on_host{{Array::borrowing(first, {pixels}), {.nested = true}},
                                          {Array::borrowing(second, {pixels})}};
  auto const fractions = sht::make_intake(Kokkos::OpenMP(), sht::Grid::healpix(1 << order))
                             ->take(on_host, {Array::borrowing(weights), false, true});
  EXPECT_EQ(found, (std::vector{fractions[0], fractions[1], on_host[0].preparation.monopole,
                                on_host[1].preparation.monopole}));
  EXPECT_TRUE(throws([&] { intake->take(inputs, {stored_array(plain)}); }, {"the mask must be"}));
  inputs[1].maps.shape = {1, pixels};
  EXPECT_TRUE(throws([&] { intake->take(inputs, {}); }, {"must be 3 x"}));
}

}  // namespace
}  // namespace thresher::tests
