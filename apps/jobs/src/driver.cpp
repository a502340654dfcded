// This file takes a job from its opening through its run and its check to the commit of its output.

#include "rank_spool.hpp"
#include "verifier.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {
namespace {

/// Returns this rank's part of `whole`. The first ranks get what does not divide.
Range share_of(Range whole, Ranks const& ranks) {
  auto const start = [&](std::int64_t rank) {
    return whole.begin + whole.size() / ranks.count * rank + std::min(whole.size() % ranks.count, rank);
  };
  return {start(ranks.rank), start(ranks.rank + 1)};
}

}  // namespace

Difference Job::compare_sums(std::string const& name, std::span<std::int64_t const> first,
                             std::span<std::int64_t const> second) const {
  if (first.size() != second.size()) fail_verification(name + " has another size on openmp");
  Difference difference;
  for (std::size_t i = 0; i < first.size(); ++i) difference.join({0, std::abs(first[i] - second[i])});
  return difference;
}

Report drive(std::function<Job&()> const& open, Execution const& execution, Output const& output,
             Callbacks const& callbacks) {
  Stopwatch const clock;
  double const started_before = engine::seconds_spent_starting();
  Timings timings;
  Job& job = open();
  Ranks const& ranks = execution.ranks;
  std::unique_ptr<Sink> const sink = ranks.rank == 0 ? job.open_sink() : spool_for_first_rank(ranks, output, callbacks);
  timings.add("open", clock.seconds());

  Range const part = share_of(job.work(), ranks);
  std::optional<Verifier> verifier;
  if (execution.verify) verifier.emplace(job, output.path);
  auto const progress_of_pass = [&](int pass) {
    return [&, pass](std::int64_t done, std::int64_t total) {
      callbacks.report(pass * total + done, (verifier ? 2 : 1) * total);
    };
  };

  Report report;
  job.run(part, {execution.backend, false, execution.timings ? &timings : nullptr, progress_of_pass(0)},
          [&](Result const& result) {
            if (!result.columns.empty()) sink->take(result.columns);
            if (verifier) verifier->expect(result.columns);
            report.totals.add(result.totals);
          });

  double const starting = engine::seconds_spent_starting() - started_before;
  double verifying = 0;
  if (verifier) {
    Stopwatch const watch(&timings, "verify");
    Totals again;
    job.run(part, {Backend::openmp, true, nullptr, progress_of_pass(1)}, [&](Result const& result) {
      verifier->compare(result.columns);
      again.add(result.totals);
    });
    // The differences reach the first rank as maxima, beside those that the job's own checks have found.
    auto const [largest, changed] = verifier->finish(report.totals, again);
    report.totals.add({.maxima = again.maxima});
    report.totals.add({.maxima{{"largest difference", largest}, {"changed entries", static_cast<double>(changed)}}});
    verifier.reset();
    verifying = watch.seconds();
  }

  if (ranks.rank == 0) take_other_ranks(ranks, output, callbacks, *sink, report.totals);
  sink->finish(report.totals);
  callbacks.report(1, 1);
  {
    Stopwatch const watch(&timings, "sync to disk");
    sink->commit();
  }
  if (auto const& maxima = report.totals.maxima; execution.verify)
    report.verified = {maxima.at("largest difference"), static_cast<std::int64_t>(maxima.at("changed entries"))};
  report.seconds = clock.seconds() - verifying - starting;
  if (execution.timings) report.timings = timings.entries();
  return report;
}

}  // namespace thresher::jobs
