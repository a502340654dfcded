#include "algorithms/events/reference.hpp"
#include "events/verifier.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/events/job.hpp>
#include <thresher/jobs/result_file.hpp>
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
        ASSERT_EQ(result.flavours[f].has_value(), expected["results"].contains(key));
        if (result.flavours[f]) expect_flavour(jobs::flavour_names[f], expected["results"][key]);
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

class Verifier : public testing::Test {
 protected:
  Verifier() {
    jobs::ResultFile file({scratch_ / "first.h5"}, "test");
    file.writer().dataset("/muon/event", Integers{3, 8, 9});
    file.writer().dataset("/muon/mass", std::vector<double>{1, 2, NAN});
    file.close();
    file.commit();
  }

  jobs::Verification verify(Integers const& events, std::vector<double> const& masses, Integers const& counts) const {
    jobs::PairVerifier verifier(io::hdf5::Node::open({scratch_ / "first.h5", "/muon"}), {{0, 2, 4}, {1, 1}, 0, 0, 1});
    verifier.compare(events, masses);
    return verifier.finish({{0, 2, 4}, counts, 0, 0, 1});
  }

 private:
  ScratchDir scratch_;
};

TEST_F(Verifier, CountsAMassThatRoundingMovedAcrossAnEdge) {
  auto const verification = verify({3, 8, 9}, {1, std::nextafter(2.0, 0.0), NAN}, {2, 0});
  EXPECT_EQ(verification.changed_bins, 1);
  EXPECT_NEAR(verification.largest_difference, 0x1p-53, 1e-20);
}

TEST_F(Verifier, FailsOnEveryOtherDifference) {
  EXPECT_TRUE(throws([&] { verify({3, 7, 9}, {1, 2, NAN}, {1, 1}); }, {"muons", "event 7"}));
  EXPECT_TRUE(throws([&] { verify({3, 8, 9}, {1 + 1e-13, 2, NAN}, {1, 1}); }, {"event 3", "bound"}));
  EXPECT_TRUE(throws([&] { verify({3, 8, 9}, {1, 2, 3}, {1, 1}); }, {"event 9"}));
  EXPECT_TRUE(throws([&] { verify({3, 8}, {1, 2}, {1, 1}); }, {"3 and 2 pairs"}));
  EXPECT_TRUE(throws([&] { verify({3, 8, 9, 10}, {1, 2, NAN, 1}, {1, 1}); }, {"more than"}));
  EXPECT_TRUE(throws([&] { verify({3, 8, 9}, {1, 2, NAN}, {2, 0}); }, {"histograms"}));
}

}  // namespace
}  // namespace thresher::tests
