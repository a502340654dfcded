#pragma once

#include <thresher/jagged/bins.hpp>
#include <thresher/jobs/events/job.hpp>

namespace thresher::jobs {

struct AnalysisOptions {
  /// Its cuts and axis are not used.
  EventsOptions events;
  /// "adl", or an analysis file.
  std::string analysis;
  /// The jets' field for the ADL queries.
  std::string btag = "btag";
};

struct AnalysisResult {
  struct Stage {
    std::string name;
    jagged::Bin passed;
  };

  struct Histogram {
    std::string name;
    jagged::HistogramOptions options;
    jagged::HistogramValues values;
  };

  struct Verified {
    static constexpr double bound = 1e-6;

    /// Of values within the bound.
    double largest_difference = 0;
    /// Entries that a cut, an edge or a tie took another way, in the result that has most.
    std::int64_t changed = 0;
  };

  /// All events, and then each cut.
  std::vector<Stage> cut_flow;
  bool is_weighted = false;
  std::vector<Histogram> histograms;
  /// With their rows.
  std::vector<std::pair<std::string, std::int64_t>> tables;

  std::int64_t column_bytes = 0;
  std::vector<std::string> notices;
  /// From opening the inputs to naming the output, less any verification.
  double seconds = 0;
  std::optional<Verified> verified;
  std::vector<Timings::Entry> timings;
};

namespace analysis {
struct Compiled;
struct Totals;
AnalysisResult result_of(Compiled const& compiled, Totals const& totals);
}  // namespace analysis

/// From files to a file. Needs a Runtime.
AnalysisResult run_analysis(AnalysisOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
