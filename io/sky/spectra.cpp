#include <thresher/io/error.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/letter_case.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/spectra.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <regex>

namespace thresher::io::sky {
namespace {

constexpr std::array<char const*, 4> labels{"TT", "EE", "BB", "TE"};
constexpr std::array<char const*, 4> spellings{"tx?t|temperature|t|", "ex?e|gradient|grad|e", "bx?b|curl|b",
                                               "tx?e|ex?t|gt|tg"};

/// The C_l or D_l in the name of a column of that spectrum, as its letter; empty if it has neither.
std::optional<std::string> marking_of(std::string const& name, std::size_t spectrum) {
  std::string const plain = plain_name(name);
  std::smatch match;
  // Planck's errors are called -dDl and +dDl, and HEALPix's TB and EB are C-T and C-G.
  std::regex const pattern(
      fmt::format("(?:([cd])(?:l|ell)|([cd])(?=[teb]{{2}}$))?(?:{})(?:([cd])(?:l|ell))?", spellings[spectrum]));
  if (plain.empty() || plain.size() > 40 || !std::regex_match(plain, match, pattern)) return std::nullopt;
  return match.str(1) + match.str(2) + match.str(3);
}

bool names_degree(std::string const& name) {
  std::string const plain = plain_name(name);
  return plain == "l" || plain == "ell" || plain == "multipole";
}

/// Takes the column of l out of the table, and returns its first value.
std::size_t take_degrees(Table& table, std::size_t column) {
  std::vector<double> const& l = table.columns[column];
  for (std::size_t i = 0; i < l.size(); ++i) {
    if (i == 0 ? l[0] == 0 || l[0] == 1 || l[0] == 2 : l[i] == l[i - 1] + 1) continue;
    throw Error(table.where, fmt::format("has l = {} {}, but needs every l from 0, 1 or 2 on, in order", l[i],
                                         i == 0 ? "first" : fmt::format("after {}", l[i - 1])));
  }
  auto const first = static_cast<std::size_t>(l.front());
  table.columns.erase(table.columns.begin() + static_cast<std::ptrdiff_t>(column));
  if (!table.names.empty()) table.names.erase(table.names.begin() + static_cast<std::ptrdiff_t>(column));
  return first;
}

/// For columns whose own names do not say.
Power convention_of(Table const& table, std::size_t first_degree) {
  std::string heading = lowercase(table.heading);
  std::erase_if(heading, [](char c) { return c == ' ' || c == '*'; });
  if (heading.find("l(l+1)") != std::string::npos || heading.find("ell(ell+1)") != std::string::npos) return Power::dl;
  // CAMB and Planck write D_l under bare names, from l = 2.
  if (table.is_text && first_degree == 2 && heading.find("c_l") == std::string::npos) return Power::dl;
  if (!table.is_text && !table.is_transposed) return Power::cl;
  throw Error(table.where, "does not say whether it holds C_l or D_l; give --spectrum cl or --spectrum dl");
}

void name_columns(Table& table, std::vector<std::string> const& given) {
  if (given.size() > table.columns.size()) {
    throw Error(table.where, fmt::format("has {} columns, but --columns names {}", table.columns.size(), given.size()));
  }
  if (!given.empty()) table.names = given;
  if (table.names.empty() && !table.is_text) {
    if (table.columns.size() != 1 && table.columns.size() != 4 && table.columns.size() != 6) {
      throw Error(table.where, fmt::format("has {} spectra, not 1, 4 or 6; name them, as in --columns TT,EE,BB",
                                           table.columns.size()));
    }
    table.names.assign(labels.begin(), labels.end());
  }
  if (table.names.empty())
    throw Error(table.where, "has no line that names its columns; name them, as in --columns l,TT,EE,BB,TE");
  table.names.resize(table.columns.size());
}

}  // namespace

Spectra Spectra::of(Table table, std::vector<std::string> const& names, Power power) {
  name_columns(table, names);
  std::string const listed = events::list_names(table.names);
  auto const degrees = events::find_one(table.names, names_degree, table.where, "l");
  std::size_t const first = degrees ? take_degrees(table, *degrees) : 0;
  Spectra spectra{table.where};
  std::vector<std::string> readings;
  for (std::size_t s = 0; s < labels.size(); ++s) {
    auto const column = events::find_one(
        table.names, [&](std::string const& name) { return marking_of(name, s).has_value(); }, table.where, labels[s]);
    if (!column) continue;
    std::string const marking = marking_of(table.names[*column], s).value_or("");
    Power const marked = marking.starts_with('d') ? Power::dl : Power::cl;
    Power const kind = power != Power::as_marked ? power : marking.empty() ? convention_of(table, first) : marked;
    if (kind == Power::dl && !degrees && table.is_text) throw Error(table.where, "holds D_l, but has no column of l");
    std::vector<double>& cl = spectra.cl[s] = std::move(table.columns[*column]);
    cl.insert(cl.begin(), first, 0);
    for (std::size_t l = 0; kind == Power::dl && l < cl.size(); ++l)
      cl[l] *= l == 0 ? 0 : 2 * std::numbers::pi / static_cast<double>(l * (l + 1));
    spectra.polarised = s > 0;
    readings.push_back(fmt::format("{} as {}_l", labels[s], kind == Power::dl ? 'D' : 'C'));
  }
  if (readings.empty())
    throw Error(table.where,
                fmt::format("has none of the columns TT, EE, BB and TE, but {}; --columns names them anew", listed));
  std::size_t const length = std::ranges::max(spectra.cl, {}, &std::vector<double>::size).size();
  for (auto& cl : spectra.cl) cl.resize(length);
  spectra.reading = fmt::format("{}", fmt::join(readings, ", "));
  return spectra;
}

std::array<std::vector<double>, 3> window_of(Table table) {
  std::vector<double> const& leading = table.columns.front();
  bool const counts = table.columns.size() > 1 && leading.size() > 1 && leading[1] == leading[0] + 1;
  std::size_t const first = counts ? take_degrees(table, 0) : 0;
  std::array<std::vector<double>, 3> window;
  for (std::size_t row = 0; row < window.size(); ++row) {
    window[row] = table.columns[std::min(row, table.columns.size() - 1)];
    if (!std::ranges::all_of(window[row], [](double b) { return std::isfinite(b); }))
      throw Error(table.where, "has a value that is NaN or infinite");
  }
  if (first > 0) throw Error(table.where, fmt::format("begins at l = {}, but a window is needed from l = 0", first));
  return window;
}

}  // namespace thresher::io::sky
