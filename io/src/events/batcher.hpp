#pragma once

#include "events/offset_cursor.hpp"

#include <thresher/io/events/dataset.hpp>

namespace thresher::io::events {

/// Cuts a table into blocks of at most `block_bytes` and their padding, or of one event where that is larger.
class Batcher {
 public:
  /// An analysis has storage of its own for each event, however few bytes it reads.
  static constexpr std::int64_t max_events = 1 << 19;

  /// It takes the events from `begin` to `end`, which count on from the table's `first_event`.
  Batcher(EventTable table, std::int64_t begin, std::int64_t end, std::size_t block_bytes);

  /// Reads only counts and offsets, and returns nothing after the last event.
  std::optional<PlannedBlock> next();
  /// Call this after the last block of a range that ends early. It throws if the counts do not add up to the columns'
  /// length, since the blocks may then have given objects to the wrong events.
  void check_rest();

 private:
  /// Says how far one collection has been cut.
  struct Progress {
    Progress(Collection const* own, std::size_t place) : collection(own), part(place) {}

    Collection const* collection;
    std::size_t part;
    std::int64_t object_bytes = 0;
    /// A scalar has none.
    std::optional<OffsetCursor> cursor;
  };

  std::int64_t bytes_of(std::int64_t events);
  std::int64_t events_that_fit();

  std::shared_ptr<EventTable const> table_;
  std::int64_t block_bytes_;
  Workers workers_{6};
  std::deque<Progress> collections_;
  /// These two count from the table's first event.
  std::int64_t next_event_ = 0;
  std::int64_t end_event_;
};

}  // namespace thresher::io::events
