#pragma once

#include "clusters/frame_range.hpp"

#include <thresher/io/frames/frame_stream.hpp>
#include <thresher/jobs/clusters/job.hpp>

namespace thresher::jobs {

/// Opens a job's files, and checks them against each other before any frame is read.
class ClusterSetup {
 public:
  /// Keeps a reference to `options`. It may wait for a stream's first frame, until the callbacks cancel that.
  ClusterSetup(ClustersOptions const& options, Callbacks const& callbacks);

  bool has_darks() const { return darks_ != nullptr; }
  FrameRange darks() const;
  FrameRange first_input() const { return open_input(0); }
  /// Returns an input as it is searched from the pedestal `start`. The pixels that have none count as masked.
  /// An empty pedestal stands for darks that force JUNGFRAU's stages.
  FrameRange input(std::size_t i, Pedestal const& start) const;
  /// Counts the frames of those inputs.
  std::int64_t frames_in(Range inputs) const;
  /// Returns all that the options say about correcting frames, about the pedestal `mean`.
  Correction correction(std::vector<double> const& mean) const;

  ClusterOptions finder;
  /// These are the detector's frame, or the pixel map's, and the part of it that is searched.
  io::frames::Rectangle whole;
  io::frames::Rectangle roi;
  /// Says where the frames lie on the detector, if its receiver kept only a part.
  std::optional<io::frames::Rectangle> receiver_roi;
  /// Says whether an EIGER's lower half modules are flipped as they are read.
  std::optional<bool> flips_rows;
  std::vector<std::int32_t> whole_pixel_map;
  std::optional<Pedestal> saved;
  /// With a saved pedestal, the common mode is taken about this mean.
  std::vector<double> saved_reference;
  /// This is the input, if that is live.
  std::shared_ptr<io::frames::FrameStream> stream;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> notices;

 private:
  FrameRange checked(std::shared_ptr<io::frames::FrameSource const> const& file, bool darks) const;
  FrameRange open_input(std::size_t i) const;
  /// Turns a mask of the region's pixels into one of the samples that the reader sees.
  std::vector<std::uint8_t> mask_for_reader(std::vector<std::uint8_t> const& mask) const;
  void open_first(Callbacks const& callbacks);
  void read_saved_pedestal();
  void read_maps();
  std::vector<double> read_map(std::string const& name, char const* usual_name, std::int64_t planes);

  ClustersOptions const& options_;
  io::frames::Rectangle stored_;
  // These stay open, as opening a long acquisition takes time. The other inputs may be too many for that.
  std::shared_ptr<io::frames::FrameSource const> first_;
  std::shared_ptr<io::frames::FrameSource const> darks_;
  std::vector<std::int64_t> input_frames_;
};

/// Throws std::invalid_argument for options about frames that cannot go together.
void check_frame_usage(ClustersOptions const& options);
/// Adds the options that a `pedestal` brings, and the defaults that depend on others.
ClustersOptions completed(ClustersOptions options);

/// Returns callbacks whose cancelling only ends the stream, once that has begun, so that its result is kept. `setup`
/// returns null until there is one.
Callbacks sparing_a_stream(Callbacks callbacks, std::function<ClusterSetup const*()> setup);

}  // namespace thresher::jobs
