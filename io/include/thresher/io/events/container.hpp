#pragma once

// A container is one way of storing events, such as flat HDF5, Awkward's buffers or a TTree. To add a format, derive
// from Container and let `Catalogue::find` recognise the file. Names, batches, ranks and analyses then follow.

#include <thresher/events/stored.hpp>
#include <thresher/io/events/collection.hpp>

namespace thresher::io::events {

/// Describes a column as its container lists it.
struct Leaf {
  enum class Kind : std::uint8_t {
    scalar,      // It has one value an event.
    list,        // It has a list an event, and knows the sizes of those.
    empty_list,  // It has lists without any values, and so it has no type or fields.
    flat,        // It is a row of numbers, and only its length and a counter can show whether it has lists.
    other,       // It is anything else, such as text or a link that leads nowhere.
  };

  /// This is its path in the container, joined with dots.
  std::string name;
  Kind kind;
  /// The container may say that this start of the name is the collection, as a list of records does.
  std::string owner{};
  /// The container may name the leaf that has its counts, as a TTree does.
  std::string counter{};
  /// Only a flat leaf has a length.
  std::int64_t length = 0;
  /// The container may know that it cannot open the leaf, and then names its type here.
  std::string refused_type{};
};

/// Lists the leaves of one input and opens them. What they are called is left to a Catalogue.
class Container {
 public:
  Container(Container const&) = delete;
  Container& operator=(Container const&) = delete;
  virtual ~Container() = default;

  /// Names the file and the place within it, for messages.
  std::string const& where() const { return where_; }
  std::vector<Leaf> const& leaves() const { return leaves_; }
  /// Names what it holds that is neither numbers nor lists of them. Such a column need not be among its leaves.
  std::vector<std::string> const& unreadable() const { return unreadable_; }
  /// Says how the events are stored.
  virtual std::string describe() const = 0;
  /// Says whether decoding is likely to keep all cores busy while a GPU waits. This only guides the sharing of work.
  virtual bool decodes_slowly() const { return false; }

  /// Reads no data. It throws if a leaf is in a form that cannot be read.
  virtual Collection open(Selection const& selection) const = 0;

  /// A container that must know which events will be read gives the open collections their columns here. It
  /// narrows the table to a stretch that starts at `begin`, has at least one event, and has none from `end` on.
  virtual void load(std::int64_t /*begin*/, std::int64_t /*end*/, EventTable& /*table*/) const {}

  /// Holds the stretch of the events from `begin` to `end`, as yet without its blocks for the host.
  struct Cut {
    std::int64_t begin;
    std::int64_t end;
    EventStretch stretch{};
  };

  /// A container whose pieces a device can decode cuts all events from `begin` to `end` into stretches here. The table
  /// is open but not loaded, and its `first_event` is the index of the input's first among those of all inputs.
  virtual std::vector<Cut> cut(std::int64_t /*begin*/, std::int64_t /*end*/, EventTable const& /*table*/) const {
    return {};
  }

  /// Returns up to `most` values of a leaf from `first` on, or the sizes of that many lists. It returns nothing for a
  /// leaf that cannot be read as whole numbers.
  virtual std::vector<std::int64_t> counts(std::size_t leaf, std::int64_t first, std::int64_t most) const;

 protected:
  explicit Container(std::string where) : where_(std::move(where)) {}

  std::vector<Leaf> leaves_;
  std::vector<std::string> unreadable_;

 private:
  std::string where_;
};

}  // namespace thresher::io::events
