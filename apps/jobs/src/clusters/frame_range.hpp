#pragma once

#include <thresher/engine/frames.hpp>
#include <thresher/io/frames/sieve.hpp>

namespace thresher::jobs {

/// Names the frames of a file that are to be read, and says which of them are kept.
struct FrameRange {
  std::shared_ptr<io::frames::FrameSource const> source;
  io::frames::Sieve sieve;
  /// Makes it an error if a sample that is used has one of JUNGFRAU's gain bits set.
  bool refuse_switched = false;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  std::int64_t stored_bytes() const { return size() * source->frame_bytes(); }

  /// The feed's Results have the column "frame_number" for the frames that were kept, and count all frames in the sums
  /// "searched", "unwritten", "incomplete" and "zero". With `unpacks`, the backend's kernels undo what compression they
  /// can.
  engine::FrameFeed feed(bool unpacks) const;
};

/// Returns the frames in a batch of about 8 MiB. A smaller one is bound by its launches, and a larger one needs more
/// pinned memory.
std::int64_t usual_batch(std::int64_t frame_bytes);

/// Returns what the user should know about the conversion of frames, which go by the name `where`.
std::vector<std::string> conversion_notices(NumberType stored, std::string const& where);

/// Says in words what is wrong with a sample. The fault's frame must count from the start of the input.
std::string describe_fault(FrameFault const& fault, StoredForm const& form);

}  // namespace thresher::jobs
