#include "events/job.hpp"

#include <thresher/engine/events.hpp>
#include <thresher/io/root/trees.hpp>
#include <thresher/io/spool.hpp>
#include <thresher/jagged/tally.hpp>

#include <fmt/format.h>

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
  for (std::int64_t slot = 0; slot < first.cells(); ++slot) {
    jagged::Bin const a = first.bin(slot);
    jagged::Bin const b = second.bin(slot);
    (a.entries > b.entries ? lost : gained) += std::abs(a.entries - b.entries);
    if (!sums_fit(a, b, bound, difference.largest)) ++difference.changed;
  }
  difference.changed += std::max(lost, gained);
  return difference;
}

/// Gives the engine's Results the names of their sample. Its counts become those of the cuts and then the tables.
void emit_for(SampleRecord const& own, bool has_runs, Result const& result, Emit const& emit) {
  using engine::Events;
  auto const& sums = result.totals.sums;
  if (own.sample.name.empty() && !sums.contains(Events::selections)) return emit(result);
  Result named;
  for (auto const& [name, values] : result.columns) named.columns[own.group() + name] = values;
  for (auto const& [name, values] : sums) {
    if (has_runs && name == std::string(Events::histogram) + analysis::Compiled::generator_weights) continue;
    bool const is_own = name == Events::selections || name.starts_with(Events::histogram);
    std::vector<std::int64_t>& words = named.totals.sums[is_own ? own.sum_named(name) : name];
    if (name != Events::selections) {
      words = values;
      continue;
    }
    for (auto const& cut : own.compiled.value().cuts) words.push_back(values.at(cut.count));
    for (auto const& table : own.compiled.value().tables) words.push_back(values.at(table.count));
  }
  emit(named);
}

/// An analysis file takes a GPU over a millisecond for a batch, however small. Large ones leave a short job's readers
/// idle, so the size `on_gpu` grows with the job. On a CPU each thread has a workspace, which should stay within about
/// 32 MB.
std::int64_t batch_bytes_for(EventsOptions const& options, Backend backend, events::Recipe const& recipe,
                             std::int64_t on_gpu) {
  constexpr std::int64_t usual = 4 << 20;
  if (options.batch_bytes > 0) return static_cast<std::int64_t>(options.batch_bytes);
  if (backend != Backend::cuda)
    return static_cast<std::int64_t>(usual / std::clamp(recipe.workspace_share / 8, 1.0, 64.0));
  if (options.is_dilepton() || options.keep) return usual;
  return std::max(on_gpu, usual);
}

/// The device makes one large block of many baskets. That suits neither a conversion, which downloads all of it again,
/// nor a user who has limited the batches.
bool may_unpack(EventsOptions const& options) {
  if (options.decode != EventsOptions::Decode::automatic) return options.decode == EventsOptions::Decode::kernels;
  return options.execution.backend == Backend::cuda && options.batch_bytes == 0 && !options.keep;
}

}  // namespace

Range EventsJob::work() const {
  Range all;
  for (Opened const& opened : opened_) all.end += opened.range.size();
  return all;
}

/// An input that may turn out to be damaged runs alone, and whole on the rank that has its first event. Otherwise only
/// those with and without a Runs tree are kept apart, since the weights of only the latter are summed.
std::vector<EventsJob::Segment> EventsJob::segments_of(std::size_t sample, Range range) const {
  Opened const& opened = opened_[sample];
  // Inputs without events are looked at too, to see that their columns are empty.
  if (opened.range.size() == 0) return {{sample, opened.places.front(), range}};
  auto const lacks_runs = [&](std::size_t place) {
    return std::isnan(record_.samples[sample].sources[place].generated);
  };
  std::vector<Segment> segments;
  for (std::size_t d = 0; d < opened.places.size(); ++d) {
    std::size_t const place = opened.places[d];
    Range const analysed = record_.samples[sample].sources[place].analysed;
    Range piece{opened.dataset->starts()[d] + analysed.begin, opened.dataset->starts()[d] + analysed.end};
    if (!options_.skip_unreadable) piece = {std::max(piece.begin, range.begin), std::min(piece.end, range.end)};
    if (piece.size() <= 0 || piece.begin < range.begin || piece.begin >= range.end) continue;
    if (options_.skip_unreadable || segments.empty() || lacks_runs(segments.back().place) != lacks_runs(place))
      segments.push_back({sample, place, piece});
    segments.back().range.end = piece.end;
  }
  return segments;
}

void EventsJob::analyse(std::span<Segment const> segments, Pass const& pass, Emit const& emit) const {
  bool const decodes_slowly =
      std::ranges::any_of(segments, [&](Segment const& own) { return opened_[own.sample].dataset->decodes_slowly(); });
  // While the last slow batches are read, the other cores have nothing to do.
  std::int64_t const bytes_on_gpu =
      std::min<std::int64_t>(work().size() / 2, decodes_slowly ? 6 << 20 : EventsOptions::max_batch_bytes);
  std::vector<engine::Events::Task> tasks;
  std::int64_t events = 0;
  for (Segment const& segment : segments) {
    SampleRecord const& own = record_.samples[segment.sample];
    Opened const& opened = opened_[segment.sample];
    std::size_t const block_bytes =
        pass.batch_size(batch_bytes_for(options_, pass.backend, own.compiled.value().recipe, bytes_on_gpu));
    auto const plan = [&, block_bytes](bool offers_stored) {
      auto const [begin, end] = segment.range;
      return opened.dataset->stretches(own.compiled.value().requests,
                                       {begin, end, block_bytes, end == opened.range.end, offers_stored});
    };
    bool const has_runs = !std::isnan(own.sources[segment.place].generated);
    // A fault of the analysis names only the index of its event.
    bool const is_one_of_many = !own.sample.name.empty() || record_.parts > 0;
    tasks.push_back(
        {own.compiled.value().recipe, segment.range.size(), plan,
         [&, has_runs](Result const& result) { emit_for(own, has_runs, result, emit); },
         is_one_of_many ? fmt::format("counting events from {}: ", own.sources[opened.places.front()].name) : ""});
    events += segment.range.size();
  }
  auto const progress = [&](std::int64_t done) { pass.progress(done, events); };
  engine::get(pass.backend)
      .events()
      .analyse({pass.backend, tasks, progress, options_.readers, pass.timings, !pass.is_check && may_unpack(options_),
                decodes_slowly});
}

/// The engine gives totals only after an input's last event, and its columns wait in a spool until then.
void EventsJob::analyse_or_skip(Segment const& segment, Pass const& pass, Emit const& emit) const {
  io::Spool spool(options_.output.path);
  std::map<std::string, NumberType> types;
  bool is_writing = false;
  auto const hold_back = [&](Result const& result) {
    if (result.columns.empty()) return emit(result);
    is_writing = true;
    for (auto const& [name, values] : result.columns) {
      types[name] = values.type;
      spool.add(std::array{std::as_bytes(std::span(name)), values.values()});
    }
    is_writing = false;
  };
  try {
    analyse({&segment, 1}, pass, hold_back);
  } catch (io::Error const& fault) {
    if (is_writing || dynamic_cast<io::root::Unsupported const*>(&fault) != nullptr) throw;
    std::vector<std::int64_t> flags(record_.samples[segment.sample].sources.size());
    flags[segment.place] = 1;
    return emit({.totals{.sums{{record_.samples[segment.sample].sum_named(Record::damaged), flags}},
                         .notices{fmt::format("an input is left out: {}", fault.what())}}});
  }
  io::Spool::replay(options_.output.path, spool.close().filename(), [&](std::span<std::vector<std::byte>> fields) {
    std::string const name(reinterpret_cast<char const*>(fields[0].data()), fields[0].size());
    emit({.columns{{name, Array::borrowing(types.at(name), fields[1])}}});
  });
}

void EventsJob::run(Range part, Pass const& pass, Emit const& emit) {
  emit({.totals{.notices = notices_}});
  std::vector<Segment> segments;
  for (std::int64_t s = 0, start = 0; s < std::ssize(opened_); start += opened_[s++].range.size()) {
    if (!opened_[s].dataset) continue;
    Range const all = opened_[s].range;
    auto const within = [&](std::int64_t unit) {
      return all.begin + std::clamp<std::int64_t>(unit - start, 0, all.size());
    };
    std::ranges::copy(segments_of(s, {within(part.begin), within(part.end)}), std::back_inserter(segments));
  }
  if (!options_.skip_unreadable) return analyse(segments, pass, emit);
  std::int64_t before = 0;
  Pass own = pass;
  own.progress = [&](std::int64_t done, std::int64_t /*total*/) {
    pass.progress(std::min(before + done, part.size()), part.size());
  };
  for (Segment const& segment : segments) {
    analyse_or_skip(segment, own, emit);
    before += segment.range.size();
  }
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
  for (SampleRecord const& own : record_.samples) {
    if (!own.compiled) continue;
    for (auto const& histogram : own.compiled->recipe.histograms) {
      if (!name.starts_with(engine::Events::histogram + histogram.name)) continue;
      for (int layer = 0; layer < histogram.layers(); ++layer) {
        if (own.sum_named(engine::Events::histogram + histogram.name_of(layer)) != name) continue;
        jagged::Tally one(histogram.options, histogram.has_flows());
        jagged::Tally other = one;
        one.add(first);
        other.add(second);
        return compare_tallies(one, other, options_.bound());
      }
    }
  }
  return Job::compare_sums(name, first, second);
}

EventsReport run_events(EventsOptions const& options, Callbacks const& callbacks) {
  std::optional<EventsJob> job;
  auto const open = [&]() -> Job& {
    std::string const events = std::to_string(job.emplace(options).work().size());
    Ranks const& ranks = options.execution.ranks;
    // A file that only some ranks can open would shift their shares.
    if (options.skip_unreadable && ranks.count > 1 && std::ranges::count(ranks.exchange(events), events) != ranks.count)
      throw std::runtime_error("the ranks disagree on which inputs can be read");
    return job.value();
  };
  Report report = drive(open, options.execution, options.output, callbacks);
  EventsReport whole = std::move(job.value().report());
  static_cast<Report&>(whole) = std::move(report);
  return whole;
}

}  // namespace thresher::jobs
