#pragma once

// Names match whatever their letter case, and a collection's in the plural too.

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace thresher::io::events {

/// "muon" for "Muons", say.
std::string stem_of(std::string const& name);

/// `name` is "Muon" or "muons", say, for the collection "muon".
bool is_collection(std::string const& name, std::string const& collection);

/// The lower-case field of a name such as "Muon_pt" or "muons.pt", if it belongs to `collection`.
std::optional<std::string> field_of(std::string const& name, std::string const& collection);

/// `name` is `field`, or a usual other word for it.
bool is_field(std::string const& name, std::string const& field);

bool is_same_field(std::string const& a, std::string const& b);

/// The one field of a collection that is a list of plain numbers, as NanoAOD's PSWeight.
inline constexpr char const* plain_field = "*";

/// `name` is "nMuon" or "n_muons", say.
bool is_count_of(std::string const& name, std::string const& collection);

/// The position of the name that matches. Throws if several do, since each could be `what`.
std::optional<std::size_t> find_one(std::span<std::string const> names,
                                    std::function<bool(std::string const&)> const& matches, std::string const& where,
                                    std::string const& what);

/// Joins names for a message, leaving out the end of a long list.
std::string list_names(std::span<std::string const> names);

}  // namespace thresher::io::events
