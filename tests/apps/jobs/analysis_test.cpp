#include <thresher/tests/fuzz/targets.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <regex>

namespace thresher::tests {
namespace {

constexpr char const* analysis = R"toml(weight = "run / 2"
objects.l = { from = ["Electron", "Muon"], fields = { x = "pt * 2" }, keep = "x > 1 and not eta < 0", sort = "-x" }
objects.j = { from = "Jet", keep = "all(dr(self, l[l.pt > 10]) >= 0.4)" }
candidates.z = { of = { a = "l", b = "l" }, keep = "a.charge != b.charge", best = "abs(mass(a + b) - 91.2)" }
candidates.p = { of = { a = "j", b = "l" }, keep = "b != z.a" }
values = { h = "sum(j.pt)", k = "j[argmax(j.btag)]" }
cuts.c = "count(l) >= 2 or 1 < h < 9"
histograms.h = { fill = ["p.mass", "mt(k, MET)"], bins = [[2, 0, 1], { edges = [1, 2] }], where = "p.a.pt > h" }
columns.t = { where = "h > 1", a = "where(run & 1, l[0].origin, entry)" }
skim.keep = ["j", "MET", "h"]
)toml";

TEST(AnalysisFiles, AreCompiledOrRefusedWithTheirPlaceWhenWordsAreSwapped) {
  std::string const text = analysis;
  ASSERT_TRUE(fuzz_analysis(text));
  std::regex const word(R"([\w]+|\W)");
  std::vector<std::string> const words(std::sregex_token_iterator(text.begin(), text.end(), word), {});
  std::mt19937 engine(1);
  std::array<int, 2> outcomes{};
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<std::string> changed = words;
    for (int edit = 0; edit <= trial % 2; ++edit) changed[engine() % words.size()] = words[engine() % words.size()];
    std::string joined;
    for (std::string const& part : changed) joined += part;
    ASSERT_NO_THROW(++outcomes[fuzz_analysis(joined) ? 1 : 0]) << joined;
  }
  EXPECT_GT(std::ranges::min(outcomes), 100);
}

}  // namespace
}  // namespace thresher::tests
