#include <thresher/engine/runtime.hpp>
#include <thresher/engine/vectors.hpp>

#include <gtest/gtest.h>

namespace thresher::tests {
namespace {

TEST(Runtimes, MayComeAndGoWithinAnother) {
  std::vector<double> const values{1, 2, 4};
  Array const array = Array::borrowing(values);
  auto const sum = [&] {
    return engine::get(engine::Backend::openmp).vectors().reduce({}, engine::Reduction::sum, array, array)[0];
  };
  for (int turn = 0; turn < 2; ++turn) {
    {
      engine::Runtime const inner(engine::Backend::openmp);
      EXPECT_EQ(sum(), 7);
    }
    EXPECT_EQ(sum(), 7);
  }
}

}  // namespace
}  // namespace thresher::tests
