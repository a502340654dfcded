// This tests other spins, CAR grids, rotations, and the adjoint of an analysis.

#include "algorithms/sht/skies.hpp"

#include <thresher/sht/analysis.hpp>
#include <thresher/sht/rotation.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

THRESHER_SUITE(OtherSkies);

/// Returns the two maps of a field with spin at one point, from the definition.
std::array<double, 2> pair_at(sht::Band band, int spin, Numbers const& alm, double theta, double phi) {
  sht::Ring const ring{std::cos(theta), std::sin(theta), 0, 0, 0, 0};
  constexpr std::complex<double> i_unit(0, 1);
  std::array<double, 2> values{};
  for (int m = 0; m <= band.mmax; ++m) {
    auto const of_plus = harmonics(band.lmax, m, spin, ring);
    auto const of_minus = harmonics(band.lmax, m, -spin, ring);
    for (int l = m; l <= band.lmax; ++l) {
      auto const e = alm[band.index(l, m)];
      auto const b = alm[band.size() + band.index(l, m)];
      auto const plus = (e + i_unit * b) * static_cast<double>(spin % 2 == 0 ? -of_plus[l] : of_plus[l]);
      auto const minus = (e - i_unit * b) * static_cast<double>(-of_minus[l]);
      auto const phase = std::polar(m == 0 ? 0.5 : 1.0, m * phi);
      values[0] += ((plus + minus) * phase).real();
      values[1] += ((plus - minus) * phase).imag();
    }
  }
  return values;
}

std::array<double, 2> direction_of(sht::Grid const& grid, Index pixel) {
  constexpr double pi = std::numbers::pi;
  if (auto const& car = grid.geometry()) {
    return {(90 - car->latitude.at(pixel / car->longitude.length)) * pi / 180,
            car->longitude.at(pixel % car->longitude.length) * pi / 180};
  }
  auto const ring = std::ranges::upper_bound(grid.rings(), pixel, {}, &sht::Ring::first_pixel) - 1;
  return {std::atan2(ring->sin_theta, ring->cos_theta),
          ring->phi0 + 2 * pi * static_cast<double>(pixel - ring->first_pixel) / ring->pixels};
}

/// Expects <maps, other> = <alm, back>, in which each m > 0 counts twice.
template <class Exec>
void expect_adjoint(sht::Band band, DeviceAlm<Exec> const& alm, DeviceMaps<Exec> const& maps,
                    DeviceMaps<Exec> const& other, DeviceAlm<Exec> const& back) {
  auto const dot = [](auto const& a, auto const& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  auto weighted = back.reals();
  for (Index i = 0; i < std::ssize(weighted); ++i) weighted[i] *= i / 2 % band.size() <= band.lmax ? 1 : 2;
  EXPECT_NEAR(dot(maps.reals(), other.reals()), dot(alm.reals(), weighted),
              1e-13 * std::sqrt(dot(maps.reals(), maps.reals()) * dot(other.reals(), other.reals())));
}

template <class Exec>
void check_spin(OnBackend<Exec> const& test, sht::Grid const& grid, sht::Band band, int spin) {
  SCOPED_TRACE(message(grid.pixels(), " pixels, lmax ", band.lmax, ", mmax ", band.mmax, ", spin ", spin));
  sht::Plan<Exec> const plan(test.exec(), grid, {band.lmax, band.mmax, true, spin});
  DeviceAlm<Exec> const alm(test, 2, random_alm_parts(band, 2, sht::Fields::scalar));
  DeviceMaps<Exec> const maps(test, 2, grid.pixels());
  plan.synthesis(alm.view, maps.view, sht::Fields::qu);
  auto const all = maps.reals();
  std::vector<double> found;
  std::vector<double> expected;
  for (Index const pixel : random_values<Index>(8, 0, grid.pixels() - 1)) {
    auto const [theta, phi] = direction_of(grid, pixel);
    found.insert(found.end(), {all[pixel], all[grid.pixels() + pixel]});
    std::ranges::copy(pair_at(band, spin, alm.numbers(), theta, phi), std::back_inserter(expected));
  }
  EXPECT_LT(relative_error(found, expected), 1e-12);

  DeviceMaps<Exec> const other(test, 2, random_values(2 * grid.pixels(), -1.0, 1.0, 2));
  DeviceAlm<Exec> const back(test, 2, band.size());
  plan.adjoint(other.view, back.view, sht::Fields::qu);
  expect_adjoint(band, alm, maps, other, back);
}

TYPED_TEST(OtherSkies, HaveAnySpin) {
  check_spin(*this, sht::Grid::healpix(1), {0}, 0);
  check_spin(*this, sht::Grid::healpix(2), {5}, 5);
  check_spin(*this, sht::Grid::healpix(24), {100}, 3);
  check_spin(*this, sht::Grid::healpix(24), {70, 8}, 40);
  check_spin(*this, sht::Grid::gauss_legendre(1300, 3), {40}, 9);
  for (int const spin : {61, 250, 300}) check_spin(*this, sht::Grid::gauss_legendre(301, 5), {300}, spin);
  std::mt19937 engine(7);
  auto const pick = [&](int low, int high) { return std::uniform_int_distribution(low, high)(engine); };
  for (int trial = 0; trial < 10; ++trial) {
    int const lmax = pick(9, 70);
    auto const grid =
        trial % 2 == 0 ? sht::Grid::healpix(pick(2, 9)) : sht::Grid::gauss_legendre(pick(4, 30), pick(1, 40));
    check_spin(*this, grid, {lmax, pick(0, lmax)}, pick(0, 9));
  }
  EXPECT_TRUE(throws<std::invalid_argument>([&] { check_spin(*this, sht::Grid::healpix(2), {3}, 4); }, {"spin is 4"}));
}

TYPED_TEST(OtherSkies, LieOnCarGrids) {
  auto const grid = [](Index rows, double first_dec, Index columns, double ra_step) {
    return sht::Grid::car({{columns, "RA---CAR", 1, 33, ra_step}, {rows, "DEC--CAR", 1 - first_dec / 15, 0, 15}});
  };
  for (int const spin : {0, 1, 2, 7}) {
    check_spin(*this, sht::Grid::car(sht::CarGeometry::full_sky(900)), {30}, spin);
    check_spin(*this, grid(13, -90, 3, -120), {30}, spin);  // with both poles
    check_spin(*this, grid(1, 90, 8, 45), {30}, spin);
    check_spin(*this, grid(5, -41, 7, -20), {30, 12}, spin);
  }
}

TYPED_TEST(OtherSkies, AreAnalysedExactlyOnWholeCarGrids) {
  for (int const rows : {12, 13}) {
    sht::Grid const grid = sht::Grid::car({{24, "RA---CAR", 1, 7, -15}, {rows, "DEC--CAR", (rows + 1) / 2.0, 0, 15}});
    sht::Plan<TypeParam> const plan(this->exec(), grid, {.lmax = 5, .polarised = true});
    DeviceAlm<TypeParam> const alm(*this, 3, random_alm_parts(plan.band(), 3, sht::Fields::tqu));
    DeviceMaps<TypeParam> const maps(*this, 3, grid.pixels());
    DeviceAlm<TypeParam> const back(*this, 3, plan.band().size());
    plan.synthesis(alm.view, maps.view, sht::Fields::tqu);
    sht::Analysis<TypeParam> analysis(plan, {sht::Fields::tqu});
    analysis.iterate(maps.view, back.view, 0);
    EXPECT_LT(relative_error(back.reals(), alm.reals()), 1e-14);
  }
}

TYPED_TEST(OtherSkies, HaveTheAdjointOfTheirAnalysis) {
  sht::Plan<TypeParam> const plan(this->exec(), sht::Grid::healpix(4), {.polarised = true});
  sht::Analysis<TypeParam> analysis(plan, {sht::Fields::tqu, random_values(8, -0.1, 0.1)});
  DeviceAlm<TypeParam> const alm(*this, 6, random_alm_parts(plan.band(), 6, sht::Fields::scalar));
  DeviceMaps<TypeParam> const other(*this, 6, random_values(6 * plan.grid().pixels(), -1.0, 1.0, 2));
  DeviceMaps<TypeParam> const maps(*this, 6, plan.grid().pixels());
  DeviceAlm<TypeParam> const back(*this, 6, plan.band().size());
  for (int const iterations : {0, 3}) {
    analysis.iterate_adjoint(alm.view, maps.view, iterations);
    analysis.iterate(other.view, back.view, iterations);
    expect_adjoint(plan.band(), alm, maps, other, back);
  }
}

// The sky turns about z, y and z, so what lay at (theta, pi - psi) comes to the north pole, and what lay there goes to
// (theta, phi).
TYPED_TEST(OtherSkies, TurnAsTheSkyDoes) {
  sht::Band const band{260};
  sht::EulerAngles const angles{0.4, 1.2, -2.5};
  sht::Rotator<TypeParam> const rotator(this->exec(), band);
  DeviceAlm<TypeParam> const alm(*this, 4, random_alm_parts(band, 4, sht::Fields::scalar));
  Numbers const before = alm.numbers();
  rotator.rotate(angles, alm.view);
  Numbers const after = alm.numbers();
  auto const last_two = [&](Numbers const& all) { return Numbers(all.end() - 2 * band.size(), all.end()); };
  EXPECT_LT(relative_error(pair_at(band, 0, last_two(after), angles.theta, angles.phi),
                           pair_at(band, 0, last_two(before), 0, 0)),
            1e-11);
  EXPECT_LT(relative_error(pair_at(band, 0, after, 0, 0),
                           pair_at(band, 0, before, angles.theta, std::numbers::pi - angles.psi)),
            1e-11);
  rotator.rotate({-angles.phi, -angles.theta, -angles.psi}, alm.view);
  EXPECT_LT(relative_error(alm.numbers(), before), 1e-12);
}

}  // namespace
}  // namespace thresher::tests
