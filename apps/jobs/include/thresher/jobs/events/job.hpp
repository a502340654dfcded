#pragma once

#include <thresher/core/detail/axis.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/events/cuts.hpp>
#include <thresher/jobs/job.hpp>

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace thresher::io::events {
struct ForeignEvents;
}

namespace thresher::jobs {

inline constexpr std::array<char const*, 2> flavour_names{"electron", "muon"};
inline constexpr std::size_t flavour_count = flavour_names.size();

template <class T>
using PerFlavour = std::array<T, flavour_count>;

struct EventsOptions {
  static constexpr std::size_t max_batch_bytes = 32 << 20;
  static constexpr int max_readers = 32;

  /// Each FILE or FILE:/path. Event indices run on from one to the next.
  std::vector<std::string> inputs;
  Output output;
  Execution execution{};
  // Of the dilepton analysis.
  PerFlavour<LeptonCuts> cuts{electron_cuts, muon_cuts};
  detail::Axis axis{};
  /// The range of work, in those indices.
  std::int64_t first_event = 0;
  std::int64_t max_events = std::numeric_limits<std::int64_t>::max();
  std::size_t batch_bytes = 4 << 20;
  /// 0 chooses by the number of cores.
  int readers = 0;
  /// By their place among `inputs`, those that the caller reads.
  std::map<std::size_t, std::shared_ptr<io::events::ForeignEvents const>> foreign{};
};

struct FlavourResult {
  std::int64_t pairs = 0;
  detail::HistogramCounts histogram;
};

struct Verification {
  double largest_difference = 0;  // relative, between two masses
  std::int64_t changed_bins = 0;  // masses that this put on different sides of an edge
};

/// The counts and histograms of two ranges add up to those of both.
struct EventsResult {
  std::int64_t events = 0;
  std::int64_t column_bytes = 0;
  /// Empty for a flavour that no input has.
  PerFlavour<std::optional<FlavourResult>> flavours;
  std::vector<std::string> notices;
  /// From opening the inputs to naming the output, less any verification.
  double seconds = 0;
  std::optional<Verification> verification;
  std::vector<Timings::Entry> timings;
};

/// The dilepton analysis from files to a file. Needs a Runtime.
EventsResult run_events(EventsOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
