#include "algorithms/sht/skies.hpp"

namespace thresher::tests {
namespace {

THRESHER_SUITE(SkyBatches);

// The grid has more than one tile of rings, and the batches take every number of rows that a pass can.
TYPED_TEST(SkyBatches, GiveAMapTheSameBitsInEveryPlace) {
  using Exec = TypeParam;
  sht::Plan<Exec> const plan(this->exec(), sht::Grid::healpix(140), {.lmax = 300, .mmax = 20, .batch = 8});
  auto const one = random_alm_parts(plan.band(), 1, sht::Fields::scalar);
  std::vector<double> map_alone;
  std::vector<double> alm_alone;
  for (Index const rows : {1, 2, 3, 4, 7, 8, 11}) {
    for (Index const place : {Index{0}, rows / 2, rows - 1}) {
      auto parts = random_alm_parts(plan.band(), rows, sht::Fields::scalar, 2);
      std::ranges::copy(one, parts.begin() + place * std::ssize(one));
      DeviceAlm<Exec> const alm(*this, rows, parts);
      DeviceMaps<Exec> const maps(*this, rows, plan.grid().pixels());
      plan.synthesis(alm.view, maps.view);
      plan.adjoint(maps.view, alm.view);
      auto const own_row = [&](std::vector<double> const& all) {
        Index const length = std::ssize(all) / rows;
        return std::vector(all.begin() + place * length, all.begin() + (place + 1) * length);
      };
      if (rows == 1) std::tie(map_alone, alm_alone) = std::pair(maps.reals(), alm.reals());
      EXPECT_TRUE(own_row(maps.reals()) == map_alone) << "row " << place << " of " << rows;
      EXPECT_TRUE(own_row(alm.reals()) == alm_alone) << "row " << place << " of " << rows;
    }
  }
}

// Each row is compared, and with a plan that has no room for eight.
TYPED_TEST(SkyBatches, GiveTheSameBitsWhateverBatchWasPlanned) {
  using Exec = TypeParam;
  auto const transformed = [&](int batch, Index rows) {
    sht::Plan<Exec> const plan(this->exec(), sht::Grid::healpix(20), {.lmax = 59, .batch = batch});
    DeviceAlm<Exec> const alm(*this, rows, random_alm_parts(plan.band(), rows, sht::Fields::scalar));
    DeviceMaps<Exec> const maps(*this, rows, plan.grid().pixels());
    plan.synthesis(alm.view, maps.view);
    plan.adjoint(maps.view, alm.view);
    return std::pair(maps.reals(), alm.reals());
  };
  for (int const rows : {5, 8, 11, 22}) EXPECT_TRUE(transformed(rows, rows) == transformed(1, rows)) << rows << " rows";
}

TYPED_TEST(SkyBatches, TakeMoreMemoryOnlyFromEightMapsOn) {
  auto const bytes = [](int batch) { return sht::Plan<TypeParam>::bytes(sht::Grid::healpix(20), {.batch = batch}); };
  EXPECT_EQ(bytes(7), bytes(1));
  EXPECT_GE(bytes(8), bytes(7));
  EXPECT_EQ(bytes(1000), bytes(8));
  EXPECT_THROW(bytes(0), std::invalid_argument);
}

}  // namespace
}  // namespace thresher::tests
