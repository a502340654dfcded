#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

namespace thresher::jobs {

/// Counts the fewest entries that must be changed, added or dropped to turn one sequence into another, up to a limit.
/// The second sequence comes entry by entry, and of the first only the places within that limit are looked at.
class EditDistance {
 public:
  explicit EditDistance(std::int64_t limit) : limit_(limit) {}

  /// Takes the second sequence's next entry. `equals` says whether the first has the same at a place.
  template <class Equals>
  void add(Equals const& equals) {
    if (ways_.size() == 1 && equals(ways_.front().place)) return void(++ways_.front().place);
    std::vector<Way> next;
    for (Way way : ways_) {
      // Each turn drops one more entry of the first sequence.
      for (; way.edits <= limit_; ++way.place, ++way.edits) {
        if (equals(way.place)) {
          keep({way.place + 1, way.edits}, next);
          break;
        }
        keep({way.place + 1, way.edits + 1}, next);
        keep({way.place, way.edits + 1}, next);
      }
    }
    ways_ = std::move(next);
  }

  /// Returns the distance once all entries have come. Beyond the limit, it returns one more than the limit.
  std::int64_t total(std::int64_t first_size) const {
    std::int64_t least = limit_ + 1;
    for (Way const& way : ways_) least = std::min(least, way.edits_to(first_size));
    return least;
  }

 private:
  /// Describes one way to match the entries so far with the first sequence's before `place`.
  struct Way {
    std::int64_t place;
    std::int64_t edits;

    std::int64_t edits_to(std::int64_t other) const { return edits + std::abs(other - place); }
  };

  /// A way is of no use if another can get to its place with no more edits.
  void keep(Way way, std::vector<Way>& ways) const {
    auto const is_better = [&](Way const& other) { return other.edits_to(way.place) <= way.edits; };
    if (way.edits > limit_ || std::ranges::any_of(ways, is_better)) return;
    std::erase_if(ways, [&](Way const& other) { return way.edits_to(other.place) <= other.edits; });
    ways.push_back(way);
  }

  std::int64_t limit_;
  std::vector<Way> ways_{{0, 0}};
};

}  // namespace thresher::jobs
