#pragma once

// This is the one step between any source of frames and the finder. It converts the samples to a type that the finder
// takes, cuts out the region, sets every bit of the samples that never arrived, and drops the frames that are lost.

#include <thresher/io/frames/frame_source.hpp>

namespace thresher::io::frames {

/// Says how frames are to be prepared.
struct Preparation {
  /// The region must lie within the frame.
  Rectangle region;
  /// Keeps the frames that lost samples in the region.
  bool keep_incomplete = false;
  /// Also keeps those of them whose file does not say which samples were lost.
  bool keep_flagged = false;
  /// Keeps the frames that were never written, with all their samples absent.
  bool keep_unwritten = false;
  /// Takes a frame that is all 0 for one that was never written.
  bool skip_zeros = false;
  /// Makes a sample with a gain bit set an error.
  bool refuse_switched = false;
  /// This is empty, or has 1 for each sample of the region that is not used. Such a sample may be lost, or switch its
  /// gain.
  std::vector<std::uint8_t> mask{};

  /// Returns the size of a prepared frame.
  std::int64_t frame_bytes(FrameSource const& source) const;
  /// Says whether a prepared frame has the type and the shape of a stored one.
  bool keeps_form(FrameSource const& source) const;
};

/// Says what became of some frames.
struct PreparedFrames {
  /// These are the numbers of the frames that were kept.
  std::vector<std::int64_t> numbers;
  // The others were skipped, for these reasons.
  std::int64_t unwritten = 0;
  std::int64_t incomplete = 0;
  std::int64_t zero = 0;
};

/// Returns the type to which frames of `stored` are converted: uint16, uint32 or float32.
NumberType working_type(NumberType stored);

/// Says whether the finder must leave out even a single sample with every bit set, and not take it for a saturated
/// pixel.
bool marks_single_samples(FrameSource const& source, Preparation const& settings);

/// Puts those of the `stored` frames that are fit to search at the start of `out`, and may overwrite `stored`. The two
/// may be the same memory if the frames keep their form. Errors count the frames from `first`.
PreparedFrames prepare(FrameSource const& source, Preparation const& settings, std::int64_t first,
                       std::span<std::byte> stored, std::span<FrameTag> tags, std::span<std::byte> out);

/// Reads `count` frames from `first` on, and prepares them.
PreparedFrames read_prepared(FrameSource const& source, Preparation const& settings, std::int64_t first,
                             std::int64_t count, std::span<std::byte> out);

}  // namespace thresher::io::frames
