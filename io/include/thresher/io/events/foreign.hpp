#pragma once

#include <thresher/io/events/event_table.hpp>
#include <thresher/io/events/grouping.hpp>

namespace thresher::io::events {

/// Events that the caller reads, from arrays or from a format that has no reader here.
struct ForeignEvents {
  struct Stretch {
    std::int64_t events = 0;
    /// For each leaf that was asked for, its values. Before those of a list come its offsets: std::int64_t, from 0.
    std::vector<std::span<std::byte const>> columns;
    /// Keeps them. Any thread may drop it.
    std::shared_ptr<void const> owner;
  };

  std::string where;
  std::int64_t events = 0;
  Grouping grouping;
  /// One for each leaf.
  std::vector<NumberType> types;
  /// Returns the events from `begin` on: at least one, and none from `end` on.
  std::function<Stretch(std::vector<std::size_t> const& leaves, std::int64_t begin, std::int64_t end)> load;

  /// A table to `load` from. It keeps a reference to this, and lacks the collections that this lacks.
  EventTable open(std::span<CollectionRequest const> requests) const;
};

}  // namespace thresher::io::events
