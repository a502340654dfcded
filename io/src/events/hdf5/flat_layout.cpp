// This file reads events from plain datasets, whose names and groups say what they are.

#include "events/hdf5/layout.hpp"
#include "events/hdf5/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace thresher::io::events {
namespace {

using hdf5::Node;

/// hepfile keeps here only a count of 1 for each event.
constexpr char const* singletons = "_SINGLETONS_GROUP_";

bool is_column(Node const& node) { return node.is_dataset() && node.shape().size() == 1 && hdf5::delivery_of(node); }

/// Within a collection's own group, a name may repeat the collection's, as `Muon/Muon_pt` and `Muon/nMuon` do.
std::string without_own_name(std::string const& name, std::string const& collection) {
  std::string const stem = stem_of(collection);
  auto const separator = name.find_first_of("_.", stem.size());
  if (separator != std::string::npos && stem_of(name.substr(0, separator)) == stem) return name.substr(separator + 1);
  return std::ranges::count(stems_counted_by(name), stem) > 0 ? "counts" : name;
}

/// Says whether the group holds one collection, and not events or a record of scalars.
bool is_own_group(Node const& group) {
  if (group.has_attribute("signal")) return false;  // a histogram, whose counts are of another kind
  return group.has_attribute("counter") || std::ranges::any_of(group.children(), [&](std::string const& name) {
           std::string const field = without_own_name(name, group.name());
           bool const bounds = is_field(field, "counts") || is_field(field, "offsets");
           auto const dataset = bounds || is_momentum(field) ? group.try_child(name) : std::nullopt;
           return dataset && (bounds ? is_column(*dataset) : is_variable_length(*dataset));
         });
}

bool mentions_any(std::string const& name, std::span<Request const> requests) {
  std::string const plain = lowercase(name);
  return std::ranges::any_of(
      requests, [&](Request const& request) { return plain.find(request.collection) != std::string::npos; });
}

/// Lists the datasets of a group, and of the groups within it, as leaves.
class FlatLayout : public Container {
 public:
  FlatLayout(Node group, std::span<Request const> wanted) : Container(group.where()), group_(std::move(group)) {
    if (group_.name() == singletons) return;
    if (group_.path() != "/" && is_own_group(group_)) {
      add_group(group_);
      return;
    }
    for (std::string const& name : group_.children()) {
      if (!wanted.empty() && !mentions_any(name, wanted)) continue;  // NanoAOD has some 1500 columns to open.
      auto const member = group_.try_child(name);
      if (!member) add({name, Leaf::Kind::other}, {name});
      if (member && member->is_dataset()) add_dataset(*member, name);
      if (!member || !member->is_group() || name == singletons) continue;
      is_awkward_group(*member) ? add_awkward(*member) : add_group(*member);
    }
  }

  std::string describe() const override { return "flat columns, or a group or dataset a collection"; }

  Collection open(Selection const& selection) const override {
    Stored const& first = stored_[selection.leaves.front()];
    if (first.buffers || !first.member.empty()) expect_one_place(selection);
    if (first.buffers) {
      Selection within = selection;
      for (std::size_t& leaf : within.leaves) leaf = stored_[leaf].leaf;
      return first.buffers->open(within);
    }
    std::vector<StoredField> fields;
    fields.reserve(selection.leaves.size());
    for (std::size_t const leaf : selection.leaves)
      fields.push_back({group_.child(stored_[leaf].path), stored_[leaf].member});
    if (!first.member.empty() || is_variable_length(fields.front().dataset)) return open_rows(selection, fields);
    Collection collection{selection};
    for (auto const& [dataset, member] : std::span(fields).first(selection.field_count)) {
      collection.add_field(std::make_shared<hdf5::DatasetColumn>(dataset));
      Column const& one = *collection.fields.front().values;
      if (Column const& last = *collection.fields.back().values; last.size() != one.size())
        throw Error(last.where(), fmt::format("has {} values, but {} has {}", last.size(), one.path(), one.size()));
    }
    if (selection.is_scalar) {
      collection.events = collection.fields.front().values->size();
    } else {
      add_boundaries(selection, collection);
    }
    return collection;
  }

 private:
  /// A leaf is stored as a dataset, a member of a compound one, or a leaf of a group of Awkward's buffers.
  struct Stored {
    std::string path;
    std::string member{};
    std::shared_ptr<Container const> buffers{};
    std::size_t leaf = 0;
  };

  void add(Leaf leaf, Stored stored) {
    leaves_.push_back(std::move(leaf));
    stored_.push_back(std::move(stored));
  }

  void add_dataset(Node const& dataset, std::string const& name) {
    if (is_column(dataset))
      return add({.name = name, .kind = Leaf::Kind::flat, .length = dataset.shape().front()}, {dataset.path()});
    std::size_t const before = leaves_.size();
    for (std::string const& field : fields_of_rows(dataset))
      add({fmt::format("{}.{}", name, field), Leaf::Kind::list, name}, {dataset.path(), field});
    for (std::string const& member : scalars_of_records(dataset))
      add({fmt::format("{}.{}", name, member), Leaf::Kind::scalar}, {dataset.path(), member});
    if (leaves_.size() == before)
      add({name, is_variable_length(dataset) ? Leaf::Kind::list : Leaf::Kind::other}, {dataset.path()});
  }

  /// Only a bare collection belongs to the group around it. Other buffers are events in their own right.
  void add_awkward(Node const& group) {
    std::shared_ptr<Container const> const buffers = awkward_layout(group);
    if (!std::ranges::all_of(buffers->leaves(), [&](Leaf const& leaf) { return leaf.owner == group.name(); })) return;
    for (std::size_t i = 0; i < buffers->leaves().size(); ++i)
      add(buffers->leaves()[i], {group.path(), "", buffers, i});
  }

  /// Adds a collection or a record of scalars, with the records within it.
  void add_group(Node const& top) {
    bool const is_collection = is_own_group(top);
    std::size_t const first = leaves_.size();
    top.visit_groups([&](Node const& group) {
      if (group.path() != top.path() && (is_awkward_group(group) || is_own_group(group))) return false;
      for (std::string const& name : group.children()) {
        auto const dataset = group.try_child(name);
        if (!dataset || !dataset->is_dataset()) continue;
        std::string within = dataset->path().substr(top.path().size() + 1);
        std::ranges::replace(within, '/', '.');
        if (is_collection && (is_column(*dataset) || is_variable_length(*dataset))) {
          add_dataset(*dataset, fmt::format("{}.{}", top.name(), without_own_name(within, top.name())));
        } else if (is_column(*dataset)) {
          add({fmt::format("{}.{}", top.name(), within), Leaf::Kind::scalar}, {dataset->path()});
        }
      }
      return true;
    });
    if (!is_collection || !top.has_attribute("counter")) return;
    // hepfile names the counts, by their path from the root of the file.
    std::string const counter = std::filesystem::path(top.text_attribute("counter")).filename();
    for (Leaf& leaf : std::span(leaves_).subspan(first)) {
      leaf.owner = top.name();
      leaf.counter = fmt::format("{}.{}", top.name(), without_own_name(counter, top.name()));
    }
  }

  /// A collection that is one dataset, or one group of buffers, can have no fields outside that.
  void expect_one_place(Selection const& selection) const {
    std::string const& place = stored_[selection.leaves.front()].path;
    for (std::size_t const leaf : selection.leaves) {
      if (stored_[leaf].path == place) continue;
      throw Error(group_.where(), fmt::format("by its name, {} is a field of {}, but it is not stored in {}",
                                              leaves_[leaf].name, selection.name, place));
    }
  }

  void add_boundaries(Selection const& selection, Collection& collection) const {
    if (selection.counters.empty())
      throw Error(group_.where(), fmt::format("the counts that {} names as its counter are missing", selection.name));
    for (std::size_t const counter : selection.counters) {
      hdf5::DatasetColumn const column(group_.child(stored_[counter].path));
      bool const is_offsets = names_offsets(leaves_[counter].name);
      if (is_offsets && column.size() == 0) throw Error(column.where(), "is empty, but even no events have one offset");
      std::int64_t const beyond = is_offsets ? 1 : 0;
      if (collection.boundaries.empty()) collection.events = column.size() - beyond;
      if (column.size() != collection.events + beyond) {
        throw Error(column.where(),
                    fmt::format("has {} {}, but {} events need {}", column.size(), is_offsets ? "offsets" : "counts",
                                collection.events, collection.events + beyond));
      }
      collection.boundaries.push_back({is_offsets ? Boundaries::Kind::whole_offsets : Boundaries::Kind::counts,
                                       std::make_shared<hdf5::DatasetColumn>(column)});
    }
  }

  Node group_;
  std::vector<Stored> stored_;
};

}  // namespace

std::shared_ptr<Container const> flat_layout(hdf5::Node const& group, std::span<Request const> wanted) {
  return std::make_shared<FlatLayout>(group, wanted);
}

}  // namespace thresher::io::events
