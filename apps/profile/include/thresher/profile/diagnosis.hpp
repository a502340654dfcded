#pragma once

// A diagnosis says what limits a kernel, and what could be changed.

#include <thresher/profile/kernels.hpp>

namespace thresher::profile {

/// Names what limits a kernel's speed.
enum class Bound : std::uint8_t { memory, compute, latency, unknown };

char const* name_of(Bound bound);

/// Names something that explains a kernel's time, and could be changed.
struct Finding {
  std::string id;
  std::string evidence;
  std::string remedy;
};

/// Holds all that is found for one kernel.
struct Diagnosis {
  Bound bound = Bound::unknown;
  /// It keeps the DRAM or the arithmetic units busy, and wastes neither. Then it has no findings.
  bool healthy = false;
  /// Says in one line what limits it.
  std::string verdict;
  /// Causes come first, and then their symptoms.
  std::vector<Finding> findings;
};

Diagnosis diagnose(Kernel const& kernel);

}  // namespace thresher::profile
