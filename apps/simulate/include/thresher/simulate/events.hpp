#pragma once

#include <thresher/simulate/event_generator.hpp>

namespace thresher::jobs {

/// Says whether events are stored as Awkward's buffers, or as NanoAOD's columns.
enum class EventLayout : std::uint8_t { awkward, flat };

/// Describes the events to simulate, and how they are stored.
struct SimulateEventsOptions {
  static constexpr std::int64_t max_events = std::int64_t{1} << 40;

  Output output;
  EventGenerator generator{};
  std::int64_t events = 1'000'000;
  EventLayout layout = EventLayout::awkward;
  bool float32 = false;
};

/// Writes contiguous columns, and returns how many leptons they hold. Needs no Runtime.
PerFlavour<std::int64_t> simulate_events(SimulateEventsOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
