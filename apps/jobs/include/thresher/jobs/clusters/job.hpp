#pragma once

// This job finds the clusters in files of frames, and writes them to a file.

#include <thresher/clusters/options.hpp>
#include <thresher/io/frames/rectangle.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/jobs/job.hpp>

#include <limits>
#include <optional>
#include <set>

namespace thresher::jobs {

/// Names the files of the per-pixel maps. Each is FILE or FILE:/path, or empty.
struct MapFiles {
  std::string mask{};
  std::string gain{};
  std::string gain_stages{};
  std::string pixel_map{};

  bool has_gain() const { return !gain.empty() || !gain_stages.empty(); }
};

/// Holds the options of the command, which docs/clusters.md describes.
struct ClustersOptions {
  static constexpr int max_readers = 32;
  static constexpr int max_split = 64;
  static constexpr std::int64_t max_batch_frames = 4096;
  static constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();

  /// Each is an acquisition, and starts from the same pedestal. A single one may be a receiver's stream.
  std::vector<std::string> inputs;
  /// One of these names the darks, or else the other an earlier output whose pedestal is taken up. Without
  /// either, the pedestal is that of G0 in the gain stages.
  std::string dark{};
  std::string pedestal{};
  /// The output is HDF5, or aare's format if its name ends in .clust.
  Output output;
  /// Unless this is 0, the payloads go to so many files beside the output, which are written at once.
  int split = 0;
  Execution execution{};
  /// The finder's shape and maps stay unset here, since they come from the files.
  ClusterOptions finder{};
  MapFiles maps{};
  /// Without a payload, the output has only the spectrum and the maps.
  std::optional<NumberType> payload = NumberType::of<std::int32_t>();
  std::optional<io::frames::Rectangle> roi{};
  /// These limit the frames that are read of each input, and of the darks.
  std::int64_t first_frame = 0;
  std::int64_t max_frames = all;
  std::int64_t max_darks = all;
  bool keep_incomplete = false;
  /// A pixel is stuck if it has not been quiet in this many frames at the end.
  std::int64_t stuck_after = 200;
  /// With 0, the job chooses these two.
  std::int64_t batch_frames = 0;
  int readers = 0;
  /// Names the options that the user chose, as in "gain_stages". With a `pedestal`, the others are
  /// those of the run that wrote it. Without "range", the spectrum of a run with a gain ends at 100.
  std::set<std::string, std::less<>> given{};
  /// This is empty, or what CommonMode::parse takes.
  std::string common_mode{};
  /// Unless this is empty, what is known so far is written there every so many seconds.
  std::filesystem::path live{};
  double live_every = 2;
};

/// Says what became of one input.
struct AcquisitionResult {
  /// These four count its frames. The last three kinds were skipped.
  std::int64_t searched = 0;
  std::int64_t unwritten = 0;
  std::int64_t incomplete = 0;
  std::int64_t zero = 0;
  std::int64_t clusters = 0;
  std::int64_t stuck_pixels = 0;
  jagged::HistogramValues spectrum{};
  /// Counts the frames of a stream that never came.
  std::int64_t missed = 0;
};

/// Holds what the summary shows. If the run was verified, the difference is that between the two pedestals.
struct ClustersResult : Report {
  std::vector<AcquisitionResult> acquisitions{};
  jagged::HistogramOptions spectrum{};
  /// Counts all that was read, with the darks.
  std::int64_t frame_bytes = 0;
};

/// Throws std::invalid_argument for options that cannot go together. Opens no file.
void check_usage(ClustersOptions const& options);

/// Needs a Runtime. Only the first rank gets the whole result. Once a stream has begun, cancelling only ends it.
ClustersResult run_clusters(ClustersOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
