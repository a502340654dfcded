#pragma once

#include <thresher/io/sky/table.hpp>
#include <thresher/io/sky/units.hpp>

#include <array>

namespace thresher::io::sky {

/// C_l, or D_l = l (l + 1) C_l / (2 pi).
enum class Power : std::uint8_t { as_marked, cl, dl };

struct Spectra {
  /// `names` take the place of the table's own.
  static Spectra of(Table table, std::vector<std::string> const& names, Power power);

  std::string where;
  /// C_l of TT, EE, BB, TE, EB and TB from l = 0, all of one length. Those that the table lacks are 0.
  std::array<std::vector<double>, 6> cl{};
  bool has_temperature = false;
  bool polarised = false;
  /// How the table was read, in words.
  std::string reading{};
  /// Of a sky that has these spectra.
  Units units{};
};

}  // namespace thresher::io::sky
