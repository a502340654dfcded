#include "algorithms/sht/skies.hpp"
#include "support/tool_log.hpp"

#include <thresher/sht/stream.hpp>

#include <numeric>

namespace thresher::tests {
namespace {

using sht::Fields;
using sht::Grid;

THRESHER_SUITE(SkyTransforms);

/// Synthesis against the reference, and the adjoint against synthesis.
template <class Exec>
void check_transforms(OnBackend<Exec> const& test, Grid const& grid, sht::Band band, Fields fields, Index rows) {
  SCOPED_TRACE(message(grid.pixels(), " pixels, lmax ", band.lmax, ", mmax ", band.mmax, ", rows ", rows));
  sht::Plan<Exec> plan(test.exec(), grid, {band.lmax, band.mmax, fields != Fields::scalar});
  DeviceAlm<Exec> const alm(test, rows, random_alm_parts(band, rows, fields));
  DeviceMaps<Exec> const maps(test, rows, grid.pixels());
  plan.synthesis(alm.view, maps.view, fields);
  EXPECT_LT(relative_error(maps.reals(), reference_synthesis(grid, band, fields, alm.numbers())), 2e-13);

  DeviceMaps<Exec> const other(test, rows, random_values(rows * grid.pixels(), -1.0, 1.0, 2));
  DeviceAlm<Exec> const back(test, rows, band.size());
  plan.adjoint(other.view, back.view, fields);
  auto const dot = [](auto const& a, auto const& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  auto weighted = back.reals();
  for (Index i = 0; i < std::ssize(weighted); ++i) weighted[i] *= i / 2 % band.size() <= band.lmax ? 1 : 2;
  double const scale = std::sqrt(dot(maps.reals(), maps.reals()) * dot(other.reals(), other.reals()));
  EXPECT_NEAR(dot(maps.reals(), other.reals()), dot(alm.reals(), weighted), 1e-14 * scale + 1e-300);
}

TYPED_TEST(SkyTransforms, MatchTheReferenceAtTheEdges) {
  check_transforms(*this, Grid::healpix(1), {0}, Fields::tqu, 3);
  check_transforms(*this, Grid::healpix(1), {8}, Fields::tqu, 3);
  check_transforms(*this, Grid::healpix(3), {1}, Fields::qu, 2);
  check_transforms(*this, Grid::healpix(3), {24}, Fields::scalar, 3);
  check_transforms(*this, Grid::healpix(8), {64}, Fields::tqu, 6);
  check_transforms(*this, Grid::healpix(16), {20, 0}, Fields::qu, 4);
  check_transforms(*this, Grid::gauss_legendre(1, 1), {3}, Fields::tqu, 3);
  check_transforms(*this, Grid::gauss_legendre(2, 5), {300}, Fields::qu, 2);
}

TYPED_TEST(SkyTransforms, MatchTheReferenceOnRandomShapes) {
  std::mt19937 engine(5);
  auto const pick = [&](int low, int high) { return std::uniform_int_distribution(low, high)(engine); };
  for (int trial = 0; trial < 12; ++trial) {
    int const lmax = pick(0, 50);
    int const rows = pick(1, 3);
    Grid const grid = trial % 2 == 0 ? Grid::healpix(pick(1, 13)) : Grid::gauss_legendre(pick(1, 40), pick(1, 45));
    check_transforms(*this, grid, {lmax, pick(0, lmax)}, static_cast<Fields>(rows), Index{rows} * pick(1, 2));
  }
}

TYPED_TEST(SkyTransforms, GiveAnalyticModes) {
  sht::Plan<TypeParam> plan(this->exec(), Grid::healpix(12), {.lmax = 2, .polarised = true});
  std::vector<double> parts(3 * 2 * 6);
  parts[2 * plan.band().index(1, 1)] = parts[2 * (6 + plan.band().index(2, 0))] = 1;
  parts[2 * 6] = parts[2 * (12 + plan.band().index(1, 1))] = 1e6;  // E_00 and B_11 mean nothing.
  DeviceMaps<TypeParam> const maps(*this, 3, plan.grid().pixels());
  DeviceAlm<TypeParam> const alm(*this, 3, parts);
  plan.synthesis(alm.view, maps.view, Fields::tqu);
  auto const found = maps.reals();
  constexpr double pi = std::numbers::pi;
  for (sht::Ring const& ring : plan.grid().rings()) {
    Index const p = ring.first_pixel + 1;
    EXPECT_NEAR(found[p], -std::sqrt(3 / (2 * pi)) * ring.sin_theta * std::cos(ring.phi0 + 2 * pi / ring.pixels),
                1e-14);
    EXPECT_NEAR(found[plan.grid().pixels() + p], -std::sqrt(15 / (32 * pi)) * ring.sin_theta * ring.sin_theta, 1e-14);
    EXPECT_NEAR(found[2 * plan.grid().pixels() + p], 0, 1e-14);
  }
}

TYPED_TEST(SkyTransforms, AreTheirStagesOneAfterTheOther) {
  using Exec = TypeParam;
  sht::Plan<Exec> plan(this->exec(), Grid::healpix(40), {.lmax = 150, .mmax = 140, .polarised = true});
  Index const size = plan.band().size();
  DeviceAlm<Exec> const alm(*this, 3, random_alm_parts(plan.band(), 3, Fields::tqu));
  DeviceAlm<Exec> const storage(*this, 3, 159 * 141);
  sht::RingModes<Exec> const modes(storage.view.data(), 3, 159, 141);
  DeviceMaps<Exec> const whole(*this, 3, plan.grid().pixels());
  DeviceMaps<Exec> const staged(*this, 3, plan.grid().pixels());
  plan.synthesis(alm.view, whole.view, Fields::tqu);
  plan.legendre(alm.view, modes, Fields::tqu);
  plan.ring_fft(modes, staged.view);
  EXPECT_LT(relative_error(staged.reals(), whole.reals()), 1e-15);

  DeviceAlm<Exec> const back(*this, 3, size);
  plan.adjoint(whole.view, alm.view, Fields::tqu);
  plan.ring_fft_transpose(whole.view, modes);
  plan.legendre_transpose(modes, back.view, Fields::tqu);
  EXPECT_LT(relative_error(back.reals(), alm.reals()), 1e-15);
}

// With lmax this far above nside, a full tile's polar rings would start below the range of a double.
TYPED_TEST(SkyTransforms, KeepRingsWhoseStartWouldUnderflow) {
  sht::Band const band{is_gpu<TypeParam> ? 2500 : 1800};
  sht::Plan<TypeParam> plan(this->exec(), Grid::healpix(16), {.lmax = band.lmax, .polarised = true});
  DeviceAlm<TypeParam> const alm(*this, 3, random_alm_parts(band, 3, Fields::tqu));
  DeviceAlm<TypeParam> const storage(*this, 3, 63 * (band.mmax + 1));
  plan.legendre(alm.view, sht::RingModes<TypeParam>(storage.view.data(), 3, 63, band.mmax + 1), Fields::tqu);
  Numbers const modes = storage.numbers();
  Numbers const coefficients = alm.numbers();
  for (int const r : {0, 2, 4, 7, 12, 31, 59}) {
    Numbers found;
    Numbers expected;
    for (int m = r; m <= band.mmax; m += 37) {
      for (int row = 0; row < 3; ++row) found.push_back(modes[(row * 63 + r) * (band.mmax + 1) + m]);
      for (auto const mode : reference_modes(band, Fields::tqu, coefficients.data(), m, plan.grid().rings()[r]))
        expected.push_back(mode);
    }
    EXPECT_LT(relative_error(found, expected), 1e-10) << "ring " << r;
  }
}

TYPED_TEST(SkyTransforms, TakeFloatDataAndAllocateNothing) {
  sht::Plan<TypeParam> plan(this->exec(), Grid::healpix(6), {.polarised = true});
  DeviceRows<Kokkos::complex<float>, TypeParam> const alm(*this, 3,
                                                          random_alm_parts<float>(plan.band(), 3, Fields::tqu));
  DeviceRows<float, TypeParam> const maps(*this, 3, plan.grid().pixels());
  DeviceRows<Kokkos::complex<float>, TypeParam> const back(*this, 3, plan.band().size());
  DeviceAlm<TypeParam> const exact(*this, 3, plan.band().size());
  {
    ToolLog const log;
    plan.synthesis(alm.view, maps.view, Fields::tqu);
    plan.adjoint(maps.view, back.view, Fields::tqu);
    plan.adjoint(maps.view, exact.view, Fields::tqu);
    EXPECT_TRUE(ToolLog::allocations.empty());
    ASSERT_FALSE(ToolLog::kernels.empty());
    for (std::string const& label : ToolLog::kernels) EXPECT_TRUE(label.starts_with("thresher::sht::")) << label;
  }
  EXPECT_LT(relative_error(maps.reals(), reference_synthesis(plan.grid(), plan.band(), Fields::tqu, alm.numbers())),
            6e-8);
  EXPECT_LT(relative_error(back.reals(), exact.reals()), 1e-7);
}

TYPED_TEST(SkyTransforms, StreamSkiesInOrderWithTheSameBits) {
  using Number = Kokkos::complex<double>;
  constexpr Index skies = 9;
  sht::Plan<TypeParam> plan(this->exec(), Grid::healpix(9), {.polarised = true});
  auto parts = random_alm_parts(plan.band(), 2 * skies, Fields::qu);
  DeviceAlm<TypeParam> const alm(*this, 2 * skies, parts);
  DeviceMaps<TypeParam> const maps(*this, 2 * skies, plan.grid().pixels());
  plan.synthesis(alm.view, maps.view, Fields::qu);
  auto const pinned = allocate_pinned<double, TypeParam>("test::skies", std::ssize(parts));
  std::ranges::copy(parts, pinned.data());
  sht::Stream<TypeParam> stream(this->exec());
  auto const streamed = [&](double* data, auto space) {
    std::vector<double> all;
    Kokkos::View<Number***, Kokkos::LayoutRight, decltype(space)> const input(reinterpret_cast<Number*>(data), skies, 2,
                                                                              plan.band().size());
    stream.template run<double>(
        input, 2, plan.grid().pixels(), [&](auto const& in, auto const& out) { plan.synthesis(in, out, Fields::qu); },
        [&](Index /*sky*/, std::span<double const> values) { all.insert(all.end(), values.begin(), values.end()); });
    return all;
  };
  EXPECT_EQ(streamed(parts.data(), Kokkos::HostSpace()), maps.reals());
  EXPECT_EQ(streamed(pinned.data(), typename decltype(pinned)::memory_space()), maps.reals());
}

TYPED_TEST(SkyTransforms, RefuseWrongSizesAndOptions) {
  using Plan = sht::Plan<TypeParam>;
  auto const refuses = [](auto const& work, std::initializer_list<std::string> words) {
    return throws<std::invalid_argument>(work, words);
  };
  EXPECT_TRUE(refuses([] { Grid::healpix(0); }, {"nside is 0"}));
  EXPECT_TRUE(refuses([] { Grid::gauss_legendre(4, 1 << 20); }, {"ring_pixels"}));
  EXPECT_TRUE(refuses([&] { Plan(this->exec(), Grid::healpix(2), {.lmax = 3, .mmax = 4}); }, {"mmax is 4"}));
  EXPECT_TRUE(refuses([&] { Plan(this->exec(), Grid::healpix(2), {.lmax = 1 << 20}); }, {"lmax is"}));
  Plan plan(this->exec(), Grid::healpix(2));
  DeviceAlm<TypeParam> const alm(*this, 2, 21);
  EXPECT_TRUE(refuses(
      [&] { plan.synthesis(DeviceAlm<TypeParam>(*this, 1, 20).view, DeviceMaps<TypeParam>(*this, 1, 48).view); },
      {"20 a_lm", "21"}));
  EXPECT_TRUE(refuses([&] { plan.synthesis(alm.view, DeviceMaps<TypeParam>(*this, 2, 47).view); }, {"47 pixels"}));
  EXPECT_TRUE(refuses([&] { plan.adjoint(DeviceMaps<TypeParam>(*this, 1, 48).view, alm.view); }, {"1 maps", "2 rows"}));
  EXPECT_TRUE(
      refuses([&] { plan.adjoint(DeviceMaps<TypeParam>(*this, 2, 48).view, alm.view, Fields::qu); }, {"polarised"}));
  EXPECT_TRUE(refuses([&] { plan.legendre(alm.view, {}); }, {"2 x 7 x 6"}));
  EXPECT_TRUE(throws<std::runtime_error>([] { require_memory<TypeParam>(Index{1} << 50, "a plan"); },
                                         {"a plan needs 1048576.0 GiB"}));
  plan.synthesis(sht::Alm<double, TypeParam>(alm.view.data(), 0, 21), sht::Maps<double, TypeParam>(nullptr, 0, 48));
}

}  // namespace
}  // namespace thresher::tests
