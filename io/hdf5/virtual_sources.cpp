#include <thresher/io/hdf5/virtual_sources.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <regex>
#include <set>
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

void add_sources(Node const& dataset, int depth, std::set<std::pair<fs::path, std::string>>& sources) {
  constexpr int max_depth = 8;
  std::string const where = dataset.where();
  Handle const creation(check(H5Dget_create_plist(dataset.id()), where, "cannot be read"));
  if (H5Pget_layout(creation) != H5D_VIRTUAL) return;
  if (depth == max_depth) throw Error(where, fmt::format("virtual datasets nest more than {} deep", max_depth));

  std::size_t count = 0;
  check(H5Pget_virtual_count(creation, &count), where, "cannot be read");
  for (std::size_t i = 0; i < count; ++i) {
    auto const name = [&](auto get) {
      return first_of_series(
          get_name(where, [&](char* text, std::size_t size) { return get(creation, i, text, size); }));
    };
    InputName const source{locate(dataset, name(H5Pget_virtual_filename)), name(H5Pget_virtual_dsetname)};
    if (sources.contains({source.file, source.inside})) continue;
    add_sources(Node::open(source), depth + 1, sources);
    sources.emplace(source.file, source.inside);
  }
}

}  // namespace

std::vector<fs::path> virtual_sources(Node const& dataset) {
  Lock const lock;
  std::set<std::pair<fs::path, std::string>> sources;
  add_sources(dataset, 0, sources);
  std::vector<fs::path> files;
  files.reserve(sources.size());
  for (auto const& source : sources) files.push_back(source.first);
  return files;
}

}  // namespace thresher::io::hdf5
