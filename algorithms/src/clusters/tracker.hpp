#pragma once

#include "clusters/types.hpp"

#include <thresher/clusters/options.hpp>
#include <thresher/core/detail/backend.hpp>

#include <memory>

namespace thresher::detail {

class WindowLists;

/// Says where a batch's v goes, and its centres, which are one bit for each pixel.
struct TrackOutput {
  void* values;            // on a GPU
  WindowLists* lists;      // on a CPU
  std::uint32_t* centres;  // cleared
  Index words_per_frame;
  Index* hits = nullptr;
  Index* last_quiet = nullptr;
  Index frames_before = 0;
};

/// Keeps the pedestal on the device, in either precision, and launches the kernels that change it.
template <class Exec>
class Tracker {
 public:
  Tracker() = default;
  Tracker(Tracker const&) = delete;
  Tracker& operator=(Tracker const&) = delete;
  virtual ~Tracker() = default;

  /// The first N darks come with a counter of absent samples for each pixel, and later ones with null.
  virtual void add_darks(RawFrames const& darks, int* absences) = 0;
  virtual void track(RawFrames const& frames, TrackOutput const& output) = 0;
  /// Waits.
  virtual Pedestal save() const = 0;
  /// Waits, and returns only the pedestal's sums.
  virtual std::vector<double> sums() const = 0;
};

/// Waits. `start` has the options' shape, and is about the origin that `Real` needs. `stages` is from
/// `switched_stages`.
template <class Real, class Exec>
std::unique_ptr<Tracker<Exec>> make_tracker(Exec const& exec, ClusterOptions const& options, Pedestal const& start,
                                            Vector<double, Exec> const& stages, int frames_per_launch);

}  // namespace thresher::detail
