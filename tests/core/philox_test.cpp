#include <thresher/core/philox.hpp>

#include <gmock/gmock.h>

namespace thresher::tests {
namespace {

using testing::ElementsAre;

// The known answers that the generator's authors publish with Random123.
TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_THAT(philox(0, 0, 0).words, ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox(~0ULL, ~0ULL, ~0ULL).words, ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(philox(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88).words,
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Philox, UnitValuesStayBelowOne) {
  EXPECT_EQ(unit_double(0, 0), 0);
  EXPECT_EQ(unit_double(~0U, ~0U), 1 - 0x1p-53);
}

}  // namespace
}  // namespace thresher::tests
