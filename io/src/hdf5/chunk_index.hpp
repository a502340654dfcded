#pragma once

#include <thresher/io/hdf5/node.hpp>

#include <atomic>
#include <mutex>
#include <span>

namespace thresher::io::hdf5 {

/// Finds and reads a dataset's chunks as they are stored, from any number of threads. HDF5 does that for the first few,
/// under its lock. Then all chunks are listed once, in 16 bytes each, and read straight from the file.
class ChunkIndex {
 public:
  struct Chunk {
    /// This is its place in the file, or -1 if only HDF5 knows that.
    std::int64_t address = -1;
    /// This is 0 if it was never written.
    std::uint32_t bytes = 0;
    /// This has a bit for each filter that was not applied to it.
    std::uint32_t skipped = 0;
  };

  /// `sides` is the shape of a chunk. `descriptor` is that of the dataset's file, or -1 if that is not a plain file.
  ChunkIndex(Node dataset, std::vector<std::int64_t> sides, int descriptor);

  int descriptor() const { return descriptor_; }
  Chunk find(std::span<hsize_t const> corner) const;
  /// Fills `out`, which has the chunk's size, and completes `chunk.skipped`. Returns HDF5's reason if that fails.
  std::optional<std::string> read(std::span<hsize_t const> corner, Chunk& chunk, std::span<std::byte> out) const;

 private:
  void list() const;
  /// Returns -1 for a corner outside the dataset.
  std::int64_t number_of(hsize_t const* corner) const;

  Node dataset_;
  std::string where_ = dataset_.where();
  std::vector<std::int64_t> shape_ = dataset_.shape();
  std::vector<std::int64_t> sides_;
  int descriptor_;
  std::int64_t count_ = 1;  // of the chunks that the shape has room for

  mutable std::atomic<std::int64_t> asked_ = 0;
  mutable std::once_flag listing_;
  mutable std::vector<Chunk> chunks_;  // or empty, if they cannot be listed
};

}  // namespace thresher::io::hdf5
