// Drives a job that computes nothing, so that faults can be planted in its second run.

#include "support/expect.hpp"
#include "support/scratch_dir.hpp"

#include <thresher/jobs/memory_sink.hpp>

#include <barrier>
#include <future>
#include <random>

namespace thresher::tests {
namespace {

/// Gives each unit's number, and a row of two reals, in batches of the pass's size.
class CountingJob : public jobs::Job {
 public:
  jobs::Range work() const override { return {0, units}; }
  std::unique_ptr<jobs::Sink> open_sink() override { return std::make_unique<jobs::MemorySink>(output); }
  jobs::Tolerance tolerance(std::string const& name) const override {
    return name == "real" ? of_reals : jobs::Tolerance{.changed = of_reals.changed};
  }

  void run(jobs::Range part, jobs::Pass const& pass, jobs::Emit const& emit) override {
    for (std::int64_t first = part.begin; first < part.end; first += pass.batch_size(batch)) {
      pass.progress(first - part.begin, part.size());
      std::vector<std::int64_t> numbers(std::min(pass.batch_size(batch), part.end - first));
      std::iota(numbers.begin(), numbers.end(), first);
      if (pass.is_check) std::erase_if(numbers, [&](std::int64_t number) { return number == dropped; });
      std::vector<double> reals;
      for (std::int64_t const number : numbers) {
        double const real = static_cast<double>(number + 1) * (pass.is_check && number == scaled ? factor : 1);
        reals.insert(reals.end(), {real, 0});
      }
      std::int64_t const extra = pass.is_check && first == 0 ? miscounted : 0;
      emit({{{"number", Array::borrowing(numbers)}, {"real", Array::borrowing(reals, {2})}},
            {{{"units", {std::ssize(numbers) + extra}}}, {{"first", static_cast<double>(first)}}, {"a notice"}}});
    }
  }

  jobs::Report drive(jobs::Execution const& execution = {.verify = true}, jobs::Output const& place = {},
                     jobs::Callbacks const& callbacks = {}) {
    return jobs::drive([&]() -> Job& { return *this; }, execution, place, callbacks);
  }

  std::int64_t units = 100;
  std::int64_t batch = 14;
  jobs::Tolerance of_reals{};
  // These are the faults of the second run.
  std::int64_t dropped = -1;
  std::int64_t scaled = -1;
  double factor = 1;
  std::int64_t miscounted = 0;
  jobs::Columns output;
};

testing::AssertionResult fails_to_verify(std::function<void(CountingJob&)> const& plant, char const* words) {
  CountingJob job;
  plant(job);
  return throws<std::runtime_error>([&] { job.drive(); }, {"verification failed", words});
}

TEST(Driver, JoinsTheRanksInOrderWhateverTheirNumber) {
  for (int const count : {1, 2, 3, 7}) {
    ScratchDir const folder;
    std::barrier meeting(count);
    std::vector<std::string> texts(count);
    std::vector<CountingJob> ranks(count);
    std::vector<std::future<jobs::Report>> reports;
    for (int rank = 0; rank < count; ++rank) {
      auto const exchange = [&, rank](std::string const& text) {
        texts[rank] = text;
        meeting.arrive_and_wait();
        std::vector const all = texts;
        meeting.arrive_and_wait();
        return all;
      };
      ranks[rank].units = 5;
      ranks[rank].batch = 1;
      ranks[rank].of_reals.bound = 1e-6;
      ranks[rank].scaled = 4;
      ranks[rank].factor = 1 + 1e-7;
      reports.push_back(std::async(std::launch::async, [&, rank, exchange] {
        return ranks[rank].drive({.verify = true, .ranks{rank, count, exchange}}, {folder / "out.h5"});
      }));
    }
    jobs::Report const report = reports.front().get();
    reports.clear();
    EXPECT_TRUE(std::ranges::equal(ranks[0].output["number"].values<std::int64_t>(), std::array{0, 1, 2, 3, 4}));
    EXPECT_EQ(ranks[0].output["real"].shape, (Array::Shape{5, 2}));
    EXPECT_EQ(report.totals.count("units"), 5);
    EXPECT_EQ(report.totals.maxima.at("first"), 4);
    EXPECT_EQ(report.totals.notices, std::vector<std::string>{"a notice"});
    EXPECT_NEAR(report.verified.value().largest, 1e-7, 1e-12);
    EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
  }
}

TEST(Driver, FailsToVerifyWhatIsBeyondTheTolerance) {
  auto const scale = [](double factor, jobs::Tolerance tolerance) {
    return
        [=](CountingJob& job) { std::tie(job.scaled, job.factor, job.of_reals) = std::tuple(99, factor, tolerance); };
  };
  EXPECT_TRUE(fails_to_verify(scale(1 + 1e-15, {}), "real"));
  EXPECT_TRUE(fails_to_verify(scale(1 + 2e-6, {.bound = 1e-6}), "real"));
  EXPECT_TRUE(fails_to_verify(scale(NAN, {.bound = 1e-6}), "real"));
  EXPECT_TRUE(fails_to_verify(scale(1 + 1e-5, {.bound = 1e-6, .is_of_norm = true}), "of its norm"));
  EXPECT_TRUE(fails_to_verify(scale(NAN, {.bound = 1e-6, .is_of_norm = true}), "of its norm"));
  EXPECT_TRUE(fails_to_verify([](CountingJob& job) { job.dropped = 99; }, "number"));
  EXPECT_TRUE(fails_to_verify([](CountingJob& job) { job.miscounted = 1; }, "units"));

  CountingJob job;
  scale(1 + 2e-6, {.bound = 1e-6, .is_of_norm = true})(job);
  EXPECT_NEAR(job.drive().verified.value().largest, 2e-4 / std::sqrt(338350), 1e-12);
}

TEST(Driver, ComparesBeyondARowThatOnlyOneRunHas) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    auto const plant = [dropped = random() % 100, batch = 1 + random() % 30](CountingJob& job) {
      std::tie(job.dropped, job.batch, job.of_reals) = std::tuple(dropped, batch, jobs::Tolerance{1e-6, 0, false, 2});
    };
    CountingJob job;
    plant(job);
    EXPECT_EQ(job.drive().verified.value().changed, 2);
    std::int64_t const other = (job.dropped + 1 + random() % 99) % 100;
    auto const plant_both = [&](CountingJob& worse) {
      plant(worse);
      std::tie(worse.scaled, worse.factor) = std::tuple(other, 1.003);
    };
    EXPECT_TRUE(fails_to_verify(plant_both, "real")) << job.dropped << ", " << other;
  }
}

TEST(Driver, ReportsRisingProgressAndStopsWhenCancelled) {
  CountingJob job;
  std::vector<double> shares;
  auto const note = [&](double done, double total) { shares.push_back(done / total); };
  job.drive({.verify = true}, {}, {.progress = note});
  EXPECT_TRUE(std::ranges::is_sorted(shares) && shares.size() > 10 && shares.back() == 1);
  EXPECT_THROW(job.drive({}, {}, {.cancelled = [] { return true; }}), jobs::Cancelled);
}

}  // namespace
}  // namespace thresher::tests
