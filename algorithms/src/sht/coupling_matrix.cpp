// The whole coupling matrix comes from one table of d. As d^l_{m,-n}(x) is d^l_mn(-x) but for the sign (-1)^(l + m),
// M+ takes the even part of xi where l + l' is even and the odd part elsewhere, and M- does the opposite. With a spin
// of 0 the terms are even in x, so half of the nodes will do. All are symmetric before the factor l' + 1/2.

#include "sht/dense.hpp"
#include "sht/each_row.hpp"
#include "sht/wigner_sums.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/sht/masks.hpp>

#include <algorithm>
#include <cmath>

namespace thresher::detail {
namespace {

/// Completes a symmetric matrix, and multiplies it by `scale` (l' + 1/2). It is known for even l with odd l', and where
/// both have one parity, from the diagonal on.
struct CompleteCoupling {
  Strided matrix;
  int size;
  double scale;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int l, Share const& share) const {
    share.each(l, size, [&](int other) {
      double const value = scale * (l % 2 > other % 2 ? matrix(other, l) : matrix(l, other));
      matrix(l, other) = value * (other + 0.5);
      matrix(other, l) = value * (l + 0.5);
    });
  }
};

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
void coupling_matrix(Exec const& exec, std::span<double const> mask_spectrum, std::array<int, 2> spins,
                     RealOut<Exec> out) {
  require(std::ranges::min(spins) >= 0 && std::ranges::max(spins) <= max_coupled_spin, "the spins are ", spins[0],
          " and ", spins[1], ", but must be from 0 to ", max_coupled_spin);
  require(!mask_spectrum.empty() && mask_spectrum.size() <= 2 * Band::max_degree + 1 &&
              std::ranges::all_of(mask_spectrum, [](double value) { return std::isfinite(value); }),
          "the mask's spectrum must have from 1 to ", 2 * Band::max_degree + 1, " finite values");
  int const size = Band::checked(out.length - 1, 0).lmax + 1;
  int const matrices = std::ranges::min(spins) > 0 ? 2 : 1;
  require(!out.is_float && out.count == matrices * size, "sht: the coupling needs ", matrices * size,
          " rows of float64");
  // No higher degree of the mask couples two of these.
  mask_spectrum = mask_spectrum.first(std::min<std::size_t>(mask_spectrum.size(), 2 * size - 1));
  detail::WignerSums<Exec> const sums(exec, size - 1, static_cast<int>(mask_spectrum.size()) - 1);
  auto const table = sums.by_degree(spins, std::vector<double>(size, 1));
  std::array const parts{sums.table(1), sums.table(1)};
  for (std::size_t parity = 0; parity < 2; ++parity) {
    std::vector<double> own(mask_spectrum.size());
    for (std::size_t l = parity; l < own.size(); l += 2) own[l] = mask_spectrum[l];
    sums.correlate({0, 0}, own, parts[parity]);
  }
  detail::fill(exec, "thresher::sht::clear", Vector<double, Exec>(static_cast<double*>(out.data), out.count * size), 0);
  for (int i = 0; i < matrices; ++i) {
    double* const matrix = static_cast<double*>(out.data) + Index{i} * size * size;
    auto const degrees = [&](int parity) {
      return detail::Strided{table.values.data() + parity * sums.nodes(), 2 * sums.nodes()};
    };
    for (auto const& [row, column] : {std::pair{0, 0}, {0, 1}, {1, 1}}) {
      detail::add_product(exec, {degrees(row),
                                 degrees(column),
                                 {matrix + row * size + column, 2 * size, 2},
                                 (size + 1 - row) / 2,
                                 (size + 1 - column) / 2,
                                 sums.nodes() * matrices / 2,
                                 parts[(i + row + column) % 2].values.data(),
                                 row == column});
    }
    detail::each_row(exec, "thresher::sht::complete_coupling", size,
                     detail::CompleteCoupling{{matrix, size}, size, 2.0 / matrices});
  }
  fence(exec, "thresher::sht::coupling_matrix");
}

#define THRESHER_INSTANTIATE(Exec) \
  template void coupling_matrix(Exec const&, std::span<double const>, std::array<int, 2>, RealOut<Exec>);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
