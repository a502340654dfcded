// This file searches an HDF5 file for the group that holds its events.

#include "events/hdf5/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

namespace thresher::io::events {
namespace {

using Requests = std::span<Request const>;

/// Holds a group that may be the one, with its columns sorted into collections.
struct SortedGroup {
  /// With `wanted` collections, it need not know any others.
  SortedGroup(hdf5::Node const& group, Requests wanted)
      : node(group), catalogue(is_awkward_group(group) ? awkward_layout(group) : flat_layout(group, wanted)) {}

  bool has(std::string const& stem) const {
    return find_particles(catalogue.contents(), stem, node.where()) != nullptr;
  }

  /// The best groups have a collection that is sought, the next have any, and the last have only scalars of their own.
  std::optional<int> rank(Search const& search) const {
    // A collection that is required counts in any form, whole or not.
    auto const is_there = [&](Request const& request) {
      return has(request.collection) || stray_part_of(request.collection) != nullptr;
    };
    if (!search.only.empty()) return std::ranges::any_of(search.only, is_there) ? std::optional(0) : std::nullopt;
    auto const& lists = catalogue.contents().collections;
    auto const is_hinted = [&](auto const& list) {
      return std::ranges::count(search.hints, stem_of(list.name), stem_of) > 0;
    };
    if (!lists.empty()) return std::ranges::any_of(lists, is_hinted) ? 0 : 1;
    return has_own_scalars() ? std::optional(2) : std::nullopt;
  }

  /// Says whether it has scalars beside those of the groups within it.
  bool has_own_scalars() const {
    for (std::size_t i = 0; i < catalogue.entries().size(); ++i) {
      auto const& entry = catalogue.entries()[i];
      if (!entry.collection.empty() || entry.field.empty()) continue;
      if (is_awkward_group(node) || node.try_child(catalogue.container().leaves()[i].name)) return true;
    }
    return false;
  }

  /// Finds a dataset that is named as if it held these objects or their pt.
  Leaf const* stray_part_of(std::string const& stem) const {
    auto const& leaves = catalogue.container().leaves();
    auto const found = std::ranges::find_if(leaves, [&](Leaf const& leaf) {
      std::string const name = scalar_key(leaf.name);
      if (leaf.kind == Leaf::Kind::other && stem_of(name) == stem) return true;
      return name.ends_with("_pt") && stem_of(name.substr(0, name.size() - 3)) == stem;
    });
    return found == leaves.end() ? nullptr : &*found;
  }

  /// Taking a collection for absent, when only a part of it is, would hide a fault in the file.
  void refuse_stray_parts(Requests requests) const {
    for (Request const& request : requests) {
      Leaf const* const stray = has(request.collection) ? nullptr : stray_part_of(request.collection);
      if (stray == nullptr) continue;
      // A link that leads nowhere has a better message.
      if (stray->kind == Leaf::Kind::other) node.child(stray->name);
      throw Error(node.where(),
                  fmt::format("'{}' does not tell which {}s each event has; flat columns need counts, such "
                              "as nMuon, or offsets, and padded records a member 'valid'",
                              stray->name, request.collection));
    }
  }

  hdf5::Node node;
  Catalogue catalogue;
};

[[noreturn]] void report_no_events(hdf5::Node const& start, Requests requests) {
  if (requests.empty())
    throw Error(start.where(), "has no events in a layout that can be read; it holds " + list_names(start.children()));
  std::vector<std::string> wanted;
  for (Request const& request : requests) wanted.push_back(request.collection + "s");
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
  std::ranges::transform(places, paths.begin(), [](SortedGroup const& place) { return place.node.path(); });
  throw Error(start.where(), fmt::format("has events in several groups: {}; name one, as in {}", list_names(paths),
                                         places.front().node.where()));
}

}  // namespace

Catalogue find_in_hdf5(InputName const& input, Search const& search) {
  hdf5::Node const start = open_group(input);
  std::array<std::vector<SortedGroup>, 3> places;
  std::set<std::string> members;
  // A group that holds one of its parent's collections is no place of its own.
  auto const is_member = [&](hdf5::Node const& group) {
    std::string const parent = std::filesystem::path(group.path()).parent_path();
    return members.contains(group.path()) ||
           (std::ranges::count(search.only, stem_of(group.name()), &Request::collection) > 0 &&
            std::ranges::any_of(places.front(), [&](SortedGroup const& place) { return place.node.path() == parent; }));
  };
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    if (is_member(group)) return false;
    SortedGroup const sorted(group, search.only);
    auto const rank = sorted.rank(search);
    if (!rank) return !is_awkward_group(group);
    places[*rank].push_back(sorted);
    for (auto const& list : sorted.catalogue.contents().collections)
      members.insert(std::filesystem::path(group.path()) / list.name);
    bool const was_named = !input.inside.empty() && group.path() == start.path();
    return !is_awkward_group(group) && !was_named;
  });
  auto const* const best = std::ranges::find(places, false, &std::vector<SortedGroup>::empty);
  if (complete && best == places.end()) report_no_events(start, search.only);
  SortedGroup found = only_place(start, complete ? *best : places.front(), complete);
  found.refuse_stray_parts(search.only);
  return std::move(found.catalogue);
}

}  // namespace thresher::io::events
