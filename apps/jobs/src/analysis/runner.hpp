#pragma once

// The device's part of an analysis.

#include "analysis/compiled.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/jagged/detail/tally.hpp>
#include <thresher/jobs/job.hpp>

namespace thresher::jobs::analysis {

/// A run of events as one piece of memory.
struct Block {
  std::int64_t first_event;
  std::int64_t events;
  std::size_t bytes;
  /// What it stands for in the input.
  std::int64_t stored_bytes;
  /// By buffer and by list, for the inputs.
  std::vector<std::size_t> positions;
  std::vector<std::int64_t> objects;
  std::function<void(std::span<std::byte>)> read;
};

/// Those of two ranges of events add up exactly.
struct Totals {
  std::int64_t events = 0;
  std::int64_t stored_bytes = 0;
  /// By list, for those that were filtered.
  std::vector<std::int64_t> selected{};
  std::vector<detail::Tally> tallies{};
};

/// Takes a block's values for every column of every table, in order.
using TableSink = std::function<void(std::span<std::span<std::byte const> const> columns)>;

struct Run {
  Backend backend;
  /// Neither may call Kokkos: they run on other threads, as the blocks' `read` does.
  std::function<std::optional<Block>()> next;
  TableSink write;
  /// Of all blocks, for the progress.
  std::int64_t events = 0;
  Callbacks callbacks{};
  int readers = 0;
  Timings* timings = nullptr;
};

/// Needs a Runtime.
Totals run(Compiled const& compiled, Run const& run);

}  // namespace thresher::jobs::analysis
