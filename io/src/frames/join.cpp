#include "frames/join.hpp"

#include <thresher/io/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace thresher::io::frames {

void append(std::vector<NumberRun>& runs, NumberRun next) {
  bool const goes_on = !runs.empty() && next.number - runs.back().number == runs.back().count &&
                       next.place - runs.back().place == runs.back().count;
  if (goes_on) runs.back().count += next.count;
  if (!goes_on && next.count > 0) runs.push_back(next);
}

std::optional<Join> Join::by_number(std::vector<std::vector<NumberRun>> ports) {
  std::vector<std::int64_t> edges;
  for (auto& runs : ports) {
    std::ranges::sort(runs, {}, &NumberRun::number);
    for (std::size_t r = 0; r < runs.size(); ++r) {
      if (r > 0 && runs[r].number < edges.back()) return std::nullopt;
      edges.insert(edges.end(), {runs[r].number, runs[r].number + runs[r].count});
    }
  }
  std::ranges::sort(edges);

  // Between two neighbouring edges, a port has either all the numbers or none.
  Join join;
  for (std::size_t e = 1; e < edges.size(); ++e) {
    std::int64_t const number = edges[e - 1];
    if (number == edges[e]) continue;
    Group group{join.frames(), edges[e] - number, {}};
    for (auto const& runs : ports) {
      auto const after = std::ranges::upper_bound(runs, number, {}, &NumberRun::number);
      bool const has = after != runs.begin() && number < after[-1].number + after[-1].count;
      group.places.push_back(has ? after[-1].place + number - after[-1].number : -1);
    }
    if (std::ranges::max(group.places) >= 0) join.groups_.push_back(std::move(group));
  }
  return join;
}

Join Join::by_place(std::vector<std::int64_t> const& counts) {
  std::vector<std::vector<NumberRun>> ports(counts.size());
  for (std::size_t p = 0; p < counts.size(); ++p) append(ports[p], {0, 0, counts[p]});
  return by_number(std::move(ports)).value_or(Join());
}

std::vector<Join::Group> Join::groups_in(std::int64_t first, std::int64_t count) const {
  std::vector<Group> found;
  for (auto next = std::ranges::upper_bound(groups_, first, {}, &Group::first); count > 0; ++next) {
    Group& group = found.emplace_back(next[-1]);
    std::int64_t const skipped = first - group.first;
    for (std::int64_t& place : group.places) place += place < 0 ? 0 : skipped;
    group.first = first;
    group.count = std::min(group.count - skipped, count);
    first += group.count;
    count -= group.count;
    if (next == groups_.end()) break;
  }
  return found;
}

void SameNumber::add(std::int64_t port, std::int64_t number) {
  if (!number_) std::tie(first_port_, number_) = std::pair(port, number);
  if (number == number_) return;
  throw Error(where_, fmt::format("frame {} has the number {} on port {}, but {} on port {}; the ports cannot be "
                                  "joined, as their numbers repeat or the file does not say where each port lies",
                                  frame_, number_.value_or(0), first_port_, number, port));
}

}  // namespace thresher::io::frames
