#pragma once

#include <thresher/io/events/collection.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace thresher::io::events {

inline constexpr std::int64_t max_objects_per_event = 1 << 20;

/// Walks a collection's events in order, turning counts or offsets into checked offsets that start at 0.
class OffsetCursor {
 public:
  /// `collection` must outlive the cursor.
  explicit OffsetCursor(Collection const& collection);

  /// Returns the offsets of the next `events` events, which must exist. That is one value more than there are events.
  std::span<std::int64_t const> peek(std::int64_t events);
  void advance(std::int64_t events) { next_ += events; }

  /// Reads to the last event if only that can show whether the counts or offsets fit the columns. No `peek` may follow.
  void check_rest();

  /// Says where the first event's objects start in the columns of each of the boundaries.
  std::vector<std::int64_t> const& origins() const { return origins_; }

 private:
  void load(std::int64_t events);
  void check_sizes(std::span<std::int64_t const> offsets) const;
  void check_total(std::int64_t objects) const;
  Column const& column() const { return *collection_->boundaries.front().column; }
  std::string where() const { return collection_->rows ? collection_->rows->where : column().where(); }
  bool has_counts() const {
    return collection_->boundaries.empty() || collection_->boundaries.front().kind == Boundaries::Kind::counts;
  }

  Collection const* collection_;
  std::vector<std::int64_t> origins_;
  std::vector<std::int64_t> offsets_{0};
  std::int64_t next_ = 0;    // position in `offsets_`
  std::int64_t loaded_ = 0;  // events read from the file
};

}  // namespace thresher::io::events
