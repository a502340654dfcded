#pragma once

#include <thresher/io/events/grouping.hpp>

#include <map>
#include <span>

namespace thresher::io::events {

/// Finds where a leaf's name parts into its collection and its field, for `Grouping`. What the container states wins.
/// Next comes the longest start of the name that has a counter which fits, as `nTau_iso` does `Tau_iso_pt`. A list
/// without one parts at its first dot, or else after its first word.
class Splitter {
 public:
  struct Split {
    /// Of the collection's name. It is the end of the whole name for a list of plain numbers.
    std::size_t end;
    std::vector<std::size_t> counters{};
  };

  /// Keeps references to both.
  Splitter(std::span<Leaf const> leaves, ReadCounts const& read);

  /// Empty for a leaf that is in no collection.
  std::optional<Split> split(std::size_t leaf);

 private:
  /// The leaves that would be one collection if there were no counters.
  struct Family {
    /// Whether any has no counter that is named after it alone.
    bool shares_counter = false;
    /// The counter of each of the others, by leaf.
    std::map<std::size_t, std::size_t> counters{};
    bool has_momentum = false;
  };

  /// How far a counter has been added up.
  struct Sum {
    std::int64_t events = 0;
    std::int64_t objects = 0;
  };

  void drop_fields_among(std::string const& stem, std::vector<std::size_t>& counters);
  std::vector<Split> counted_splits(std::size_t leaf) const;
  std::optional<Split> split_flat(std::size_t leaf, std::vector<Split> splits);
  Split split_list(std::size_t leaf, std::vector<Split> const& splits);
  std::size_t end_for_own_counter(std::size_t leaf, std::vector<Split> splits);
  std::int64_t events_of(std::size_t counter) const;
  bool adds_up_to(std::size_t counter, std::int64_t length);
  bool have_same_sizes(std::size_t a, std::size_t b);

  std::span<Leaf const> leaves_;
  ReadCounts const& read_;
  /// Both by the stem of a collection's name.
  std::map<std::string, std::vector<std::size_t>> counters_;
  std::map<std::string, Family> families_;
  /// Both by leaf.
  std::map<std::size_t, Sum> sums_;
  std::map<std::size_t, std::vector<std::int64_t>> first_sizes_;
};

}  // namespace thresher::io::events
