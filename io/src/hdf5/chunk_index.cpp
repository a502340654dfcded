#include "hdf5/chunk_index.hpp"

#include <thresher/io/input_file.hpp>

#include <functional>
#include <limits>

namespace thresher::io::hdf5 {
namespace {

using Visit = std::function<bool(hsize_t const* corner, unsigned skipped, haddr_t address, hsize_t bytes)>;

/// Returns false unless `visit` has accepted each stored chunk.
bool each_chunk(hid_t dataset, [[maybe_unused]] hid_t space, Visit visit) {
#if H5_VERSION_GE(1, 14, 0) || (H5_VERS_MINOR == 10 && H5_VERS_RELEASE >= 10)
  auto const call = [](hsize_t const* corner, unsigned skipped, haddr_t address, hsize_t bytes, void* own) {
    return (*static_cast<Visit*>(own))(corner, skipped, address, bytes) ? H5_ITER_CONT : H5_ITER_ERROR;
  };
  return H5Dchunk_iter(dataset, H5P_DEFAULT, call, &visit) >= 0;
#else
  // An older HDF5 walks all earlier chunks to find each one.
  constexpr hsize_t most = 256;
  hsize_t stored = 0;
  if (H5Dget_num_chunks(dataset, space, &stored) < 0 || stored > most) return false;
  std::array<hsize_t, H5S_MAX_RANK> corner{};
  for (hsize_t i = 0; i < stored; ++i) {
    unsigned skipped = 0;
    haddr_t address = 0;
    hsize_t bytes = 0;
    if (H5Dget_chunk_info(dataset, space, i, corner.data(), &skipped, &address, &bytes) < 0 ||
        !visit(corner.data(), skipped, address, bytes)) {
      return false;
    }
  }
  return true;
#endif
}

/// Releases of HDF5 disagree on whether an address counts a user block, and some give wrong corners if the dataset can
/// grow along another axis than the first.
bool is_listed_rightly(hid_t dataset, hid_t space) {
  hsize_t user_block = 1;
  H5Pget_userblock(Handle(H5Fget_create_plist(Handle(H5Iget_file_id(dataset)))), &user_block);
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  std::array<hsize_t, H5S_MAX_RANK> limits{};
  return user_block == 0 && H5Sget_simple_extent_dims(space, sizes.data(), limits.data()) > 0 &&
         std::equal(sizes.begin() + 1, sizes.end(), limits.begin() + 1);
}

}  // namespace

ChunkIndex::ChunkIndex(Node dataset, std::vector<std::int64_t> sides, int descriptor)
    : dataset_(std::move(dataset)), sides_(std::move(sides)), descriptor_(descriptor) {
  for (std::size_t axis = 0; axis < sides_.size(); ++axis) count_ *= (shape_[axis] + sides_[axis] - 1) / sides_[axis];
}

std::int64_t ChunkIndex::number_of(hsize_t const* corner) const {
  std::int64_t number = 0;
  for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
    if (corner[axis] >= static_cast<hsize_t>(shape_[axis])) return -1;
    number = number * ((shape_[axis] + sides_[axis] - 1) / sides_[axis]) +
             static_cast<std::int64_t>(corner[axis]) / sides_[axis];
  }
  return number;
}

void ChunkIndex::list() const {
  Lock const lock;
  Handle const space(check(H5Dget_space(dataset_.id()), where_, unreadable));
  hsize_t stored = 0;
  if (descriptor_ < 0 || !is_listed_rightly(dataset_.id(), space)) return;
  // A shape may promise far more chunks than the file holds.
  if (count_ > 1 << 20 &&
      (H5Dget_num_chunks(dataset_.id(), space, &stored) < 0 || count_ / 4 > static_cast<std::int64_t>(stored)))
    return;
  std::vector<Chunk> chunks(count_);
  auto const note = [&](hsize_t const* corner, unsigned skipped, haddr_t address, hsize_t bytes) {
    if (std::int64_t const number = number_of(corner); number >= 0)
      chunks[number] = {static_cast<std::int64_t>(address), static_cast<std::uint32_t>(bytes), skipped};
    return bytes <= std::numeric_limits<std::uint32_t>::max() && address < haddr_t{1} << 62;
  };
  if (each_chunk(dataset_.id(), space, note)) chunks_ = std::move(chunks);
}

ChunkIndex::Chunk ChunkIndex::find(std::span<hsize_t const> corner) const {
  // Listing a chunk takes a fiftieth of the time that reading one under the lock does. So a few reads list nothing, and
  // a long dataset waits until it is clear that much of it is wanted.
  constexpr std::int64_t few = 16;
  constexpr std::int64_t listed_quickly = 1 << 17;
  if (asked_++ >= std::max(few, (count_ - listed_quickly) / 50)) {
    std::call_once(listing_, [&] { list(); });
    if (!chunks_.empty()) return chunks_.at(number_of(corner.data()));
  }
  Lock const lock;
  hsize_t bytes = 0;
  // HDF5 reports a chunk that does not exist as an error, or as one of no size, depending on its kind of index.
  if (H5Dget_chunk_storage_size(dataset_.id(), corner.data(), &bytes) < 0) return {};
  if (bytes > std::numeric_limits<std::uint32_t>::max())
    throw Error(where_, "has a chunk of more than the limit of 4 GiB");
  return {.bytes = static_cast<std::uint32_t>(bytes)};
}

std::optional<std::string> ChunkIndex::read(std::span<hsize_t const> corner, Chunk& chunk,
                                            std::span<std::byte> out) const {
  if (chunk.address >= 0) {
    read_at(descriptor_, chunk.address, out, where_);
    return std::nullopt;
  }
  Lock const lock;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = out.size();
  herr_t const status = H5Dread_chunk2(dataset_.id(), H5P_DEFAULT, corner.data(), &chunk.skipped, out.data(), &size);
#else
  herr_t const status = H5Dread_chunk(dataset_.id(), H5P_DEFAULT, corner.data(), &chunk.skipped, out.data());
#endif
  return status < 0 ? std::optional(last_error()) : std::nullopt;
}

}  // namespace thresher::io::hdf5
