#include "hdf5/virtual_mappings.hpp"

#include <thresher/io/hdf5/storage.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <sstream>

namespace thresher::io::hdf5 {
namespace {

namespace fs = std::filesystem;

/// Tries the places that HDF5 does, in its order.
std::optional<fs::path> locate(fs::path const& owner, fs::path const& source) {
  if (source == ".") return owner;
  fs::path const relative = source.is_absolute() ? source.filename() : source;
  std::vector<fs::path> places;
  if (source.is_absolute()) places.push_back(source);
  char const* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes == nullptr ? "" : prefixes);
  for (std::string prefix; std::getline(list, prefix, ':');) {
    constexpr std::string_view own_folder = "${ORIGIN}";
    if (prefix.starts_with(own_folder)) prefix.replace(0, own_folder.size(), fs::absolute(owner).parent_path() / "");
    places.push_back(prefix / relative);
  }
  places.push_back(owner.parent_path() / relative);
  places.push_back(relative);
  std::error_code ignored;
  places.push_back(fs::canonical(owner, ignored).parent_path() / relative);
  auto const found = std::ranges::find_if(places, [&](fs::path const& place) { return fs::exists(place, ignored); });
  return found == places.end() ? std::nullopt : std::optional(*found);
}

/// A mapping may name a series of sources, with %b for a member's number. %% stands for a percent sign.
std::string member_of_series(std::string const& name, std::int64_t number) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    bool const is_escape = name[i] == '%' && i + 1 < name.size();
    if (is_escape) ++i;
    result += is_escape && name[i] == 'b' ? std::to_string(number) : name.substr(i, 1);
  }
  return result;
}

/// Reads one virtual dataset's mappings, and opens each of its sources once.
class MappingReader {
 public:
  MappingReader(Node const& dataset, hid_t creation, Mappings& mappings)
      : where_(dataset.where()),
        owner_(dataset.physical_file()),
        shape_(dataset.shape()),
        creation_(creation),
        mappings_(mappings) {}

  void add(std::size_t index) {
    auto const name = [&](auto get) {
      return get_name(where_, [&](char* text, std::size_t size) { return get(creation_, index, text, size); });
    };
    std::string const file = name(H5Pget_virtual_filename);
    std::string const path = name(H5Pget_virtual_dsetname);
    Handle const here(check(H5Pget_virtual_vspace(creation_, index), where_, unreadable));
    if (H5Sget_select_type(here) == H5S_SEL_NONE) return;
    // HDF5 1.10 fails to return the source's selection if that is all of it and its shape is not known yet.
    Handle there(H5Pget_virtual_srcspace(creation_, index));
    if (!there.valid()) there = Handle(H5Screate(H5S_SCALAR));

    auto const pattern = Selection::pattern_of(here, shape_, where_);
    auto const member = [&](std::int64_t k) { return std::pair(member_of_series(file, k), member_of_series(path, k)); };
    if (!pattern || !pattern->unlimited || member(0) == member(1)) return map(here, pattern, member(0), there);

    auto const exists = [&](std::int64_t k) {
      auto const place = locate(owner_, member(k).first);
      return place && Node::open({*place, ""}).try_child(member(k).second);
    };
    // HDF5 ends a series at its first gap. That is right for a module that stopped early, but not for a lost file.
    Selection::Axis const series = pattern->axes[*pattern->unlimited];
    for (std::int64_t k = 0; k == 0 || exists(k) || exists(k + 1); ++k) {
      Selection::Pattern one{pattern->axes, std::nullopt};
      Selection::Axis& axis = one.axes[*pattern->unlimited];
      axis.start = series.place_of(k * series.block);
      axis.size = std::clamp<std::int64_t>(series.size - k * series.block, 0, series.block);
      map(here, one, member(k), there);
    }
  }

 private:
  using Name = std::pair<std::string, std::string>;  // a file, and a path in it

  struct SourceDataset {
    std::size_t index;
    std::vector<std::int64_t> shape;
    std::string where;
  };

  SourceDataset const& source_named(Name const& name) {
    if (auto const known = sources_.find(name); known != sources_.end()) return known->second;
    auto const file = locate(owner_, name.first);
    if (!file) throw Error(where_, fmt::format("is a virtual dataset whose source file {} is missing", name.first));
    Node const node = Node::open(mappings_.sources.emplace_back(InputName{*file, name.second}));
    if (node.is_live()) mappings_.live.push_back(node);
    return sources_[name] = {mappings_.sources.size() - 1, node.shape(), node.where()};
  }

  void map(hid_t here_space, std::optional<Selection::Pattern> here, Name const& name, hid_t there_space) {
    SourceDataset const& source = source_named(name);
    std::int64_t const elements = count_elements(source.shape, source.where);
    auto there = Selection::pattern_of(there_space, source.shape, source.where);
    if (here && there && here->unlimited && there->unlimited && *here->unlimited > 0) {
      // Both grow along a later dimension, so their elements pair up only if both end at the same place along it.
      std::int64_t& ours = here->axes[*here->unlimited].size;
      std::int64_t& theirs = there->axes[*there->unlimited].size;
      ours = theirs = std::min(ours, theirs);
    }
    Mapping mapping{source.index, here ? Selection(*here) : Selection(here_space, shape_, where_),
                    there ? Selection(*there) : Selection(there_space, source.shape, source.where), 0};
    mapping.count = std::min(mapping.here.size(), mapping.there.count_before(elements));
    // All of a source is taken in its order whatever its shape, which may differ only in its first dimension.
    if (H5Sget_select_type(there_space) == H5S_SEL_ALL && elements > 0 && !source.shape.empty() &&
        mapping.here.size() % (elements / source.shape.front()) != 0) {
      throw Error(source.where, "has another shape than the virtual dataset " + where_ + " expects");
    }
    mappings_.all.push_back(std::move(mapping));
  }

  std::string where_;
  fs::path owner_;
  std::vector<std::int64_t> shape_;
  hid_t creation_;
  Mappings& mappings_;
  std::map<Name, SourceDataset> sources_;
};

}  // namespace

Mappings::Mappings(Node const& dataset, hid_t creation_properties) {
  Lock const lock;
  std::size_t count = 0;
  check(H5Pget_virtual_count(creation_properties, &count), dataset.where(), unreadable);
  auto const read_all = [&] {
    sources.clear();
    all.clear();
    MappingReader reader(dataset, creation_properties, *this);
    for (std::size_t i = 0; i < count; ++i) reader.add(i);
  };
  read_all();
  if (!live.empty()) read_all();  // The dataset may be longer, now that those are open.
}

std::vector<Node> live_sources(Node const& dataset) {
  Lock const lock;
  Handle const creation(H5Dget_create_plist(dataset.id()));
  std::size_t count = 0;
  if (H5Pget_virtual_count(creation, &count) < 0) return {};
  std::vector<Node> live;
  for (std::size_t i = 0; i < count; ++i) {
    std::string const name = get_name(dataset.where(), [&](char* text, std::size_t size) {
      return H5Pget_virtual_filename(creation, i, text, size);
    });
    for (std::int64_t k = 0; k == 0 || member_of_series(name, k) != member_of_series(name, 0); ++k) {
      auto const file = locate(dataset.physical_file(), member_of_series(name, k));
      if (!file) break;
      if (Node root = Node::open({*file, ""}); root.is_live()) live.push_back(std::move(root));
    }
  }
  return live;
}

}  // namespace thresher::io::hdf5
