#pragma once

#include "clusters/types.hpp"

#include <thresher/clusters/options.hpp>
#include <thresher/core/detail/backend.hpp>

#include <memory>

namespace thresher::detail {

class WindowLists;

/// Holds a batch's clusters on the device, with the payloads as bytes.
template <class Exec>
struct RawClusters {
  Vector<Index, Exec> offsets;
  Vector<std::uint16_t, Exec> x;
  Vector<std::uint16_t, Exec> y;
  Vector<char, Exec> data;
  /// These are the sums of the unrounded payloads, for the spectrum.
  Vector<double, Exec> sums{};
};

/// Holds one batch's v and centres, and gathers the clusters from them.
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

  Index capacity() const;
  PayloadType payload() const;

  /// This is an allocation of the finder that made it. No other finder can have that address while it is kept here.
  Vector<Index, Exec> owner;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::detail
