#pragma once

// This reads a batch of frames for the device. It drops those that are lost, and marks the samples that never arrived.
// For a whole frame that takes only its headers and its first few samples; all other work is left to kernels.

#include <thresher/core/stored_batch.hpp>
#include <thresher/io/frames/frame_source.hpp>

namespace thresher::io::frames {

/// Says which frames are to be kept, and in what form.
struct Sieve {
  /// Only losses in this region count. It must lie within the frame.
  Rectangle region;
  /// This is empty, or has 1 for each sample of the region that is not used, and so may be lost.
  std::vector<std::uint8_t> mask{};
  /// Keeps the frames that lost samples in the region.
  bool keep_incomplete = false;
  /// Also keeps those of them whose file does not say which samples were lost.
  bool keep_flagged = false;
  /// Takes a frame that is all 0 for one that was never written.
  bool skip_zeros = false;
  /// Lists the samples that never arrived behind the frames. Otherwise they get every bit set.
  bool lists_absent = false;
  /// Leaves the frames packed where the source can.
  bool leaves_packed = false;

  /// Says whether any of these samples, in frames of `cols` columns, is used.
  bool uses_any(Stretches const& samples, std::int64_t cols) const;
};

/// Says what became of some frames.
struct SiftedFrames {
  StoredBatch batch{};
  /// The frames that were kept have these numbers, and these places in the source.
  std::vector<std::int64_t> numbers{};
  std::vector<std::int64_t> places{};
  // The others were skipped, for these reasons.
  std::int64_t unwritten = 0;
  std::int64_t incomplete = 0;
  std::int64_t zero = 0;
};

/// Returns the size of a buffer for `count` frames.
std::int64_t room_to_sift(FrameSource const& source, std::int64_t count);

/// Reads `count` frames from `first` on into such a buffer, which must be aligned to 8 bytes.
SiftedFrames read_sifted(FrameSource const& source, Sieve const& sieve, std::int64_t first, std::int64_t count,
                         std::span<std::byte> out);

}  // namespace thresher::io::frames
