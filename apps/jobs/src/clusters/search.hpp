#pragma once

#include "clusters/setup.hpp"

#include <thresher/jobs/driver.hpp>
#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {

/// Says what becomes of the frames of an input.
struct Route {
  /// These take the finder's clusters, or the frames themselves if it is to find none.
  std::vector<engine::Stage*> stages{};
  bool finds_clusters = true;
  std::int64_t most_frames = ClustersOptions::all;
  /// Adds what the stages know so far to the file that shows a run while it goes on.
  std::function<void(ResultFile&)> show{};
  /// With this, stored clusters that pass no stage are read straight into the host's memory that it gives for each
  /// input's "x", "y" and "data". The batches then lack those columns.
  engine::Room room{};
};

/// Takes the darks, and then inputs, through one finder. It keeps references to what it is made with.
class ClusterSearch {
 public:
  /// Makes the pedestal, and gives `emit` any notices about that. Each of `inputs` will be read `rounds` times.
  ClusterSearch(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                Emit const& emit, int rounds = 1);

  /// Returns the pedestal from which each input starts.
  Pedestal const& start() const { return start_; }
  /// Gives `take` the columns of each batch. Returns the notices, and the sums of FrameRange::feed with "clusters",
  /// "missed" and "bytes".
  Totals search(std::size_t input, Route const& route, Emit const& take);
  /// Emits all that the finder knows at the end of an input.
  void sum_up(std::size_t input, Totals counts);

 private:
  std::int64_t batch_frames(FrameRange const& range) const;
  engine::FrameFeed feed_of(FrameRange const& range);
  void take_darks(bool reports);
  /// Counts as "searched" the darks that went into the pedestal.
  Totals add_darks(FrameRange const& darks);
  void require_darks(FrameRange const& darks, std::int64_t usable, std::int64_t incomplete) const;
  /// From now on the finder gets frames without their common mode about `mean`.
  void filter_about(std::vector<double> mean);
  /// Once the file has been written, a failure only ends the showing, since it must not cost the run.
  void show(Route const& route, std::int64_t frames);
  void write_live_file(Route const& route, std::int64_t frames);

  ClustersOptions const& options_;
  ClusterSetup const& setup_;
  Pass const& pass_;
  Emit const& emit_;
  engine::Where where_;
  std::int64_t to_read_;
  std::int64_t done_ = 0;
  std::shared_ptr<engine::Finder> finder_;
  std::shared_ptr<engine::Stage> filter_;
  std::vector<double> reference_;
  Pedestal start_;
  std::optional<Stopwatch> since_shown_;
  /// Says why the showing has ended, if it has.
  std::string live_fault_;
};

/// Takes the darks and then some of the inputs through one finder.
///
/// For each input it emits the columns of every batch, unless there is no payload. Then it emits one Result whose
/// columns are whole maps, named as the output's datasets are, and whose totals the functions below read.
void search_inputs(ClustersOptions const& options, ClusterSetup const& setup, Range inputs, Pass const& pass,
                   Emit const& emit);

jagged::HistogramValues histogram_of(std::span<std::int64_t const> counts, std::int64_t underflow,
                                     std::int64_t overflow);
AcquisitionResult acquisition_in(Totals const& totals, std::size_t input);
/// Returns the frames since that input's pedestal was last refreshed.
std::int64_t pedestal_place_in(Totals const& totals, std::size_t input);

}  // namespace thresher::jobs
