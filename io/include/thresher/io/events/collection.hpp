#pragma once

#include <thresher/io/hdf5/column.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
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

/// A collection that is stored event by event, and not as columns. Many threads may read at once.
class Rows {
 public:
  /// Room for one field's values.
  struct Target {
    NumberType type;
    std::byte* values;
  };

  Rows() = default;
  Rows(Rows const&) = delete;
  Rows& operator=(Rows const&) = delete;
  virtual ~Rows() = default;

  virtual void read_sizes(std::int64_t first_event, std::span<std::int64_t> sizes) const = 0;
  /// For the events from `first_event` on that have these offsets, from 0.
  virtual void read(std::int64_t first_event, std::span<std::int64_t const> offsets,
                    std::span<Target const> targets) const = 0;

  std::string where;
  std::string description;
  std::vector<std::filesystem::path> files;
};

/// The columns that a job needs of one kind of object.
struct Collection {
  std::string name;  // as the file spells it
  std::int64_t events = 0;
  /// Of the fields, in the order asked for.
  std::vector<NumberType> types{};
  /// Each event has exactly one object.
  bool is_scalar = false;
  /// The file says that there are no objects, and has no columns for them.
  bool is_empty = false;

  // It has either the first two or the third.
  /// The first defines the events. Any others must give each event the same number of objects.
  std::vector<Boundaries> boundaries{};
  std::vector<Field> fields{};
  std::shared_ptr<Rows const> rows{};

  void add_field(hdf5::Column column, std::size_t which_boundaries = 0) {
    types.push_back(column.type());
    types.back().boolean = column.is_boolean();
    fields.push_back({std::move(column), which_boundaries});
  }
};

struct CollectionRequest {
  /// In lower case and singular, such as "muon"; or a scalar's, as `Contents` spells it.
  std::string name;
  std::vector<std::string> fields{};
  bool is_scalar = false;
};

/// All that a group has for an analysis.
struct Contents {
  struct List {
    std::string name;
    std::vector<std::string> fields{};
  };

  std::vector<List> collections{};
  /// With one value an event. A record's are named as "MET.pt".
  std::vector<std::string> scalars{};

  /// Makes the collection if it is new.
  List& collection(std::string const& name) {
    auto const found = std::ranges::find(collections, name, &List::name);
    return found == collections.end() ? collections.emplace_back(List{name}) : *found;
  }
};

}  // namespace thresher::io::events
