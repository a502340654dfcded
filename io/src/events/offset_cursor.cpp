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

OffsetCursor::OffsetCursor(Collection const& collection) : collection_(&collection) {
  for (Boundaries const& boundaries : collection.boundaries) origins_.push_back(origin_of(boundaries));
  if (collection.events == 0) check_total(0);
}

std::span<std::int64_t const> OffsetCursor::peek(std::int64_t events) {
  std::int64_t const min_load = collection_->rows ? collection_->rows->least_sizes : least_counts;
  if (std::int64_t const missing = next_ + events + 1 - std::ssize(offsets_); missing > 0) {
    offsets_.erase(offsets_.begin(), offsets_.begin() + next_);
    next_ = 0;
    load(std::min(std::max(missing, min_load), collection_->events - loaded_));
  }
  return std::span(offsets_).subspan(next_, events + 1);
}

void OffsetCursor::check_rest() {
  if (collection_->fields.empty() || collection_->boundaries.front().kind == Kind::window_offsets) return;
  while (loaded_ < collection_->events) {
    offsets_ = {offsets_.back()};
    load(std::min<std::int64_t>(collection_->events - loaded_, 1 << 18));
  }
}

void OffsetCursor::load(std::int64_t events) {
  auto sum = static_cast<std::uint64_t>(offsets_.back());
  offsets_.resize(offsets_.size() + events);
  auto const fresh = std::span(offsets_).last(events);
  if (has_counts()) {
    collection_->rows ? collection_->rows->read_sizes(loaded_, fresh) : column().read(loaded_, fresh);
    for (std::int64_t& value : fresh) value = static_cast<std::int64_t>(sum += value);
  } else {
    column().read(loaded_ + 1, fresh);
    std::int64_t const origin = origins_.front();
    for (std::int64_t& value : fresh) value = static_cast<std::int64_t>(distance(origin, value));
  }
  check_sizes(std::span(offsets_).last(events + 1));
  loaded_ += events;
  check_total(offsets_.back());
}

void OffsetCursor::check_sizes(std::span<std::int64_t const> offsets) const {
  // All sizes are below the limit if their union is; that loop vectorises, and the search need not.
  std::uint64_t all_sizes = 0;
  for (std::size_t e = 1; e < offsets.size(); ++e) all_sizes |= distance(offsets[e - 1], offsets[e]);
  if (all_sizes < max_objects_per_event) return;

  for (std::size_t e = 1; e < offsets.size(); ++e) {
    auto const size = static_cast<std::int64_t>(distance(offsets[e - 1], offsets[e]));
    auto const event = loaded_ + e - 1;
    if (size > max_objects_per_event) {
      throw Error(where(), fmt::format("gives event {} {} objects, more than the limit of {}", event, size,
                                       max_objects_per_event));
    }
    if (size >= 0) continue;
    if (has_counts()) {
      throw Error(where(), fmt::format("the count of event {} is {}", event, size));
    }
    throw Error(where(),
                fmt::format("the offsets decrease at event {}, from {} to {}", event, origins_.front() + offsets[e - 1],
                            static_cast<std::int64_t>(distance(-origins_.front(), offsets[e]))));
  }
}

void OffsetCursor::check_total(std::int64_t objects) const {
  if (collection_->boundaries.empty()) return;
  if (collection_->is_empty && objects > 0) {
    throw Error(where(), "gives the events objects, but their content is an EmptyArray");
  }
  Kind const kind = collection_->boundaries.front().kind;
  bool const at_end = loaded_ == collection_->events;
  for (Field const& field : collection_->fields) {
    std::int64_t const end = origins_[field.boundaries] + objects;
    std::int64_t const size = field.values->size();
    if (kind == Kind::window_offsets ? end <= size || objects == 0 : end == size || (end < size && !at_end)) continue;
    throw Error(where(), fmt::format("the {} {}{}, but {} has {} values",
                                     kind == Kind::counts ? "counts add up to" : "offsets reach",
                                     at_end ? "" : "at least ", end, field.values->path(), size));
  }
}

}  // namespace thresher::io::events
