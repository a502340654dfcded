#pragma once

// This part of the engine takes blocks of events through an analysis.

#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>
#include <thresher/engine/result.hpp>
#include <thresher/events/recipe.hpp>
#include <thresher/events/stored.hpp>

namespace thresher::engine {

/// Runs analyses of collider events.
class Events : public Interface {
 public:
  /// Returns the next stretch, or nothing at the end. This and all that it returns run on threads of their own.
  using Stretches = std::function<std::optional<events::EventStretch>()>;

  /// Names one analysis and its events.
  struct Task {
    events::Recipe const& recipe;
    std::int64_t events;
    /// This is told whether the device would take stored pieces.
    std::function<Stretches(bool)> plan;
    /// This gets each block's outputs as columns, under the recipe's names, and after the last block the totals.
    Emit emit;
    /// This starts the message about an event that cannot be analysed.
    std::string context{};
  };

  /// Says what is to be done, and how. The tasks share one pipeline, so each is read while the one before it ends.
  struct Feed {
    Backend backend;
    std::span<Task const> tasks;
    /// This is told how many events are done, on the caller's thread. It may throw to stop the work.
    std::function<void(std::int64_t)> progress;
    /// With 0, the number of cores decides.
    int readers = 0;
    Timings* timings = nullptr;
    /// With this, the kernels may decode what is compressed.
    bool may_unpack = false;
    /// With this, the readers take far longer than all else.
    bool decodes_slowly = false;
  };

  // The totals have these sums. Only the histograms are there if there were no events.
  static constexpr char const* event_count = "events";
  static constexpr char const* stored_bytes = "stored bytes";
  /// This has the Analyser's counts.
  static constexpr char const* selections = "the selections";
  /// This starts the name of each layer of a histogram, whose sum holds the words of a Tally.
  static constexpr char const* histogram = "the histogram ";

  virtual void analyse(Feed const& feed) = 0;
};

}  // namespace thresher::engine
