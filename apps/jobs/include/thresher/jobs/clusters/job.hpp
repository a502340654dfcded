#pragma once

#include <thresher/clusters/detail/types.hpp>
#include <thresher/clusters/options.hpp>
#include <thresher/core/detail/axis.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/io/frames/rectangle.hpp>
#include <thresher/jobs/job.hpp>

#include <limits>
#include <optional>
#include <set>

namespace thresher::jobs {

/// Each is FILE or FILE:/path, or empty.
struct MapFiles {
  std::string mask{};
  std::string gain{};
  std::string gain_stages{};
  std::string pixel_map{};

  bool has_gain() const { return !gain.empty() || !gain_stages.empty(); }
};

struct ClustersOptions {
  static constexpr int max_readers = 32;
  static constexpr std::int64_t max_batch_frames = 4096;
  static constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();

  /// Each is an acquisition, and starts from the same pedestal.
  std::vector<std::string> inputs;
  /// Either darks, or an earlier output whose pedestal is taken up.
  std::string dark{};
  std::string pedestal{};
  /// HDF5, or aare's format if its name ends in .clust.
  Output output;
  Execution execution{};
  /// Without its shape and maps, which come from the files.
  ClusterOptions finder{};
  MapFiles maps{};
  detail::PayloadType payload = detail::PayloadType::int32;
  std::optional<io::frames::Rectangle> roi{};
  /// The range of work in each input.
  std::int64_t first_frame = 0;
  std::int64_t max_frames = all;
  std::int64_t max_darks = all;
  bool keep_incomplete = false;
  /// A pixel is stuck if it has not been quiet in this many frames at the end.
  std::int64_t stuck_after = 200;
  /// 0 chooses.
  std::int64_t batch_frames = 0;
  int readers = 0;
  /// The options that the user chose, by the command's names for them without "--". With a `pedestal`, the others are
  /// those of the run that wrote it. Without "range", the spectrum of a run with a gain ends at 100.
  std::set<std::string, std::less<>> given{};
};

struct FrameCounts {
  std::int64_t searched = 0;
  std::int64_t unwritten = 0;
  std::int64_t incomplete = 0;
  std::int64_t zero = 0;
  std::int64_t clusters = 0;
};

struct AcquisitionResult {
  FrameCounts counts;
  std::int64_t stuck_pixels = 0;
  detail::HistogramCounts spectrum;
};

struct ClustersResult {
  std::vector<AcquisitionResult> acquisitions;
  std::vector<std::string> notices;
  std::int64_t frame_bytes = 0;  // read in all, darks too
  /// From opening the inputs to naming the output, less any verification.
  double seconds = 0;
  /// Between the pedestals of the two runs. Anything but 0, or any other difference, has failed the job.
  std::optional<double> largest_difference;
  std::vector<Timings::Entry> timings;
};

/// Throws std::invalid_argument for options that cannot go together. Opens no file.
void check_usage(ClustersOptions const& options);

/// Finds clusters from files to a file. Needs a Runtime.
ClustersResult run_clusters(ClustersOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
