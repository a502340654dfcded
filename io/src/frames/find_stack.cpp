#include "frames/find_stack.hpp"
#include "frames/port_files.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/core/name_search.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace thresher::io::frames {
namespace {

using hdf5::Node;

bool is_stack(Node const& node) { return node.is_dataset() && stack_shape(node).size() == 3; }

/// Reads the number from data_000001, as NeXus has it, or data_f000000000000, as older slsDetector files do.
std::optional<std::uint64_t> part_number(std::string const& name) {
  std::string const plain = lowercase(name);
  if (!plain.starts_with("data_")) return std::nullopt;
  std::uint64_t number = 0;
  char const* const end = plain.data() + plain.size();
  auto const parsed = std::from_chars(plain.data() + (plain.starts_with("data_f") ? 6 : 5), end, number);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

/// Lists the group's `data`, or else its numbered series. Either counts even where its link leads nowhere.
std::vector<std::string> usual_parts(Node const& group) {
  auto const fits = [&](std::string const& name) {
    auto const node = group.try_child(name);
    return !node || is_stack(*node);
  };
  std::map<std::uint64_t, std::string> series;
  for (std::string const& name : group.children()) {
    if (lowercase(name) == "data" && fits(name)) return {name};
    if (auto const number = part_number(name)) series[*number] = name;
  }
  std::vector<std::string> parts;
  if (series.empty() || !fits(series.begin()->second)) return parts;
  for (auto const& [number, name] : series) {
    if (number != series.begin()->first + parts.size()) {
      throw Error(group.where(), fmt::format("the part between {} and {} is missing", parts.back(), name));
    }
    parts.push_back(name);
  }
  return parts;
}

std::string path_of(StackPlace const& place) {
  return place.parts.size() > 1 ? place.group.path()
                                : (std::filesystem::path(place.group.path()) / place.parts[0]).string();
}

std::vector<StackPlace> search(Node const& start) {
  std::vector<StackPlace> places;
  bool const complete = start.visit_groups([&](Node const& group) {
    auto const parts = usual_parts(group);
    if (!parts.empty()) places.push_back({group, parts});
    for (std::string const& name : group.children()) {
      if (!parts.empty() && (name == parts.front() || part_number(name))) continue;
      if (auto const node = group.try_child(name); node && is_stack(*node)) places.push_back({group, {name}});
    }
    return true;
  });
  if (!complete) throw Error(start.where(), "is too large to search; name the frames' dataset, as FILE:/path");
  return places;
}

}  // namespace

std::vector<std::int64_t> stack_shape(Node const& dataset) {
  auto shape = dataset.shape();
  for (std::size_t d = 0; shape.size() > 3 && d + 2 < shape.size();) {
    if (shape[d] == 1)
      shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(d));
    else
      ++d;
  }
  return shape;
}

StackPlace find_stack(InputName const& input, bool darks) {
  Node const start = Node::open(input);
  if (start.is_dataset()) {
    if (!is_stack(start)) {
      throw Error(start.where(),
                  fmt::format("has {} dimensions, but frames have 3: frame, row and column", start.shape().size()));
    }
    Node const root = Node::open({input.file, ""});
    return {root.child(std::filesystem::path(start.path()).parent_path()), {start.name()}};
  }

  auto places = search(start);
  auto const prefer = [&](auto const& wanted) {
    if (std::ranges::any_of(places, wanted)) std::erase_if(places, std::not_fn(wanted));
  };
  prefer(
      [&](StackPlace const& place) { return (lowercase(path_of(place)).find("dark") != std::string::npos) == darks; });
  prefer([](StackPlace const& place) { return lowercase(place.group.path()) == "/entry/data"; });
  prefer([](StackPlace const& place) { return lowercase(place.parts[0]) == "data" || part_number(place.parts[0]); });
  if (places.size() == 1) return places.front();
  if (places.empty()) {
    if (auto const joined = join_port_files(start)) return {*joined, {"data"}};
    throw Error(start.where(),
                "has no frames, as a dataset [frame, row, column]; it holds " + list_names(start.children()));
  }
  std::vector<std::string> paths(places.size());
  std::ranges::transform(places, paths.begin(), path_of);
  throw Error(input.file, fmt::format("has frames in several places: {}; name one, as in {}:{}", list_names(paths),
                                      input.file.string(), paths.front()));
}

}  // namespace thresher::io::frames
