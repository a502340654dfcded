#pragma once

// This part of the engine takes blocks of events through an analysis.

#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/engine/result.hpp>
#include <thresher/events/recipe.hpp>

namespace thresher::engine {

/// Runs analyses of collider events.
class Events : public Interface {
 public:
  /// Says where the events come from, and how they are to be run.
  struct Feed {
    Backend backend;
    /// Returns the next block, or nothing at the end. This and the blocks' `read` run on threads of their own.
    std::function<std::optional<events::PlannedBlock>()> next;
    /// This is told how many events are done, on the caller's thread. It may throw to stop the work.
    std::function<void(std::int64_t)> progress;
    /// With 0, the number of cores decides.
    int readers = 0;
    Timings* timings = nullptr;
  };

  // The totals have these sums. Only the histograms are there if there were no events.
  static constexpr char const* event_count = "events";
  static constexpr char const* stored_bytes = "stored bytes";
  /// This has the Analyser's counts.
  static constexpr char const* selections = "the selections";
  /// This starts the name of each layer of a histogram, whose sum holds the words of a Tally.
  static constexpr char const* histogram = "the histogram ";

  /// Emits each block's outputs as columns, under the recipe's names, and after the last block the totals.
  virtual void analyse(events::Recipe const& recipe, Feed const& feed, Emit const& emit) = 0;
};

}  // namespace thresher::engine
