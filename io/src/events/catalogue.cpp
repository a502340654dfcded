#include "events/hdf5/layout.hpp"
#include "events/splitter.hpp"

#include <thresher/io/events/catalogue.hpp>
#include <thresher/io/root/trees.hpp>

#include <fmt/format.h>

#include <map>
#include <set>

namespace thresher::io::events {
namespace {

/// Gives each collection one spelling, so that `Muon_pt` and `muons_eta` come together.
class Spellings {
 public:
  /// Takes note of a field. Spellings that have one in common, as in `mu_pt` and `Mu_pt`, are different collections.
  void add(std::string const& name, std::string const& field) {
    if (owners_.emplace(std::pair(stem_of(name), lowercase(field)), name).first->second != name)
      apart_.insert(stem_of(name));
  }

  /// Two records stay two collections however alike their names are, as `Jet` and `jets` in a skim.
  std::string of(std::string const& name, bool is_record) {
    if (is_record) records_.insert(name);
    if (records_.contains(name) || apart_.contains(stem_of(name))) return name;
    return by_stem_.emplace(stem_of(name), name).first->second;
  }

 private:
  std::map<std::pair<std::string, std::string>, std::string> owners_;
  std::set<std::string> apart_;
  std::set<std::string> records_;
  std::map<std::string, std::string> by_stem_;
};

/// A scalar keeps its first dot, which sets its record apart.
std::string scalar_name(std::string const& name) {
  std::string word = as_one_word(name);
  if (auto const dot = name.find('.'); dot != std::string::npos) word[dot] = '.';
  return word;
}

/// Decides the types in which an open collection is to be read.
void choose_types(Request const& request, std::string const& where, Collection& collection) {
  if (collection.is_empty) collection.types.assign(request.fields.size(), NumberType::of<float>());
  NumberType real = NumberType::of<float>();
  for (std::size_t f = 0; f < request.fields.size(); ++f) {
    Request::Field const& field = request.fields[f];
    if (!field.type && !collection.types[f].fits_float()) real = NumberType::of<double>();
    if (!field.needs_sign || collection.types[f].kind != NumberType::Kind::unsigned_integer) continue;
    throw Error(collection.rows             ? collection.rows->where
                : collection.fields.empty() ? where + ": " + collection.name
                                            : collection.fields[f].values->where(),
                fmt::format("its {} is unsigned or boolean, so no two in it are opposite", field.key));
  }
  for (Request::Field const& field : request.fields) collection.wanted_types.push_back(field.type.value_or(real));
}

}  // namespace

Catalogue Catalogue::find(InputName const& input, Search const& search) {
  return root::is_root_file(input.file) ? Catalogue(root::open_tree(input)) : find_in_hdf5(input, search);
}

Catalogue::Catalogue(std::shared_ptr<Container const> container)
    : container_(std::move(container)), entries_(container_->leaves().size()) {
  auto const& leaves = container_->leaves();
  Splitter splitter(*container_);
  Spellings spellings;
  std::set<std::size_t> counters;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    auto const split = splitter.split(i);
    if (!split) continue;
    std::string const& name = leaves[i].name;
    bool const is_plain = split->end == name.size();
    entries_[i] = {as_one_word(name.substr(0, split->end)),
                   is_plain ? plain_field : as_one_word(name.substr(split->end + 1)), split->counters};
    spellings.add(entries_[i].collection, entries_[i].field);
    counters.insert(split->counters.begin(), split->counters.end());
  }
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    Leaf const& leaf = leaves[i];
    Entry& entry = entries_[i];
    if (counters.contains(i)) entry = {};
    if (entry.collection.empty()) {
      bool const is_scalar = leaf.kind == Leaf::Kind::scalar || leaf.kind == Leaf::Kind::flat;
      if (is_scalar && !(counters.contains(i) && names_offsets(leaf.name)))
        contents_.scalars.push_back(entry.field = scalar_name(leaf.name));
      if (is_scalar && !leaf.refused_type.empty()) contents_.unreadable.insert({"", exact_key(entry.field)});
      continue;
    }
    entry.collection = spellings.of(entry.collection, leaf.name[entry.collection.size()] == '.');
    auto const [position, is_new] = positions.emplace(entry.collection, contents_.collections.size());
    if (is_new) contents_.collections.push_back({entry.collection});
    if (leaf.refused_type.empty()) {
      contents_.unreadable.erase({exact_key(entry.collection), ""});
    } else if (is_new) {
      contents_.unreadable.insert({exact_key(entry.collection), ""});
    }
    auto& fields = contents_.collections[position->second].fields;
    if (leaf.kind == Leaf::Kind::empty_list && entry.field == plain_field) continue;
    if (std::ranges::count(fields, entry.field) == 0) fields.push_back(entry.field);
  }
}

Error Catalogue::lack_of(Request const& request) const {
  std::vector<std::string> known(request.is_scalar() ? 0 : contents_.collections.size());
  for (std::size_t i = 0; i < known.size(); ++i) known[i] = contents_.collections[i].name;
  std::string const key = word_of(request.is_scalar() ? request.fields.front().key : request.collection);
  std::string const lack = request.is_scalar()
                               ? fmt::format("has no '{}'{}", key, nearest_of(key, contents_.scalars))
                               : fmt::format("has no {}{}", plural_of(request.collection), nearest_of(key, known));
  return request.place ? Error(request.place(), where() + " " + lack) : Error(where(), lack);
}

Error Catalogue::lack_of(Contents::List const& list, Request const& request, Request::Field const& field) const {
  std::string const key = word_of(field.key);
  if (!field.place)
    return {where(), fmt::format("{} has no field '{}'; it has {}", list.name, key, list_names(list.fields))};
  return {field.place(), fmt::format("{} has no '{}' for its {}{}{}", where(), key, plural_of(request.collection),
                                     nearest_of(key, list.fields), field.advice)};
}

std::optional<Selection> Catalogue::select(Request const& request) const {
  ColumnKey const key{request.collection, request.is_scalar() ? request.fields.front().key : ""};
  if (request.only_counts && contents_.unreadable.contains(key)) return std::nullopt;
  auto const& leaves = container_->leaves();
  auto const find = [&](auto const& matches, std::string const& what) {
    auto const leaf_name = [&](Entry const& entry) { return leaves[&entry - entries_.data()].name; };
    return only_match(entries_, matches, where(), what, leaf_name);
  };
  if (request.is_scalar()) {
    auto const* const name = find_scalar(contents_, request.fields.front().key, where());
    if (name == nullptr && !request.is_optional) throw lack_of(request);
    if (name == nullptr) return std::nullopt;
    Entry const* const found =
        find([&](Entry const& entry) { return entry.collection.empty() && entry.field == *name; }, *name);
    return Selection{.name = *name,
                     .is_scalar = true,
                     .leaves = {static_cast<std::size_t>(found - entries_.data())},
                     .field_count = 1};
  }
  auto const* const list = find_particles(contents_, request.collection, where());
  if (list == nullptr && !request.is_optional) throw lack_of(request);
  if (list == nullptr) return std::nullopt;
  Selection selection{.name = list->name, .is_empty = list->fields.empty()};
  for (Request::Field const& field : std::span(request.fields).first(selection.is_empty ? 0 : request.fields.size())) {
    Entry const* const found =
        find([&](Entry const& entry) { return entry.collection == list->name && is_field(entry.field, field.key); },
             fmt::format("{}.{}", list->name, word_of(field.key)));
    if (found == nullptr) throw lack_of(*list, request, field);
    selection.leaves.push_back(found - entries_.data());
  }
  selection.field_count = selection.leaves.size();
  if (selection.leaves.empty()) {
    // The field with the fewest words is the least likely to belong to another collection.
    auto const doubt = [&](Entry const& entry) {
      return std::tuple(entry.collection != list->name, !leaves[&entry - entries_.data()].refused_type.empty(),
                        std::ranges::count(entry.field, '_'));
    };
    selection.leaves.push_back(std::ranges::min_element(entries_, {}, doubt) - entries_.begin());
  }
  for (std::size_t const leaf : selection.leaves) {
    std::ranges::copy_if(entries_[leaf].counters, std::back_inserter(selection.counters),
                         [&](std::size_t counter) { return std::ranges::count(selection.counters, counter) == 0; });
  }
  std::ranges::stable_partition(selection.counters,
                                [&](std::size_t leaf) { return !names_offsets(leaves[leaf].name); });
  return selection;
}

EventTable Catalogue::open(std::span<Request const> requests, std::int64_t begin, std::int64_t end) const {
  EventTable table;
  std::string counted;
  for (Request const& request : requests) {
    auto& slot = table.collections.emplace_back();
    auto const selection = select(request);
    if (!selection) continue;
    Collection& collection = slot.emplace(container_->open(*selection));
    choose_types(request, where(), collection);
    if (!counted.empty() && collection.events != table.events) {
      throw Error(where(), fmt::format("{} has {} events, but {} has {}", counted, table.events, collection.name,
                                       collection.events));
    }
    counted = collection.name;
    table.events = collection.events;
  }
  if (std::ranges::none_of(table.collections, &std::optional<Collection>::has_value)) {
    if (requests.front().place) throw lack_of(requests.front());
    std::vector<std::string> names;
    for (Request const& request : requests) names.push_back(plural_of(request.collection));
    throw Error(where(), "has none of these: " + list_names(names));
  }
  if (begin < end) container_->load(begin, end, table);
  return table;
}

}  // namespace thresher::io::events
