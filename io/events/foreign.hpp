#pragma once

#include <thresher/io/events/event_table.hpp>

#include <compare>
#include <map>

namespace thresher::io::events {

/// Events that the caller reads, from arrays or from a format that has no reader here.
struct ForeignEvents {
  /// Without a collection it is a scalar. Without a field it is the collection's offsets: std::int64_t, from 0.
  struct Column {
    std::string collection;
    std::string field;

    auto operator<=>(Column const&) const = default;
  };

  struct Stretch {
    std::int64_t events = 0;
    /// In the order asked for, and of their stated types.
    std::vector<std::span<std::byte const>> columns;
    /// Keeps them. Any thread may drop it.
    std::shared_ptr<void const> owner;
  };

  std::string where;
  std::int64_t events = 0;
  /// Of all fields and scalars.
  std::map<Column, NumberType> types;
  /// Returns the events from `begin` on: at least one, and none from `end` on.
  std::function<Stretch(std::vector<Column> const& columns, std::int64_t begin, std::int64_t end)> load;

  Contents contents() const;
  /// A table to `load` from. It keeps a reference to this, and lacks the collections that this lacks.
  EventTable open(std::span<CollectionRequest const> requests) const;
};

}  // namespace thresher::io::events
