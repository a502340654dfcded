#pragma once

// These types hold the open columns of an input, whatever its container.

#include <thresher/io/column.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/events/names.hpp>

namespace thresher::io::events {

/// Counts and offsets are read for at least this many events at a time.
inline constexpr std::int64_t least_counts = 1 << 15;

/// Says where each event's objects are.
struct Boundaries {
  enum class Kind : std::uint8_t {
    counts,          // There is one an event, and they add up to the columns' length.
    whole_offsets,   // They run from 0 to the columns' length.
    window_offsets,  // As in Awkward, they may point into a longer content, and more of them may follow.
  };

  Kind kind;
  std::shared_ptr<Column const> column;
};

/// Holds the column of one field of a collection.
struct Field {
  std::shared_ptr<Column const> values;
  /// This one of the collection's boundaries applies.
  std::size_t boundaries = 0;
};

/// Reads a collection that is stored event by event, and not as columns. Many threads may read at once.
class RowReader {
 public:
  /// One field's values go here.
  struct Target {
    NumberType type;
    std::byte* values;
  };

  RowReader() = default;
  RowReader(RowReader const&) = delete;
  RowReader& operator=(RowReader const&) = delete;
  virtual ~RowReader() = default;

  virtual void read_sizes(std::int64_t first_event, std::span<std::int64_t> sizes) const = 0;
  /// Reads the events from `first_event` on, which have these offsets. The offsets start at 0.
  virtual void read(std::int64_t first_event, std::span<std::int64_t const> offsets,
                    std::span<Target const> targets) const = 0;

  std::string where;
  std::string description;
  std::vector<std::filesystem::path> files;
  /// The sizes of at least this many events are read at a time.
  std::int64_t least_sizes = least_counts;
};

/// Lists the leaves that meet a Request, by their numbers.
struct Selection {
  /// This is spelled as in the input.
  std::string name;
  /// Each event has exactly one object.
  bool is_scalar = false;
  /// The collection has no objects, and no leaves for its fields.
  bool is_empty = false;
  /// There is one for each field that was asked for. If there are no fields, one leaf tells the sizes of the lists.
  std::vector<std::size_t> leaves{};
  /// So many of those are fields.
  std::size_t field_count = 0;
  /// These are the counts and then the offsets, which must all agree. Only flat leaves need them.
  std::vector<std::size_t> counters{};
};

/// Holds the open columns of a Selection.
struct Collection : Selection {
  std::int64_t events = 0;
  /// The fields are stored as these types, and are in the order that was asked for.
  std::vector<NumberType> types{};

  /// The first of these defines the events. Any others must give each event the same number of objects.
  std::vector<Boundaries> boundaries{};
  std::vector<Field> fields{};
  /// A collection that is stored event by event has this instead of those two.
  std::shared_ptr<RowReader const> rows{};
  /// The fields are to be read as these types.
  std::vector<NumberType> wanted_types{};

  void add_field(std::shared_ptr<Column const> column, std::size_t which_boundaries = 0) {
    types.push_back(column->type());
    fields.push_back({std::move(column), which_boundaries});
  }
};

/// Holds some or all events of one input, open for reading.
struct EventTable {
  /// A stretch has only some of them, from the one with this index on.
  bool is_stretch = false;
  std::int64_t first_event = 0;
  std::int64_t events = 0;
  /// There is one for each request, which is empty if the input lacks that collection.
  std::vector<std::optional<Collection>> collections{};
};

}  // namespace thresher::io::events
