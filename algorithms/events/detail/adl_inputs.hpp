#pragma once

// What the ADL queries read and fill. This header needs no Kokkos.

#include <array>

namespace thresher::detail::adl {

/// The program's buffers are, for each of these, its offsets and then its fields; and last MET's pt and phi.
inline constexpr std::array<char const*, 3> collections{"Electron", "Muon", "Jet"};
inline constexpr std::array<char const*, 5> lepton_fields{"pt", "eta", "phi", "mass", "charge"};
inline constexpr std::array<char const*, 5> jet_fields{"pt", "eta", "phi", "mass", "btag"};

inline constexpr std::array<char const*, 9> histograms{"q1", "q2", "q3", "q4", "q5", "q6_pt", "q6_btag", "q7", "q8"};

}  // namespace thresher::detail::adl
