#pragma once

#include <thresher/io/events/collection.hpp>
#include <thresher/io/input_name.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::events {

struct ForeignEvents;

/// The events of one input, open for reading.
struct EventTable {
  std::string where;
  std::string layout;
  std::int64_t events = 0;
  /// One for each request, empty where the input lacks that collection.
  std::vector<std::optional<Collection>> collections;
  /// Set where the collections have no data yet. Returns a table that has it, for some of these events from `begin` on.
  std::function<EventTable(std::int64_t begin, std::int64_t end)> load{};

  /// Looks in the group that `input` names, or else for the one group of the file that has any of the collections.
  /// Reads no data but the counts that tell which collection a column is of.
  static EventTable open(InputName const& input, std::span<CollectionRequest const> requests);

  /// Every file that the data comes from.
  std::vector<std::filesystem::path> files() const;
  /// Visits the fields, counts and offsets that will be read.
  void for_each_column(std::function<void(hdf5::Column const&)> const& visit) const;
};

/// The part of an input that holds events of any kind.
struct EventGroup {
  /// Where several groups do, those without any of the collections `hints` are passed over.
  static EventGroup find(InputName const& input, std::span<std::string const> hints);
  /// Keeps a reference to `events`.
  static EventGroup of(ForeignEvents const& events);

  /// What finds it again at once.
  InputName name;
  std::string where;
  Contents contents;
  /// For requests that `contents` can meet.
  std::function<EventTable(std::span<CollectionRequest const>)> open;
};

}  // namespace thresher::io::events
