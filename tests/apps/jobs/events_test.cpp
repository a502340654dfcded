#include "algorithms/events/reference.hpp"
#include "apps/jobs/planted_faults.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/events/job.hpp>
#include <thresher/simulate/events.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <numeric>
#include <set>

namespace thresher::tests {
namespace {

using jobs::Backend;
using testing::Pointwise;
using Integers = std::vector<std::int64_t>;

MATCHER_P(IsWithin, tolerance, "") { return std::abs(get<0>(arg) - get<1>(arg)) <= tolerance * get<1>(arg); }

class EventsJob : public testing::TestWithParam<Backend> {
 protected:
  jobs::EventsOptions options_for(std::vector<std::string> inputs) const {
    return {.inputs = std::move(inputs), .output = {out, true}, .execution = {GetParam()}};
  }

  std::string simulate(std::string const& name, jobs::SimulateEventsOptions options) const {
    options.output.path = scratch / name;
    jobs::simulate_events(options);
    return options.output.path;
  }

  HostPairs pairs_of(std::string const& flavour) const {
    return {read_all<std::int64_t>(out, flavour + "/event"), read_all<double>(out, flavour + "/mass")};
  }

  void expect_flavour(std::string const& flavour, nlohmann::json const& expected) const {
    HostPairs const pairs = pairs_of(flavour);
    EXPECT_EQ(pairs.event, expected["event_index"].get<Integers>());
    // The expected masses come from cosh - cos, which cancels for pairs that are nearly parallel.
    EXPECT_THAT(pairs.mass, Pointwise(IsWithin(1e-10), expected["values"].get<std::vector<double>>()));
    std::string const path = "histograms/" + flavour + "_mass";
    EXPECT_EQ(read_all<std::int64_t>(out, path + "/counts"), expected["hist"]["counts"].get<Integers>());
    for (char const* const name : {"underflow", "overflow", "nan"}) {
      EXPECT_EQ(io::hdf5::Node::open({out, path}).integer_attribute(name), expected["hist"][name]) << name;
    }
  }

  ScratchDir scratch;
  std::filesystem::path out = scratch / "out.h5";
};

INSTANTIATE_TEST_SUITE_P(On, EventsJob, testing::ValuesIn(std::set{Backend::openmp, engine::default_backend()}),
                         [](auto const& test) { return name_of(test.param); });

TEST_P(EventsJob, GivesTheExpectedResultsOfTheRealSamplesInBothLayouts) {
  auto const folder = data_dir() / "events";
  if (!exists(folder)) GTEST_SKIP() << folder << " is absent";
  for (std::string const sample : {"dimuon2012", "hzz", "ttbar2015"}) {
    auto const expected = nlohmann::json::parse(std::ifstream(folder / (sample + "_expected.json")));
    for (char const* const layout : {"_awkward.h5", "_flat.h5"}) {
      SCOPED_TRACE(sample + layout);
      auto options = options_for({folder / (sample + layout)});
      options.execution.verify = true;
      options.batch_bytes = 20'000;
      auto const result = jobs::run_events(options);
      EXPECT_EQ(result.events, expected["events"]);
      for (std::size_t f = 0; f < jobs::flavour_count; ++f) {
        std::string const key = std::string("dilepton_") + jobs::flavour_names[f];
        bool const is_there = std::ranges::count(result.tables, jobs::flavour_names[f],
                                                 [](auto const& table) { return table.first; }) > 0;
        ASSERT_EQ(is_there, expected["results"].contains(key));
        if (is_there) expect_flavour(jobs::flavour_names[f], expected["results"][key]);
      }
    }
  }
}

TEST_P(EventsJob, MatchesTheReferenceWhateverTheBatchesAndReaders) {
  constexpr std::int64_t events = 1000;
  jobs::EventGenerator const generator{jobs::EventModel::z_peak, 5};
  auto const muons = generator.generate(1, 0, events);
  HostLeptons<double> leptons{{0}, muons.pt, muons.eta, muons.phi, muons.charge};
  std::inclusive_scan(muons.counts.begin(), muons.counts.end(), std::back_inserter(leptons.offsets));
  LeptonCuts const cuts{15, 2.1, true};
  HostPairs const expected = reference_pairs(leptons, cuts);
  ASSERT_GT(expected.event.size(), 150U);

  for (auto const layout : {jobs::EventLayout::awkward, jobs::EventLayout::flat}) {
    auto options = options_for({simulate("in.h5", {{"", true}, generator, events, layout})});
    options.cuts[1] = cuts;
    std::set<std::vector<double>> distinct;
    for (std::size_t const bytes : {300, 5000, 1 << 20}) {
      options.batch_bytes = bytes;
      options.readers = bytes == 5000 ? 7 : 1;
      jobs::run_events(options);
      EXPECT_EQ(pairs_of("muon").event, expected.event);
      distinct.insert(pairs_of("muon").mass);
    }
    EXPECT_EQ(distinct.size(), 1U);
    EXPECT_THAT(*distinct.begin(), Pointwise(IsWithin(1e-12), expected.mass));
  }
}

TEST_P(EventsJob, RangesAcrossFilesAddUpToTheWhole) {
  auto options =
      options_for({simulate("a.h5", {.output = {}, .events = 70'000, .layout = jobs::EventLayout::flat}),
                   simulate("none.h5", {.output = {}, .events = 0}),
                   simulate("b.h5", {.output = {}, .generator = {.seed = 2}, .events = 300'000, .float32 = true})});
  EXPECT_EQ(jobs::run_events(options).events, 370'000);
  HostPairs const whole = pairs_of("muon");
  ASSERT_GT(whole.event.size(), 65'536U);  // more than one chunk of the output
  EXPECT_GT(whole.event.back(), 369'000);

  HostPairs joined;
  for (std::int64_t const events : {1, 66'000, 3'999, 0, 100, 1'000'000}) {
    options.max_events = events;
    options.first_event += jobs::run_events(options).events;
    std::ranges::copy(pairs_of("muon").event, std::back_inserter(joined.event));
    std::ranges::copy(pairs_of("muon").mass, std::back_inserter(joined.mass));
  }
  EXPECT_EQ(options.first_event, 370'000);
  EXPECT_TRUE(joined.event == whole.event && joined.mass == whole.mass);
}

TEST_P(EventsJob, ReportsProgressAndLeavesNothingWhenCancelled) {
  auto options = options_for({simulate("in.h5", {.output = {}, .events = 5000})});
  options.batch_bytes = 10'000;
  Integers done;
  jobs::Callbacks const callbacks{[&](std::int64_t events, std::int64_t total) {
                                    EXPECT_EQ(total, 5000);
                                    done.push_back(events);
                                  },
                                  [&] { return done.size() == 5; }};
  EXPECT_THROW(jobs::run_events(options, callbacks), jobs::Cancelled);
  EXPECT_TRUE(done.size() == 5 && std::ranges::is_sorted(done) && done.back() < 5000);
  EXPECT_EQ(scratch.entries(), 1);
}

TEST(DileptonVerifier, AllowsAMassToBeRoundedAcrossAnEdge) {
  PlantedFaults const faults({.bins = 2});
  auto const masses = faults.in_column<double>("/muon/mass", {1, 2, NAN}, {1, std::nextafter(2.0, 0.0), NAN});
  EXPECT_EQ(masses.changed, 0);
  EXPECT_NEAR(masses.largest, 0x1p-53, 1e-20);
  auto const histogram = engine::Events::histogram + std::string("muon_mass");
  EXPECT_EQ(faults.in_sum(histogram, {1, 1, 0, 0, 1, 0}, {2, 0, 0, 0, 1, 0}).changed, 1);
  EXPECT_TRUE(throws([&] { faults.in_sum(histogram, {2, 2, 0, 0, 1, 0}, {4, 0, 0, 0, 1, 0}); }, {"muon_mass"}));
}

TEST(DileptonVerifier, FailsOnEveryOtherDifference) {
  PlantedFaults const faults({});
  for (Integers const& events : std::vector<Integers>{{3, 7, 9}, {3, 8}, {3, 8, 9, 10}})
    EXPECT_TRUE(
        throws([&] { faults.in_column("/muon/event", {3, 8, 9}, events); }, {"verification failed", "/muon/event"}));
  // The bound is relative for small masses too.
  for (auto const& masses : std::vector<std::vector<double>>{{1e-3 + 1e-16, 2, NAN}, {1e-3, 2, 3}, {1e-3, 2}})
    EXPECT_TRUE(throws([&] { faults.in_column("/muon/mass", {1e-3, 2, NAN}, masses); }, {"/muon/mass"}));
  EXPECT_TRUE(throws([&] { faults.in_sum(engine::Events::selections, {0, 3}, {0, 2}); }, {"selections"}));
}

}  // namespace
}  // namespace thresher::tests
