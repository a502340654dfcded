#pragma once

// An analysis and a reader of events talk through these types: the reader says what the inputs hold, and the analysis
// asks for some of it. This header needs no Kokkos.

#include <thresher/core/array.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace thresher::events {

/// Names a field, a collection's offsets or a scalar, by the keys under which any input's spelling is found.
struct ColumnKey {
  std::string collection;
  std::string field;

  auto operator<=>(ColumnKey const&) const = default;
};

/// Lists the collections and scalars of an input, as that spells them.
struct Contents {
  struct List {
    std::string name;
    std::vector<std::string> fields{};

    bool operator==(List const&) const = default;
  };

  std::vector<List> collections{};
  /// A scalar has one value an event. Those of a record are named as "MET.pt".
  std::vector<std::string> scalars{};
  /// Has the exact key of each scalar whose type cannot be read, and of each collection that has only such fields.
  std::set<ColumnKey> unreadable{};

  bool operator==(Contents const&) const = default;
};

/// Says what all the inputs of a job hold.
struct Schema {
  struct Input {
    /// This is what the user called it, while `where` also has the place in the file that was found.
    std::string name;
    std::string where;
    std::shared_ptr<Contents const> contents;
  };

  /// This has whatever any input has.
  Contents contents;
  /// Returns a type that `with_type` knows, and that holds the column's values.
  std::function<NumberType(ColumnKey const&)> type_of;
  std::vector<Input> inputs{};
};

/// Asks for some fields of a collection, or for one scalar.
struct Request {
  /// Returns the place where the analysis asks for something, for a message. It may be null.
  using Place = std::function<std::string()>;

  struct Field {
    std::string key;
    /// The values are to come as this type. The fields that have none come as float if that holds them all exactly,
    /// and else as double, which each input decides for itself.
    std::optional<NumberType> type{};
    bool needs_sign = false;
    Place place{};
    /// This ends the message if the field is lacking.
    std::string advice{};
  };

  /// This is a key of names.hpp, such as "muon". A scalar has none, and is the only field.
  std::string collection;
  std::vector<Field> fields{};
  /// With this, an input may lack the collection.
  bool is_optional = false;
  Place place{};
  /// This optional one only shows how many events there are, so an input that cannot read it counts as lacking it.
  bool only_counts = false;

  bool is_scalar() const { return collection.empty(); }
};

inline constexpr std::int64_t max_objects_per_event = 1 << 20;

/// Describes a run of events that lies in one piece of memory, so that one copy takes it to a device.
struct Block {
  /// Says where the answer to one Request lies. Positions are in bytes, and multiples of 256.
  struct Part {
    std::int64_t objects = 0;
    /// Here lie events + 1 values of std::int64_t, which start at 0. A scalar has none.
    std::size_t offsets = 0;
    std::vector<std::size_t> fields{};
    std::vector<NumberType> types{};
  };

  std::int64_t first_event = 0;
  std::int64_t events = 0;
  std::size_t bytes = 0;
  /// There is one for each Request, which is empty if the input lacks that collection.
  std::vector<std::optional<Part>> parts{};

  /// Makes room at its end, and returns where.
  std::size_t place(std::size_t more) { return std::exchange(bytes, (bytes + more + 255) / 256 * 256); }
};

/// Holds a block of events that is laid out, but not yet read.
struct PlannedBlock {
  Block block;
  /// It stands for so many bytes of the input's columns, before any compression.
  std::int64_t stored_bytes = 0;
  /// Fills the block's bytes. Any thread may call this, for several blocks at once.
  std::function<void(std::span<std::byte>)> read{};
};

}  // namespace thresher::events
