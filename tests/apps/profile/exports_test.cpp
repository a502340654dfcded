#include "exports/read.hpp"

#include <gtest/gtest.h>

#include <iomanip>
#include <random>
#include <sstream>

namespace thresher::profile {
namespace {

constexpr std::nullopt_t none = std::nullopt;

TEST(Numeral, HasAReadingForEachDecimalMarkThatFits) {
  struct Case {
    char const* text;
    std::optional<double> with_point;
    std::optional<double> with_comma;
  };
  for (Case const& c : std::initializer_list<Case>{{"7", 7, 7},
                                                   {"89,856", 89856, 89.856},
                                                   {"89.856", 89.856, 89856},
                                                   {"89 856", 89856, 89856},
                                                   {"89\u202F856,5", none, 89856.5},
                                                   {"1\u2019024.5", 1024.5, none},
                                                   {"0.125", 0.125, none},
                                                   {"1234,567", none, 1234.567},
                                                   {"76,49", none, 76.49},
                                                   {"1.048.576", none, 1048576},
                                                   {"10,48,576", 1048576, none},
                                                   {"1.5e+03", 1500, none},
                                                   {"1,2,3", none, none},
                                                   {"1 2", none, none},
                                                   {"-1", none, none},
                                                   {"1e999", none, none},
                                                   {"", none, none}}) {
    EXPECT_EQ(Numeral::parse(c.text).with_point, c.with_point) << c.text;
    EXPECT_EQ(Numeral::parse(c.text).with_comma, c.with_comma) << c.text;
  }
}

TEST(Numeral, ReadsWhatAStreamWritesInAnyLocale) {
  struct Marks : std::numpunct<char> {
    Marks(char decimal, char group) : decimal(decimal), group(group) {}
    char do_decimal_point() const override { return decimal; }
    char do_thousands_sep() const override { return group; }
    std::string do_grouping() const override { return "\3"; }
    char decimal;
    char group;
  };
  std::mt19937_64 engine(1);
  for (std::string const marks : {".,", ",.", ", ", ".'"}) {
    for (int trial = 0; trial < 2000; ++trial) {
      double const value = static_cast<double>(engine() >> (24 + engine() % 40)) / 8;
      std::ostringstream text;
      text.imbue(std::locale(std::locale::classic(), new Marks(marks[0], marks[1])));
      text << std::fixed << std::setprecision(3 + trial % 3) << value;
      Numeral const numeral = Numeral::parse(text.str());
      ASSERT_EQ(marks[0] == '.' ? numeral.with_point : numeral.with_comma, value) << text.str();
    }
  }
}

TEST(Units, HaveDecimalPrefixes) {
  EXPECT_EQ(scale_of("usecond", Kind::time), 1e-6);
  EXPECT_EQ(scale_of("\u00B5s", Kind::time), 1e-6);
  EXPECT_EQ(scale_of("MS", Kind::time), 1e-3);
  EXPECT_EQ(scale_of("second", Kind::time), 1);
  EXPECT_EQ(scale_of("Mbyte/second", Kind::byte_rate), 1e6);
  EXPECT_EQ(scale_of("Ghz", Kind::hertz), 1e9);
  EXPECT_DOUBLE_EQ(scale_of("cycle/nsecond", Kind::hertz).value_or(0), 1e9);
  EXPECT_EQ(scale_of("Kinst", Kind::count), 1e3);
  EXPECT_EQ(scale_of("thread", Kind::setting), 1);
  EXPECT_EQ(scale_of("cycle", Kind::time), none);
  EXPECT_EQ(scale_of("byte", Kind::percent), none);
}

}  // namespace
}  // namespace thresher::profile
