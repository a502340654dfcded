// Launches each kernel of the analyses from this program, so that compute-sanitizer sees them. The language itself is
// tested through the command. The verifier is tested here, since only a planted fault makes it fail.

#include "apps/jobs/planted_faults.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/engine/runtime.hpp>
#include <thresher/jagged/tally.hpp>
#include <thresher/simulate/events.hpp>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <utility>

namespace thresher::tests {
namespace {

class AnalysisJob : public testing::TestWithParam<jobs::Backend> {
 protected:
  jobs::EventsReport run(std::string const& analysis, std::string const& input) const {
    return jobs::run_events({.inputs = {input},
                             .output = {out, true},
                             .execution = {GetParam()},
                             .analysis = analysis,
                             .batch_bytes = 40'000});
  }

  ScratchDir scratch;
  std::filesystem::path out = scratch / "out.h5";
};

INSTANTIATE_TEST_SUITE_P(On, AnalysisJob, testing::ValuesIn(std::set{jobs::Backend::openmp, engine::default_backend()}),
                         [](auto const& test) { return name_of(test.param); });

TEST_P(AnalysisJob, GivesTheRecordedResultsOfTheCompiledQueries) {
  auto const folder = data_dir() / "events";
  if (!exists(folder)) GTEST_SKIP() << folder << " is absent";
  auto const expected = nlohmann::json::parse(std::ifstream(folder / "hzz_expected.json"))["results"];
  auto const result = run("adl", folder / "hzz_flat.h5");
  ASSERT_EQ(result.histograms.size(), 9U);
  for (auto const& histogram : result.histograms) {
    EXPECT_EQ(read_all<std::int64_t>(out, "histograms/" + histogram.name + "/counts"),
              expected["Q" + histogram.name.substr(1)]["hist"]["counts"].get<std::vector<std::int64_t>>())
        << histogram.name;
  }
}

constexpr char const* every_kind_of_step = R"toml(
  [objects]
  plain = { from = "Muon", keep = "pt > 20 and abs(eta) < 2.4", sort = "-pt" }
  computed = { from = "Muon", keep = "pt * charge > 20" }
  leptons = { from = ["Electron", "Muon"] }
  [candidates.pairs]
  of = { a = "Muon", b = "Muon" }
  [cuts]
  some = "count(plain) >= 1 and count(Muon) >= 2"
  [histograms]
  plain = { fill = "plain.pt", bins = [1, 0, 1e9] }
  [columns.t]
  hardest = "plain[0].pt"
  computed = "count(computed)"
  leptons = "count(leptons)"
  pairs = "sum(pairs.a.charge * pairs.b.charge)"
  softest = "min(Muon.pt)"
  charge = "sum(Muon.charge)"
  softest_pair = "min(pairs.a.pt + pairs.b.pt)"
)toml";

struct Expected {
  std::map<std::string, std::vector<double>> columns;
  std::int64_t plain = 0;
};

Expected by_plain_loops(jobs::GeneratedLeptons const& electrons, jobs::GeneratedLeptons const& muons) {
  Expected expected;
  for (std::size_t e = 0, end = 0; e < muons.counts.size(); ++e) {
    std::size_t const begin = std::exchange(end, end + muons.counts[e]);
    std::map<std::string, double> row{{"softest", HUGE_VAL}, {"softest_pair", HUGE_VAL}};
    int plain = 0;
    row["leptons"] = electrons.counts[e] + muons.counts[e];
    for (std::size_t a = begin; a < end; ++a) {
      bool const is_plain = muons.pt[a] > 20 && std::abs(muons.eta[a]) < 2.4;
      plain += is_plain ? 1 : 0;
      if (is_plain) row["hardest"] = std::max(row["hardest"], muons.pt[a]);
      row["computed"] += muons.pt[a] * muons.charge[a] > 20 ? 1 : 0;
      row["softest"] = std::min(row["softest"], muons.pt[a]);
      row["charge"] += muons.charge[a];
      for (std::size_t b = a + 1; b < end; ++b) {
        row["pairs"] += muons.charge[a] * muons.charge[b];
        row["softest_pair"] = std::min(row["softest_pair"], muons.pt[a] + muons.pt[b]);
      }
    }
    if (!row.contains("hardest") || !row.contains("pairs")) continue;
    expected.plain += plain;
    for (auto const& [name, value] : row) expected.columns[name].push_back(value);
  }
  return expected;
}

TEST_P(AnalysisJob, MatchesPlainLoopsInEveryKindOfStep) {
  constexpr std::int64_t events = 2001;
  jobs::EventGenerator const generator{jobs::EventModel::z_peak, 5};
  jobs::simulate_events({{scratch / "in.h5", true}, generator, events});
  std::ofstream(scratch / "a.toml") << every_kind_of_step;
  auto const result = run(scratch / "a.toml", scratch / "in.h5");

  Expected const expected = by_plain_loops(generator.generate(0, 0, events), generator.generate(1, 0, events));
  ASSERT_GT(expected.plain, 500);
  EXPECT_EQ(result.histograms.at(0).values.bins.at(0).entries, expected.plain);
  for (auto const& [name, values] : expected.columns) EXPECT_EQ(read_all<double>(out, "t/" + name), values) << name;
}

constexpr char const* with_variations = R"toml(
  weight = "prod(correction('sf.json', 'sf', Muon.pt[:2]))"
  defaults.absent = 1
  variations.heavy.weight = "weight * 3"
  variations.smeared."Muon.pt" = "Muon.pt * 2 + absent * (normal(entry, Muon) > 99)"
  [histograms]
  h = { fill = ["Muon.pt", "Muon.charge"], bins = [[2, 20, 60], { categories = [1, -1] }] }
  [histograms.flat]
  fill = "Muon.charge * (1 + (Muon.pt >= 40))"
  where = "20 <= Muon.pt < 60"
  bins = { categories = [1, -1, 2, -2] }
)toml";

TEST_P(AnalysisJob, MatchesPlainLoopsUnderEachVariation) {
  constexpr std::int64_t events = 2001;
  jobs::EventGenerator const generator{jobs::EventModel::z_peak, 5};
  jobs::simulate_events({{scratch / "in.h5", true}, generator, events});
  std::ofstream(scratch / "a.toml") << with_variations;
  std::ofstream(scratch / "sf.json") << R"json({"schema_version": 2, "corrections": [{"name": "sf",
      "inputs": [{"name": "pt", "type": "real"}], "data": {"nodetype": "binning", "input": "pt", "flow": "clamp",
      "edges": [0, 30, 50], "content": [0.5, {"nodetype": "formula", "parser": "TFormula", "variables": ["pt"],
      "expression": "1+(x>45)"}]}}]})json";
  auto const result = run(scratch / "a.toml", scratch / "in.h5");

  auto const muons = generator.generate(1, 0, events);
  for (auto const& [name, factor, scale] :
       {std::tuple{"", 1, 1}, {"/variations/heavy", 3, 1}, {"/variations/smeared", 1, 2}}) {
    std::vector<double> expected(4);
    for (std::size_t e = 0, end = 0; e < muons.counts.size(); ++e) {
      std::size_t const begin = std::exchange(end, end + muons.counts[e]);
      double weight = factor;
      for (std::size_t m = begin; m < std::min(end, begin + 2); ++m)
        weight *= muons.pt[m] * scale < 30 ? 0.5 : muons.pt[m] * scale > 45 ? 2 : 1;
      for (std::size_t m = begin; m < end; ++m) {
        double const pt = muons.pt[m] * scale;
        if (pt >= 20 && pt < 60) expected[(pt < 40 ? 0 : 2) + (muons.charge[m] > 0 ? 0 : 1)] += weight;
      }
    }
    ASSERT_GT(std::ranges::min(expected), 10);
    EXPECT_EQ(read_all<double>(out, message("histograms/flat", name, "/counts")), expected) << name;
    for (std::size_t bin = 0; factor * scale == 1 && bin < expected.size(); ++bin)
      EXPECT_EQ(result.histograms.at(0).values.bins.at(bin).weight, expected[bin]);
  }
}

/// Plants faults in a second run, of which the verifier allows one, as it does after a short run on a GPU.
class AnalysisVerifier : public testing::Test {
 protected:
  AnalysisVerifier() {
    std::ofstream(scratch_ / "a.toml") << "weight = \"2\"\nhistograms.h = { fill = \"1\", bins = [2, 0, 1] }";
  }

  /// Both return the entries that changed.
  std::int64_t verify_column(std::vector<double> const& values) const {
    return faults_.in_column("/t/x", {1, 2, 3, 4, NAN, 6, 7}, values).changed;
  }
  std::int64_t verify_sizes(std::vector<std::int64_t> const& sizes) const {
    return faults_.in_column("/skim/jets-offsets", {2, 3, 0, 4, 1}, sizes).changed;
  }

  using Weights = std::vector<std::vector<std::int64_t>>;

  /// Compares histograms whose bins have entries of these weights.
  std::int64_t verify(Weights const& first, Weights const& second) const {
    return faults_.in_sum(engine::Events::histogram + std::string("h"), words_of(first), words_of(second)).changed;
  }

 private:
  static std::vector<std::int64_t> words_of(Weights const& bins) {
    using jagged::FixedPoint;
    constexpr int limb = -FixedPoint::lowest / FixedPoint::bits;
    constexpr int shift = -FixedPoint::lowest % FixedPoint::bits;
    jagged::Tally tally({{jagged::Bins::equal(std::ssize(bins), 0, 1)}, true});
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      auto const add = [&](int plane, std::int64_t amount) {
        std::vector<std::int64_t> words(bin + 1);
        words[bin] = amount;
        tally.add(words, plane);
      };
      for (std::int64_t const weight : bins[bin]) {
        add(0, 1);
        add(jagged::Tally::plane_of(limb, false), weight << shift);
        add(jagged::Tally::plane_of(limb, true), weight * weight << shift);
      }
    }
    return tally.words;
  }

  ScratchDir scratch_;
  PlantedFaults faults_{{.analysis = scratch_ / "a.toml"}};
};

TEST_F(AnalysisVerifier, ComparesAColumnBeyondARowThatOnlyOneRunHas) {
  EXPECT_EQ(verify_column({1, 2, 3 + 1e-9, 4, NAN, 6, 7}), 0);
  EXPECT_EQ(verify_column({1, 3, 4, NAN, 6, 7}), 1);
  EXPECT_EQ(verify_column({1, 2, 9, 3, 4, NAN, 6, 7}), 1);
  EXPECT_TRUE(throws([&] { verify_column({1, 3, 4, NAN, 6, 8}); }, {"verification failed", "/t/x"}));
  EXPECT_TRUE(throws([&] { verify_column({0, 0, 0, 0, 0, 0, 0, 0}); }, {"/t/x"}));
  EXPECT_TRUE(throws([&] { verify_column({1, 2, 3, 4, NAN}); }, {"/t/x"}));
}

TEST_F(AnalysisVerifier, ComparesTheSizesOfLists) {
  EXPECT_EQ(verify_sizes({3, 3, 0, 4, 1}), 1);
  EXPECT_EQ(verify_sizes({3, 0, 4, 1}), 1);
  EXPECT_TRUE(throws([&] { verify_sizes({3, 0, 4, 2}); }, {"jets-offsets"}));
}

TEST_F(AnalysisVerifier, ComparesTheWeightsOfABinThatHasAnEntryMore) {
  EXPECT_EQ(verify({{1, 2, 3}, {4}}, {{1, 2}, {4, 3}}), 1);
  EXPECT_TRUE(throws([&] { verify({{1, 2, 3}, {4}}, {{-1, -2}, {4, 3}}); }, {"histogram"}));
  EXPECT_TRUE(throws([&] { verify({{1, 2, 3}, {4}}, {{1}, {4}}); }, {"histogram"}));
  EXPECT_TRUE(throws([&] { verify({{0, 0}, {1, 3}}, {{1, 1}, {2, 2}}); }, {"histogram"}));
}

/// By Wagner and Fischer's table.
std::int64_t edits_between(std::vector<unsigned> const& a, std::vector<unsigned> const& b) {
  std::vector<std::int64_t> row(a.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (unsigned const value : b) {
    std::int64_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (a[i - 1] == value ? 0 : 1)}));
  }
  return row.back();
}

TEST(EditDistance, IsThatOfTheWholeTableUpToItsLimit) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::vector<unsigned> first(random() % 12);
    std::vector<unsigned> second(random() % 12);
    for (auto* const values : {&first, &second}) std::ranges::generate(*values, [&] { return random() % 3; });
    std::int64_t const limit = seed % 9;
    jobs::EditDistance distance(limit);
    for (unsigned const value : second)
      distance.add([&](std::int64_t place) { return place < std::ssize(first) && first[place] == value; });
    ASSERT_EQ(distance.total(std::ssize(first)), std::min(edits_between(first, second), limit + 1)) << seed;
  }
}

}  // namespace
}  // namespace thresher::tests
