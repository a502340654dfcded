#pragma once

#include "codecs/filters.hpp"

#include <thresher/io/hdf5/storage.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace thresher::io::hdf5 {

/// Fetches stored chunks under HDF5's lock, and decodes them outside it where `can_decode` allows. A slab is the chunks
/// that lie side by side, and so make up one stretch of the dataset between them.
class ChunkedStorage : public Storage {
 public:
  ChunkedStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten, hid_t creation_properties);

  std::string describe() const override;

 private:
  /// Holds a slab that several reads divide between them, and that the first to come decodes.
  struct SharedSlab {
    std::mutex mutex;
    std::vector<std::byte> bytes;
    Holes holes;
    std::int64_t taken = 0;  // guarded by `shared_mutex_`
  };

  void fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const override;
  Stretch slab_at(std::int64_t position) const;
  /// `out` has room for a whole slab, even where the dataset ends within this one.
  void read_slab(Stretch slab, std::span<std::byte> out, Holes& holes) const;
  /// Returns false if it was never written.
  bool read_chunk(std::vector<hsize_t> const& corner, Stretch slab, std::span<std::byte> out) const;
  /// Calls `visit` with the place in the chunk, and the places in the slab, of each of the chunk's rows.
  template <class Visit>
  void each_row(std::vector<hsize_t> const& corner, Visit const& visit, std::size_t axis, std::int64_t in_chunk = 0,
                std::int64_t in_slab = 0) const;
  void read_part(Stretch slab, Stretch part, std::span<std::byte> out, Holes& holes) const;
  std::shared_ptr<SharedSlab> share(Stretch slab, std::int64_t elements) const;
  std::string name_of(Stretch slab) const;

  std::vector<std::int64_t> chunk_;  // its shape
  std::size_t axis_ = 0;             // along which slabs follow each other
  std::int64_t chunk_size_ = 1;
  std::int64_t slab_size_ = 0;
  std::vector<codecs::Filter> filters_;
  bool decoded_here_ = false;
  bool has_fill_value_;

  mutable std::mutex shared_mutex_;
  mutable std::map<std::int64_t, std::shared_ptr<SharedSlab>> shared_;
};

}  // namespace thresher::io::hdf5
