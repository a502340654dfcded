#include "events/survey.hpp"

#include <thresher/core/check.hpp>

#include <algorithm>
#include <set>

namespace thresher::jobs {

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
  range.begin = std::min(options.first_event, starts.back());
  range.end = range.begin + std::min(options.max_events, starts.back() - range.begin);
}

std::vector<std::string> Survey::notices(EventsOptions const& options) const {
  if (options.first_event == 0 || options.first_event < starts.back()) return {};
  return {message("the input ends before event ", options.first_event)};
}

void Survey::write_sources(io::hdf5::Writer& writer, EventsOptions const& options) const {
  writer.texts("/sources/name", options.inputs);
  writer.dataset("/sources/offsets", starts);
  writer.attribute("/sources", "first_event", range.begin);
  writer.attribute("/sources", "events", range.size());
}

std::optional<BlockSource::Item> BlockSource::next() {
  do {
    if (auto block = batcher_ ? batcher_->next() : std::nullopt) {
      std::int64_t const first_event = first_event_ + block->first_event();
      return Item{std::move(*block), first_event};
    }
    if (batcher_ && range_.end == survey_.range.end) batcher_->check_rest();
    batcher_.reset();
  } while (advance());
  return std::nullopt;
}

bool BlockSource::advance() {
  if (unloaded_.size() > 0) {
    auto stretch = load_(unloaded_.begin, unloaded_.end);
    std::int64_t const first = std::exchange(unloaded_.begin, unloaded_.begin + stretch.events);
    begin_batches(std::move(stretch), survey_.starts[next_input_ - 1] + first);
    return true;
  }
  if (next_input_ == options_.inputs.size()) return false;
  std::int64_t const start = survey_.starts[next_input_];
  std::int64_t const stop = survey_.starts[++next_input_];
  if (stop < range_.begin || start > range_.end) return true;

  auto table = open_(next_input_ - 1);
  if (table.events != stop - start) throw io::Error(table.where, "changed while it was being read");
  load_ = table.load;
  if (load_) unloaded_ = {std::max(range_.begin, start) - start, std::min(range_.end, stop) - start};
  if (!load_) begin_batches(std::move(table), start);
  return true;
}

void BlockSource::begin_batches(io::events::EventTable table, std::int64_t first_event) {
  first_event_ = first_event;
  auto const shared = std::make_shared<io::events::EventTable const>(std::move(table));
  batcher_.emplace(shared, types_(*shared), options_.batch_bytes)
      .restrict_to(range_.begin - first_event, range_.end - first_event);
}

}  // namespace thresher::jobs
