#pragma once

#include <thresher/io/hdf5/column.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace thresher::io::events {

/// What says where each event's objects are.
struct Boundaries {
  enum class Kind : std::uint8_t {
    counts,          // one an event, adding up to the columns' length
    whole_offsets,   // from 0 to the columns' length
    window_offsets,  // Awkward's: into a longer content, and perhaps followed by more
  };

  Kind kind;
  hdf5::Column column;
};

struct Field {
  hdf5::Column values;
  std::size_t boundaries = 0;  // which of the collection's
};

/// The columns that a job needs of one kind of object.
struct Collection {
  std::string name;  // as the file spells it
  std::int64_t events = 0;
  /// The first defines the events. Any others must be offsets that give each event the same number of objects.
  std::vector<Boundaries> boundaries;
  /// In the order asked for; or none at all, where the file says that there are no objects.
  std::vector<Field> fields;
};

struct CollectionRequest {
  std::string name;  // in lower case and singular, such as "muon"
  std::vector<std::string> fields;
};

}  // namespace thresher::io::events
