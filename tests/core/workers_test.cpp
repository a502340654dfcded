#include <thresher/core/workers.hpp>

#include <gtest/gtest.h>

namespace thresher::tests {
namespace {

TEST(Workers, TakeEachNumberOnceInEveryRound) {
  Workers workers(4);
  for (int count = 0; count < 200; ++count) {
    std::vector<int> calls(count % 13);
    workers.each(std::ssize(calls), [&](std::int64_t number) { ++calls[number]; });
    EXPECT_EQ(calls, std::vector<int>(calls.size(), 1));
  }
}

TEST(Workers, RunSideBySideAndFinishBeforeTheyThrow) {
  Workers workers(3);
  std::latch all_have_begun(3);
  std::atomic<int> finished = 0;
  auto const work = [&](std::int64_t number) {
    all_have_begun.arrive_and_wait();
    if (number == 1) throw std::range_error("one");
    ++finished;
  };
  EXPECT_THROW(workers.each(3, work), std::range_error);
  EXPECT_EQ(finished, 2);
}

}  // namespace
}  // namespace thresher::tests
