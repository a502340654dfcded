#include "support/backends.hpp"

#include <thresher/core/detail/fragments.hpp>
#include <thresher/core/detail/team.hpp>

#ifdef KOKKOS_ENABLE_CUDA

namespace thresher::tests {
namespace {

/// Adds the product of two matrices to a third, all stored by rows.
struct FragmentProduct {
  static constexpr int threads = 32;
  static constexpr int resident = 1;
  struct Shared {};

  double const* a;
  double const* b;
  double* c;
  bool plainly;

  KOKKOS_FUNCTION void operator()(detail::Team<Kokkos::Cuda, threads> const& team, Shared& /*unused*/) const {
    int const g = team.lane() / 4;
    int const t = team.lane() % 4;
    auto const sum = [&](int n) -> double& { return c[(g + n / 2 * 8) * 8 + 2 * t + n % 2]; };
    double left[8];
    double right[4];
    double sums[4];
    for (int n = 0; n < 8; ++n) left[n] = a[(g + n % 2 * 8) * 16 + t + n / 2 * 4];
    for (int n = 0; n < 4; ++n) right[n] = b[(t + 4 * n) * 8 + g];
    for (int n = 0; n < 4; ++n) sums[n] = sum(n);
    plainly ? detail::multiply_fragments_plainly(team.lane(), left, right, sums)
            : detail::multiply_fragments(team.lane(), left, right, sums);
    for (int n = 0; n < 4; ++n) sum(n) = sums[n];
  }
};

using Fragments = OnBackend<Kokkos::Cuda>;

TEST_F(Fragments, MultiplyAsWholeMatricesDo) {
  auto const numbers = random_values<int>(512, -999, 999);
  std::vector<double> const all(numbers.begin(), numbers.end());
  std::vector<double> expected = all;
  for (int i = 0; i < 16 * 8 * 16; ++i)
    expected[384 + i / 16] += all[i / 128 * 16 + i % 16] * all[256 + i % 16 * 8 + i / 16 % 8];
  for (bool const plainly : {false, true}) {
    auto const matrices = to_device(all);
    detail::launch_teams(exec(), "test", 1,
                         FragmentProduct{matrices.data(), matrices.data() + 256, matrices.data() + 384, plainly});
    EXPECT_EQ(to_host(matrices), expected);
  }
}

}  // namespace
}  // namespace thresher::tests

#endif
