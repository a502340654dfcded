#pragma once

#include <thresher/io/sky/table.hpp>
#include <thresher/io/sky/units.hpp>

#include <array>

namespace thresher::io::sky {

/// Says whether a table holds C_l, or D_l = l (l + 1) C_l / (2 pi).
enum class Power : std::uint8_t { as_marked, cl, dl };

/// Holds the power spectra that a table gives.
struct Spectra {
  /// `names` take the place of the table's own.
  static Spectra of(Table table, std::vector<std::string> const& names, Power power);

  std::string where;
  /// These are the C_l of TT, EE, BB, TE, EB and TB from l = 0, all of one length. Those that the table lacks are 0.
  std::array<std::vector<double>, 6> cl{};
  bool has_temperature = false;
  bool polarised = false;
  /// Says how the table was read, in words.
  std::string reading{};
  /// A sky that is drawn from these spectra has these units.
  Units units{};
};

}  // namespace thresher::io::sky
