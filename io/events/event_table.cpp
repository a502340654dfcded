#include <thresher/io/events/event_table.hpp>
#include <thresher/io/events/layout.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace thresher::io::events {
namespace {

using Requests = std::span<CollectionRequest const>;

std::unique_ptr<Layout> layout_of(hdf5::Node const& group) {
  return is_awkward_group(group) ? awkward_layout(group) : flat_layout(group);
}

bool has_any(hdf5::Node const& group, Requests requests) {
  auto const layout = layout_of(group);
  return std::ranges::any_of(requests, [&](CollectionRequest const& request) { return layout->has(request.name); });
}

[[noreturn]] void report_no_events(hdf5::Node const& start, Requests requests) {
  std::vector<std::string> wanted;
  for (CollectionRequest const& request : requests) wanted.push_back(request.name + "s");
  throw Error(start.where(), fmt::format("has no {}, as Awkward buffers or as flat columns such as nMuon and Muon_pt; "
                                         "it holds {}{}",
                                         fmt::join(wanted, " or "), list_names(start.children()),
                                         is_awkward_group(start)
                                             ? ". Save a bare collection under its name, as ak.Array({\"Muon\": muons})"
                                             : ""));
}

hdf5::Node find_events(InputName const& input, Requests requests) {
  hdf5::Node start = hdf5::Node::open(input);
  if (!start.is_group()) throw Error(start.where(), "is not a group; name the group that holds the events");
  if (!input.inside.empty() && has_any(start, requests)) return start;

  std::vector<hdf5::Node> places;
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    auto const is_it = [&](CollectionRequest const& request) { return is_collection(group.name(), request.name); };
    auto const is_parent = [&](hdf5::Node const& place) {
      return place.path() == std::filesystem::path(group.path()).parent_path();
    };
    bool const part_of_a_place = std::ranges::any_of(requests, is_it) && std::ranges::any_of(places, is_parent);
    if (!part_of_a_place && has_any(group, requests)) places.push_back(group);
    return !part_of_a_place && !is_awkward_group(group);
  });
  if (!complete) {
    throw Error(start.where(), fmt::format("has more than {} objects or {} levels to search; name the group that holds "
                                           "the events, as FILE:/path",
                                           hdf5::Node::max_search_objects, hdf5::Node::max_search_depth));
  }
  if (places.empty()) report_no_events(start, requests);
  if (places.size() == 1) return places.front();

  std::vector<std::string> paths(places.size());
  std::ranges::transform(places, paths.begin(), &hdf5::Node::path);
  throw Error(input.file, fmt::format("has events in several groups: {}; name one, as in {}", list_names(paths),
                                      places.front().where()));
}

}  // namespace

EventTable EventTable::open(InputName const& input, Requests requests) {
  hdf5::Node const group = find_events(input, requests);
  auto const layout = layout_of(group);
  EventTable table{group.where(), layout->describe(), 0, {}};
  std::string counted;
  for (CollectionRequest const& request : requests) {
    auto& slot = table.collections.emplace_back();
    if (!layout->has(request.name)) continue;
    Collection const& collection = slot.emplace(layout->open(request));
    if (!counted.empty() && collection.events != table.events) {
      throw Error(table.where, fmt::format("{} has {} events, but {} has {}", counted, table.events, collection.name,
                                           collection.events));
    }
    counted = collection.name;
    table.events = collection.events;
  }
  return table;
}

void EventTable::for_each_column(std::function<void(hdf5::Column const&)> const& visit) const {
  for (auto const& collection : collections) {
    if (!collection) continue;
    for (Boundaries const& boundaries : collection->boundaries) visit(boundaries.column);
    for (Field const& field : collection->fields) visit(field.values);
  }
}

}  // namespace thresher::io::events
