#pragma once

#include "clusters/each.hpp"

#include <thresher/core/detail/scan.hpp>

#include <optional>

namespace thresher::detail {

/// Gives the outputs of some items their places in a list, from a count of outputs for each item.
template <class Exec>
class Numbering {
 public:
  /// Returns where a kernel is to write the counts.
  std::int32_t* begin(Exec const& exec, Index items) {
    items_ = items;
    if (length(positions_) <= items) {
      at_least(exec, positions_, "thresher::clusters::positions", items + 1);
      counts_ = allocate<std::int32_t>(exec, "thresher::clusters::counts", length(positions_));
      chain_.emplace(exec, "thresher::clusters::chain", length(positions_));
    }
    return counts_.data();
  }

  /// Waits, and returns the sum of the counts.
  Index finish(Exec const& exec) {
    exclusive_scan(exec, "thresher::clusters::scan", chain_.value(), slice(counts_, 0, items_),
                   slice(positions_, 0, items_ + 1));
    return to_host(exec, slice(positions_, items_, items_ + 1)).front();
  }

  /// Item i has the places from positions[i] to positions[i + 1] - 1.
  Index const* positions() const { return positions_.data(); }

 private:
  Index items_ = 0;
  Vector<std::int32_t, Exec> counts_;
  Vector<Index, Exec> positions_;
  std::optional<ChainStorage<Exec>> chain_;
};

}  // namespace thresher::detail
