#pragma once

// These functions look for a name among those of an input, and word the message if it is not found or not unique.

#include <thresher/core/check.hpp>
#include <thresher/core/input_error.hpp>
#include <thresher/core/letter_case.hpp>

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

namespace thresher {

/// Returns the item that matches, or null. It throws if several do, since each could be `what`.
template <class Item, class Matches, class Name = std::identity>
Item const* only_match(std::vector<Item> const& items, Matches const& matches, std::string const& where,
                       std::string const& what, Name const& name_of = {}, char const* advice = "rename one") {
  auto const found = std::ranges::find_if(items, matches);
  if (found == items.end()) return nullptr;
  auto const other = std::find_if(found + 1, items.end(), matches);
  if (other == items.end()) return &*found;
  throw InputError(where, message("both '", std::invoke(name_of, *found), "' and '", std::invoke(name_of, *other),
                                  "' could be ", what, "; ", advice));
}

/// Returns the position of the name that matches. It throws if several do, since each could be `what`.
template <class Matches>
std::optional<std::size_t> find_one(std::vector<std::string> const& names, Matches const& matches,
                                    std::string const& where, std::string const& what) {
  auto const* const found = only_match(names, matches, where, what);
  return found == nullptr ? std::nullopt : std::optional<std::size_t>(found - names.data());
}

/// Joins names for a message, and leaves out the end of a long list.
inline std::string list_names(std::span<std::string const> names, std::size_t most = 12, char const* separator = ", ") {
  if (names.empty()) return "nothing";
  std::string text = names.front();
  for (std::size_t i = 1; i < std::min(most, names.size()); ++i) text += separator + names[i];
  return names.size() <= most ? text : message(text, " and ", names.size() - most, " more");
}

/// Counts the insertions, deletions, changes and swaps of neighbours that turn one name into the other.
inline std::size_t edits_between(std::string const& a, std::string const& b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

/// Returns "; the nearest is 'NAME'", or nothing if no names are known.
inline std::string nearest_of(std::string const& name, std::span<std::string const> known) {
  constexpr std::size_t compared = 64;
  std::string const wanted = lowercase(name.substr(0, compared));
  auto const distance = [&](std::string const& other) {
    std::string const plain = lowercase(other.substr(0, compared));
    // A name that only goes on, as btagCSVV2 does from btag, is near.
    return std::min<std::size_t>(edits_between(wanted, plain),
                                 wanted.size() > 2 && plain.starts_with(wanted) ? 2 : compared);
  };
  return known.empty() ? "" : "; the nearest is '" + std::ranges::min(known, {}, distance) + "'";
}

}  // namespace thresher
