#include <thresher/jobs/result_block.hpp>

#include <gtest/gtest.h>

#include <algorithm>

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

}  // namespace
}  // namespace thresher::tests
