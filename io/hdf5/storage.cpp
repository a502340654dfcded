#include <thresher/io/hdf5/chunked_storage.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/hdf5/virtual_sources.hpp>

#include <unistd.h>

namespace thresher::io::hdf5 {
namespace {

constexpr char const* unreadable = "cannot be read";

class ContiguousStorage : public Storage {
 public:
  ContiguousStorage(Node const& dataset, Delivery const& delivery, int descriptor, haddr_t address)
      : Storage(dataset, delivery), descriptor_(descriptor), address_(static_cast<off_t>(address)) {}

  void read(std::int64_t first, std::span<std::byte> out) const override {
    off_t position = address_ + first * element_bytes();
    while (!out.empty()) {
      ssize_t const got = ::pread(descriptor_, out.data(), out.size(), position);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) throw Error(dataset().where(), "cannot be read: " + errno_text());
      if (got == 0) throw Error(dataset().where(), "the file is truncated: it ends inside this dataset");
      position += got;
      out = out.subspan(got);
    }
  }

  std::string describe() const override { return "contiguous, read on all threads"; }

 private:
  int descriptor_;  // HDF5's own, which the dataset keeps open
  off_t address_;
};

class LibraryStorage : public Storage {
 public:
  LibraryStorage(Node const& dataset, Delivery const& delivery, std::vector<std::filesystem::path> sources = {})
      : Storage(dataset, delivery), sources_(std::move(sources)) {}

  void read(std::int64_t first, std::span<std::byte> out) const override { read_with_library(first, out); }

  std::string describe() const override {
    return (sources_.empty() ? "" : "virtual, ") + std::string("read by HDF5 on one thread");
  }

  std::vector<std::filesystem::path> files() const override {
    auto all = sources_;
    all.push_back(dataset().physical_file());
    return all;
  }

 private:
  std::vector<std::filesystem::path> sources_;
};

/// The descriptor of the dataset's file, or -1 if that is not a plain file.
int descriptor_of(Node const& dataset) {
  Handle const file(check(H5Iget_file_id(dataset.id()), dataset.where(), unreadable));
  Handle const access(check(H5Fget_access_plist(file), dataset.where(), unreadable));
  if (H5Pget_driver(access) != H5FD_SEC2) return -1;
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(file, access, &descriptor), dataset.where(), unreadable);
  return *static_cast<int*>(descriptor);
}

}  // namespace

bool has_own_fill_value(hid_t creation_properties) {
  Lock const lock;
  H5D_fill_value_t status = H5D_FILL_VALUE_ERROR;
  H5Pfill_value_defined(creation_properties, &status);
  return status == H5D_FILL_VALUE_USER_DEFINED;
}

std::unique_ptr<Storage> Storage::open(Node const& dataset, Delivery const& delivery) {
  Lock const lock;
  Handle const creation(check(H5Dget_create_plist(dataset.id()), dataset.where(), unreadable));
  H5D_layout_t const layout = H5Pget_layout(creation);
  if (layout == H5D_CHUNKED) return std::make_unique<ChunkedStorage>(dataset, delivery, creation);
  if (layout == H5D_VIRTUAL) return std::make_unique<LibraryStorage>(dataset, delivery, virtual_sources(dataset));

  std::int64_t const size = dataset.shape().front();
  if (layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 && size > 0) {
    hsize_t const stored = H5Dget_storage_size(dataset.id());
    if (stored == 0 && !has_own_fill_value(creation)) throw Error(dataset.where(), "was created but never written");
    if (int const descriptor = descriptor_of(dataset); stored > 0 && delivery.as_stored && descriptor >= 0) {
      if (stored < size * delivery.type.bytes) throw Error(dataset.where(), "is damaged: its shape exceeds its data");
      // This address counts from the start of the file, any user block included.
      return std::make_unique<ContiguousStorage>(dataset, delivery, descriptor, H5Dget_offset(dataset.id()));
    }
  }
  return std::make_unique<LibraryStorage>(dataset, delivery);
}

void Storage::read_with_library(std::int64_t first, std::span<std::byte> out) const {
  Lock const lock;
  std::string const where = dataset_.where();
  auto const start = static_cast<hsize_t>(first);
  hsize_t const count = out.size() / delivery_.type.bytes;
  Handle const memory(H5Screate_simple(1, &count, nullptr));
  Handle const selection(check(H5Dget_space(dataset_.id()), where, unreadable));
  check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, &start, nullptr, &count, nullptr), where, unreadable);
  check(H5Dread(dataset_.id(), delivery_.memory_type, memory, selection, H5P_DEFAULT, out.data()), where, unreadable);
}

}  // namespace thresher::io::hdf5
