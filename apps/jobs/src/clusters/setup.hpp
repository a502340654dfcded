#pragma once

#include <thresher/io/frames/frame_reader.hpp>
#include <thresher/jobs/clusters/job.hpp>

namespace thresher::jobs {

/// Frames of one file that are to be read.
struct FrameRange {
  std::shared_ptr<io::frames::FrameFile const> file;
  io::frames::ReadSettings settings;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// What the files say, checked against each other before any frame is read.
class ClusterSetup {
 public:
  /// Keeps a reference to `options`.
  explicit ClusterSetup(ClustersOptions const& options);

  FrameRange darks() const;
  /// For a search from the pedestal `start`. The pixels that have none count as masked.
  FrameRange input(std::size_t i, Pedestal const& start) const;
  /// With the darks.
  std::int64_t frames_in(Range inputs) const;

  ClusterOptions finder;
  /// The detector's frame, or the pixel map's, and the part of it that is searched.
  io::frames::Rectangle whole;
  io::frames::Rectangle roi;
  /// Where the frames lie on the detector, if its receiver kept only a part.
  std::optional<io::frames::Rectangle> receiver_roi;
  /// For an EIGER, whether its lower half modules are flipped as they are read.
  std::optional<bool> flips_rows;
  std::vector<std::int32_t> whole_pixel_map;
  std::optional<Pedestal> saved;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> notices;

 private:
  FrameRange checked(std::shared_ptr<io::frames::FrameFile const> const& file, bool darks) const;
  FrameRange open_input(std::size_t i) const;
  /// Turns a mask of the region's pixels into one of the samples that the reader sees.
  std::vector<std::uint8_t> mask_for_reader(std::vector<std::uint8_t> const& mask) const;
  void read_maps();
  std::vector<double> read_map(std::string const& name, char const* usual_name, std::int64_t planes);

  ClustersOptions const& options_;
  io::frames::Rectangle stored_;
  // These stay open, as opening a long acquisition takes time. The other inputs may be too many for that.
  std::shared_ptr<io::frames::FrameFile const> first_;
  std::shared_ptr<io::frames::FrameFile const> darks_;
  std::int64_t dark_frames_ = 0;
  std::vector<std::int64_t> input_frames_;
};

}  // namespace thresher::jobs
