#include "events/offset_cursor.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace thresher::io::events {
namespace {

using Kind = Boundaries::Kind;

/// No column is longer than this, and sums of offsets below it cannot overflow.
constexpr std::int64_t max_origin = std::int64_t{1} << 48;

// Stored values are not trusted yet, so arithmetic on them wraps around instead of overflowing.
std::uint64_t distance(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

std::int64_t origin_of(Boundaries const& boundaries) {
  std::int64_t origin = 0;
  if (boundaries.kind == Kind::counts) return origin;
  boundaries.column->read(0, std::span(&origin, 1));
  if (boundaries.kind == Kind::whole_offsets && origin != 0) {
    throw Error(boundaries.column->where(),
                fmt::format("starts at {}; offsets start at 0, and have one value more than there are events", origin));
  }
  if (origin < 0 || origin > max_origin) {
    throw Error(boundaries.column->where(), fmt::format("starts at {}, outside its content", origin));
  }
  return origin;
}

}  // namespace

void copy_offsets(std::span<OffsetPage const> pages, std::int64_t first_event, std::span<std::int64_t> out) {
  out[0] = 0;
  for (OffsetPage const& page : pages) {
    std::int64_t const skipped = std::max<std::int64_t>(first_event - page.first_event, 0);
    std::int64_t const events = std::min(page.events - skipped, std::ssize(out) - 1);
    std::int64_t const* const from = &page.offsets[skipped];
    std::transform(from + 1, from + 1 + events, out.begin() + 1,
                   [shift = out[0] - from[0]](std::int64_t offset) { return offset + shift; });
    out = out.subspan(events);
  }
}

OffsetCursor::OffsetCursor(Collection const& collection, std::int64_t end, Workers& workers)
    : collection_(collection), end_(end), workers_(workers) {
  for (Boundaries const& boundaries : collection.boundaries) origins_.push_back(origin_of(boundaries));
  if (collection.events == 0) check_total();
  look_ahead(0);
}

OffsetCursor::~OffsetCursor() {
  for (auto const& page : coming_) {
    if (page.valid()) page.wait();
  }
}

void OffsetCursor::look_ahead(std::int64_t wanted) {
  constexpr std::size_t pages_ahead = 8;
  // Reading the sizes may keep the values in memory, so it must stay within a few blocks.
  std::int64_t const size = std::max(collection_.rows ? collection_.rows->least_sizes : least_counts, wanted / 4);
  while (coming_.size() < pages_ahead && ordered_ < end_) {
    std::int64_t const events = std::min(size, end_ - ordered_);
    auto const task = std::make_shared<std::packaged_task<OffsetPage()>>(
        [this, first = ordered_, events] { return load(first, events); });
    workers_.post([task] { (*task)(); });
    coming_.push_back(task->get_future());
    ordered_ += events;
  }
}

std::int64_t OffsetCursor::offset_of(std::int64_t event) {
  while (loaded_ < event) {
    OffsetPage& page = pages_.emplace_back(coming_.front().get());
    coming_.pop_front();
    page.first_object = loaded_objects_;
    loaded_ += page.events;
    loaded_objects_ += page.offsets[page.events];
    check_total();
    look_ahead(event - passed_);
  }
  if (event == loaded_) return loaded_objects_;
  OffsetPage const& page = *(std::ranges::upper_bound(pages_, event, {}, &OffsetPage::first_event) - 1);
  return page.first_object + page.offsets[event - page.first_event];
}

std::vector<OffsetPage> OffsetCursor::advance(std::int64_t event) {
  offset_of(event);
  std::vector<OffsetPage> passed(pages_.begin(), std::ranges::lower_bound(pages_, event, {}, &OffsetPage::first_event));
  while (!pages_.empty() && pages_.front().first_event + pages_.front().events <= event) pages_.pop_front();
  passed_ = event;
  return passed;
}

void OffsetCursor::check_rest() {
  if (collection_.fields.empty() || collection_.boundaries.front().kind == Kind::window_offsets) return;
  end_ = collection_.events;
  look_ahead(0);
  while (loaded_ < end_) advance(loaded_ + 1);
}

OffsetPage OffsetCursor::load(std::int64_t first, std::int64_t events) const {
  OffsetPage page{first, events, std::make_unique_for_overwrite<std::int64_t[]>(events + 1)};
  std::span const offsets(page.offsets.get(), events + 1);
  std::int64_t origin = 0;
  if (has_counts()) {
    offsets[0] = 0;
    collection_.rows ? collection_.rows->read_sizes(first, offsets.subspan(1))
                     : column().read(first, offsets.subspan(1));
    for (std::uint64_t sum = 0; std::int64_t& value : offsets) value = static_cast<std::int64_t>(sum += value);
  } else {
    column().read(first, offsets);
    origin = offsets[0];
    for (std::int64_t& value : offsets) value = static_cast<std::int64_t>(distance(origin, value));
  }
  check_sizes(page, origin);
  return page;
}

void OffsetCursor::check_sizes(OffsetPage const& page, std::int64_t origin) const {
  std::int64_t const* const offsets = page.offsets.get();
  // All sizes are below the limit if their union is; that loop vectorises, and the search need not.
  std::uint64_t all_sizes = 0;
  for (std::int64_t e = 0; e < page.events; ++e) all_sizes |= distance(offsets[e], offsets[e + 1]);
  if (all_sizes < max_objects_per_event) return;

  auto const stored = [&](std::int64_t e) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(origin) + offsets[e]);
  };
  for (std::int64_t e = 0; e < page.events; ++e) {
    auto const size = static_cast<std::int64_t>(distance(offsets[e], offsets[e + 1]));
    std::int64_t const event = page.first_event + e;
    if (size > max_objects_per_event) {
      throw Error(where(), fmt::format("gives event {} {} objects, more than the limit of {}", event, size,
                                       max_objects_per_event));
    }
    if (size >= 0) continue;
    if (has_counts()) throw Error(where(), fmt::format("the count of event {} is {}", event, size));
    throw Error(where(),
                fmt::format("the offsets decrease at event {}, from {} to {}", event, stored(e), stored(e + 1)));
  }
}

void OffsetCursor::check_total() const {
  std::int64_t const objects = loaded_objects_;
  if (collection_.boundaries.empty()) return;
  if (collection_.is_empty && objects > 0) {
    throw Error(where(), "gives the events objects, but their content is an EmptyArray");
  }
  Kind const kind = collection_.boundaries.front().kind;
  bool const at_end = loaded_ == collection_.events;
  for (Field const& field : collection_.fields) {
    std::int64_t const end = origins_[field.boundaries] + objects;
    std::int64_t const size = field.values->size();
    if (kind == Kind::window_offsets ? end <= size || objects == 0 : end == size || (end < size && !at_end)) continue;
    throw Error(where(), fmt::format("the {} {}{}, but {} has {} values",
                                     kind == Kind::counts ? "counts add up to" : "offsets reach",
                                     at_end ? "" : "at least ", end, field.values->path(), size));
  }
}

}  // namespace thresher::io::events
