#pragma once

#include <thresher/core/stored_batch.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace thresher::io {

/// Collects chunks that bitshuffle and LZ4 have compressed, as a batch that the device unpacks. Each chunk is one
/// frame.
class BlockPacker {
 public:
  /// The buffer must be aligned to 8 bytes.
  explicit BlockPacker(std::span<std::byte> buffer) : buffer_(buffer) {}

  /// Returns the place for the next chunk, which is empty if that does not fit.
  std::span<std::byte> room(std::size_t stored_bytes) const;

  /// Takes the chunk that has been put there, and that unpacks to `bytes` in numbers of `width`. Returns false if the
  /// host must look at it instead: it is damaged, its blocks are too large, or it may hold a single value throughout,
  /// as a frame does that never arrived.
  bool add(std::size_t stored_bytes, std::size_t width, std::size_t bytes);

  /// Puts the table of blocks behind the chunks.
  StoredBatch finish(std::int64_t frames);

 private:
  std::size_t table_at() const { return (used_ + 7) / 8 * 8; }

  std::span<std::byte> buffer_;
  std::size_t used_ = 0;
  std::int64_t unpacked_ = 0;
  std::vector<PackedBlock> blocks_;
};

}  // namespace thresher::io
