#include <thresher/io/hdf5/types.hpp>
#include <thresher/io/hdf5/writer.hpp>

#include <algorithm>

namespace thresher::io::hdf5 {
namespace {

constexpr std::size_t chunk_bytes = 1 << 19;

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

Handle line_of(hsize_t size) { return Handle(H5Screate_simple(1, &size, nullptr)); }

}  // namespace

template <class T>
T Writer::checked(T result) const {
  return check(result, name_, "cannot be written");
}

Writer::Writer(OutputFile const& output) : name_(output.path()) {
  Lock const lock;
  file_ = Handle(checked(H5Fcreate(output.temporary().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)));
  make_parents_ = Handle(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(make_parents_, 1);
}

void Writer::group(std::string const& path) {
  Lock const lock;
  Handle const made(checked(H5Gcreate2(file_, path.c_str(), make_parents_, H5P_DEFAULT, H5P_DEFAULT)));
}

void Writer::attribute(std::string const& path, char const* name,
                       std::variant<std::int64_t, double, std::string> const& value) {
  Lock const lock;
  auto const put = [&](hid_t type, void const* data) {
    Handle const scalar(H5Screate(H5S_SCALAR));
    Handle const made(
        checked(H5Acreate_by_name(file_, path.c_str(), name, type, scalar, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    checked(H5Awrite(made, type, data));
  };
  if (auto const* const integer = std::get_if<std::int64_t>(&value)) return put(H5T_NATIVE_INT64, integer);
  if (auto const* const real = std::get_if<double>(&value)) return put(H5T_NATIVE_DOUBLE, real);
  char const* const text = std::get<std::string>(value).c_str();
  put(text_type(), static_cast<void const*>(&text));
}

void Writer::texts(std::string const& path, std::span<std::string const> values) {
  Lock const lock;
  std::vector<char const*> pointers(values.size());
  std::ranges::transform(values, pointers.begin(), &std::string::c_str);
  Handle const type = text_type();
  create(path, type, line_of(values.size()), H5P_DEFAULT);
  checked(H5Dwrite(datasets_.at(path), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(pointers.data())));
}

void Writer::create(std::string const& path, hid_t type, hid_t space, hid_t properties) {
  // Without a cache of chunks, a write that fails does so at once and not while closing.
  Handle const access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(access, 0, 0, 1);
  datasets_[path] = Handle(checked(H5Dcreate2(file_, path.c_str(), type, space, make_parents_, properties, access)));
}

void Writer::reserve(std::string const& path, NumberType type, std::int64_t size) {
  Lock const lock;
  create(path, datatype(type), line_of(size), H5P_DEFAULT);
}

void Writer::write_bytes(std::string const& path, NumberType type, std::int64_t first,
                         std::span<std::byte const> bytes) {
  if (bytes.empty()) return;
  Lock const lock;
  Handle const& dataset = datasets_.at(path);
  auto const start = static_cast<hsize_t>(first);
  hsize_t const count = bytes.size() / type.bytes;
  Handle const selection(checked(H5Dget_space(dataset)));
  checked(H5Sselect_hyperslab(selection, H5S_SELECT_SET, &start, nullptr, &count, nullptr));
  Handle const memory_type = datatype(type);
  Handle const memory = line_of(count);
  checked(H5Dwrite(dataset, memory_type, memory, selection, H5P_DEFAULT, bytes.data()));
}

void Writer::append_bytes(std::string const& path, NumberType type, std::span<std::byte const> bytes) {
  Growing& growing = growing_.try_emplace(path, Growing{type, 0, {}}).first->second;
  while (!bytes.empty()) {
    auto const part = bytes.first(std::min(bytes.size(), chunk_bytes - growing.pending.size()));
    growing.pending.insert(growing.pending.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
    if (growing.pending.size() == chunk_bytes) flush(path, growing);
  }
}

void Writer::flush(std::string const& path, Growing& growing) {
  Lock const lock;
  hsize_t const count = growing.pending.size() / growing.type.bytes;
  hsize_t const size = growing.written + count;
  if (growing.written > 0) {
    checked(H5Dset_extent(datasets_.at(path), &size));
  } else if (growing.pending.size() < chunk_bytes) {
    reserve(path, growing.type, static_cast<std::int64_t>(size));  // all there is, so it need not grow
  } else {
    hsize_t const unlimited = H5S_UNLIMITED;
    Handle const properties(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(properties, 1, &count);
    create(path, datatype(growing.type), Handle(H5Screate_simple(1, &size, &unlimited)), properties);
  }
  write_bytes(path, growing.type, growing.written, growing.pending);
  growing.written = static_cast<std::int64_t>(size);
  growing.pending.clear();
}

void Writer::close() {
  Lock const lock;
  for (auto& [path, growing] : growing_) flush(path, growing);
  growing_.clear();
  checked(H5Fflush(file_, H5F_SCOPE_LOCAL));
  datasets_.clear();
  checked(H5Fclose(file_.release()));
}

}  // namespace thresher::io::hdf5
