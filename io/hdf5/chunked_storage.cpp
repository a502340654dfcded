#include <thresher/io/hdf5/chunked_storage.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::io::hdf5 {
namespace {

std::vector<Filter> filters_of(hid_t creation, std::string const& where) {
  constexpr std::size_t max_parameters = 16;
  std::vector<Filter> filters(check(H5Pget_nfilters(creation), where, unreadable));
  for (unsigned i = 0; i < filters.size(); ++i) {
    std::size_t count = max_parameters;
    auto& parameters = filters[i].parameters;
    parameters.resize(count);
    filters[i].id =
        check(H5Pget_filter2(creation, i, nullptr, &count, parameters.data(), 0, nullptr, nullptr), where, unreadable);
    parameters.resize(std::min(count, max_parameters));
  }
  return filters;
}

herr_t read_chunk(hid_t dataset, hsize_t const* position, std::uint32_t& skipped, std::span<std::byte> out) {
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = out.size();
  return H5Dread_chunk2(dataset, H5P_DEFAULT, position, &skipped, out.data(), &size);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, position, &skipped, out.data());
#endif
}

}  // namespace

ChunkedStorage::ChunkedStorage(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                               hid_t creation_properties)
    : Storage(dataset, delivery, unwritten),
      size_(shape().slice * shape().per_slice()),
      has_fill_value_(has_own_fill_value(creation_properties)) {
  Lock const lock;
  std::string const where = dataset.where();
  std::array<hsize_t, 3> tile{1, 1, 1};
  unsigned options = 0;
  check(H5Pget_chunk(creation_properties, tile.size(), tile.data()), where, unreadable);
  check(H5Pget_chunk_opts(creation_properties, &options), where, unreadable);
  tile_ = Triple::of(tile, 1);
  if (std::ranges::count(tile, 0) > 0) throw Error(where, "is damaged: its chunks have no size");
  if (static_cast<double>(tile_.slice) * static_cast<double>(std::max(tile_.per_slice(), shape().per_slice())) >
      0x1p32) {
    throw Error(where, "has chunks that span more than the limit of 2^32 values; store it with smaller ones");
  }
  chunk_size_ = tile_.slice * shape().per_slice();
  filters_ = filters_of(creation_properties, where);
  decoded_here_ = delivery.as_stored && can_decode(filters_) && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) == 0;
  if (decoded_here_) return;
  for (Filter const& filter : filters_) {
    if (H5Zfilter_avail(filter.id) > 0) continue;
    throw Error(
        where, fmt::format("needs the HDF5 plugin for {}, which is not installed: {}", filter.name(), filter.remedy()));
  }
}

std::string ChunkedStorage::describe() const {
  std::string text = fmt::format("chunks of {}", tile_.slice);
  if (shape().per_slice() > 1) text += fmt::format(" x {} x {}", tile_.row, tile_.column);
  for (Filter const& filter : filters_) text += ", " + filter.name();
  if (!decoded_here_) return text + ", decoded by HDF5 on one thread";
  return text + (filters_.empty() ? ", read on one thread" : ", decoded on all threads");
}

void ChunkedStorage::read(std::int64_t first, std::span<std::byte> out) const {
  // Last chunk first: neighbouring reads then start on different chunks, instead of queueing for the one they share.
  while (!out.empty()) {
    std::int64_t const end = first + std::ssize(out) / element_bytes();
    std::int64_t const chunk = (end - 1) / chunk_size_;
    std::int64_t const begin = std::max(first, chunk * chunk_size_);
    auto const part = out.subspan((begin - first) * element_bytes());
    if (end - begin == chunk_size_) {
      read_whole(chunk, part);
    } else {
      read_part(chunk, begin - chunk * chunk_size_, part);
    }
    out = out.first(out.size() - part.size());
  }
}

void ChunkedStorage::read_whole(std::int64_t chunk, std::span<std::byte> out) const {
  bool const is_one_tile = tile_.row == shape().row && tile_.column == shape().column;
  std::vector<std::byte> spare(is_one_tile ? 0 : tile_.slice * tile_.per_slice() * element_bytes());
  auto const present = out.first(elements_in(chunk) * element_bytes());
  for (std::int64_t row = 0; row < shape().row; row += tile_.row) {
    for (std::int64_t column = 0; column < shape().column; column += tile_.column) {
      if (!read_tile({chunk * tile_.slice, row, column}, is_one_tile ? out : spare)) {
        if (unwritten() == Unwritten::refuse && has_fill_value_) return read_with_library(chunk * chunk_size_, present);
        return fill_unwritten(present, name_of(chunk) + " was never written, or is lost");
      }
      if (is_one_tile || !decoded_here_) continue;
      Triple const size{tile_.slice, std::min(tile_.row, shape().row - row),
                        std::min(tile_.column, shape().column - column)};
      copy_box(size, element_bytes(), spare.data(), {tile_, {}}, out.data(), {shape(), {0, row, column}});
    }
  }
  if (!decoded_here_) read_with_library(chunk * chunk_size_, present);
}

bool ChunkedStorage::read_tile(Triple start, std::span<std::byte> out) const {
  auto const fault = [&](std::string const& cause) {
    return Error(dataset().where(), name_of(start.slice / tile_.slice) + cause);
  };
  auto const position = as_dimensions(start);
  std::unique_ptr<std::byte[]> stored;
  hsize_t stored_bytes = 0;
  std::uint32_t skipped = 0;
  {
    Lock const lock;
    // HDF5 reports a chunk that does not exist as an error, or as one of no size, depending on the index.
    if (H5Dget_chunk_storage_size(dataset().id(), position.data(), &stored_bytes) < 0 || stored_bytes == 0)
      return false;
    if (!decoded_here_) return true;
    if (filters_.empty() ? stored_bytes != out.size() : stored_bytes > 2 * out.size() + 4096) {
      throw fault(" is damaged: its size is wrong");
    }
    if (!filters_.empty()) stored = std::make_unique_for_overwrite<std::byte[]>(stored_bytes);
    if (read_chunk(dataset().id(), position.data(), skipped, {stored ? stored.get() : out.data(), stored_bytes}) < 0) {
      throw fault(" cannot be read: " + last_error());
    }
  }
  try {
    if (stored) decode(filters_, skipped, {stored.get(), stored_bytes}, out);
  } catch (std::runtime_error const& damage) {
    throw fault(std::string(" is damaged: ") + damage.what());
  }
  return true;
}

void ChunkedStorage::read_part(std::int64_t chunk, std::int64_t skip, std::span<std::byte> out) const {
  auto const shared = share(chunk, std::ssize(out) / element_bytes());
  {
    std::scoped_lock const lock(shared->mutex);
    if (shared->bytes.empty()) {
      std::vector<std::byte> bytes(chunk_size_ * element_bytes());
      read_whole(chunk, bytes);
      shared->bytes = std::move(bytes);
    }
  }
  std::copy_n(shared->bytes.begin() + skip * element_bytes(), out.size(), out.begin());
}

std::shared_ptr<ChunkedStorage::SharedChunk> ChunkedStorage::share(std::int64_t chunk, std::int64_t elements) const {
  // A stream takes each element once, so a chunk is dropped when all of it is taken. The cap is for other patterns.
  constexpr std::size_t max_shared = 64;
  std::scoped_lock const lock(shared_mutex_);
  if (shared_.size() >= max_shared && !shared_.contains(chunk)) shared_.erase(shared_.begin());
  auto& entry = shared_[chunk];
  if (!entry) entry = std::make_shared<SharedChunk>();
  auto result = entry;
  result->taken += elements;
  if (result->taken >= elements_in(chunk)) shared_.erase(chunk);
  return result;
}

std::int64_t ChunkedStorage::elements_in(std::int64_t chunk) const {
  return std::min(chunk_size_, size_ - chunk * chunk_size_);
}

std::string ChunkedStorage::name_of(std::int64_t chunk) const {
  std::int64_t const first = chunk * tile_.slice;
  return fmt::format("the chunk with {} {} to {}", shape().per_slice() > 1 ? "frames" : "values", first,
                     std::min(first + tile_.slice, shape().slice) - 1);
}

}  // namespace thresher::io::hdf5
