#pragma once

#include <thresher/jobs/events/job.hpp>

#include <cstdint>
#include <vector>

namespace thresher::jobs {

/// Says what the simulated events hold.
enum class EventModel : std::uint8_t {
  /// A Z decays to electrons and to muons, in 30% of the events each, among soft leptons.
  z_peak,
  /// Each event has 1 to 20 of each flavour, with pt uniform in [10, 100), eta in [-3, 3) and phi in [0, 2 pi).
  benchmark,
};

/// Holds the columns of one flavour, for a run of events.
struct GeneratedLeptons {
  std::vector<std::int32_t> counts;
  std::vector<double> pt;
  std::vector<double> eta;
  std::vector<double> phi;
  std::vector<std::int32_t> charge;
};

/// Makes up events, each of which depends on the seed and its own index alone.
struct EventGenerator {
  EventModel model = EventModel::z_peak;
  std::uint64_t seed = 1;

  int count(std::size_t flavour, std::int64_t event) const;
  GeneratedLeptons generate(std::size_t flavour, std::int64_t begin, std::int64_t end) const;
};

}  // namespace thresher::jobs
