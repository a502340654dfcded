#include "events/job.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/jagged/tally.hpp>

#include <cmath>

namespace thresher::jobs {
namespace {

/// Says whether the entries that only one of two bins has can account for the difference of their sums. A difference
/// within the bound is noted in `largest`.
bool sums_fit(jagged::Bin const& a, jagged::Bin const& b, double bound, double& largest) {
  double const variance = std::max(a.variance, b.variance);
  double const scale = std::max({std::abs(a.weight), std::abs(b.weight), std::sqrt(variance)});
  if (scale == 0) return true;
  double const weight = std::abs(a.weight - b.weight);
  double const squares = std::abs(a.variance - b.variance);
  if (a.entries == b.entries) {
    double const difference = std::max(weight / scale, squares == 0 ? 0 : squares / variance / 2);
    if (difference <= bound) largest = std::max(largest, difference);
    return difference <= bound;
  }
  // The sum of n weights is at most sqrt(n) times the root of their summed squares.
  auto const entries = static_cast<double>(std::abs(a.entries - b.entries));
  return weight <= std::sqrt(entries * (squares + bound * variance)) + bound * scale;
}

/// Counts the fewest entries that can have made two histograms differ.
Difference compare_tallies(jagged::Tally const& first, jagged::Tally const& second, double bound) {
  Difference difference;
  std::int64_t lost = 0;
  std::int64_t gained = 0;
  for (std::size_t slot = 0; slot < (first.words.size() - 1) / first.stride; ++slot) {
    jagged::Bin const a = first.bin(slot);
    jagged::Bin const b = second.bin(slot);
    (a.entries > b.entries ? lost : gained) += std::abs(a.entries - b.entries);
    if (!sums_fit(a, b, bound, difference.largest)) ++difference.changed;
  }
  difference.changed += std::max(lost, gained);
  return difference;
}

}  // namespace

void EventsJob::run(Range part, Pass const& pass, Emit const& emit) {
  emit({.totals{.notices = compiled_.notices}});
  auto const blocks =
      dataset_.blocks(compiled_.requests, part.begin, part.end,
                      pass.batch_size(static_cast<std::int64_t>(options_.batch_bytes)), part.end == work().end);
  auto const progress = [&](std::int64_t done) { pass.progress(done, part.size()); };
  engine::get(pass.backend)
      .events()
      .analyse(compiled_.recipe, {pass.backend, blocks, progress, options_.readers, pass.timings}, emit);
}

Tolerance EventsJob::tolerance(std::string const& name) const {
  // The backends' sin and sinh differ in their last digits, which can take an entry across a cut, an edge or a tie.
  Execution const& execution = options_.execution;
  std::int64_t const changed =
      execution.backend == Backend::openmp ? 0 : 1 + work().size() / execution.ranks.count / 1'000'000;
  if (name == engine::Events::event_count || name == engine::Events::stored_bytes) return {};
  if (!options_.is_dilepton()) return {.bound = options_.bound(), .floor = 1, .changed = changed};
  // The dilepton cuts compute nothing, so there only a mass's bin can change.
  return {.bound = options_.bound(), .changed = name.starts_with(engine::Events::histogram) ? changed : 0};
}

Difference EventsJob::compare_sums(std::string const& name, std::span<std::int64_t const> first,
                                   std::span<std::int64_t const> second) const {
  for (auto const& histogram : compiled_.recipe.histograms) {
    if (engine::Events::histogram + histogram.name != name) continue;
    jagged::Tally one(histogram.options);
    jagged::Tally other = one;
    one.add(first);
    other.add(second);
    return compare_tallies(one, other, options_.bound());
  }
  return Job::compare_sums(name, first, second);
}

EventsReport run_events(EventsOptions const& options, Callbacks const& callbacks) {
  std::optional<EventsJob> job;
  Report report = drive([&]() -> Job& { return job.emplace(options); }, options.execution, options.output, callbacks);
  EventsReport whole = report_of(job.value().compiled(), report.totals);
  static_cast<Report&>(whole) = std::move(report);
  return whole;
}

}  // namespace thresher::jobs
