#include <thresher/jobs/result_block.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace thresher::tests {
namespace {

TEST(ResultBlock, KeepsItsContentsOnTheSparePagesOfAnother) {
  constexpr std::int64_t large = 40 << 20;
  for (std::int64_t const bytes : {large - (7 << 20), 3 * large}) {
    auto first = std::make_unique<jobs::ResultBlock>();
    first->resize(large);
    std::fill_n(first->data(), large, std::byte{1});
    first.reset();

    jobs::ResultBlock second;
    second.resize(1000);
    std::fill_n(second.data(), 1000, std::byte{2});
    second.resize(bytes);
    std::fill_n(second.data() + 1000, bytes - 1000, std::byte{3});
    jobs::ResultBlock third;
    third.resize(large);
    std::fill_n(third.data(), large, std::byte{4});
    jobs::ResultBlock::drop_spare();
    EXPECT_EQ(std::count(second.data(), second.data() + 1000, std::byte{2}), 1000);
    EXPECT_EQ(std::count(second.data() + 1000, second.data() + bytes, std::byte{3}), bytes - 1000);
  }
}

TEST(ResultBlock, SeveralSmallerOnesLeaveTheirPagesToThoseOfTheirSize) {
  jobs::ResultBlock::drop_spare();
  auto const places = [] {
    std::array<jobs::ResultBlock, 3> blocks;
    std::set<std::byte*> all;
    for (std::int64_t bytes = 3 << 20; jobs::ResultBlock & block : blocks) {
      block.resize(std::exchange(bytes, 9 << 20));
      all.insert(block.data());
    }
    return all;
  };
  auto const first = places();
  std::vector<std::byte> const between(9 << 20);
  EXPECT_EQ(first.size(), 3);
  EXPECT_EQ(places(), first);
}

}  // namespace
}  // namespace thresher::tests
