#pragma once

#include <thresher/io/events/container.hpp>
#include <thresher/io/input_name.hpp>

namespace thresher::io::events {

/// Says which events are meant, where a file has them in several places.
struct Search {
  /// If any place has one of these collections, the others are passed over.
  std::vector<std::string> hints{};
  /// With these, the place must have one of them, and no other columns are listed.
  std::vector<Request> only{};
};

/// Sorts the leaves of a container into collections and scalars, and finds those that a Request means. This is the one
/// rule for all containers, so they all give a column the same name.
class Catalogue {
 public:
  /// Says what a leaf is called. A scalar has no collection, and a leaf that is of no use has neither name.
  struct Entry {
    std::string collection{};
    std::string field{};
    std::vector<std::size_t> counters{};
  };

  /// It reads counts only where the names leave a doubt.
  explicit Catalogue(std::shared_ptr<Container const> container);
  /// Opens a file, and finds its events in the place that `input` names or below it.
  static Catalogue find(InputName const& input, Search const& search);

  Container const& container() const { return *container_; }
  std::string const& where() const { return container_->where(); }
  /// There is one for each leaf.
  std::vector<Entry> const& entries() const { return entries_; }
  Contents const& contents() const { return contents_; }

  /// Throws if something is lacking that is not optional, or if everything is. The table can be read only if some
  /// events from `begin` to `end` are asked for, and it may then end early.
  EventTable open(std::span<Request const> requests, std::int64_t begin = 0, std::int64_t end = 0) const;

 private:
  std::optional<Selection> select(Request const& request) const;
  Error lack_of(Request const& request) const;
  Error lack_of(Contents::List const& list, Request const& request, Request::Field const& field) const;

  std::shared_ptr<Container const> container_;
  std::vector<Entry> entries_;
  Contents contents_;
};

}  // namespace thresher::io::events
