#include "events/layout.hpp"

#include <thresher/io/events/event_table.hpp>
#include <thresher/io/events/foreign.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/events/offset_cursor.hpp>
#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

namespace thresher::io::events {
namespace {

using Requests = std::span<CollectionRequest const>;

/// A group with its columns sorted into collections.
class SortedGroup {
 public:
  /// With `wanted` collections, it need not know any others.
  explicit SortedGroup(hdf5::Node const& group, Requests wanted = {})
      : node_(group),
        layout_(is_awkward_group(group) ? awkward_layout(group) : flat_layout(group, wanted)),
        grouping_(layout_->leaves(), std::bind_front(&SortedGroup::read_counts, this)) {}

  hdf5::Node const& node() const { return node_; }
  Contents const& contents() const { return grouping_.contents(); }

  /// Whether any of the collections is there in any form, whole or not.
  bool has_any(Requests requests) const {
    return std::ranges::any_of(requests, [&](CollectionRequest const& request) {
      return find_collection(contents(), request.name, node_.where()) != nullptr ||
             stray_part_of(request.name) != nullptr;
    });
  }

  /// Whether it has scalars beside those of the groups within it.
  bool has_own_scalars() const {
    for (std::size_t i = 0; i < grouping_.leaves().size(); ++i) {
      auto const& place = grouping_.places()[i];
      if (!place.collection.empty() || place.field.empty()) continue;
      if (is_awkward_group(node_) || node_.try_child(grouping_.leaves()[i].name)) return true;
    }
    return false;
  }

  /// The table lacks the collections that this lacks.
  EventTable open(Requests requests) const {
    EventTable table{node_.where(), layout_->describe(), 0, {}};
    std::string counted;
    for (CollectionRequest const& request : requests) {
      auto& slot = table.collections.emplace_back();
      auto const selection = grouping_.select(request, table.where);
      if (Leaf const* const stray = selection ? nullptr : stray_part_of(request.name)) {
        // A link that leads nowhere has a better message.
        if (stray->kind == Leaf::Kind::other) node_.child(stray->name);
        throw Error(table.where,
                    fmt::format("'{}' does not tell which {}s each event has; flat columns need counts, such as "
                                "nMuon, or offsets, and padded records a member 'valid'",
                                stray->name, request.name));
      }
      if (!selection) continue;
      Collection& collection = slot.emplace(layout_->open(*selection));
      if (collection.is_empty) collection.types.assign(request.fields.size(), NumberType::of<float>());
      if (!counted.empty() && collection.events != table.events) {
        throw Error(table.where, fmt::format("{} has {} events, but {} has {}", counted, table.events, collection.name,
                                             collection.events));
      }
      counted = collection.name;
      table.events = collection.events;
    }
    return table;
  }

 private:
  /// A dataset that is named as if it held these objects or their pt. Passing over it would hide a fault in the file.
  Leaf const* stray_part_of(std::string const& stem) const {
    auto const found = std::ranges::find_if(grouping_.leaves(), [&](Leaf const& leaf) {
      std::string const name = without_dots(lowercase(leaf.name));
      if (leaf.kind == Leaf::Kind::other && stem_of(name) == stem) return true;
      return name.ends_with("_pt") && stem_of(name.substr(0, name.size() - 3)) == stem;
    });
    return found == grouping_.leaves().end() ? nullptr : &*found;
  }

  std::vector<std::int64_t> read_counts(std::size_t leaf, std::int64_t first, std::int64_t most) const try {
    Leaf::Kind const kind = layout_->leaves()[leaf].kind;
    bool const is_list = kind == Leaf::Kind::list || kind == Leaf::Kind::empty_list;
    Collection const column =
        layout_->open({.name = "", .is_scalar = !is_list, .leaves = {leaf}, .fields = is_list ? 0U : 1U});
    if (first < 0 || first >= column.events || (!is_list && column.fields.empty())) return {};
    std::vector<std::int64_t> counts(std::min(most, column.events - first));
    if (!is_list) {
      column.fields.front().values.read(first, std::span(counts));
      return counts;
    }
    OffsetCursor cursor(column);
    auto const offsets = cursor.peek(first + std::ssize(counts)).subspan(first);
    std::ranges::transform(offsets.subspan(1), offsets, counts.begin(), std::minus{});
    return counts;
  } catch (Error const&) {
    return {};  // A fault in a column is reported when an analysis uses it.
  }

  hdf5::Node node_;
  std::shared_ptr<Layout const> layout_;
  Grouping grouping_;
};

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

SortedGroup only_place(hdf5::Node const& start, std::vector<SortedGroup> const& places, bool complete) {
  if (!complete) {
    throw Error(start.where(), fmt::format("has more than {} objects or {} levels to search; name the group that holds "
                                           "the events, as FILE:/path",
                                           hdf5::Node::max_search_objects, hdf5::Node::max_search_depth));
  }
  if (places.size() == 1) return places.front();
  std::vector<std::string> paths(places.size());
  std::ranges::transform(places, paths.begin(), [](SortedGroup const& place) { return place.node().path(); });
  throw Error(start.where(), fmt::format("has events in several groups: {}; name one, as in {}", list_names(paths),
                                         places.front().node().where()));
}

SortedGroup find_events(InputName const& input, Requests requests) {
  hdf5::Node const start = open_group(input);
  if (!input.inside.empty()) {
    if (SortedGroup named(start, requests); named.has_any(requests)) return named;
  }
  std::vector<SortedGroup> places;
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    auto const is_parent = [&](SortedGroup const& place) {
      return place.node().path() == std::filesystem::path(group.path()).parent_path();
    };
    if (std::ranges::count(requests, stem_of(group.name()), &CollectionRequest::name) > 0 &&
        std::ranges::any_of(places, is_parent))
      return false;
    if (SortedGroup sorted(group, requests); sorted.has_any(requests)) places.push_back(std::move(sorted));
    return !is_awkward_group(group);
  });
  if (complete && places.empty()) report_no_events(start, requests);
  return only_place(start, places, complete);
}

}  // namespace

EventGroup EventGroup::find(InputName const& input, std::span<std::string const> hints) {
  hdf5::Node const start = open_group(input);
  // Those with a hinted collection, with any, and with scalars of their own.
  std::array<std::vector<SortedGroup>, 3> places;
  std::set<std::string> members;
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    if (members.contains(group.path())) return false;
    SortedGroup const sorted(group);
    Contents const& contents = sorted.contents();
    auto const is_hinted = [&](Contents::List const& list) {
      return std::ranges::count(hints, stem_of(list.name), stem_of) > 0;
    };
    std::array const fits{std::ranges::any_of(contents.collections, is_hinted), !contents.collections.empty(),
                          sorted.has_own_scalars()};
    for (std::size_t i = 0; i < fits.size(); ++i) {
      if (fits[i]) places[i].push_back(sorted);
    }
    for (auto const& list : contents.collections) members.insert(std::filesystem::path(group.path()) / list.name);
    bool const was_named = !input.inside.empty() && group.path() == start.path() && (fits[1] || fits[2]);
    return !is_awkward_group(group) && !was_named;
  });
  auto const* const best = std::ranges::find(places, false, &std::vector<SortedGroup>::empty);
  if (complete && best == places.end())
    throw Error(start.where(), "has no events in a layout that can be read; it holds " + list_names(start.children()));
  auto const found =
      std::make_shared<SortedGroup const>(only_place(start, complete ? *best : places.front(), complete));
  return {{input.file, found->node().path()}, found->node().where(), found->contents(), [found](Requests requests) {
            return found->open(requests);
          }};
}

EventGroup EventGroup::of(ForeignEvents const& events) {
  return {{}, events.where, events.grouping.contents(), [&events](Requests requests) { return events.open(requests); }};
}

EventTable EventTable::open(InputName const& input, Requests requests) {
  return find_events(input, requests).open(requests);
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
