#pragma once

// A reader leaves a batch of frames much as the file stores them, and kernels do the rest. These types tell the kernels
// what the reader has left. All places count bytes from the start of the batch.

#include <cstdint>

namespace thresher {

/// Describes one block of bitshuffled numbers that LZ4 has compressed. A block of fewer than eight numbers is stored as
/// it is.
struct PackedBlock {
  static constexpr int max_bytes = 32768;

  std::int64_t from;
  /// This is its place among the unpacked frames.
  std::int64_t to;
  std::int32_t stored_bytes;
  std::int32_t bytes;
};

/// Says what lies in a batch. It begins with the frames, or with their packed blocks.
struct StoredBatch {
  std::int64_t frames = 0;
  /// This is where the batch ends.
  std::int64_t bytes = 0;
  /// If the frames are packed, a table of so many PackedBlocks lies at `blocks_at`. None unpacks to more than
  /// `largest_block`.
  std::int64_t blocks = 0;
  std::int64_t blocks_at = 0;
  std::int32_t largest_block = 0;
  /// Unless this is 0, a bit for each sample lies there, lowest first, which is set if the sample never arrived.
  std::int64_t absent_at = 0;
};

}  // namespace thresher
