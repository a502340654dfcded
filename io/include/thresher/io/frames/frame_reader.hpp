#pragma once

// Turns stored frames into those that the finder takes: of its types, cut to a region, and with every bit set in the
// samples that never arrived.

#include <thresher/io/frames/frame_file.hpp>

namespace thresher::io::frames {

struct ReadSettings {
  /// Must lie within the frame.
  Rectangle region;
  /// Keeps the frames that lost samples in the region.
  bool keep_incomplete = false;
  /// Also keeps those of them whose file does not say which samples were lost.
  bool keep_flagged = false;
  /// Takes a frame that is all 0 for one that was never written.
  bool skip_zeros = false;
  /// Makes a sample with a gain bit set an error.
  bool refuse_switched = false;
  /// Empty, or 1 for each sample of the region that is not used. Such a sample may be lost, or switch its gain.
  std::vector<std::uint8_t> mask{};
};

struct FramesRead {
  /// Of the frames that were kept.
  std::vector<std::int64_t> numbers;
  // The others were skipped, for these reasons.
  std::int64_t unwritten = 0;
  std::int64_t incomplete = 0;
  std::int64_t zero = 0;
};

/// uint16, uint32 or float32: what frames of `stored` are read as.
NumberType working_type(NumberType stored);

/// Whether the finder must leave out even a single sample with every bit set, and not take it for a saturated pixel.
bool marks_single_samples(FrameFile const& file, ReadSettings const& settings);

/// Reads `count` frames from `first` on, cuts out the region, converts them to the working type, and puts those that
/// are fit to search at the start of `out`.
FramesRead read_frames(FrameFile const& file, ReadSettings const& settings, std::int64_t first, std::int64_t count,
                       std::span<std::byte> out);

}  // namespace thresher::io::frames
