#pragma once

// A Result is what a stage gives for a piece of its input. Sinks, ranks and the verifier know a job's product only in
// this form.

#include <thresher/core/array.hpp>

#include <algorithm>
#include <functional>
#include <map>

namespace thresher::engine {

/// Arrays on the host, by name. Each continues the earlier ones of its name along its first axis, and the joined column
/// must not depend on how the input was cut into batches. So lists come as their sizes, and not as offsets.
using Columns = std::map<std::string, Array>;

/// Holds what is known of a job so far, apart from its columns.
struct Totals {
  /// Counts and histograms, which add up element by element. One that is shorter goes on with zeros.
  std::map<std::string, std::vector<std::int64_t>> sums{};
  /// Figures of which the largest is kept.
  std::map<std::string, double> maxima{};
  /// Sentences for the user. One that comes again is kept once.
  std::vector<std::string> notices{};

  void add(Totals const& other) {
    for (auto const& [name, values] : other.sums) {
      std::vector<std::int64_t>& own = sums[name];
      own.resize(std::max(own.size(), values.size()));
      // The limbs of a weighted histogram may wrap around.
      std::ranges::transform(own, values, own.begin(), std::plus<std::uint64_t>{});
    }
    for (auto const& [name, value] : other.maxima) {
      double& own = maxima.try_emplace(name, value).first->second;
      own = std::max(own, value);
    }
    for (std::string const& notice : other.notices) {
      if (std::ranges::find(notices, notice) == notices.end()) notices.push_back(notice);
    }
  }

  /// Returns a sum of one element, which is 0 if nothing has been added to it.
  std::int64_t count(std::string const& name) const { return sums.contains(name) ? sums.at(name).at(0) : 0; }
};

/// Holds the columns that a piece appends, and what it adds to the totals.
struct Result {
  Columns columns{};
  Totals totals{};
};

/// Takes a stage's Results in order and one at a time, possibly on a thread that may not call Kokkos. Columns without
/// an owner are valid only during the call.
using Emit = std::function<void(Result const&)>;

}  // namespace thresher::engine
