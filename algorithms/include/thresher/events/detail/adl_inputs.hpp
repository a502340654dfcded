#pragma once

// What the ADL queries read and fill. This header needs no Kokkos.

#include <array>

namespace thresher::detail::adl {

/// The program's buffers are, for each of these, its offsets and then its fields; and last MET's pt and phi.
inline constexpr std::array<char const*, 3> collections{"Electron", "Muon", "Jet"};
inline constexpr std::array<char const*, 5> lepton_fields{"pt", "eta", "phi", "mass", "charge"};
inline constexpr std::array<char const*, 5> jet_fields{"pt", "eta", "phi", "mass", "btag"};

inline constexpr std::array<char const*, 9> histograms{"q1", "q2", "q3", "q4", "q5", "q6_pt", "q6_btag", "q7", "q8"};

/// A set of queries has a bit for each, from q1 on.
inline constexpr unsigned all_queries = 0xFF;
constexpr unsigned query(int number) { return 1U << (number - 1); }

/// The queries that need each of the collections, and those that need MET.
inline constexpr std::array<unsigned, 3> users_of_collection{query(7) | query(8), query(5) | query(7) | query(8),
                                                             query(2) | query(3) | query(4) | query(6) | query(7)};
inline constexpr unsigned users_of_met = query(1) | query(4) | query(5) | query(8);

}  // namespace thresher::detail::adl
