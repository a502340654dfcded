#include <thresher/io/hdf5/chunked_storage.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::io::hdf5 {
namespace {

constexpr char const* unreadable = "cannot be read";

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

}  // namespace

ChunkedStorage::ChunkedStorage(Node const& dataset, Delivery const& delivery, hid_t creation_properties)
    : Storage(dataset, delivery),
      size_(dataset.shape().front()),
      has_fill_value_(has_own_fill_value(creation_properties)) {
  Lock const lock;
  std::string const where = dataset.where();
  hsize_t chunk_size = 0;
  unsigned options = 0;
  check(H5Pget_chunk(creation_properties, 1, &chunk_size), where, unreadable);
  check(H5Pget_chunk_opts(creation_properties, &options), where, unreadable);
  chunk_size_ = static_cast<std::int64_t>(chunk_size);
  if (chunk_size_ <= 0) throw Error(where, "is damaged: its chunks have no size");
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
  std::string text = fmt::format("chunks of {}", chunk_size_);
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
  auto const start = static_cast<hsize_t>(chunk * chunk_size_);
  std::unique_ptr<std::byte[]> stored;
  hsize_t stored_bytes = 0;
  std::uint32_t skipped = 0;
  {
    Lock const lock;
    // HDF5 reports a chunk that does not exist as an error, or as one of no size, depending on the index.
    bool const written = H5Dget_chunk_storage_size(dataset().id(), &start, &stored_bytes) >= 0 && stored_bytes > 0;
    if (!written && !has_fill_value_) throw Error(dataset().where(), name_of(chunk) + " was never written, or is lost");
    if (!written || !decoded_here_) {
      return read_with_library(chunk * chunk_size_, out.first(elements_in(chunk) * element_bytes()));
    }
    if (filters_.empty() ? stored_bytes != out.size() : stored_bytes > 2 * out.size() + 4096) {
      throw Error(dataset().where(), name_of(chunk) + " is damaged: its size is wrong");
    }
    if (!filters_.empty()) stored = std::make_unique_for_overwrite<std::byte[]>(stored_bytes);
    if (H5Dread_chunk(dataset().id(), H5P_DEFAULT, &start, &skipped, stored ? stored.get() : out.data()) < 0) {
      throw Error(dataset().where(), name_of(chunk) + " cannot be read: " + last_error());
    }
  }
  try {
    if (stored) decode(filters_, skipped, {stored.get(), stored_bytes}, out);
  } catch (std::runtime_error const& fault) {
    throw Error(dataset().where(), name_of(chunk) + " is damaged: " + fault.what());
  }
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
  return fmt::format("the chunk with values {} to {}", chunk * chunk_size_,
                     chunk * chunk_size_ + elements_in(chunk) - 1);
}

}  // namespace thresher::io::hdf5
