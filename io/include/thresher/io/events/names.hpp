#pragma once

// Names match whatever their letter case, and a collection's in the plural too.

#include <thresher/io/error.hpp>
#include <thresher/io/events/collection.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace thresher::io::events {

/// "muon" for "Muons", say.
std::string stem_of(std::string const& name);

/// "pos_x" for "pos.x".
std::string without_dots(std::string name);

/// `name` is `field`, or a usual other word for it.
bool is_field(std::string const& name, std::string const& field);

bool is_same_field(std::string const& a, std::string const& b);

/// The one field of a collection that is a list of plain numbers, as NanoAOD's PSWeight.
inline constexpr char const* plain_field = "*";

/// Whether a field of this name shows that its owner is a collection of particles.
bool is_momentum(std::string const& field);

/// The stems of the collections whose counts or offsets a column of this name could be: "muon" for "nMuon", "n_muons",
/// "Muon_n" or "Muon.offsets", say.
std::vector<std::string> stems_counted_by(std::string const& name);

/// Whether a counter of this name holds offsets, and not counts.
bool names_offsets(std::string const& name);

/// The error for two names that could each be `what`.
Error ambiguity(std::string const& where, std::string const& one, std::string const& other, std::string const& what);

/// The collection with this stem, or null. Throws if there are several.
Contents::List const* find_collection(Contents const& contents, std::string const& stem, std::string const& where);

/// The position of the name that matches. Throws if several do, since each could be `what`.
std::optional<std::size_t> find_one(std::span<std::string const> names,
                                    std::function<bool(std::string const&)> const& matches, std::string const& where,
                                    std::string const& what);

/// Joins names for a message, leaving out the end of a long list.
std::string list_names(std::span<std::string const> names);

}  // namespace thresher::io::events
