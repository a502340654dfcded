#include <thresher/core/letter_case.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/units.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

namespace thresher::io::sky {
namespace {

/// healpy and HEALPix write "unknown" where they have no unit.
std::string known_unit(std::string const& stated) { return lowercase(stated) == "unknown" ? "" : stated; }

bool units_differ(std::string const& a, std::string const& b) {
  return !a.empty() && !b.empty() && lowercase(a) != lowercase(b);
}

std::string product_of_units(std::string const& a, std::string const& b) {
  if (a.empty() || b.empty()) return "";
  auto const factor = [](std::string const& unit) {
    return unit.find_first_of(" /*^.-") == std::string::npos ? unit : "(" + unit + ")";
  };
  return a == b ? factor(a) + "^2" : factor(a) + "*" + factor(b);
}

/// Returns the unit whose square `product_of_units` writes so, or nothing if there is none.
std::string root_of_unit(std::string const& square) {
  if (!square.ends_with("^2")) return "";
  std::string const root = square.substr(0, square.size() - 2);
  std::string const inner = root.starts_with('(') && root.ends_with(')') ? root.substr(1, root.size() - 2) : root;
  return inner != root || product_of_units(root, root) == square ? inner : "";
}

}  // namespace

Units Units::of_components(std::string const& where, std::span<std::string const> stated) {
  std::string const t = stated.size() == 2 ? "" : known_unit(stated.front());
  std::string const q = stated.size() == 1 ? "" : known_unit(stated[stated.size() - 2]);
  std::string const u = stated.size() == 1 ? "" : known_unit(stated.back());
  if (units_differ(q, u)) {
    throw Error(where, fmt::format("has its two components of polarisation in different units, '{}' and '{}', but a "
                                   "transform mixes them; convert one",
                                   q, u));
  }
  std::string const polarisation = q.empty() ? u : q;
  return {t.empty() ? polarisation : t, polarisation.empty() ? t : polarisation};
}

Units Units::of_spectra(std::string const& where, std::array<std::string, 6> const& stated) {
  std::array<std::string, 6> known;
  std::ranges::transform(stated, known.begin(), known_unit);
  Units units =
      of_components(where, std::array{root_of_unit(known[0]), root_of_unit(known[1]), root_of_unit(known[2])});
  std::string const longest = std::ranges::max(known, {}, &std::string::size);
  if (std::ranges::none_of(known, [&](std::string const& unit) { return units_differ(unit, longest); })) return units;
  auto const products = units.of_products(units);
  for (std::size_t s = 0; s < known.size(); ++s) {
    if (known[s].empty() || lowercase(known[s]) == lowercase(products[s])) continue;
    throw Error(
        where,
        fmt::format("has TT, EE, BB, TE, EB and TB in the units '{}', which do not fit together; convert them to one",
                    fmt::join(known, "', '")));
  }
  return units;
}

std::vector<std::string> Units::of_products(Units const& second) const {
  std::string const both = product_of_units(polarisation, second.polarisation);
  std::string const mixed = product_of_units(temperature, second.polarisation);
  return {product_of_units(temperature, second.temperature), both, both, mixed, both, mixed};
}

std::pair<char const*, std::string> units_attribute(std::vector<std::string> const& rows) {
  if (std::ranges::count(rows, rows.front()) == std::ssize(rows)) return {"units", rows.front()};
  return {"row_units", fmt::format("{}", fmt::join(rows, ";"))};
}

std::vector<std::string> units_about(hdf5::Node const& dataset, std::int64_t rows) {
  std::vector<std::string> units;
  std::istringstream listed(text_about(dataset, "row_units"));
  for (std::string unit; std::getline(listed, unit, ';');) units.push_back(unit);
  if (units.empty()) units.assign(rows, text_about(dataset, "units"));
  if (std::ssize(units) == rows) return units;
  throw Error(dataset.where(), fmt::format("has {} rows, but its row_units lists {}", rows, units.size()));
}

}  // namespace thresher::io::sky
