#include <thresher/io/hdf5/chunked_storage.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/hdf5/virtual_storage.hpp>
#include <thresher/io/input_file.hpp>

#include <fmt/format.h>

namespace thresher::io::hdf5 {
namespace {

class ContiguousStorage : public Storage {
 public:
  ContiguousStorage(Node const& dataset, Delivery const& delivery, int descriptor, haddr_t address)
      : Storage(dataset, delivery, Unwritten::refuse), descriptor_(descriptor), address_(static_cast<off_t>(address)) {}

  void read(std::int64_t first, std::span<std::byte> out) const override {
    read_at(descriptor_, address_ + first * element_bytes(), out, dataset().where());
  }

  std::int64_t grain() const override { return 1; }
  std::string describe() const override { return "contiguous, read on all threads"; }

 private:
  int descriptor_;  // HDF5's own, which the dataset keeps open
  off_t address_;
};

class LibraryStorage : public Storage {
 public:
  LibraryStorage(Node const& dataset, Delivery const& delivery, std::vector<std::filesystem::path> external = {})
      : Storage(dataset, delivery, Unwritten::refuse), external_(std::move(external)) {}

  void read(std::int64_t first, std::span<std::byte> out) const override { read_with_library(first, out); }

  std::string describe() const override { return "read by HDF5 on one thread"; }

  std::vector<std::filesystem::path> files() const override {
    auto all = external_;
    all.push_back(dataset().physical_file());
    return all;
  }

 private:
  std::vector<std::filesystem::path> external_;
};

class EmptyStorage : public Storage {
 public:
  EmptyStorage(Node const& dataset, Delivery const& delivery) : Storage(dataset, delivery, Unwritten::all_ones) {}

  void read(std::int64_t /*first*/, std::span<std::byte> out) const override { fill_unwritten(out, {}); }
  std::string describe() const override { return "never written"; }
};

/// The raw files that hold a dataset's `bytes`. HDF5 would read zeros beyond the end of one.
std::vector<std::filesystem::path> external_files(Node const& dataset, hid_t creation, hsize_t bytes) {
  std::vector<std::filesystem::path> files;
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; ++i) {
    std::array<char, 4096> name{};
    off_t offset = 0;
    hsize_t size = 0;
    check(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &size), dataset.where(), unreadable);
    size = std::min(size, bytes);
    bytes -= size;
    std::error_code error;
    if (std::filesystem::file_size(files.emplace_back(name.data()), error) < offset + size || error) {
      throw Error(dataset.where(), fmt::format("is stored in {}, which is missing or cut short", name.data()));
    }
  }
  return files;
}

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

Storage::Storage(Node dataset, Delivery delivery, Unwritten unwritten)
    : dataset_(std::move(dataset)),
      delivery_(std::move(delivery)),
      unwritten_(unwritten),
      shape_(Triple::of(dataset_.shape(), 1)) {}

std::unique_ptr<Storage> Storage::open(Node const& dataset, Delivery const& delivery, Unwritten unwritten, int depth) {
  Lock const lock;
  auto const shape = dataset.shape();
  double elements = 1;
  for (std::int64_t const size : shape) elements *= size < 0 ? 0x1p63 : static_cast<double>(size);
  if (elements > max_size) throw Error(dataset.where(), "declares more than the limit of 2^48 values");
  if (shape.empty() || shape.size() > 3) throw Error(dataset.where(), fmt::format("has {} dimensions", shape.size()));

  Handle const creation(check(H5Dget_create_plist(dataset.id()), dataset.where(), unreadable));
  H5D_layout_t const layout = H5Pget_layout(creation);
  if (layout == H5D_CHUNKED) return std::make_unique<ChunkedStorage>(dataset, delivery, unwritten, creation);
  if (layout == H5D_VIRTUAL) return std::make_unique<VirtualStorage>(dataset, delivery, unwritten, creation, depth);
  if (layout != H5D_CONTIGUOUS || elements == 0) return std::make_unique<LibraryStorage>(dataset, delivery);

  hsize_t const bytes = static_cast<hsize_t>(elements) * H5Tget_size(Handle(H5Dget_type(dataset.id())));
  if (H5Pget_external_count(creation) > 0) {
    return std::make_unique<LibraryStorage>(dataset, delivery, external_files(dataset, creation, bytes));
  }
  hsize_t const stored = H5Dget_storage_size(dataset.id());
  if (stored == 0 && unwritten == Unwritten::all_ones) return std::make_unique<EmptyStorage>(dataset, delivery);
  if (stored == 0 && !has_own_fill_value(creation)) throw Error(dataset.where(), "was created but never written");
  if (int const descriptor = descriptor_of(dataset); stored > 0 && delivery.as_stored && descriptor >= 0) {
    if (stored < bytes) throw Error(dataset.where(), "is damaged: its shape exceeds its data");
    // This address counts from the start of the file, any user block included.
    return std::make_unique<ContiguousStorage>(dataset, delivery, descriptor, H5Dget_offset(dataset.id()));
  }
  return std::make_unique<LibraryStorage>(dataset, delivery);
}

void Storage::fill_unwritten(std::span<std::byte> out, std::string const& refusal) const {
  if (unwritten_ == Unwritten::refuse) throw Error(dataset_.where(), refusal);
  std::ranges::fill(out, std::byte{0xFF});
}

void Storage::read_with_library(std::int64_t first, std::span<std::byte> out) const {
  Lock const lock;
  std::string const where = dataset_.where();
  std::int64_t const slices = std::ssize(out) / element_bytes() / shape_.per_slice();
  auto const start = as_dimensions({first / shape_.per_slice(), 0, 0});
  auto const count = as_dimensions({slices, shape_.row, shape_.column});
  Handle const selection(check(H5Dget_space(dataset_.id()), where, unreadable));
  Handle const memory(H5Screate_simple(H5Sget_simple_extent_ndims(selection), count.data(), nullptr));
  check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), where,
        unreadable);
  check(H5Dread(dataset_.id(), delivery_.memory_type, memory, selection, H5P_DEFAULT, out.data()), where, unreadable);
}

}  // namespace thresher::io::hdf5
