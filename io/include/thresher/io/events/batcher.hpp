#pragma once

#include <thresher/io/events/event_table.hpp>
#include <thresher/io/events/offset_cursor.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace thresher::io::events {

/// A run of events, laid out as one block of memory so that one copy takes it to a device.
class EventBlock {
 public:
  /// Where one collection lies in the block. Positions are in bytes, and multiples of 256.
  struct Part {
    std::int64_t objects = 0;
    std::size_t offsets = 0;  // events + 1 of std::int64_t, from 0; none for a scalar
    std::vector<std::size_t> fields;
    std::vector<NumberType> types;
  };

  std::int64_t first_event() const { return first_event_; }
  std::int64_t events() const { return events_; }
  std::size_t bytes() const { return bytes_; }
  /// The bytes of the file's columns that it stands for, before any compression.
  std::int64_t stored_bytes() const;
  /// Null where the table lacks the collection.
  Part const* part(std::size_t collection) const;

  /// Fills the block. Any thread may call this, for several blocks at once.
  void read(std::span<std::byte> block) const;

 private:
  friend class Batcher;

  struct Source {
    Collection const* collection;
    std::size_t index;
    Part part;
    std::vector<std::int64_t> offsets;  // from the collection's first object
    std::vector<std::int64_t> origins;
  };

  void read_columns(Source const& source, std::span<std::byte> block) const;
  void check_other_boundaries(Source const& source) const;

  std::shared_ptr<EventTable const> table_;
  std::int64_t first_event_ = 0;
  std::int64_t events_ = 0;
  std::size_t bytes_ = 0;
  std::vector<Source> sources_;
};

/// Cuts a table into blocks of at most `block_bytes` and their padding, or of one event where that is larger.
class Batcher {
 public:
  /// An analysis has storage of its own for each event, however few bytes it reads.
  static constexpr std::int64_t max_events = 1 << 19;

  /// `types` has, for each collection that the table holds, the type that each field is to get, one that
  /// `with_type` knows.
  Batcher(std::shared_ptr<EventTable const> table, std::vector<std::vector<NumberType>> const& types,
          std::size_t block_bytes);

  /// Keeps only events [begin, end) of the table. Call it before `next`.
  void restrict_to(std::int64_t begin, std::int64_t end);

  /// Reads only counts and offsets. Empty after the last event.
  std::optional<EventBlock> next();
  /// After the last block of a stretch that ends early: throws if the counts do not add up to the columns' length,
  /// since the blocks may then have given objects to the wrong events.
  void check_rest();

 private:
  struct Stream {
    Collection const* collection;
    std::size_t index;
    std::vector<NumberType> types;
    std::int64_t object_bytes;
    std::optional<OffsetCursor> cursor;  // none for a scalar
  };

  std::int64_t bytes_of(std::int64_t events);
  std::int64_t events_that_fit();

  std::shared_ptr<EventTable const> table_;
  std::int64_t block_bytes_;
  std::vector<Stream> streams_;
  std::int64_t next_event_ = 0;
  std::int64_t end_event_;
};

}  // namespace thresher::io::events
