#pragma once

// The one rule that sorts the columns of an input into collections and scalars. Each container of events, be it flat
// HDF5, Awkward's buffers, an array or a ROOT file, only lists its columns, so all give a column the same name.

#include <thresher/io/events/collection.hpp>

#include <functional>

namespace thresher::io::events {

/// A column, as its container lists it.
struct Leaf {
  enum class Kind : std::uint8_t {
    scalar,      // one value an event
    list,        // a list an event, which knows its own sizes
    empty_list,  // the same, but without any values, and so without a type or fields
    flat,        // a row of numbers, which only its length and a counter can show to be either
    other,       // anything else, such as text or a link that leads nowhere
  };

  /// Its path in the container, joined with dots.
  std::string name;
  Kind kind;
  /// The start of the name, where the container says that this is the collection, as a list of records does.
  std::string owner{};
  /// The name of the leaf with its counts, where the container says so, as a TTree does.
  std::string counter{};
  /// Of a flat leaf.
  std::int64_t length = 0;
};

/// Returns up to `most` values of a leaf from `first` on, or the sizes of that many lists. It returns nothing for a
/// leaf that cannot be read as whole numbers.
using ReadCounts = std::function<std::vector<std::int64_t>(std::size_t leaf, std::int64_t first, std::int64_t most)>;

/// The leaves that meet a request.
struct Selection {
  std::string name;
  bool is_scalar = false;
  /// The collection has no objects, and no leaves for its fields.
  bool is_empty = false;
  /// One for each field that was asked for. If there are none, one that only tells the sizes of the lists.
  std::vector<std::size_t> leaves{};
  /// How many of those are fields.
  std::size_t fields = 0;
  /// The counts and then the offsets, which must all agree. Only flat leaves need them.
  std::vector<std::size_t> counters{};
};

class Grouping {
 public:
  /// What a leaf is called. A scalar has no collection, and a leaf that is of no use has neither.
  struct Place {
    std::string collection{};
    std::string field{};
    std::vector<std::size_t> counters{};
  };

  /// It calls `read` only where the names leave a doubt.
  Grouping(std::vector<Leaf> leaves, ReadCounts const& read);

  std::vector<Leaf> const& leaves() const { return leaves_; }
  /// One for each leaf.
  std::vector<Place> const& places() const { return places_; }
  Contents const& contents() const { return contents_; }

  /// Empty if there is no such collection or scalar. Throws if it lacks a field, or if several leaves could be one.
  std::optional<Selection> select(CollectionRequest const& request, std::string const& where) const;

 private:
  std::vector<Leaf> leaves_;
  std::vector<Place> places_;
  Contents contents_;
};

}  // namespace thresher::io::events
