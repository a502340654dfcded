#include "sky/pattern.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/core/name_search.hpp>
#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/spectra.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numbers>
#include <regex>
#include <sstream>

namespace thresher::io::sky {
namespace {

constexpr std::array<char const*, 6> labels{"TT", "EE", "BB", "TE", "EB", "TB"};
/// HEALPix's Fortran programs call E the gradient G and B the curl C. Its C++ programs write "E-mode C_l" and
/// "T-E cross-corr.".
constexpr std::array<char const*, 6> spellings{"tx?t|temperature|t|",         "ex?e|gradient|grad|e|emode",
                                               "bx?b|curl|b|bmode",           "tx?e|ex?t|gt|tg|tecrosscorr",
                                               "ex?b|bx?e|cg|gc|ebcrosscorr", "tx?b|bx?t|ct|tc|tbcrosscorr"};

/// Returns the letter of the C_l or D_l in the name of a column of that spectrum, which is empty if it has neither.
std::optional<std::string> marking_of(std::string const& name, std::size_t spectrum) {
  std::string const plain = plain_name(name);
  std::smatch match;
  // Planck's errors are called -dDl and +dDl, so a lone C or D counts only before two letters, as in C_TT.
  std::regex const& pattern = pattern_of(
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

/// Says whether a line is the header of a program that writes only D_l. CAMB and Planck's tables of its results have no
/// more than the columns' names, so they are known by their order, case and exact padding. CAMB's Fortran gives each
/// name 15 characters, and its Python 14. The same names with other blanks are what anyone gives to numpy.savetxt.
bool is_known_header(std::string const& line) {
  static std::regex const padding(R"(# {4}L {4}(TT {13}|TxT {12})\w.*|# {2}L (TT {12}|TxT {11})\w.*)");
  static std::regex const names(
      R"(# +L +(TT +(EE +BB +TE( +PP +(TP +EP|PT +PE))?|EE +TE( +PP +TP)?|TE +EE +BB( +PP)?)|TxT +TxE .*) *)");
  static std::regex const class_title(R"(# *(dimensionless )?(total )?(lensed )?\[l\(l\+1\)/2pi\] C_l's.*)");
  return (std::regex_match(line, padding) && std::regex_match(line, names)) || std::regex_match(line, class_title);
}

/// Says whether a line does nothing but state D_l, as "D_l = l (l + 1) C_l / 2 pi [uK^2]" does. A sentence that
/// mentions the formula may as well say that it was taken out.
bool states_dl(std::string line) {
  static std::regex const statement(R"((dl|(dl=)?l\(l\+1\)(cl/(2pi|\(2pi\))|/(2pi|\(2pi\))cl))(,?in\w*k\^?2|\[.*\])?)");
  line = std::regex_replace(lowercase(line), pattern_of("ell"), "l");
  std::erase_if(line, [](char c) { return c == '#' || c == ' ' || c == '\t' || c == '*' || c == '_'; });
  return std::regex_match(line, statement);
}

/// Decides between C_l and D_l for columns whose names do not say. healpy's tables and arrays hold C_l, and begin at l
/// = 0.
Power convention_of(Table const& table, std::size_t first_degree) {
  if (!table.is_text && !table.is_transposed && first_degree == 0) return Power::cl;
  static std::regex const cl(R"(\bc_?\{?\\?(l|ell)s?\b)");
  bool says_dl = false;
  bool mentions_cl = false;
  std::istringstream heading(table.heading.substr(0, 1 << 16));
  for (std::string line; std::getline(heading, line);) {
    line.resize(std::min<std::size_t>(line.size(), 400));  // std::regex recurses for each character.
    bool const is_known = is_known_header(line) || states_dl(line);
    says_dl |= is_known;
    // CLASS goes on to explain how its C_l of lensing and of galaxies are defined.
    if (is_known && line.find("C_l's") != std::string::npos) break;
    mentions_cl |= !is_known && std::regex_search(lowercase(line), cl);
  }
  if (says_dl && !mentions_cl) return Power::dl;
  throw Error(table.where,
              fmt::format("does not say whether it holds C_l or D_l; give {0} cl or {0} dl", option_name("spectrum")));
}

/// Planck's measured TT, TE, EE and so on each have a file with the one column Dl, and only its name tells them apart.
void refuse_other_than_tt(Table const& table, std::string const& column) {
  static std::regex const other("-(TE|TB|EE|EB|BB)[-_.]");
  std::string const file = std::filesystem::path(table.where).filename().string();
  std::smatch match;
  if (plain_name(column).find('t') != std::string::npos || !std::regex_search(file, match, other)) return;
  throw Error(table.where, fmt::format("its column {} would be taken as TT, but the file's name says {}; name the "
                                       "columns, as in {} l,EE",
                                       column, match.str(1), option_name("columns")));
}

std::optional<std::size_t> column_of(Table const& table, std::size_t spectrum) {
  // CAMB's covariances have both TxE and ExT.
  std::string const letters = lowercase(labels[spectrum]);
  std::string const forward{letters[0], 'x', letters[1]};
  std::string const backward{letters[1], 'x', letters[0]};
  auto const is_spelt = [&](std::string const& name, std::string const& spelling) {
    return marking_of(name, spectrum) && plain_name(name).find(spelling) != std::string::npos;
  };
  bool const has_forward = forward != backward && std::ranges::any_of(table.names, [&](std::string const& name) {
                             return is_spelt(name, forward);
                           });
  auto const matches = [&](std::string const& name) {
    return marking_of(name, spectrum) && !(has_forward && is_spelt(name, backward));
  };
  return find_one(table.names, matches, table.where, labels[spectrum]);
}

/// A spectrum without a column is taken as 0, which would be wrong if it stood under a name such as Cl_EE_lensed.
void refuse_near_miss(Table const& table, std::size_t spectrum) {
  std::regex const& word = pattern_of(fmt::format("(^|[^a-z]|[cd]l){}($|[^a-z])", lowercase(labels[spectrum])));
  for (std::string const& name : table.names) {
    if (!std::regex_search(lowercase(name.substr(0, 80)), word)) continue;
    throw Error(table.where,
                fmt::format("has no column {}, but one called {:.80}; name the columns, as in {} l,TT,EE,BB,TE",
                            labels[spectrum], name, option_name("columns")));
  }
}

/// Without a column of l, one that was not recognised would shift the spectra.
void refuse_unknown_degrees(Table const& table, bool has_own_names) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    auto const is_spectrum = [&](std::size_t s) { return marking_of(table.names[c], s).has_value(); };
    if (!table.counts_up(c) || (has_own_names && std::ranges::any_of(std::array{0U, 1U, 2U, 3U, 4U, 5U}, is_spectrum)))
      continue;
    throw Error(table.where,
                fmt::format("its column {} looks like l; name the columns, as in {} l,TT", c, option_name("columns")));
  }
}

void name_columns(Table& table, std::vector<std::string> const& given) {
  if (given.size() > table.columns.size()) {
    throw Error(table.where, fmt::format("has {} columns, but {} names {}", table.columns.size(),
                                         option_name("columns"), given.size()));
  }
  // healpy's spectra end with EB and TB, but `write_cl` heads them with Fortran's names for TB and EB.
  if (table.creator == "healpy" && table.names.size() >= 6 && table.names[4] == "C-T" && table.names[5] == "C-G")
    std::swap(table.names[4], table.names[5]);
  if (!given.empty()) table.names = given;
  if (table.names.empty() && !table.is_text) {
    if (table.columns.size() != 1 && table.columns.size() != 4 && table.columns.size() != 6) {
      throw Error(table.where, fmt::format("has {} spectra, not 1, 4 or 6; name them, as in {} TT,EE,BB",
                                           table.columns.size(), option_name("columns")));
    }
    table.names.assign(labels.begin(), labels.end());
  }
  if (table.names.empty())
    throw Error(
        table.where,
        fmt::format("has no line that names its {} columns with one word each; name them, as in {} l,TT,EE,BB,TE",
                    table.columns.size(), option_name("columns")));
  table.names.resize(table.columns.size());
}

}  // namespace

Spectra Spectra::of(Table table, std::vector<std::string> const& names, Power power) {
  std::vector<std::string> const own = table.names;
  name_columns(table, names);
  std::string const listed = list_names(table.names);
  std::map<std::string, std::string> own_markings;
  for (std::size_t c = 0; c < own.size(); ++c) own_markings[table.names[c]] = marking_in(own[c]);
  auto const degrees = table.take_degrees(false);
  if (!degrees) refuse_unknown_degrees(table, !own.empty() || !names.empty());
  std::size_t const first = degrees.value_or(0);
  Spectra spectra{table.where};
  std::vector<std::string> readings;
  std::array<std::string, 6> units;
  for (std::size_t s = 0; s < labels.size(); ++s) {
    auto const column = column_of(table, s);
    if (!column && names.empty()) refuse_near_miss(table, s);
    if (!column) continue;
    if (s == 0) refuse_other_than_tt(table, table.names[*column]);
    if (degrees && !names.empty() && table.counts_degrees(*column))
      throw Error(table.where, fmt::format("the column that {} names {} looks like l", option_name("columns"),
                                           table.names[*column]));
    if (!table.units.empty()) units[s] = table.units[*column];
    std::string const marking = marking_of(table.names[*column], s).value_or("") + own_markings[table.names[*column]];
    Power const marked = marking.starts_with('d') ? Power::dl : Power::cl;
    Power const kind = power != Power::as_marked ? power : marking.empty() ? convention_of(table, first) : marked;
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
                fmt::format("has none of the columns TT, EE, BB, TE, EB and TB, but {}; {} names them anew", listed,
                            option_name("columns")));
  std::size_t const length = std::ranges::max(spectra.cl, {}, &std::vector<double>::size).size();
  for (auto& cl : spectra.cl) cl.resize(length);
  spectra.reading = fmt::format("{}", fmt::join(readings, ", "));
  spectra.units = Units::of_spectra(table.where, units);
  return spectra;
}

}  // namespace thresher::io::sky
