#include <thresher/core/workers.hpp>

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

namespace thresher::tests {
namespace {

TEST(Workers, DoEachPieceOnceAndThenLetGoOfIt) {
  Workers workers(4);
  auto const held = std::make_shared<int>();
  for (int count = 0; count < 200; ++count) {
    std::vector<int> calls(count % 13);
    for (int& own : calls) workers.post([&own, held] { ++own; });
    workers.wait();
    EXPECT_EQ(calls, std::vector<int>(calls.size(), 1));
    EXPECT_EQ(held.use_count(), 1);
  }
}

TEST(Workers, RunSideBySideAndFinishBeforeTheyThrow) {
  std::latch all_have_begun(3);
  std::atomic<int> finished = 0;
  Workers workers(3);
  for (int number = 0; number < 3; ++number) {
    workers.post([&, number] {
      all_have_begun.arrive_and_wait();
      if (number == 1) throw std::range_error("one");
      ++finished;
    });
  }
  EXPECT_THROW(workers.wait(), std::range_error);
  EXPECT_EQ(finished, 2);
  EXPECT_THROW(workers.post([&] { ++finished; }), std::range_error);
}

}  // namespace
}  // namespace thresher::tests
