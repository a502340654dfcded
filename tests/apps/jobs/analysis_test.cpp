// Launches each kernel of the analyses from this program, so that compute-sanitizer sees them. The language itself is
// tested through the command.

#include <thresher/jobs/analysis/job.hpp>
#include <thresher/jobs/events/simulate.hpp>
#include <thresher/jobs/runtime.hpp>
#include <thresher/tests/support/files.hpp>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <set>
#include <utility>

namespace thresher::tests {
namespace {

class AnalysisJob : public testing::TestWithParam<jobs::Backend> {
 protected:
  jobs::AnalysisResult run(std::string const& analysis, std::string const& input) const {
    jobs::EventsOptions const events{
        .inputs = {input}, .output = {out, true}, .execution = {GetParam()}, .batch_bytes = 40'000};
    return jobs::run_analysis({.events = events, .analysis = analysis});
  }

  ScratchDir scratch;
  std::filesystem::path out = scratch / "out.h5";
};

INSTANTIATE_TEST_SUITE_P(On, AnalysisJob, testing::ValuesIn(std::set{jobs::Backend::openmp, jobs::default_backend()}),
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

}  // namespace
}  // namespace thresher::tests
