#pragma once

#include <thresher/io/frames/frame_file.hpp>
#include <thresher/io/frames/raw_master.hpp>

namespace thresher::io::frames {

struct ReadSettings {
  /// Must lie within the frame.
  Rectangle region;
  bool keep_incomplete = false;
  /// Makes a sample with a gain bit set an error.
  bool refuse_switched = false;
  /// Empty, or not 0 for each sample of the region that this does not hold for.
  std::span<std::uint8_t const> mask{};
};

struct FramesRead {
  /// Of the frames that were kept.
  std::vector<std::int64_t> numbers;
  std::int64_t unwritten = 0;
  std::int64_t incomplete = 0;
  /// Kept, though they may be what HDF5 gives for frames that were never written.
  std::int64_t zero = 0;
};

/// uint16, uint32 or float32: what frames of `stored` are read as.
NumberType working_type(NumberType stored);

/// Reads `count` frames from `first` on, cuts out the region, converts them to the working type, and puts those that
/// are fit to search at the start of `out`.
FramesRead read_frames(FrameFile const& file, ReadSettings const& settings, std::int64_t first, std::int64_t count,
                       std::span<std::byte> out);

}  // namespace thresher::io::frames
