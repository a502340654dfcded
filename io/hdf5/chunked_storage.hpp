#pragma once

#include <thresher/io/hdf5/filters.hpp>
#include <thresher/io/hdf5/storage.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace thresher::io::hdf5 {

/// Fetches stored chunks under HDF5's lock, and decodes them outside it where `can_decode` allows. Below, a chunk is
/// whole slices, and a tile is one of the stored chunks that lie side by side in it.
class ChunkedStorage : public Storage {
 public:
  ChunkedStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten, hid_t creation_properties);

  void read(std::int64_t first, std::span<std::byte> out) const override;
  std::string describe() const override;

 private:
  /// A chunk that several reads divide between them, and that the first to come decodes.
  struct SharedChunk {
    std::mutex mutex;
    std::vector<std::byte> bytes;
    std::int64_t taken = 0;  // guarded by `shared_mutex_`
  };

  void read_whole(std::int64_t chunk, std::span<std::byte> out) const;
  /// Returns false if it was never written.
  bool read_tile(Triple start, std::span<std::byte> out) const;
  void read_part(std::int64_t chunk, std::int64_t skip, std::span<std::byte> out) const;
  std::shared_ptr<SharedChunk> share(std::int64_t chunk, std::int64_t elements) const;
  std::int64_t elements_in(std::int64_t chunk) const;
  std::string name_of(std::int64_t chunk) const;

  std::int64_t size_;
  Triple tile_;
  std::int64_t chunk_size_ = 0;
  std::vector<Filter> filters_;
  bool decoded_here_ = false;
  bool has_fill_value_;

  mutable std::mutex shared_mutex_;
  mutable std::map<std::int64_t, std::shared_ptr<SharedChunk>> shared_;
};

}  // namespace thresher::io::hdf5
