#pragma once

// These functions find a column by its name, for readers and analyses alike. Names match whatever their letter case,
// and a collection's name matches in the plural too. Where an input has several that match so, the exact spelling
// decides. This header needs no Kokkos.

#include <thresher/core/letter_case.hpp>
#include <thresher/core/name_search.hpp>
#include <thresher/events/schema.hpp>

#include <string_view>

namespace thresher::events {

/// This names the field that holds a list of plain numbers, such as NanoAOD's PSWeight.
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

/// An exact key is this and then a name, which alone matches it. All other keys are in lower case.
inline constexpr std::string_view exact_mark = "EXACTLY ";

inline bool is_exact(std::string const& key) { return key.starts_with(exact_mark); }
inline std::string exact_key(std::string const& name) { return std::string(exact_mark) + as_one_word(name); }
/// Returns the key without that mark.
inline std::string word_of(std::string const& key) { return key.substr(is_exact(key) ? exact_mark.size() : 0); }
/// Returns what a message calls the collection with this key, such as "muons".
inline std::string plural_of(std::string const& key) { return is_exact(key) ? "'" + word_of(key) + "'" : key + "s"; }

inline bool is_collection(std::string const& name, std::string const& key) {
  return (is_exact(key) ? exact_key(name) : stem_of(name)) == key;
}

inline bool is_scalar_named(std::string const& name, std::string const& key) {
  return is_exact(key) ? exact_key(name) == key : name.size() == key.size() && scalar_key(name) == key;
}

/// Says whether `name` is the field with this key, or a usual other word for it.
inline bool is_field(std::string const& name, std::string const& key) {
  if (is_exact(key)) return exact_key(name) == key;
  std::string const plain = lowercase(name);
  return plain == key || (key == "charge" && plain == "q") || (key == "counts" && (plain == "count" || plain == "n"));
}

inline bool is_same_field(std::string const& a, std::string const& b) {
  return is_field(a, lowercase(b)) || is_field(b, lowercase(a));
}

/// Returns the key for what a user calls `name`. That is the `usual` one, unless several items have that and `name` is
/// the spelling of one of them.
template <class Item, class Name = std::identity>
std::string key_among(std::vector<Item> const& items, std::string const& name, std::string const& usual,
                      bool (*matches)(std::string const&, std::string const&), Name const& name_of = {}) {
  auto const count = [&](std::string const& key) {
    return std::ranges::count_if(items, [&](std::string const& own) { return matches(own, key); }, name_of);
  };
  return count(usual) > 1 && count(exact_key(name)) > 0 ? exact_key(name) : usual;
}

inline std::string collection_key(Contents const& contents, std::string const& name) {
  return key_among(contents.collections, name, stem_of(name), is_collection, &Contents::List::name);
}

inline std::string field_key(std::vector<std::string> const& fields, std::string const& name) {
  return key_among(fields, name, lowercase(name) == "q" ? "charge" : lowercase(name), is_field);
}

inline std::string scalar_key(Contents const& contents, std::string const& name) {
  return key_among(contents.scalars, name, scalar_key(name), is_scalar_named);
}

inline constexpr char const* spelling_advice = "an analysis file can name either by its exact spelling";

inline Contents::List const* find_collection(Contents const& contents, std::string const& key,
                                             std::string const& where) {
  auto const matches = [&](Contents::List const& list) { return is_collection(list.name, key); };
  return only_match(contents.collections, matches, where, "the " + plural_of(key), &Contents::List::name,
                    spelling_advice);
}

/// Does the same, but prefers a collection that has a pt, since the built-in analyses cannot spell one.
inline Contents::List const* find_particles(Contents const& contents, std::string const& key,
                                            std::string const& where) {
  auto const matches = [&](Contents::List const& list) {
    return is_collection(list.name, key) && std::ranges::count(list.fields, "pt", lowercase) > 0;
  };
  if (std::ranges::count_if(contents.collections, matches) != 1) return find_collection(contents, key, where);
  return &*std::ranges::find_if(contents.collections, matches);
}

inline std::string const* find_field(Contents::List const& list, std::string const& key, std::string const& where) {
  auto const matches = [&](std::string const& name) { return is_field(name, key); };
  return only_match(list.fields, matches, where, list.name + "." + word_of(key), {}, spelling_advice);
}

inline std::string const* find_scalar(Contents const& contents, std::string const& key, std::string const& where) {
  auto const matches = [&](std::string const& name) { return is_scalar_named(name, key); };
  return only_match(contents.scalars, matches, where, word_of(key), {}, is_exact(key) ? "rename one" : spelling_advice);
}

}  // namespace thresher::events
