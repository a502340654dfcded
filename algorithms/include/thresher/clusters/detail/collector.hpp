#pragma once

#include <thresher/clusters/detail/types.hpp>
#include <thresher/clusters/options.hpp>
#include <thresher/core/detail/backend.hpp>

#include <memory>

namespace thresher::detail {

class WindowLists;

template <class Exec>
struct RawClusters {
  Vector<Index, Exec> offsets;
  Vector<std::uint16_t, Exec> x;
  Vector<std::uint16_t, Exec> y;
  Vector<char, Exec> data;
  /// Of each unrounded payload.
  Vector<double, Exec> sums{};
};

/// One batch's v and centres, and the clusters that are gathered from them.
template <class Exec>
class Collector {
 public:
  /// `gain` is empty without a gain map.
  Collector(Exec const& exec, ClusterOptions const& options, Vector<double, Exec> gain, Index frames,
            PayloadType payload);
  Collector(Collector const&) = delete;
  Collector& operator=(Collector const&) = delete;
  ~Collector();

  struct Planes {
    void* values;
    WindowLists* lists;
    std::uint32_t* centres;
    Index words_per_frame;
  };

  /// Enqueues the clearing of the centres, and returns where the tracker is to write.
  Planes begin(Index frames);
  /// Enqueues the gathering.
  void gather();
  /// Waits, and gathers again into larger storage if it must.
  RawClusters<Exec> finish();

  /// An allocation of the finder that made it, which no other finder can have while this keeps it.
  Vector<Index, Exec> owner;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
