#pragma once

#include <thresher/io/events/collection.hpp>

#include <array>
#include <string>
#include <vector>

namespace thresher::jobs::analysis {

/// Finds the ADL queries that a set of inputs can answer. A query that needs what any of them lacks is left out, since
/// counting such a collection as empty would give a wrong histogram.
class AdlChoice {
 public:
  void add_input(std::string const& where, io::events::Contents const& contents);

  /// A bit for each query, from q1 on. Throws if none is left.
  unsigned queries() const;
  /// One for each thing that is lacking.
  std::vector<std::string> notices() const;

 private:
  /// The inputs without electrons, without muons, without jets and without MET.
  std::array<std::vector<std::string>, 4> lacking_;
};

}  // namespace thresher::jobs::analysis
