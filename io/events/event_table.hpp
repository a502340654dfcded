#pragma once

#include <thresher/io/events/collection.hpp>
#include <thresher/io/input_name.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::events {

/// The group of an input that holds events of any kind.
struct EventGroup {
  /// Where several do, those without any of the collections `hints` are passed over.
  static EventGroup find(InputName const& input, std::span<std::string const> hints);

  hdf5::Node group;
  Contents contents;
};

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

  /// From that very group, which must have them all.
  static EventTable open(hdf5::Node const& group, std::span<CollectionRequest const> requests);

  /// Every file that the data comes from.
  std::vector<std::filesystem::path> files() const;
  /// Visits the fields, counts and offsets that will be read.
  void for_each_column(std::function<void(hdf5::Column const&)> const& visit) const;
};

}  // namespace thresher::io::events
