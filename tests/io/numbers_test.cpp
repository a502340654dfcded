#include <thresher/io/numbers.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

namespace thresher::tests {
namespace {

template <class To, class From>
std::optional<To> converted(From value, NumberType type = NumberType::of<From>()) {
  To result{};
  if (io::convert(type, reinterpret_cast<std::byte const*>(&value), std::span(&result, 1))) return std::nullopt;
  return result;
}

TEST(Numbers, WidensEveryFloat16) {
  for (int bits = 0; bits < 65536; ++bits) {
    int const exponent = bits >> 10 & 31;
    int const fraction = bits & 1023;
    double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    double const value = converted<double>(static_cast<std::uint16_t>(bits), {NumberType::Kind::real, 2}).value_or(-7);
    if (std::isnan(magnitude)) {
      ASSERT_TRUE(std::isnan(value)) << bits;
    } else {
      ASSERT_EQ(value, bits >= 32768 ? -magnitude : magnitude) << bits;
    }
  }
}

TEST(Numbers, MakesIntegersOnlyOfWhatFitsExactly) {
  EXPECT_EQ(converted<std::int64_t>(std::uint32_t{4'000'000'000}), 4'000'000'000);
  EXPECT_EQ(converted<std::int64_t>(std::int8_t{-1}), -1);
  EXPECT_EQ(converted<std::int32_t>(-0x1p31), std::numeric_limits<std::int32_t>::min());
  EXPECT_EQ(converted<std::int32_t>(0x1p31F), std::nullopt);
  EXPECT_EQ(converted<std::int64_t>(0x1p63), std::nullopt);
  EXPECT_EQ(converted<std::int64_t>(std::uint64_t{1} << 63), std::nullopt);
  EXPECT_EQ(converted<std::int64_t>(2.5), std::nullopt);
  EXPECT_EQ(converted<std::int64_t>(NAN), std::nullopt);
}

}  // namespace
}  // namespace thresher::tests
