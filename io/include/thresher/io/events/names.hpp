#pragma once

// These functions tell from a column's name what part it may play in a collection.

#include <thresher/events/names.hpp>
#include <thresher/io/error.hpp>

namespace thresher::io::events {

using namespace thresher::events;

/// Says whether a field of this name shows that its owner is a collection of particles.
inline bool is_momentum(std::string const& field) { return is_field(field, "pt") || is_field(field, "px"); }

/// Says whether a counter of this name holds offsets, and not counts.
inline bool names_offsets(std::string const& name) { return scalar_key(name).ends_with("_offsets"); }

/// Returns the stems of the collections whose counts or offsets a column of this name could be. For example, "nMuon",
/// "n_muons", "Muon_n" and "Muon.offsets" all give "muon".
inline std::vector<std::string> stems_counted_by(std::string const& name) {
  std::string const plain = scalar_key(name);
  std::vector<std::string> stems;
  if (plain.starts_with('n')) stems.push_back(stem_of(plain.substr(plain.starts_with("n_") ? 2 : 1)));
  if (auto const last = plain.rfind('_');
      last != std::string::npos && (names_offsets(plain) || is_field(plain.substr(last + 1), "counts")))
    stems.push_back(stem_of(plain.substr(0, last)));
  return stems;
}

}  // namespace thresher::io::events
