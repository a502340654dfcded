#pragma once

// These functions find a column by its name, for readers and analyses alike. Names match whatever their letter case,
// and a collection's name matches in the plural too. This header needs no Kokkos.

#include <thresher/core/input_error.hpp>
#include <thresher/core/letter_case.hpp>
#include <thresher/events/schema.hpp>

#include <numeric>
#include <span>

namespace thresher::events {

/// This names the one field of a collection that is a list of plain numbers, as NanoAOD's PSWeight is.
inline constexpr char const* plain_field = "*";

/// Returns a collection's key, such as "muon" for "Muons".
inline std::string stem_of(std::string const& name) {
  std::string plain = lowercase(name);
  if (plain.size() > 1 && plain.ends_with('s')) plain.pop_back();
  return plain;
}

/// Turns "pos.x" into "pos_x". The signs in the name of a C++ class, which ROOT gives its branches, go the same way.
inline std::string as_one_word(std::string name) {
  std::ranges::replace_if(
      name, [](char sign) { return sign == '.' || sign == ':' || sign == '<' || sign == '>'; }, '_');
  return name;
}

/// Returns a scalar's key, such as "met_pt" for "MET.pt".
inline std::string scalar_key(std::string const& name) { return as_one_word(lowercase(name)); }

/// Says whether `name` is the field with this key, or a usual other word for it.
inline bool is_field(std::string const& name, std::string const& key) {
  std::string const plain = lowercase(name);
  return plain == key || (key == "charge" && plain == "q") || (key == "counts" && (plain == "count" || plain == "n"));
}

inline bool is_same_field(std::string const& a, std::string const& b) {
  return is_field(a, lowercase(b)) || is_field(b, lowercase(a));
}

/// Returns the item that matches, or null. It throws if several do, since each could be `what`.
template <class Item, class Matches, class Name = std::identity>
Item const* only_match(std::vector<Item> const& items, Matches const& matches, std::string const& where,
                       std::string const& what, Name const& name_of = {}) {
  auto const found = std::ranges::find_if(items, matches);
  if (found == items.end()) return nullptr;
  auto const other = std::find_if(found + 1, items.end(), matches);
  if (other == items.end()) return &*found;
  throw InputError(where, message("both '", std::invoke(name_of, *found), "' and '", std::invoke(name_of, *other),
                                  "' could be ", what, "; rename one"));
}

inline Contents::List const* find_collection(Contents const& contents, std::string const& stem,
                                             std::string const& where) {
  auto const matches = [&](Contents::List const& list) { return stem_of(list.name) == stem; };
  return only_match(contents.collections, matches, where, "the " + stem + "s", &Contents::List::name);
}

inline std::string const* find_field(Contents::List const& list, std::string const& key, std::string const& where) {
  auto const matches = [&](std::string const& name) { return is_field(name, key); };
  return only_match(list.fields, matches, where, list.name + "." + key);
}

inline std::string const* find_scalar(Contents const& contents, std::string const& key, std::string const& where) {
  auto const matches = [&](std::string const& name) { return name.size() == key.size() && scalar_key(name) == key; };
  return only_match(contents.scalars, matches, where, key);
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

}  // namespace thresher::events
