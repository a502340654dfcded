#include "sky/pattern.hpp"

#include <thresher/core/name_search.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/window.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <regex>

namespace thresher::io::sky {
namespace {

using Columns = std::array<std::size_t, 3>;

/// Other columns hold errors or eigenmodes.
Columns by_name(Table const& table) {
  auto const find = [&](char const* spellings, char const* what) {
    std::regex const& pattern = pattern_of(fmt::format("(bl|bell|beam)?({})(bl|bell|beam)?", spellings));
    auto const matches = [&](std::string const& name) {
      return name.size() < 40 && std::regex_match(plain_name(name), pattern);
    };
    return find_one(table.names, matches, table.where, what);
  };
  auto const t = find("t|tt|i|temperature", "T");
  if (!t) return {};
  auto const e = find("e|ee|p|pol|polari[sz]ation|grad|gradient", "E");
  return {*t, e.value_or(*t), e ? find("b|bb|curl", "B").value_or(*e) : *t};
}

/// Windows of E and B are much like that of T, and its errors are not.
Columns by_place(Table const& table) {
  Columns const columns{0, std::min<std::size_t>(1, table.columns.size() - 1),
                        std::min<std::size_t>(2, table.columns.size() - 1)};
  std::vector<double> const& t = table.columns.front();
  double const peak = std::abs(std::ranges::max(t, {}, [](double b) { return std::abs(b); }));
  for (std::size_t const c : columns) {
    for (std::size_t l = 2; l < t.size(); ++l) {
      if (!(std::abs(table.columns[c][l] - t[l]) > 0.25 * peak)) continue;
      throw Error(table.where, "has further columns that are unlike the first; name them T, E and B, or remove them");
    }
  }
  return columns;
}

}  // namespace

Window Window::of(Table table, bool polarised) {
  auto const first = table.take_degrees(true);
  if (first > 0)
    throw Error(table.where, fmt::format("begins at l = {}, but a window is needed from l = 0", first.value()));
  if (table.columns.empty()) throw Error(table.where, "has only a column of l");
  Columns const columns = !table.names.empty() ? by_name(table) : polarised ? by_place(table) : Columns{};
  Window window;
  std::vector<std::string> readings;
  for (std::size_t row = 0; row < (polarised ? 3 : 1); ++row) {
    window.b[row] = table.columns[columns[row]];
    if (!std::ranges::all_of(window.b[row], [](double b) { return std::isfinite(b); }))
      throw Error(table.where, "has a value that is NaN or infinite");
    readings.push_back(
        fmt::format("{} from column {}", "TEB"[row],
                    table.names.empty() ? std::to_string(columns[row] + (first ? 1 : 0)) : table.names[columns[row]]));
  }
  window.reading = fmt::format("{}", fmt::join(readings, ", "));
  return window;
}

std::optional<double> nside_of_pixel_window(Table const& table, Window const& window) {
  if (table.nside) return table.nside;
  // Up to l = 2 nside, HEALPix's window of T is exp(-0.047 l (l + 1) / nside^2), to 1% of that exponent. Its tables
  // end at l = 4 nside or before.
  std::vector<double> const& b = window.b.front();
  auto const implied_at = [&](std::size_t l) {
    return std::sqrt(-0.047 * static_cast<double>(l * (l + 1)) / std::log(b[l]));
  };
  double const nside = std::exp2(std::round(std::log2(implied_at(b.size() / 2))));
  auto const fits = [&](std::size_t l) { return std::abs(implied_at(l) / nside - 1) < 0.03; };
  return fits(b.size() / 2) && fits(b.size() / 4) ? std::optional(nside) : std::nullopt;
}

}  // namespace thresher::io::sky
