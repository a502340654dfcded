#pragma once

#include <thresher/engine/frames.hpp>
#include <thresher/io/frames/prepare.hpp>

namespace thresher::jobs {

/// Names the frames of a file or an array that are to be read, and says how they are prepared.
struct FrameRange {
  std::shared_ptr<io::frames::FrameSource const> source;
  io::frames::Preparation preparation;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  std::int64_t stored_bytes() const { return size() * source->frame_bytes(); }
  /// Returns the frames in a batch of 5 MiB, which keeps the pinned buffers small.
  std::int64_t usual_batch() const;
  /// Returns what the user should know about the conversion.
  std::vector<std::string> notices() const;

  /// The feed refers to this range. Its Results have the column "frame_number" for the frames that were kept, and count
  /// all frames in the sums "searched", "unwritten", "incomplete" and "zero".
  engine::FrameFeed feed() const;
};

}  // namespace thresher::jobs
