#include <thresher/io/hdf5/types.hpp>
#include <thresher/io/hdf5/writer.hpp>

#include <algorithm>
#include <numeric>

namespace thresher::io::hdf5 {
namespace {

constexpr std::size_t chunk_bytes = 1 << 19;

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

std::vector<hsize_t> dimensions(hsize_t first, Writer::Inner const& inner) {
  std::vector<hsize_t> all{first};
  all.insert(all.end(), inner.begin(), inner.end());
  return all;
}

Handle space_of(std::vector<hsize_t> const& sizes, hsize_t const* limits = nullptr) {
  return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), limits));
}

}  // namespace

template <class T>
T Writer::checked(T result) const {
  return check(result, name_, "cannot be written");
}

Writer::Writer(OutputFile const& output) : name_(output.path()) {
  Lock const lock;
  // With this buffer, a write could fail as its dataset closes. HDF5 2 then crashes on closing the next one.
  Handle const access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_sieve_buf_size(access, 0);
  file_ = Handle(checked(H5Fcreate(output.temporary().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)));
  make_parents_ = Handle(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(make_parents_, 1);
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

void Writer::integers_attribute(std::string const& path, char const* name, std::span<std::int64_t const> values) {
  Lock const lock;
  Handle const made(checked(H5Acreate_by_name(file_, path.c_str(), name, H5T_NATIVE_INT64, space_of({values.size()}),
                                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
  checked(H5Awrite(made, H5T_NATIVE_INT64, values.data()));
}

void Writer::texts_attribute(std::string const& path, char const* name, std::span<std::string const> values) {
  Lock const lock;
  std::vector<char const*> pointers(values.size());
  std::ranges::transform(values, pointers.begin(), &std::string::c_str);
  Handle const made(checked(H5Acreate_by_name(file_, path.c_str(), name, text_type(), space_of({values.size()}),
                                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
  checked(H5Awrite(made, text_type(), static_cast<void*>(pointers.data())));
}

void Writer::texts(std::string const& path, std::span<std::string const> values) {
  Lock const lock;
  std::vector<char const*> pointers(values.size());
  std::ranges::transform(values, pointers.begin(), &std::string::c_str);
  Handle const type = text_type();
  create(path, type, space_of({values.size()}), H5P_DEFAULT);
  checked(H5Dwrite(datasets_.at(path), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(pointers.data())));
}

void Writer::create(std::string const& path, hid_t type, hid_t space, hid_t properties) {
  // Without a cache of chunks, a write that fails does so at once and not while closing.
  Handle const access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(access, 0, 0, 1);
  datasets_[path] = Handle(checked(H5Dcreate2(file_, path.c_str(), type, space, make_parents_, properties, access)));
}

std::int64_t Writer::values_in(Inner const& inner) {
  return std::reduce(inner.begin(), inner.end(), std::int64_t{1}, std::multiplies{});
}

void Writer::reserve(std::string const& path, NumberType type, std::int64_t size, Inner const& inner,
                     hid_t properties) {
  Lock const lock;
  create(path, datatype(type), space_of(dimensions(size, inner)), properties);
}

void Writer::write_bytes(std::string const& path, NumberType type, std::int64_t first,
                         std::span<std::byte const> bytes) {
  if (bytes.empty()) return;
  Lock const lock;
  Handle const& dataset = datasets_.at(path);
  Handle const selection(checked(H5Dget_space(dataset)));
  std::vector<hsize_t> count(checked(H5Sget_simple_extent_ndims(selection)));
  H5Sget_simple_extent_dims(selection, count.data(), nullptr);
  count[0] = bytes.size() / type.bytes / values_in({count.begin() + 1, count.end()});
  auto const start = dimensions(first, Inner(count.size() - 1));
  checked(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  Handle const memory_type = datatype(type);
  Handle const memory = space_of(count);
  checked(H5Dwrite(dataset, memory_type, memory, selection, H5P_DEFAULT, bytes.data()));
}

void Writer::matrix(std::string const& path, NumberType stored, std::int64_t rows, std::span<double const> values,
                    bool is_complex) {
  Lock const lock;
  auto const type_of = [&](NumberType part) { return is_complex ? complex_datatype(part) : datatype(part); };
  create(path, type_of(stored), space_of(dimensions(rows, {std::ssize(values) / rows / (is_complex ? 2 : 1)})),
         H5P_DEFAULT);
  checked(
      H5Dwrite(datasets_.at(path), type_of(NumberType::of<double>()), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
}

void Writer::append_bytes(std::string const& path, NumberType type, std::span<std::byte const> bytes,
                          Inner const& inner) {
  Growing& growing = growing_.try_emplace(path, Growing{type, inner, 0, {}}).first->second;
  bool const is_small = bytes.size() < chunk_bytes;
  if (is_small) growing.pending.insert(growing.pending.end(), bytes.begin(), bytes.end());
  if (is_small && growing.pending.size() < chunk_bytes) return;
  extend(path, growing, growing.pending);
  growing.pending.clear();
  if (!is_small) extend(path, growing, bytes);
}

void Writer::extend(std::string const& path, Growing& growing, std::span<std::byte const> bytes) {
  if (bytes.empty()) return;
  Lock const lock;
  std::size_t const entry_bytes = growing.type.bytes * values_in(growing.inner);
  auto const sizes = dimensions(growing.written + bytes.size() / entry_bytes, growing.inner);
  if (growing.written > 0) {
    checked(H5Dset_extent(datasets_.at(path), sizes.data()));
  } else {
    Handle const properties(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(properties, static_cast<int>(sizes.size()),
                 dimensions(std::max<std::size_t>(chunk_bytes / entry_bytes, 1), growing.inner).data());
    H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER);  // Otherwise each chunk is put together in a buffer first.
    create(path, datatype(growing.type), space_of(sizes, dimensions(H5S_UNLIMITED, growing.inner).data()), properties);
  }
  write_bytes(path, growing.type, growing.written, bytes);
  growing.written = static_cast<std::int64_t>(sizes[0]);
}

void Writer::finish_appending() {
  for (auto& [path, growing] : growing_) {
    if (growing.written > 0) {
      extend(path, growing, growing.pending);
      continue;
    }
    // This is all there is, so it need not grow.
    reserve(path, growing.type, std::ssize(growing.pending) / growing.type.bytes / values_in(growing.inner),
            growing.inner);
    write_bytes(path, growing.type, 0, growing.pending);
  }
  growing_.clear();
  Lock const lock;
  checked(H5Fflush(file_, H5F_SCOPE_LOCAL));  // A write that fails while closing cannot be reported.
  datasets_.clear();
}

void Writer::close() {
  Lock const lock;
  finish_appending();
  checked(H5Fclose(file_.release()));
}

}  // namespace thresher::io::hdf5
