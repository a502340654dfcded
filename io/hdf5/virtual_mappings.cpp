#include <thresher/io/hdf5/virtual_mappings.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <regex>
#include <sstream>

namespace thresher::io::hdf5 {
namespace {

namespace fs = std::filesystem;

/// Tries the places that HDF5 does, in its order.
fs::path locate(Node const& dataset, fs::path const& source) {
  fs::path owner = dataset.physical_file();
  if (source == ".") return owner;
  fs::path const relative = source.is_absolute() ? source.filename() : source;
  std::vector<fs::path> places;
  if (source.is_absolute()) places.push_back(source);
  char const* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes == nullptr ? "" : prefixes);
  for (std::string prefix; std::getline(list, prefix, ':');) places.push_back(prefix / relative);
  places.push_back(owner.parent_path() / relative);
  places.push_back(relative);
  places.push_back(fs::canonical(owner).parent_path() / relative);

  std::error_code ignored;
  for (fs::path const& place : places) {
    if (fs::exists(place, ignored)) return place;
  }
  throw Error(dataset.where(), fmt::format("is a virtual dataset whose source file {} is missing", source.string()));
}

/// A mapping may name a numbered series with %b. Its first member must exist; HDF5 ends the dataset at the first gap.
std::string first_of_series(std::string const& name) {
  static std::regex const block("%b");
  static std::regex const percent("%%");
  return std::regex_replace(std::regex_replace(name, block, "0"), percent, "%");
}

/// Empty unless `space` selects all of `shape`, or evenly spaced slices with one box in each, within `shape`'s slices.
std::optional<Selection> selection_in(hid_t space, Triple shape) {
  if (H5Sget_select_type(space) == H5S_SEL_ALL) {
    std::int64_t const run = std::max<std::int64_t>(shape.slice, 1);
    return Selection{{}, shape, run, run};
  }
  int const rank = H5Sget_simple_extent_ndims(space);
  if (rank < 1 || rank > 3 || H5Sis_regular_hyperslab(space) <= 0) return std::nullopt;
  std::vector<hsize_t> start(rank);
  std::vector<hsize_t> stride(rank);
  std::vector<hsize_t> count(rank);
  std::vector<hsize_t> block(rank);
  H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data());
  std::vector<hsize_t> size(rank);
  for (int d = 0; d < rank; ++d) {
    if (count[d] == H5S_UNLIMITED || block[d] == H5S_UNLIMITED) return std::nullopt;
    size[d] = count[d] * block[d];
    if (count[d] == 1 || stride[d] == block[d]) block[d] = stride[d] = size[d];
    if (size[d] == 0 || (d > 0 && block[d] != size[d])) return std::nullopt;
  }
  Selection const found{Triple::of(start, 0), Triple::of(size, 1), static_cast<std::int64_t>(block[0]),
                        static_cast<std::int64_t>(stride[0])};
  bool const fits =
      found.start.row + found.size.row <= shape.row && found.start.column + found.size.column <= shape.column;
  return fits ? std::optional(found) : std::nullopt;
}

}  // namespace

std::vector<Mapping> mappings_of(Node const& dataset, hid_t creation) {
  Lock const lock;
  std::string const where = dataset.where();
  std::size_t count = 0;
  check(H5Pget_virtual_count(creation, &count), where, "cannot be read");
  std::vector<Mapping> mappings(count);
  for (std::size_t i = 0; i < count; ++i) {
    auto const name = [&](auto get) {
      return first_of_series(
          get_name(where, [&](char* text, std::size_t size) { return get(creation, i, text, size); }));
    };
    Mapping& mapping = mappings[i];
    mapping.source = {locate(dataset, name(H5Pget_virtual_filename)), name(H5Pget_virtual_dsetname)};
    mapping.source_shape = Triple::of(Node::open(mapping.source).shape(), 1);
    mapping.here = selection_in(Handle(H5Pget_virtual_vspace(creation, i)), Triple::of(dataset.shape(), 1));
    Handle const there(H5Pget_virtual_srcspace(creation, i));
    if (!mapping.here || !there.valid()) continue;
    Triple const size = mapping.here->size;
    if (H5Sget_select_type(there) != H5S_SEL_ALL) {
      mapping.there = selection_in(there, mapping.source_shape);
    } else if (size.per_slice() > 0 &&
               size.per_slice() % std::max<std::int64_t>(mapping.source_shape.per_slice(), 1) == 0) {
      // All of the source, in its order, whatever its own shape.
      mapping.source_shape = {mapping.source_shape.slice * mapping.source_shape.per_slice() / size.per_slice(),
                              size.row, size.column};
      mapping.there = selection_in(there, size);
    }
  }
  return mappings;
}

}  // namespace thresher::io::hdf5
