#pragma once

#include <thresher/core/workers.hpp>
#include <thresher/io/events/collection.hpp>

#include <cstdint>
#include <deque>
#include <future>
#include <span>
#include <vector>

namespace thresher::io::events {

/// Holds the checked offsets of some events in a row, which start at 0.
struct OffsetPage {
  std::int64_t first_event = 0;
  std::int64_t events = 0;
  std::shared_ptr<std::int64_t[]> offsets{};
  /// The collection has so many objects before them.
  std::int64_t first_object = 0;
};

/// Fills `out` with the offsets from `first_event` on, less the first of them. The pages must have those events.
void copy_offsets(std::span<OffsetPage const> pages, std::int64_t first_event, std::span<std::int64_t> out);

/// Walks a collection's events in order, turning counts or offsets into checked offsets that start at 0. Other threads
/// do that for the next pages, so that the one thread which plans a job's blocks touches only their ends.
class OffsetCursor {
 public:
  /// Starts on the events before `end`. `collection` and `workers` must outlive the cursor.
  OffsetCursor(Collection const& collection, std::int64_t end, Workers& workers);
  OffsetCursor(OffsetCursor const&) = delete;
  OffsetCursor& operator=(OffsetCursor const&) = delete;
  ~OffsetCursor();

  /// Returns the number of objects before an event, which must not be before the last one given to `advance`.
  std::int64_t offset_of(std::int64_t event);
  /// Moves on to `event`, and returns the pages that have the events on the way.
  std::vector<OffsetPage> advance(std::int64_t event);

  /// Reads to the last event if only that can show whether the counts or offsets fit the columns. Nothing may follow.
  void check_rest();

  /// Says where the first event's objects start in the columns of each of the boundaries.
  std::vector<std::int64_t> const& origins() const { return origins_; }

 private:
  void look_ahead(std::int64_t wanted);
  OffsetPage load(std::int64_t first, std::int64_t events) const;
  void check_sizes(OffsetPage const& page, std::int64_t origin) const;
  void check_total() const;
  Column const& column() const { return *collection_.boundaries.front().column; }
  std::string where() const { return collection_.rows ? collection_.rows->where : column().where(); }
  bool has_counts() const {
    return collection_.boundaries.empty() || collection_.boundaries.front().kind == Boundaries::Kind::counts;
  }

  Collection const& collection_;
  std::int64_t end_;
  Workers& workers_;
  std::vector<std::int64_t> origins_;
  std::deque<OffsetPage> pages_;
  std::deque<std::future<OffsetPage>> coming_;
  // These count the events that have been passed, that have come in pages, and that have been asked for.
  std::int64_t passed_ = 0;
  std::int64_t loaded_ = 0;
  std::int64_t ordered_ = 0;
  std::int64_t loaded_objects_ = 0;
};

}  // namespace thresher::io::events
