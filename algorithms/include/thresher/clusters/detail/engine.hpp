#pragma once

#include <thresher/clusters/detail/blank_darks.hpp>
#include <thresher/clusters/detail/collector.hpp>
#include <thresher/clusters/detail/tracker.hpp>
#include <thresher/core/check.hpp>
#include <thresher/core/detail/histogram.hpp>
#include <thresher/core/memory.hpp>

#include <optional>

namespace thresher::detail {

/// ClusterFinder with its types chosen at run time. finder.hpp says what each function does.
template <class Exec>
class ClusterEngine {
 public:
  ClusterEngine(Exec const& exec, ClusterOptions options);
  ClusterEngine(ClusterEngine const&) = delete;
  ClusterEngine& operator=(ClusterEngine const&) = delete;
  ~ClusterEngine();

  Exec const& exec() const { return exec_; }
  ClusterOptions const& options() const { return options_; }
  /// Frames in a batch that hides the launches on a GPU, and stays in the cache on a CPU.
  Index usual_batch() const;

  void add_darks(RawFrames const& darks);
  /// How many darks were left out because they hold no measurement.
  Index blank_darks() const { return blank_darks_; }
  std::unique_ptr<Collector<Exec>> make_collector(Index frames, PayloadType payload) const;
  void submit(RawFrames const& frames, Collector<Exec>& collector);
  RawClusters<Exec> collect(Collector<Exec>& collector);

  Pedestal pedestal() const;
  void restore(Pedestal const& pedestal);
  Spectrum spectrum() const;
  std::vector<Index> hit_map() const;
  std::vector<Index> frames_since_quiet() const;

 private:
  void check_frames(RawFrames const& frames) const;
  void require_pedestal() const;
  void forget_darks();
  void sum_darks(RawFrames const& darks);
  void start_from(Pedestal const& pedestal, Precision precision);

  Exec exec_;
  ClusterOptions options_;
  Index least_samples_;  // that the pixel map needs in a frame
  Vector<double, Exec> gain_;
  Vector<Index, Exec> hits_;
  Vector<Index, Exec> last_quiet_;
  Histogram<Exec> spectrum_;
  std::unique_ptr<Tracker<Exec>> tracker_;
  Vector<int, Exec> absences_;
  /// What the first dark that is not all 0 showed about the others: whether they are lost ones.
  std::optional<bool> zeros_are_lost_;
  Index zero_darks_ = 0;  // that were taken before it
  Index blank_darks_ = 0;
  Index darks_ = 0;
  Index frames_ = 0;
};

}  // namespace thresher::detail
