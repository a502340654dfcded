#include <thresher/io/events/flat_contents.hpp>
#include <thresher/io/events/layout.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/events/rows.hpp>
#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>

#include <set>

namespace thresher::io::events {
namespace {

using hdf5::Node;

/// hepfile keeps here only a count of 1 for each event.
constexpr char const* singletons = "_SINGLETONS_GROUP_";

bool is_boundary(std::string const& field) { return is_field(field, "counts") || is_field(field, "offsets"); }

bool is_column(Node const& node) { return node.is_dataset() && node.shape().size() == 1 && hdf5::delivery_of(node); }

/// The fields of a group that is one collection. Empty if it is not.
std::vector<std::string> own_fields(Node const& group) {
  if (group.has_attribute("signal")) return {};  // a histogram, whose counts are of another kind
  std::string const stem = stem_of(group.name());
  bool is_collection = group.has_attribute("counter");
  std::string const counter = is_collection ? std::filesystem::path(group.text_attribute("counter")).filename() : "";
  std::vector<std::string> fields;
  for (std::string const& name : group.children()) {
    auto const dataset = group.try_child(name);
    if (!dataset || (!is_column(*dataset) && !is_variable_length(*dataset))) continue;
    std::string const field = name.substr(name.size() - field_of(name, stem).value_or(name).size());
    bool const bounds = is_boundary(field) || is_count_of(name, stem) || name == counter;
    is_collection =
        is_collection || bounds || (is_variable_length(*dataset) && (is_field(field, "pt") || is_field(field, "px")));
    if (!bounds) fields.push_back(field);
  }
  return is_collection ? fields : std::vector<std::string>();
}

void add_group(Node const& group, Contents& contents) {
  if (is_awkward_group(group)) {
    Contents const own = awkward_layout(group)->contents();
    if (own.collections.size() == 1 && own.collections.front().name == group.name())
      contents.collections.push_back(own.collections.front());
    return;
  }
  if (auto const fields = own_fields(group); !fields.empty()) {
    contents.collection(group.name()).fields = fields;
    return;
  }
  for (std::string const& name : group.children()) {
    auto const dataset = group.try_child(name);
    if (dataset && is_column(*dataset)) contents.scalars.push_back(fmt::format("{}.{}", group.name(), name));
  }
}

/// The stems of the collections that have counts or offsets among these names.
std::set<std::string> counted_in(std::vector<std::string> const& names) {
  std::set<std::string> stems;
  for (std::string const& name : names) {
    if (lowercase(name).starts_with('n')) stems.insert(stem_of(name.substr(lowercase(name).starts_with("n_") ? 2 : 1)));
    auto const separator = name.find_last_of("_.");
    if (separator != std::string::npos && is_boundary(name.substr(separator + 1)))
      stems.insert(stem_of(name.substr(0, separator)));
  }
  return stems;
}

void add_dataset(Node const& dataset, std::set<std::string> const& counted, Contents& contents) {
  std::string const name = dataset.name();
  bool const has_rows = is_variable_length(dataset);
  if (auto const fields = fields_of_rows(dataset); !fields.empty()) {
    contents.collection(name).fields = fields;
    return;
  }
  for (std::string const& member : scalars_of_records(dataset))
    contents.scalars.push_back(fmt::format("{}.{}", name, member));
  auto separator = name.find_first_of("_.");
  while (separator != std::string::npos && !has_rows && !counted.contains(stem_of(name.substr(0, separator))))
    separator = name.find_first_of("_.", separator + 1);
  if (separator == std::string::npos) {
    bool const is_list = has_rows || (is_column(dataset) && counted.contains(stem_of(name)));
    if (is_list) contents.collection(name).fields.emplace_back(plain_field);
    if (!is_list && is_column(dataset)) contents.scalars.push_back(name);
  } else if (!is_boundary(name.substr(separator + 1))) {
    contents.collection(name.substr(0, separator)).fields.push_back(name.substr(separator + 1));
  }
}

}  // namespace

Contents flat_contents(Node const& group) {
  Contents contents;
  if (group.name() == singletons) return contents;
  if (auto const fields = own_fields(group); group.path() != "/" && !fields.empty()) {
    contents.collection(group.name()).fields = fields;
    return contents;
  }
  auto const names = group.children();
  auto const counted = counted_in(names);
  for (std::string const& name : names) {
    auto const member = group.try_child(name);
    if (member && member->is_group() && name != singletons) add_group(*member, contents);
    if (member && member->is_dataset()) add_dataset(*member, counted, contents);
  }
  return contents;
}

Collection open_flat_scalar(Node const& group, std::string const& name) {
  auto dataset = group.try_child(name);
  for (auto dot = name.find('.'); !dataset && dot != std::string::npos; dot = name.find('.', dot + 1)) {
    auto const record = group.try_child(name.substr(0, dot));
    if (record && record->is_dataset()) return open_record_scalar(*record, name.substr(dot + 1));
    if (record) dataset = record->try_child(name.substr(dot + 1));
  }
  Collection collection{.name = name, .is_scalar = true};
  collection.add_field(hdf5::Column(dataset ? *dataset : group.child(name)));
  collection.events = collection.fields.front().values.size();
  return collection;
}

}  // namespace thresher::io::events
