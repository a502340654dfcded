#pragma once

// This kernel fuses a filter, a selection of events and a value for each. Only the offsets and the cut's columns are
// streamed.

#include <thresher/core/queue.hpp>
#include <thresher/jagged/detail/pair_kernels.hpp>
#include <thresher/jagged/lists.hpp>

namespace thresher::jagged {

/// Finds the events in which exactly two objects pass a cut. It takes 26 bytes an event of `capacity`, and running it
/// allocates nothing.
template <class Exec>
class ExactPairs {
 public:
  /// Holds the events that pass, in order.
  struct Found {
    Vector<Index, Exec> event;
    Vector<double, Exec> value;
  };

  /// `name` is for labels and messages.
  ExactPairs(Exec const& exec, Index capacity, std::string name = "exact_pairs");

  Index capacity() const { return length(found_.value); }

  /// Enqueues value(a, b) for each event in which keep(object) holds for just the objects a < b, and then accept(a, b).
  /// `keep` may be called for any object of the columns. The result counts events from `first_event`.
  template <class Keep, class Accept, class Value>
  void submit(Exec const& exec, Lists<Exec> const& lists, Keep const& keep, Accept const& accept, Value const& value,
              Index first_event = 0) {
    detail::PairStaging const staging = begin(exec, lists, first_event);
    detail::launch_teams(
        exec, label("select"), tiles_for(lists.events()),
        detail::SelectPairsKernel<Exec, Keep, Accept, Value>{lists.span(), keep, accept, value, staging});
    gather(exec, staging, tiles_for(lists.events()), first_event);
  }

  /// Waits for the last `submit`, and for nothing enqueued after it. The next `submit` overwrites the result.
  /// Throws std::invalid_argument if the offsets decrease or point outside the columns.
  Found collect();

 private:
  static Index tiles_for(Index events) { return detail::divide_up(events, detail::PairTiling<Exec>::events); }
  std::string label(char const* step) const { return "thresher::" + name_ + "::" + step; }
  detail::PairStaging begin(Exec const& exec, Lists<Exec> const& lists, Index first_event);
  void gather(Exec const& exec, detail::PairStaging const& staging, Index tiles, Index first_event);

  std::string name_;
  Vector<double, Exec> staged_value_;
  Vector<std::uint16_t, Exec> staged_event_;
  Vector<std::int32_t, Exec> counts_;
  Vector<Index, Exec> positions_;
  Vector<std::uint64_t, Exec> bad_event_;
  detail::ChainStorage<Exec> chain_;
  Found found_;
  PinnedVector<detail::PairOutcome, Exec> outcome_;
  Marker<Exec> done_;
  Index objects_ = -1;  // of the last `submit`
};

}  // namespace thresher::jagged
