#include "fuzz/targets.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <random>

namespace thresher::tests::fuzz {
namespace {

/// Runs of letters and digits, and each other byte.
std::vector<std::string> words_of(std::string const& text) {
  std::vector<std::string> words;
  bool in_word = false;
  for (unsigned char const c : text) {
    bool const is_letter = std::isalnum(c) != 0 || c == '_';
    if (!is_letter || !in_word) words.emplace_back();
    words.back() += static_cast<char>(c);
    in_word = is_letter;
  }
  return words;
}

class Parser : public testing::TestWithParam<Target> {};

TEST_P(Parser, AcceptsOrRefusesItsSamplesWhenDamaged) {
  Target const& target = GetParam();
  for (std::string const& sample : target.samples) ASSERT_TRUE(target.run(sample)) << sample;
  std::mt19937 engine(1);
  std::array<int, 2> outcomes{};
  for (std::size_t trial = 0; trial < 1500; ++trial) {
    auto words = words_of(target.samples[trial % target.samples.size()]);
    for (std::size_t edit = 0; edit <= trial % 3; ++edit) {
      std::string const other =
          engine() % 4 == 0 ? std::string(engine() % 2, static_cast<char>(engine())) : words[engine() % words.size()];
      words[engine() % words.size()] = other;
    }
    std::string joined;
    for (std::string const& word : words) joined += word;
    ASSERT_NO_THROW(++outcomes[target.run(joined) ? 1 : 0]) << joined;
  }
  EXPECT_GT(std::ranges::min(outcomes), 20);
}

INSTANTIATE_TEST_SUITE_P(Each, Parser, testing::ValuesIn(targets()), [](auto const& each) { return each.param.name; });

}  // namespace
}  // namespace thresher::tests::fuzz
