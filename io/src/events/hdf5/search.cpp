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
  explicit SortedGroup(hdf5::Node const& group, Requests wanted = {})
      : node(group), catalogue(is_awkward_group(group) ? awkward_layout(group) : flat_layout(group, wanted)) {}

  bool has(std::string const& stem) const {
    return find_collection(catalogue.contents(), stem, node.where()) != nullptr;
  }

  /// Says whether any of the collections is there in any form, whole or not.
  bool has_any(Requests requests) const {
    return std::ranges::any_of(requests, [&](Request const& request) {
      return has(request.collection) || stray_part_of(request.collection) != nullptr;
    });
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

SortedGroup find_requested(InputName const& input, Requests requests) {
  hdf5::Node const start = open_group(input);
  if (!input.inside.empty()) {
    if (SortedGroup named(start, requests); named.has_any(requests)) return named;
  }
  std::vector<SortedGroup> places;
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    auto const is_parent = [&](SortedGroup const& place) {
      return place.node.path() == std::filesystem::path(group.path()).parent_path();
    };
    if (std::ranges::count(requests, stem_of(group.name()), &Request::collection) > 0 &&
        std::ranges::any_of(places, is_parent))
      return false;
    if (SortedGroup sorted(group, requests); sorted.has_any(requests)) places.push_back(std::move(sorted));
    return !is_awkward_group(group);
  });
  if (complete && places.empty()) report_no_events(start, requests);
  return only_place(start, places, complete);
}

SortedGroup find_any_events(InputName const& input, std::span<std::string const> hints) {
  hdf5::Node const start = open_group(input);
  // The best groups have a hinted collection, the next have any, and the last have only scalars of their own.
  std::array<std::vector<SortedGroup>, 3> places;
  std::set<std::string> members;
  bool const complete = start.visit_groups([&](hdf5::Node const& group) {
    if (members.contains(group.path())) return false;
    SortedGroup const sorted(group);
    Contents const& contents = sorted.catalogue.contents();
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
  return only_place(start, complete ? *best : places.front(), complete);
}

}  // namespace

Catalogue find_in_hdf5(InputName const& input, Search const& search) {
  SortedGroup found = search.only.empty() ? find_any_events(input, search.hints) : find_requested(input, search.only);
  found.refuse_stray_parts(search.only);
  return std::move(found.catalogue);
}

}  // namespace thresher::io::events
