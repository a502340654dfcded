#include "hdf5/layouts.hpp"

#include <thresher/io/input_file.hpp>

#include <fmt/format.h>
#include <sys/uio.h>

#include <climits>
#include <numeric>

namespace thresher::io::hdf5 {
namespace {

/// Reads a contiguous dataset straight from its file, without HDF5's lock.
class ContiguousStorage : public Storage {
 public:
  ContiguousStorage(Node const& dataset, Delivery const& delivery, int descriptor, haddr_t address)
      : Storage(dataset, delivery, Unwritten::refuse), descriptor_(descriptor), address_(static_cast<off_t>(address)) {}

  std::int64_t grain() const override { return 1; }
  std::string describe() const override { return "contiguous, read on all threads"; }

 private:
  void fetch(std::int64_t first, std::span<std::byte> out, Holes& /*holes*/) const override {
    read_at(descriptor_, address_ + first * element_bytes(), out, dataset().where());
  }

  Extent extent_from(std::int64_t first) const override {
    return {descriptor_, address_ + first * element_bytes(), size() - first};
  }

  int descriptor_;  // HDF5's own, which the dataset keeps open
  off_t address_;
};

/// Leaves the reading to HDF5, on one thread at a time.
class LibraryStorage : public Storage {
 public:
  LibraryStorage(Node const& dataset, Delivery const& delivery, std::vector<std::filesystem::path> external = {})
      : Storage(dataset, delivery, Unwritten::refuse), external_(std::move(external)) {}

  std::string describe() const override { return "read by HDF5 on one thread"; }

  std::vector<std::filesystem::path> files() const override {
    auto all = external_;
    all.push_back(dataset().physical_file());
    return all;
  }

 private:
  void fetch(std::int64_t first, std::span<std::byte> out, Holes& /*holes*/) const override {
    read_with_library(first, out);
  }

  std::vector<std::filesystem::path> external_;
};

/// Stands for a dataset that was never written.
class EmptyStorage : public Storage {
 public:
  EmptyStorage(Node const& dataset, Delivery const& delivery) : Storage(dataset, delivery, Unwritten::all_ones) {}

  std::string describe() const override { return "never written"; }

 private:
  void fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const override {
    std::ranges::fill(out, std::byte{0xFF});
    holes.lost.push_back({first, first + std::ssize(out) / element_bytes()});
  }
};

/// Lists the raw files that hold a dataset's `bytes`. HDF5 would read zeros beyond the end of one.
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

}  // namespace

int descriptor_of(Node const& dataset) {
  Handle const file(check(H5Iget_file_id(dataset.id()), dataset.where(), unreadable));
  Handle const access(check(H5Fget_access_plist(file), dataset.where(), unreadable));
  if (H5Pget_driver(access) != H5FD_SEC2) return -1;
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(file, access, &descriptor), dataset.where(), unreadable);
  return *static_cast<int*>(descriptor);
}

std::int64_t count_elements(std::vector<std::int64_t> const& shape, std::string const& where) {
  // A dimension of 0 must not hide the others, whose product is used too.
  double elements = 1;
  for (std::int64_t const size : shape) elements *= size < 0 ? 0x1p63 : std::max(static_cast<double>(size), 1.0);
  if (elements > Storage::max_size) throw Error(where, "declares more than the limit of 2^48 values");
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::int64_t>(elements);
}

bool has_own_fill_value(hid_t creation_properties) {
  Lock const lock;
  H5D_fill_value_t status = H5D_FILL_VALUE_ERROR;
  H5Pfill_value_defined(creation_properties, &status);
  return status == H5D_FILL_VALUE_USER_DEFINED;
}

Storage::Storage(Node dataset, Delivery delivery, Unwritten unwritten)
    : dataset_(std::move(dataset)), delivery_(std::move(delivery)), unwritten_(unwritten), shape_(dataset_.shape()) {}

std::unique_ptr<Storage> Storage::open(Node const& dataset, Delivery const& delivery, Unwritten unwritten, int depth) {
  Lock const lock;
  Handle const creation(check(H5Dget_create_plist(dataset.id()), dataset.where(), unreadable));
  auto storage = for_layout(dataset, delivery, unwritten, creation, depth);
  if (unwritten == Unwritten::all_ones && storage->shape_.size() >= 3 && has_own_fill_value(creation) &&
      H5Pget_layout(creation) != H5D_VIRTUAL) {
    std::vector<std::byte> fill(H5Tget_size(delivery.memory_type));
    check(H5Pget_fill_value(creation, delivery.memory_type, fill.data()), dataset.where(), unreadable);
    // A detector that counts photons does measure frames that are all 0.
    if (fill != std::vector<std::byte>(fill.size())) storage->fill_ = std::move(fill);
  }
  return storage;
}

std::unique_ptr<Storage> Storage::for_layout(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                             hid_t creation, int depth) {
  auto const shape = dataset.shape();
  std::int64_t const elements = count_elements(shape, dataset.where());
  if (shape.empty()) throw Error(dataset.where(), "has 0 dimensions");

  H5D_layout_t const layout = H5Pget_layout(creation);
  if (layout == H5D_CHUNKED) return open_chunked(dataset, delivery, unwritten, creation);
  if (layout == H5D_VIRTUAL) return open_virtual(dataset, delivery, unwritten, creation, depth);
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

Holes Storage::read_with_holes(std::int64_t first, std::span<std::byte> out) const {
  Holes holes;
  if (!out.empty()) fetch(first, out, holes);
  if (!out.empty() && !fill_.empty()) note_filled_frames(first, out, holes);
  return {merged(std::move(holes.lost)), merged(std::move(holes.gaps))};
}

bool Storage::scatter(std::int64_t first, std::span<std::span<std::byte> const> parts) const {
  std::vector<iovec> targets;
  std::span<std::byte> rest;  // of a part that the last extent has not filled
  while (!parts.empty() || !rest.empty()) {
    Extent const extent = first < size() ? extent_from(first) : Extent{};
    if (extent.elements == 0) return false;
    std::int64_t const most = std::min<std::int64_t>(extent.elements, 1 << 26) * element_bytes();
    std::int64_t bytes = 0;
    for (targets.clear(); bytes < most && targets.size() < IOV_MAX && !(parts.empty() && rest.empty());) {
      if (rest.empty()) rest = std::exchange(parts, parts.subspan(1)).front();
      std::int64_t const own = std::min(std::ssize(rest), most - bytes);
      targets.push_back({std::exchange(rest, rest.subspan(own)).data(), static_cast<std::size_t>(own)});
      bytes += own;
    }
    if (::preadv(extent.descriptor, targets.data(), static_cast<int>(targets.size()), extent.address) != bytes)
      return false;
    for (iovec const& target : targets) {
      std::span const elements(static_cast<std::byte const*>(target.iov_base), target.iov_len);
      if (!fill_.empty() && starts_a_filled_frame(first, elements)) return false;
      first += std::ssize(elements) / element_bytes();
    }
  }
  return true;
}

/// Says whether the first of these elements has the fill value, or the first of any frame among them.
bool Storage::starts_a_filled_frame(std::int64_t first, std::span<std::byte const> elements) const {
  std::int64_t const frame = elements_from(shape_.size() - 2);
  for (std::int64_t i = 0; i * element_bytes() < std::ssize(elements); i += frame - (first + i) % frame) {
    if (std::ranges::equal(bytes_of(elements, {i, i + 1}, element_bytes()), fill_)) return true;
  }
  return false;
}

/// HDF5 does not record what was written within a chunk or a contiguous dataset, but the rest keeps the fill value.
void Storage::note_filled_frames(std::int64_t first, std::span<std::byte const> elements, Holes& holes) const {
  constexpr std::int64_t least_elements = 8;  // Fewer may have that value by chance.
  std::int64_t const frame = elements_from(shape_.size() - 2);
  std::int64_t const end = first + std::ssize(elements) / element_bytes();
  for (std::int64_t begin = first / frame * frame; begin < end; begin += frame) {
    Stretch const own{std::max(begin, first), std::min(begin + frame, end)};
    auto const bytes = bytes_of(elements, {own.begin - first, own.end - first}, element_bytes());
    // The first element is the fill value, and each of the others equals the one before it.
    if (own.size() >= least_elements && std::ranges::equal(bytes.first(element_bytes()), fill_) &&
        std::equal(bytes.begin() + element_bytes(), bytes.end(), bytes.begin())) {
      holes.lost.push_back(own);
    }
  }
}

std::int64_t Storage::elements_from(std::size_t axis) const {
  auto const rest = std::span(shape_).subspan(axis);
  return std::reduce(rest.begin(), rest.end(), std::int64_t{1}, std::multiplies{});
}

std::vector<hsize_t> Storage::coordinates_of(std::int64_t position) const {
  std::vector<hsize_t> coordinates(shape_.size());
  for (std::size_t d = shape_.size(); d-- > 0; position /= shape_[d]) coordinates[d] = position % shape_[d];
  return coordinates;
}

void Storage::read_with_library(std::int64_t first, std::span<std::byte> out) const {
  Lock const lock;
  std::string const where = dataset_.where();
  Handle const selection(check(H5Dget_space(dataset_.id()), where, unreadable));
  std::size_t const axis = slice_axis();
  std::int64_t const slice = elements_from(axis + 1);
  std::vector<hsize_t> count(shape_.begin(), shape_.end());
  std::fill_n(count.begin(), axis, 1);
  while (!out.empty()) {
    auto const start = coordinates_of(first);
    std::int64_t const slices =
        std::min(std::ssize(out) / element_bytes() / slice, shape_[axis] - static_cast<std::int64_t>(start[axis]));
    if (slices == 0) throw std::logic_error(where + " is read in pieces smaller than its grain");
    count[axis] = slices;
    Handle const memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
    check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), where,
          unreadable);
    check(H5Dread(dataset_.id(), delivery_.memory_type, memory, selection, H5P_DEFAULT, out.data()), where, unreadable);
    first += slices * slice;
    out = out.subspan(slices * slice * element_bytes());
  }
}

}  // namespace thresher::io::hdf5
