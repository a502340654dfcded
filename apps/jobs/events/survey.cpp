#include <thresher/core/detail/check.hpp>
#include <thresher/jobs/events/survey.hpp>

#include <algorithm>
#include <set>

namespace thresher::jobs {

using detail::require;

Survey::Survey(EventsOptions const& options, OpenTable const& open) : starts{0} {
  require(!options.inputs.empty(), "events: there are no inputs");
  require(options.first_event >= 0, "events: first_event is ", options.first_event);
  require(options.max_events >= 0, "events: max_events is ", options.max_events);
  require(options.batch_bytes <= EventsOptions::max_batch_bytes, "events: batch_bytes is ", options.batch_bytes);
  require(options.readers >= 0 && options.readers <= EventsOptions::max_readers, "events: readers is ",
          options.readers);
  std::set<std::filesystem::path> distinct;
  for (std::size_t i = 0; i < options.inputs.size(); ++i) {
    auto const table = open(i);
    starts.push_back(starts.back() + table.events);
    lacking.resize(table.collections.size());
    for (std::size_t c = 0; c < lacking.size(); ++c) {
      if (!table.collections[c]) lacking[c].push_back(options.inputs[i]);
    }
    distinct.insert(io::InputName::parse(options.inputs[i]).file);
    for (auto& file : table.files()) distinct.insert(std::move(file));
  }
  files.assign(distinct.begin(), distinct.end());
  begin = std::min(options.first_event, starts.back());
  end = begin + std::min(options.max_events, starts.back() - begin);
}

std::vector<std::string> Survey::notices(EventsOptions const& options) const {
  if (options.first_event == 0 || options.first_event < starts.back()) return {};
  return {detail::message("the input ends before event ", options.first_event)};
}

void Survey::write_sources(io::hdf5::Writer& writer, EventsOptions const& options) const {
  writer.texts("/sources/name", options.inputs);
  writer.dataset("/sources/offsets", starts);
  writer.attribute("/sources", "first_event", begin);
  writer.attribute("/sources", "events", end - begin);
}

std::optional<BlockSource::Item> BlockSource::next() {
  for (;; open(next_input_++)) {
    if (auto block = batcher_ ? batcher_->next() : std::nullopt) {
      std::int64_t const first_event = survey_.starts[next_input_ - 1] + block->first_event();
      return Item{std::move(*block), first_event};
    }
    batcher_.reset();
    if (next_input_ == options_.inputs.size()) return std::nullopt;
  }
}

void BlockSource::open(std::size_t input) {
  std::int64_t const start = survey_.starts[input];
  std::int64_t const stop = survey_.starts[input + 1];
  if (stop < survey_.begin || start > survey_.end) return;

  auto const table = std::make_shared<io::events::EventTable const>(open_(input));
  if (table->events != stop - start) throw io::Error(table->where, "changed while it was being read");
  batcher_.emplace(table, types_(*table), options_.batch_bytes).restrict_to(survey_.begin - start, survey_.end - start);
}

}  // namespace thresher::jobs
