#include <thresher/io/events/event_table.hpp>
#include <thresher/io/events/foreign.hpp>
#include <thresher/io/events/layout.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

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
  throw Error(
      start.where(),
      fmt::format(
          "has no {}, as Awkward buffers, as flat columns such as nMuon and Muon_pt, or as rows; "
          "it holds {}{}",
          fmt::join(wanted, " or "), list_names(start.children()),
          is_awkward_group(start) ? ". Save a bare collection under its name, as ak.Array({\"Muon\": muons})" : ""));
}

hdf5::Node open_group(InputName const& input) {
  hdf5::Node start = hdf5::Node::open(input);
  if (!start.is_group()) throw Error(start.where(), "is not a group; name the group that holds the events");
  // The histograms of a result can look like collections.
  return start.has_attribute("thresher_format") ? start.try_child("skim").value_or(start) : start;
}

hdf5::Node only_place(hdf5::Node const& start, std::vector<hdf5::Node> const& places, bool complete) {
  if (!complete) {
    throw Error(start.where(), fmt::format("has more than {} objects or {} levels to search; name the group that holds "
                                           "the events, as FILE:/path",
                                           hdf5::Node::max_search_objects, hdf5::Node::max_search_depth));
  }
  if (places.size() == 1) return places.front();
  std::vector<std::string> paths(places.size());
  std::ranges::transform(places, paths.begin(), &hdf5::Node::path);
  throw Error(start.where(), fmt::format("has events in several groups: {}; name one, as in {}", list_names(paths),
                                         places.front().where()));
}

hdf5::Node find_events(InputName const& input, Requests requests) {
  hdf5::Node start = open_group(input);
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
  if (complete && places.empty()) report_no_events(start, requests);
  return only_place(start, places, complete);
}

EventTable open_table(hdf5::Node const& group, Requests requests, bool may_lack) {
  auto const layout = layout_of(group);
  EventTable table{group.where(), layout->describe(), 0, {}};
  std::string counted;
  for (CollectionRequest const& request : requests) {
    auto& slot = table.collections.emplace_back();
    if (may_lack && !layout->has(request.name)) continue;
    Collection const& collection =
        slot.emplace(request.is_scalar ? layout->open_scalar(request.name) : layout->open(request));
    if (!counted.empty() && collection.events != table.events) {
      throw Error(table.where, fmt::format("{} has {} events, but {} has {}", counted, table.events, collection.name,
                                           collection.events));
    }
    counted = collection.name;
    table.events = collection.events;
  }
  return table;
}

}  // namespace

EventGroup EventGroup::find(InputName const& input, std::span<std::string const> hints) {
  hdf5::Node const start = open_group(input);
  // Those with a hinted collection, with any, and with scalars of their own.
  std::array<std::vector<hdf5::Node>, 3> places;
  std::set<std::string> members;
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    if (members.contains(group.path())) return false;
    Contents const contents = layout_of(group)->contents();
    auto const is_hinted = [&](Contents::List const& list) {
      return std::ranges::count(hints, stem_of(list.name), stem_of) > 0;
    };
    auto const is_own = [&](std::string const& name) {
      return is_awkward_group(group) || group.try_child(name) || name.find('.') == std::string::npos;
    };
    std::array const fits{std::ranges::any_of(contents.collections, is_hinted), !contents.collections.empty(),
                          std::ranges::any_of(contents.scalars, is_own)};
    for (std::size_t i = 0; i < fits.size(); ++i) {
      if (fits[i]) places[i].push_back(group);
    }
    for (auto const& list : contents.collections) members.insert(std::filesystem::path(group.path()) / list.name);
    bool const was_named = !input.inside.empty() && group.path() == start.path() && (fits[1] || fits[2]);
    return !is_awkward_group(group) && !was_named;
  });
  auto const* const best = std::ranges::find(places, false, &std::vector<hdf5::Node>::empty);
  if (complete && best == places.end())
    throw Error(start.where(), "has no events in a layout that can be read; it holds " + list_names(start.children()));
  hdf5::Node const group = only_place(start, complete ? *best : places.front(), complete);
  return {{input.file, group.path()}, group.where(), layout_of(group)->contents(), [group](Requests requests) {
            return open_table(group, requests, false);
          }};
}

EventGroup EventGroup::of(ForeignEvents const& events) {
  return {{}, events.where, events.contents(), [&events](Requests requests) { return events.open(requests); }};
}

EventTable EventTable::open(InputName const& input, Requests requests) {
  return open_table(find_events(input, requests), requests, true);
}

std::vector<std::filesystem::path> EventTable::files() const {
  std::set<std::filesystem::path> distinct;
  for_each_column([&](hdf5::Column const& column) {
    for (auto& file : column.storage().files()) distinct.insert(std::move(file));
  });
  for (auto const& collection : collections) {
    if (collection && collection->rows) distinct.insert(collection->rows->files.begin(), collection->rows->files.end());
  }
  return {distinct.begin(), distinct.end()};
}

void EventTable::for_each_column(std::function<void(hdf5::Column const&)> const& visit) const {
  for (auto const& collection : collections) {
    if (!collection) continue;
    for (Boundaries const& boundaries : collection->boundaries) visit(boundaries.column);
    for (Field const& field : collection.value().fields) visit(field.values);
  }
}

}  // namespace thresher::io::events
