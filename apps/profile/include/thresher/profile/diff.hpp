#pragma once

// These functions compare the kernels' times in two runs.

#include <thresher/profile/kernels.hpp>

namespace thresher::profile {

/// Says how large a change must be to count.
struct DiffOptions {
  double threshold_percent = 5;
  /// A change of less than this for each launch is noise, however large a share it is.
  double noise_microseconds = 2;
};

/// Holds one label's total time in two runs. It is empty for a run that lacks the label.
struct Change {
  enum class Verdict : std::uint8_t { slower, faster, same, added, removed };

  std::string name;
  std::optional<double> before;
  std::optional<double> after;
  Verdict verdict;
};

char const* name_of(Change::Verdict verdict);

/// Lists the changes, the largest first. Every kernel must have a time.
std::vector<Change> compare(std::span<Kernel const> before, std::span<Kernel const> after, DiffOptions const& options);

/// Returns the part of the earlier run's time that is in kernels which the later run has too.
double share_in_common(std::span<Change const> changes);

}  // namespace thresher::profile
