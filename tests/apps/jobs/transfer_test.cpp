// Takes an array that spans many of the pipeline's batches to the device and back.

#include <thresher/engine/engine.hpp>
#include <thresher/engine/runtime.hpp>

#include <gtest/gtest.h>

#include <numeric>

namespace thresher::tests {
namespace {

TEST(Transfers, BringALargeArrayBackWhole) {
  engine::Where const where{engine::default_backend()};
  engine::Runtime const runtime(where.backend);
  engine::Engine& kernels = engine::get(where.backend);
  std::vector<std::int64_t> values(4'000'037);
  std::iota(values.begin(), values.end(), 1);
  std::vector<std::int64_t> back(values.size());
  Array const device = kernels.allocate(where, NumberType::of<std::int64_t>(), {std::ssize(values)});
  kernels.upload(where, Array::borrowing(values), device);
  kernels.download(where, device, Array::borrowing(back));
  EXPECT_TRUE(back == values);
}

}  // namespace
}  // namespace thresher::tests
