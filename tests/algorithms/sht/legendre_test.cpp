// The Legendre stage against a dense product from Kokkos Kernels. It prints the errors by order and parity.

#include "algorithms/sht/skies.hpp"

#include <KokkosBlas2_gemv.hpp>

#include <cstdio>

namespace thresher::tests {
namespace {

THRESHER_SUITE(SkyLegendre);

constexpr int nside = 128;
constexpr int rings = 4 * nside - 1;
constexpr sht::Band band{3 * nside - 1};

/// [ring, l - m], with 0 where l - m has the other parity.
std::vector<double> dense_matrix(sht::Grid const& grid, int m, int parity) {
  std::vector<double> matrix;
  for (sht::Ring const& ring : grid.rings()) {
    auto const lambda = harmonics(band.lmax, m, 0, ring);
    for (int l = m; l <= band.lmax; ++l) matrix.push_back((l - m) % 2 == parity ? static_cast<double>(lambda[l]) : 0);
  }
  return matrix;
}

template <class Exec>
std::vector<double> product(OnBackend<Exec> const& test, char const* form, std::vector<double> const& matrix,
                            std::vector<double> const& vector) {
  using Device = Kokkos::Device<Exec, typename Exec::memory_space>;
  auto const a = test.to_device(matrix);
  auto const x = test.to_device(vector);
  auto const y = test.to_device(std::vector<double>(matrix.size() / vector.size()));
  KokkosBlas::gemv(
      form, 1.0, Kokkos::View<double const**, Kokkos::LayoutRight, Device>(a.data(), rings, matrix.size() / rings),
      Kokkos::View<double const*, Device>(x.data(), x.size()), 0.0, Kokkos::View<double*, Device>(y.data(), y.size()));
  Kokkos::fence();
  return test.to_host(y);
}

TYPED_TEST(SkyLegendre, IsADenseProductForEachOrderAndParity) {
  sht::Plan<TypeParam> plan(this->exec(), sht::Grid::healpix(nside));
  // Row 0 has the even l - m, and row 1 the odd.
  auto parts = random_alm_parts(band, 2, sht::Fields::scalar);
  for (int m = 0; m <= band.mmax; ++m) {
    for (int l = m; l <= band.lmax; ++l) parts[2 * ((1 - (l - m) % 2) * band.size() + band.index(l, m))] = 0;
  }
  DeviceAlm<TypeParam> const alm(*this, 2, parts);
  DeviceAlm<TypeParam> const back(*this, 2, band.size());
  DeviceAlm<TypeParam> const storage(*this, 2, rings * (band.mmax + 1));
  sht::RingModes<TypeParam> const modes(storage.view.data(), 2, rings, band.mmax + 1);
  plan.legendre(alm.view, modes);
  plan.legendre_transpose(modes, back.view);
  Numbers const found = storage.numbers();
  Numbers const transposed = back.numbers();
  std::printf("    m  parity  synthesis  transpose\n");
  for (int const m : {0, 1, 2, 31, 128, 255, 382}) {
    for (int const parity : {0, 1}) {
      std::vector<double> given;
      std::vector<double> on_rings(rings);
      std::vector<double> on_degrees;
      for (int l = m; l <= band.lmax; ++l) {
        given.push_back(parts[2 * (parity * band.size() + band.index(l, m))]);
        on_degrees.push_back(transposed[parity * band.size() + band.index(l, m)].real());
      }
      for (int r = 0; r < rings; ++r) on_rings[r] = found[(parity * rings + r) * (band.mmax + 1) + m].real();
      auto const matrix = dense_matrix(plan.grid(), m, parity);
      double const forth = relative_error(on_rings, product(*this, "N", matrix, given));
      double const returned = relative_error(on_degrees, product(*this, "T", matrix, on_rings));
      std::printf("%5d  %6s  %9.1e  %9.1e\n", m, parity == 0 ? "even" : "odd", forth, returned);
      EXPECT_LT(std::max(forth, returned), m < 3 ? 2e-12 : 2e-13);
    }
  }
}

}  // namespace
}  // namespace thresher::tests
