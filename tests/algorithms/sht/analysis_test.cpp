#include "algorithms/sht/skies.hpp"

#include <thresher/sht/analysis.hpp>
#include <thresher/sht/healpix.hpp>
#include <thresher/sht/ordering.hpp>
#include <thresher/sht/recipe.hpp>
#include <thresher/sht/spectra.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

using sht::Fields;
using sht::Grid;

THRESHER_SUITE(SkyAnalysis);

/// Two skies within the plan's band.
template <class Exec>
struct Skies {
  Skies(OnBackend<Exec> const& test, Grid const& grid, int lmax)
      : plan(test.exec(), grid, {.lmax = lmax, .polarised = true}),
        analysis(plan, {.fields = Fields::tqu}),
        alm(test, 6, random_alm_parts(plan.band(), 6, Fields::tqu)),
        maps(test, 6, grid.pixels()),
        found(test, 6, plan.band().size()) {
    plan.synthesis(alm.view, maps.view, Fields::tqu);
  }

  double error() const { return relative_error(found.reals(), alm.reals()); }

  sht::Plan<Exec> plan;
  sht::Analysis<Exec> analysis;
  DeviceAlm<Exec> alm;
  DeviceMaps<Exec> maps;
  DeviceAlm<Exec> found;
};

TYPED_TEST(SkyAnalysis, IsExactOnAGaussGrid) {
  for (int const rings : {3, 32, 301}) {
    Skies skies(*this, Grid::gauss_legendre(rings, 2 * rings - 1), rings - 1);
    skies.analysis.iterate(skies.maps.view, skies.found.view, 0);
    EXPECT_LT(skies.error(), 2e-13) << rings;
  }
}

TYPED_TEST(SkyAnalysis, ConvergesByIterationAndReportsItsResidual) {
  Skies skies(*this, Grid::healpix(16), 32);
  double last = 1;
  for (int iterations = 0; iterations < 4; ++iterations) {
    skies.analysis.iterate(skies.maps.view, skies.found.view, iterations);
    EXPECT_LT(skies.error(), last / 5);
    last = skies.error();
    EXPECT_NEAR(skies.analysis.residuals(skies.maps.view, skies.found.view).at(1), last, last / 2);
  }
}

TYPED_TEST(SkyAnalysis, ThrowsWhereTheIterationDiverges) {
  for (Grid const& grid : {Grid::healpix(4), Grid::gauss_legendre(8, 16)}) {
    Skies skies(*this, grid, 24);
    EXPECT_NO_THROW(skies.analysis.iterate(skies.maps.view, skies.found.view, 0));
    EXPECT_THROW(skies.analysis.iterate(skies.maps.view, skies.found.view), sht::Diverged);
    DeviceMaps<TypeParam> const beam(*this, 1, sht::gaussian_beam(0.2, 24));
    EXPECT_THROW(skies.analysis.smooth(skies.maps.view, beam.view, skies.maps.view), sht::Diverged);
  }
}

TYPED_TEST(SkyAnalysis, SolvesByLeastSquaresWhereIterationIsSlow) {
  Skies skies(*this, Grid::healpix(8), 21);
  auto const early = skies.analysis.least_squares(skies.maps.view, skies.found.view, {.max_iterations = 2}).at(0);
  EXPECT_EQ(std::pair(early.converged, early.iterations), std::pair(false, 2));
  EXPECT_NEAR(early.residual, skies.analysis.residuals(skies.maps.view, skies.found.view).at(0), 1e-12);
  auto const fit =
      skies.analysis.least_squares(skies.maps.view, skies.found.view, {.tolerance = 1e-11, .max_iterations = 200})
          .at(1);
  EXPECT_TRUE(fit.converged);
  EXPECT_LT(fit.residual, 1e-11);
  EXPECT_LT(skies.error(), 1e-9);

  // Noise is not within the band, so what is left must only be orthogonal to it.
  DeviceMaps<TypeParam> const noise(*this, 6, random_values(6 * 768, -1.0, 1.0));
  auto const best = skies.analysis.least_squares(noise.view, skies.found.view, {.max_iterations = 200}).at(0);
  EXPECT_TRUE(best.converged);
  skies.analysis.iterate(noise.view, skies.found.view, 1);
  EXPECT_GT(best.residual, 0.3);
  EXPECT_LT(best.residual, skies.analysis.residuals(noise.view, skies.found.view).at(0));

  DeviceMaps<TypeParam> const empty(*this, 6, std::vector<double>(6 * 768));
  EXPECT_EQ(skies.analysis.least_squares(empty.view, skies.found.view).at(0).residual, 0);
  EXPECT_EQ(skies.found.reals(), std::vector<double>(skies.found.storage.size()));
}

TYPED_TEST(SkyAnalysis, SmoothsInPlaceAsTheFilteredSkyWouldBe) {
  Skies skies(*this, Grid::gauss_legendre(20, 40), 19);
  auto const beam = sht::gaussian_beam(0.2, 19, Fields::tqu);
  Numbers filtered = skies.alm.numbers();
  sht::Band const band = skies.plan.band();
  for (int row = 0; row < 6; ++row) {
    for (int m = 0; m < 20; ++m) {
      for (int l = m; l < 20; ++l) filtered[row * band.size() + band.index(l, m)] *= beam[row % 3 * 20 + l];
    }
  }
  DeviceMaps<TypeParam> const on_device(*this, 3, beam);
  skies.analysis.smooth(skies.maps.view, on_device.view, skies.maps.view, 0);
  EXPECT_LT(relative_error(skies.maps.reals(), reference_synthesis(skies.plan.grid(), band, Fields::tqu, filtered)),
            1e-13);
  EXPECT_TRUE(throws([&] { sht::filter(this->exec(), band, DeviceMaps<TypeParam>(*this, 1, 19).view, skies.alm.view); },
                     {"l = 18", "19"}));
  EXPECT_TRUE(throws([&] { sht::Analysis(skies.plan, {.ring_weights = {0.1}}); }, {"only for HEALPix"}));
}

TYPED_TEST(SkyAnalysis, FollowsARecipeAsItsStepsWouldBeTakenByHand) {
  using Maps = DeviceMaps<TypeParam>;
  constexpr Index pixels = 768;
  // The stored maps are NESTED and of float, and their mask is in RING order.
  auto stored = random_values<float>(3 * pixels, -1, 1);
  auto weights = random_values(pixels, 0.5, 1.0, 2);
  stored[pixels + 5] = -99;
  stored[9] = NAN;
  weights[sht::ring_from_nested(3, 9)] = 0;
  auto const is_hidden = [](Index i) { return i == pixels + 5 || i % pixels == 9; };
  auto const ring_of = [](Index i) { return i / pixels * pixels + sht::ring_from_nested(3, i % pixels); };
  auto const sign_of = [](Index i) { return i < 2 * pixels ? 1.0 : -1.0; };
  std::vector<double> prepared(stored.size());
  for (Index i = 0; i < 3 * pixels; ++i) {
    double const value = sign_of(i) * (stored[i] - (i < pixels ? 0.25 : 0)) * weights[ring_of(i) % pixels];
    prepared[ring_of(i)] = is_hidden(i) ? 0 : value;
  }
  sht::Plan<TypeParam> const plan(this->exec(), Grid::healpix(8), {.lmax = 12, .polarised = true});
  Maps const beam(*this, 3, sht::gaussian_beam(0.2, 12, Fields::tqu));
  Maps const by_hand(*this, 3, prepared);
  sht::Analysis(plan, {.fields = Fields::tqu}).smooth(by_hand.view, beam.view, by_hand.view);
  auto const smooth = by_hand.reals();
  std::vector<double> expected(smooth.size());
  for (Index i = 0; i < 3 * pixels; ++i) expected[i] = is_hidden(i) ? sht::unseen : sign_of(i) * smooth[ring_of(i)];

  auto const array = [](auto const& rows, NumberType type = NumberType::of<double>()) {
    return Array{rows.view.data(), type, {length(rows.view), static_cast<Index>(rows.view.extent(1))}};
  };
  DeviceRows<float, TypeParam> const maps(*this, 3, stored);
  Maps const mask(*this, 1, weights);
  Maps const found(*this, 3, pixels);
  DeviceAlm<TypeParam> const alm(*this, 3, plan.band().size());
  sht::Preparation const preparation{.nested = true, .bad_value = -99, .monopole = 0.25, .flips_u = true};
  sht::Recipe recipe{.fields = Fields::tqu,
                     .inputs{{array(maps, NumberType::of<float>()), preparation}},
                     .alm{array(alm, {NumberType::Kind::complex, 16})},
                     .mask = array(mask),
                     .filter = array(beam),
                     .output = array(found)};
  auto const runner = sht::make_runner(this->exec(), {plan.band(), plan.grid(), true});
  runner->run(recipe);
  EXPECT_EQ(found.reals(), expected);
  recipe.inputs.front().odd_pixels = {.marked = 1, .not_finite = 1};
  runner->run(recipe);
  EXPECT_EQ(found.reals(), expected);
  recipe.mask.reset();
  EXPECT_TRUE(throws<sht::NotFinite>([&] { runner->run(recipe); }, {"in 1 of"}));
}

static_assert(std::is_convertible_v<sht::Maps<float const, Kokkos::OpenMP>, sht::RealIn<Kokkos::OpenMP>>);
static_assert(!std::is_convertible_v<sht::Maps<float const, Kokkos::OpenMP>, sht::RealOut<Kokkos::OpenMP>>);
static_assert(!std::is_convertible_v<sht::Maps<double, Kokkos::OpenMP>, sht::ComplexIn<Kokkos::OpenMP>>);
static_assert(!std::is_convertible_v<sht::Alm<double, Kokkos::OpenMP>, sht::RealIn<Kokkos::OpenMP>>);

TYPED_TEST(SkyAnalysis, GivesCrossSpectraDiagonalByDiagonal) {
  sht::Band const band{150, 70};
  DeviceAlm<TypeParam> const first(*this, 3, random_alm_parts(band, 3, Fields::scalar, 1));
  DeviceAlm<TypeParam> const second(*this, 3, random_alm_parts(band, 3, Fields::scalar, 2));
  DeviceMaps<TypeParam> const found(*this, 6, 151);
  sht::cross_spectra(this->exec(), band, first.view, second.view, found.view);
  Numbers const a = first.numbers();
  Numbers const b = second.numbers();
  std::vector<double> expected;
  for (auto const& [i, j] : std::vector<std::pair<int, int>>{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}}) {
    for (int l = 0; l <= band.lmax; ++l) {
      double sum = 0;
      for (int m = -std::min(l, 70); m <= std::min(l, 70); ++m) {
        sum += (a[i * band.size() + band.index(l, std::abs(m))] *
                std::conj(b[j * band.size() + band.index(l, std::abs(m))]))
                   .real();
      }
      expected.push_back(sum / (2 * l + 1));
    }
  }
  EXPECT_LT(relative_error(found.reals(), expected), 1e-14);
}

TYPED_TEST(SkyAnalysis, DrawsSkiesWithTheGivenCovariance) {
  sht::Band const band{400};
  std::vector<double> power;
  for (double const level : {4.0, 2.0, 0.5, -1.5}) power.resize(power.size() + 401, level);
  DeviceMaps<TypeParam> const given(*this, 4, power);
  DeviceAlm<TypeParam> const two(*this, 6, band.size());
  DeviceAlm<TypeParam> const second(*this, 3, band.size());
  DeviceMaps<TypeParam> const found(*this, 6, 401);
  sht::random_alm(this->exec(), band, given.view, two.view, {.seed = 3});
  sht::random_alm(this->exec(), band, given.view, second.view, {.seed = 3, .first_sky = 1});
  Numbers const both = two.numbers();
  EXPECT_EQ(second.numbers(), Numbers(both.begin() + 3 * band.size(), both.end()));
  EXPECT_NE(both[5], both[3 * band.size() + 5]);
  sht::spectra(this->exec(), band, second.view, found.view);
  auto const spectra = found.reals();
  std::vector<double> const expected{4, 2, 0.5, -1.5, 0, 0};
  for (int s = 0; s < 6; ++s)
    EXPECT_NEAR(std::reduce(&spectra[s * 401 + 100], &spectra[s * 401 + 400]) / 300, expected[s], 0.06) << s;
  double axial = 0;
  for (int l = 0; l <= 400; ++l) axial += std::norm(both[l]) / 401 + 1e3 * std::abs(both[l].imag());
  EXPECT_NEAR(axial, 4, 1);
}

TYPED_TEST(SkyAnalysis, ReordersBothWays) {
  std::vector<double> numbers(2 * 12 * 32 * 32);
  std::iota(numbers.begin(), numbers.end(), 0);
  DeviceMaps<TypeParam> const ring(*this, 2, numbers);
  DeviceMaps<TypeParam> const nested(*this, 2, 12 * 32 * 32);
  DeviceMaps<TypeParam> const back(*this, 2, 12 * 32 * 32);
  sht::ring_to_nested(this->exec(), ring.view, nested.view);
  sht::nested_to_ring(this->exec(), nested.view, back.view);
  EXPECT_EQ(back.reals(), numbers);
  EXPECT_EQ(nested.reals()[32 * 32 - 1], 0);  // the first base pixel's northern corner
  EXPECT_TRUE(throws([&] { sht::ring_to_nested(this->exec(), DeviceMaps<TypeParam>(*this, 1, 108).view, back.view); },
                     {"power of 2"}));
}

}  // namespace
}  // namespace thresher::tests
