#include "events/splitter.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/events/grouping.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>

#include <map>
#include <set>

namespace thresher::io::events {
namespace {

/// Gives each collection one spelling, so that `Muon_pt` and `muons_eta` come together.
class Spellings {
 public:
  /// Two records stay two collections however alike their names are, as `Jet` and `jets` in a skim.
  std::string const& of(std::string const& name, bool is_record) {
    if (is_record) return *records_.insert(name).first;
    if (auto const record = records_.find(name); record != records_.end()) return *record;
    return by_stem_.emplace(stem_of(name), name).first->second;
  }

 private:
  std::set<std::string> records_;
  std::map<std::string, std::string> by_stem_;
};

/// A scalar keeps its first dot, which sets its record apart.
std::string scalar_name(std::string const& name) {
  auto const dot = name.find('.');
  return dot == std::string::npos ? name : name.substr(0, dot + 1) + without_dots(name.substr(dot + 1));
}

}  // namespace

Grouping::Grouping(std::vector<Leaf> leaves, ReadCounts const& read)
    : leaves_(std::move(leaves)), places_(leaves_.size()) {
  Splitter splitter(leaves_, read);
  Spellings spellings;
  std::set<std::size_t> counters;
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    auto const split = splitter.split(i);
    if (!split) continue;
    std::string const& name = leaves_[i].name;
    bool const is_plain = split->end == name.size();
    places_[i] = {spellings.of(without_dots(name.substr(0, split->end)), !is_plain && name[split->end] == '.'),
                  is_plain ? plain_field : without_dots(name.substr(split->end + 1)), split->counters};
    counters.insert(split->counters.begin(), split->counters.end());
  }
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    Leaf const& leaf = leaves_[i];
    Place& place = places_[i];
    if (counters.contains(i)) place = {};
    if (place.collection.empty()) {
      bool const is_scalar = leaf.kind == Leaf::Kind::scalar || leaf.kind == Leaf::Kind::flat;
      if (is_scalar && !(counters.contains(i) && names_offsets(leaf.name)))
        contents_.scalars.push_back(place.field = scalar_name(leaf.name));
      continue;
    }
    auto const [position, is_new] = positions.emplace(place.collection, contents_.collections.size());
    if (is_new) contents_.collections.push_back({place.collection});
    auto& fields = contents_.collections[position->second].fields;
    if (leaf.kind == Leaf::Kind::empty_list && place.field == plain_field) continue;
    if (std::ranges::count(fields, place.field) == 0) fields.push_back(place.field);
  }
}

std::optional<Selection> Grouping::select(CollectionRequest const& request, std::string const& where) const {
  // The one leaf whose place matches.
  auto const find = [&](auto const& matches, std::string const& what) {
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (!matches(places_[i])) continue;
      if (found) throw ambiguity(where, leaves_[*found].name, leaves_[i].name, what);
      found = i;
    }
    return found;
  };
  if (request.is_scalar) {
    auto const leaf =
        find([&](Place const& place) { return place.collection.empty() && place.field == request.name; }, request.name);
    if (!leaf) return std::nullopt;
    return Selection{.name = request.name, .is_scalar = true, .leaves = {*leaf}, .fields = 1};
  }
  auto const* const list = find_collection(contents_, request.name, where);
  if (list == nullptr) return std::nullopt;
  Selection selection{.name = list->name, .is_empty = list->fields.empty()};
  for (std::string const& field : selection.is_empty ? std::vector<std::string>() : request.fields) {
    auto const leaf =
        find([&](Place const& place) { return place.collection == list->name && is_field(place.field, field); },
             fmt::format("{}.{}", list->name, field));
    if (!leaf)
      throw Error(where, fmt::format("{} has no field '{}'; it has {}", list->name, field, list_names(list->fields)));
    selection.leaves.push_back(*leaf);
  }
  selection.fields = selection.leaves.size();
  if (selection.leaves.empty()) {
    // The field with the fewest words is the least likely to belong to another collection.
    auto const doubt = [&](Place const& place) {
      return std::pair(place.collection != list->name, std::ranges::count(place.field, '_'));
    };
    selection.leaves.push_back(std::ranges::min_element(places_, {}, doubt) - places_.begin());
  }
  for (std::size_t const leaf : selection.leaves) {
    std::ranges::copy_if(places_[leaf].counters, std::back_inserter(selection.counters),
                         [&](std::size_t counter) { return std::ranges::count(selection.counters, counter) == 0; });
  }
  std::ranges::stable_partition(selection.counters,
                                [&](std::size_t leaf) { return !names_offsets(leaves_[leaf].name); });
  return selection;
}

}  // namespace thresher::io::events
