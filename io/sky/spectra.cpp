#include <thresher/io/error.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/letter_case.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/spectra.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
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

/// A name that the user gave says C_l or D_l if the file's own did.
std::string marking_in(std::string const& own_name) {
  static std::regex const marked("([cd])(?:l|ell).*|.*([cd])(?:l|ell)");
  std::string const plain = plain_name(own_name);
  std::smatch match;
  return plain.size() < 40 && std::regex_match(plain, match, marked) ? match.str(1) + match.str(2) : "";
}

/// For columns whose names do not say.
Power convention_of(Table const& table, bool looks_like_camb) {
  if (!table.is_text && !table.is_transposed) return Power::cl;
  std::string heading = lowercase(table.heading.substr(0, 1 << 16));
  auto const mentions = [&](char const* pattern) { return std::regex_search(heading, std::regex(pattern)); };
  bool const is_denied = mentions(R"(\b(without|no|not|raw)\b)");
  bool const names_cl = mentions(R"(\bc_?\{?\\?(l|ell)s?\b)");
  std::erase_if(heading, [](char c) { return c == ' ' || c == '*'; });
  if (!is_denied && (mentions(R"(l\((l|ell)\+1\))") || (looks_like_camb && !names_cl))) return Power::dl;
  throw Error(table.where, "does not say whether it holds C_l or D_l; give --spectrum cl or --spectrum dl");
}

std::optional<std::size_t> column_of(Table const& table, std::size_t spectrum) {
  // CAMB's covariances have both TxE and ExT.
  bool const has_txe = std::ranges::count(table.names, "txe", plain_name) > 0;
  auto const matches = [&](std::string const& name) {
    return marking_of(name, spectrum) && !(has_txe && plain_name(name) == "ext");
  };
  return events::find_one(table.names, matches, table.where, labels[spectrum]);
}

/// Without a column of l, one that was not recognised would shift the spectra.
void refuse_unknown_degrees(Table const& table, bool has_own_names) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    auto const is_spectrum = [&](std::size_t s) { return marking_of(table.names[c], s).has_value(); };
    if (!table.counts_up(c) || (has_own_names && std::ranges::any_of(std::array{0U, 1U, 2U, 3U}, is_spectrum)))
      continue;
    throw Error(table.where, fmt::format("its column {} looks like l; name the columns, as in --columns l,TT", c));
  }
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
  std::vector<std::string> const own = table.names;
  name_columns(table, names);
  std::string const listed = events::list_names(table.names);
  std::map<std::string, std::string> own_markings;
  for (std::size_t c = 0; c < own.size(); ++c) own_markings[table.names[c]] = marking_in(own[c]);
  auto const degrees = table.take_degrees(false);
  if (!degrees) refuse_unknown_degrees(table, !own.empty() || !names.empty());
  std::size_t const first = degrees.value_or(0);
  // CAMB and Planck write D_l under bare names, from l = 2.
  bool const looks_like_camb = table.is_text && first == 2 && !own.empty();
  Spectra spectra{table.where};
  std::vector<std::string> readings;
  for (std::size_t s = 0; s < labels.size(); ++s) {
    auto const column = column_of(table, s);
    if (!column) continue;
    std::string const marking = marking_of(table.names[*column], s).value_or("") + own_markings[table.names[*column]];
    Power const marked = marking.starts_with('d') ? Power::dl : Power::cl;
    Power const kind = power != Power::as_marked ? power
                       : marking.empty()         ? convention_of(table, looks_like_camb)
                                                 : marked;
    if (kind == Power::dl && !degrees && table.is_text) throw Error(table.where, "holds D_l, but has no column of l");
    std::vector<double>& cl = spectra.cl[s] = std::move(table.columns[*column]);
    cl.insert(cl.begin(), first, 0);
    for (std::size_t l = 0; kind == Power::dl && l < cl.size(); ++l)
      cl[l] *= l == 0 ? 0 : 2 * std::numbers::pi / static_cast<double>(l * (l + 1));
    (s == 0 ? spectra.has_temperature : spectra.polarised) = true;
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

}  // namespace thresher::io::sky
