#include <thresher/io/events/flat_contents.hpp>
#include <thresher/io/events/layout.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/events/rows.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::io::events {
namespace {

/// The columns of one collection within a group.
class Columns {
 public:
  /// In a collection's `own` group the names need no prefix.
  Columns(hdf5::Node group, std::string collection, bool own)
      : group_(std::move(group)), collection_(std::move(collection)), own_(own) {
    for (std::string& name : group_.children()) {
      if (own || field_of(name, collection_) || is_count_of(name, collection_) || is_plain(name))
        names_.push_back(std::move(name));
    }
  }

  /// A count alone, such as a summary's `nMuon`, is not a collection; nor is a group of results.
  bool exist() const {
    return std::ranges::any_of(names_, [&](std::string const& name) {
      return is(name, "pt") || is(name, "eta") || is(name, "phi") || (is_counts(name) && names_.size() > 1);
    });
  }

  bool has_boundaries() const {
    auto const bounds = [&](std::string const& name) {
      return is_counts(name) || is(name, "offsets") || is_rows(name);
    };
    return (own_ && group_.has_attribute("counter")) || std::ranges::any_of(names_, bounds);
  }

  Collection open(std::vector<std::string> const& fields) const {
    std::vector<hdf5::Node> datasets;
    for (std::string const& field : fields) {
      auto const dataset = find([&](std::string const& name) { return is(name, field); }, field);
      if (!dataset) fail(fmt::format("the {}s have no column '{}'", collection_, field));
      datasets.push_back(*dataset);
    }
    if (fields.empty()) {
      auto const rows = std::ranges::find_if(names_, [&](std::string const& name) { return is_rows(name); });
      if (rows != names_.end()) datasets.push_back(group_.child(*rows));
    }
    bool const has_rows = !datasets.empty() && is_variable_length(datasets.front());
    Collection collection = has_rows ? open_variable_length(datasets, fields.size()) : open_columns(datasets);
    collection.name = name();
    return collection;
  }

 private:
  Collection open_columns(std::vector<hdf5::Node> const& datasets) const {
    Collection collection;
    for (hdf5::Node const& dataset : datasets) {
      collection.add_field(hdf5::Column(dataset));
      hdf5::Column const& first = collection.fields.front().values;
      if (hdf5::Column const& last = collection.fields.back().values; last.size() != first.size()) {
        throw Error(last.where(), fmt::format("has {} values, but {} has {}", last.size(), first.path(), first.size()));
      }
    }
    add_boundaries(collection);
    return collection;
  }

  /// A list of numbers under the collection's own name.
  bool is_plain(std::string const& name) const {
    auto const dataset = is_collection(name, collection_) ? group_.try_child(name) : std::nullopt;
    return dataset && dataset->is_dataset() && dataset->shape().size() == 1 && fields_of_rows(*dataset).empty();
  }

  bool is_rows(std::string const& name) const {
    auto const dataset = group_.try_child(name);
    return dataset && is_variable_length(*dataset);
  }

  [[noreturn]] void fail(std::string const& cause) const {
    throw Error(group_.where(), fmt::format("{}; found {}", cause, list_names(names_)));
  }

  bool is(std::string const& name, std::string const& field) const {
    if (field == plain_field) return is_plain(name);
    return is_field(field_of(name, collection_).value_or(own_ ? name : ""), field);
  }

  bool is_counts(std::string const& name) const { return is_count_of(name, collection_) || is(name, "counts"); }

  std::string name() const {
    if (own_) return group_.name();
    auto const name = std::ranges::find_if(names_, [&](auto const& n) { return field_of(n, collection_).has_value(); });
    return name == names_.end() ? collection_ : name->substr(0, name->find_first_of("_.", collection_.size()));
  }

  std::optional<hdf5::Node> find(std::function<bool(std::string const&)> const& matches,
                                 std::string const& what) const {
    auto const found = find_one(names_, matches, group_.where(), fmt::format("the {}s' {}", collection_, what));
    if (!found) return std::nullopt;
    return group_.child(names_[*found]);
  }

  std::optional<hdf5::Node> counts() const {
    if (own_ && group_.has_attribute("counter")) {
      // hepfile gives the path from the root of the file.
      std::string const counter = std::filesystem::path(group_.text_attribute("counter")).filename();
      return group_.child(counter);
    }
    return find([&](std::string const& name) { return is_counts(name); }, "counts");
  }

  void add_boundaries(Collection& collection) const {
    std::optional<hdf5::Column> counted(counts());
    std::optional<hdf5::Column> offsets(find([&](std::string const& name) { return is(name, "offsets"); }, "offsets"));
    if (!counted && !offsets) {
      fail(fmt::format("the {}s have neither counts, such as n{}, nor offsets", collection_, name()));
    }
    if (offsets && offsets->size() == 0) throw Error(offsets->where(), "is empty, but even no events have one offset");
    collection.events = counted ? counted->size() : offsets->size() - 1;
    if (offsets && offsets->size() != collection.events + 1) {
      throw Error(offsets->where(), fmt::format("has {} offsets, but {} events need {}", offsets->size(),
                                                collection.events, collection.events + 1));
    }
    if (counted) collection.boundaries.push_back({Boundaries::Kind::counts, std::move(*counted)});
    if (offsets) collection.boundaries.push_back({Boundaries::Kind::whole_offsets, std::move(*offsets)});
  }

  hdf5::Node group_;
  std::string collection_;
  bool own_;
  std::vector<std::string> names_;
};

class FlatLayout : public Layout {
 public:
  explicit FlatLayout(hdf5::Node group) : group_(std::move(group)), names_(group_.children()) {}

  std::string describe() const override { return "flat columns, or a group or dataset a collection"; }

  bool has(std::string const& collection) const override {
    if (columns_here(collection).exist()) return true;
    auto const member = member_for(collection);
    if (!member) return false;
    return !member->is_group() || is_awkward_group(*member) || Columns(*member, collection, true).exist();
  }

  Collection open(CollectionRequest const& request) const override {
    Columns const here = columns_here(request.name);
    auto const member = here.exist() ? std::nullopt : member_for(request.name);
    bool const is_plain = request.fields == std::vector<std::string>{plain_field} ||
                          (request.fields.empty() && member && member->is_dataset() && fields_of_rows(*member).empty());
    if (here.exist() || ((!member || is_plain) && here.has_boundaries())) return here.open(request.fields);
    if (!member) throw Error(group_.where(), "has no " + request.name + "s");
    if (!member->is_group()) return open_rows(*member, request.fields);
    if (is_awkward_group(*member)) return awkward_layout(*member)->open(request);
    return Columns(*member, request.name, true).open(request.fields);
  }

  Contents contents() const override { return flat_contents(group_); }
  Collection open_scalar(std::string const& name) const override { return open_flat_scalar(group_, name); }

 private:
  Columns columns_here(std::string const& collection) const {
    return {group_, collection, is_collection(group_.name(), collection)};
  }

  std::optional<hdf5::Node> member_for(std::string const& collection) const {
    auto const matches = [&](std::string const& name) { return is_collection(name, collection); };
    auto const found = find_one(names_, matches, group_.where(), "the " + collection + "s");
    if (!found) return std::nullopt;
    return group_.child(names_[*found]);
  }

  hdf5::Node group_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Layout> flat_layout(hdf5::Node const& group) { return std::make_unique<FlatLayout>(group); }

}  // namespace thresher::io::events
