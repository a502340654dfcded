#pragma once

#include <thresher/io/sky/table.hpp>

#include <array>

namespace thresher::io::sky {

/// A window is a filter in l: a beam or a pixel window.
struct Window {
  /// Unless `polarised`, only T is looked for.
  static Window of(Table table, bool polarised);

  /// These are the b_l of T, E and B from l = 0. A missing one repeats the one before.
  std::array<std::vector<double>, 3> b{};
  /// Says which columns were taken, in words.
  std::string reading{};
};

/// Finds the nside whose pixel window `table` is: the one that it states, or else the one whose curve `window` follows.
/// A filter of another shape has none.
std::optional<double> nside_of_pixel_window(Table const& table, Window const& window);

}  // namespace thresher::io::sky
