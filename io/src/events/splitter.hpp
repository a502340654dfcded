#pragma once

#include <thresher/io/events/container.hpp>

#include <map>
#include <set>
#include <span>

namespace thresher::io::events {

/// Finds where a leaf's name parts into its collection and its field, for a Catalogue. What the container states wins.
/// Next comes the longest start of the name that has a counter which fits, as `nTau_iso` does `Tau_iso_pt`. A list
/// without one parts at its first dot, or else after its first word.
class Splitter {
 public:
  struct Split {
    /// The collection's name ends here. For a list of plain numbers, that is the end of the whole name.
    std::size_t end;
    std::vector<std::size_t> counters{};
  };

  /// Keeps a reference to `container`.
  explicit Splitter(Container const& container);

  /// Returns nothing for a leaf that is in no collection.
  std::optional<Split> split(std::size_t leaf);

 private:
  /// A family has the leaves that would be one collection if there were no counters.
  struct Family {
    /// This is set if any has no counter that is named after it alone.
    bool shares_counter = false;
    /// This leads from each of the other leaves to its counter.
    std::map<std::size_t, std::size_t> counters{};
    bool has_momentum = false;
  };

  /// Says how far a counter has been added up.
  struct Sum {
    std::int64_t events = 0;
    std::int64_t objects = 0;
  };

  void drop_fields_among(std::string const& stem, std::vector<std::size_t>& counters);
  std::vector<std::size_t> counters_for(std::string const& spelling, std::vector<std::size_t> counters) const;
  std::vector<Split> counted_splits(std::size_t leaf) const;
  std::optional<Split> split_flat(std::size_t leaf, std::vector<Split> splits);
  Split split_list(std::size_t leaf, std::vector<Split> const& splits);
  std::size_t end_for_own_counter(std::size_t leaf, std::vector<Split> splits);
  std::int64_t events_of(std::size_t counter) const;
  bool adds_up_to(std::size_t counter, std::int64_t length);
  bool have_same_sizes(std::size_t a, std::size_t b);

  Container const& container_;
  std::span<Leaf const> leaves_;
  /// The keys of these two are the stems of the collections' names.
  std::map<std::string, std::vector<std::size_t>> counters_;
  std::map<std::string, Family> families_;
  /// These are the families' names, as their leaves spell them.
  std::set<std::string> spellings_;
  /// The keys of these two are leaves.
  std::map<std::size_t, Sum> sums_;
  std::map<std::size_t, std::vector<std::int64_t>> first_sizes_;
};

}  // namespace thresher::io::events
