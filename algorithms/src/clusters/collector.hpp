#pragma once

#include "clusters/tracker.hpp"
#include "clusters/window_lists.hpp"

#include <thresher/core/detail/scan.hpp>
#include <thresher/core/queue.hpp>

namespace thresher::detail {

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
  /// `gains` is empty without a gain map.
  Collector(Exec instance, ClusterOptions const& options, Vector<double, Exec> gains, Index most, PayloadType type);

  Index capacity() const { return max_frames_; }
  PayloadType payload() const { return payload_; }

  /// Enqueues the clearing of the centres, and returns where the tracker is to write them and v.
  TrackOutput begin(Index frames);
  /// Enqueues the gathering.
  void gather();
  /// Waits, and gathers again into larger storage if it must.
  RawClusters<Exec> finish();

  /// This is an allocation of the finder that made it. No other finder can have that address while it is kept here.
  Vector<Index, Exec> owner;

 private:
  Index payload_bytes() const { return size_ * size_ * bytes_in(payload_); }
  void reserve(Index clusters);
  void copy_windows();

  Exec exec_;
  int rows_;
  int cols_;
  int size_;
  bool is_double_;
  PayloadType payload_;
  Index max_frames_;
  Index segments_per_frame_;
  Vector<double, Exec> gain_;
  Vector<float, Exec> values_;
  WindowLists lists_;
  Vector<std::uint32_t, Exec> centres_;
  Vector<std::int32_t, Exec> counts_;
  Vector<Index, Exec> positions_;
  ChainStorage<Exec> chain_;
  PinnedVector<Index, Exec> outcome_;
  RawClusters<Exec> result_;
  Marker<Exec> done_;
  Index frames_ = 0;
  bool in_flight_ = false;
};

}  // namespace thresher::detail
