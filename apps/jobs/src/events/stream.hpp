#pragma once

#include "events/inputs.hpp"

#include <functional>
#include <span>

namespace thresher::jobs {

/// Takes each batch's pairs, in event order, on a thread that may not call Kokkos.
using PairSink =
    std::function<void(std::size_t flavour, std::span<std::int64_t const> events, std::span<double const> masses)>;

struct Streamed {
  std::int64_t column_bytes = 0;
  PerFlavour<FlavourResult> flavours;
};

/// Runs a range of events through the pipeline. `timings` may be null.
Streamed stream_events(EventsOptions const& options, Survey const& survey, Range range, PairSink const& sink,
                       Callbacks const& callbacks, Timings* timings);

}  // namespace thresher::jobs
