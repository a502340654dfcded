#pragma once

#include <thresher/io/events/collection.hpp>
#include <thresher/io/input_name.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::events {

/// The events of one input, open for reading.
struct EventTable {
  std::string where;
  std::string layout;
  std::int64_t events = 0;
  /// One for each request, empty where the input lacks that collection.
  std::vector<std::optional<Collection>> collections;

  /// Looks in the group that `input` names, or else for the one group of the file that has any of the collections.
  /// Reads no data.
  static EventTable open(InputName const& input, std::span<CollectionRequest const> requests);

  /// Visits the fields, counts and offsets that will be read.
  void for_each_column(std::function<void(hdf5::Column const&)> const& visit) const;
};

}  // namespace thresher::io::events
