// This file chooses the reader of a map, and the columns that it is to read.

#include "sky/map_readers.hpp"
#include "sky/pattern.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/core/name_search.hpp>
#include <thresher/io/sky/format.hpp>

#include <fmt/format.h>

#include <regex>

namespace thresher::io::sky {

bool is_stokes(std::string const& name, char letter) {
  return plain_name(name.substr(0, name.find('_'))) == std::string{letter} ||
         std::regex_match(plain_name(name), pattern_of(fmt::format("(stokes|map)?{}(stokes|map|pol[a-z]*)?", letter)));
}

std::unique_ptr<MapFile> MapFile::open(InputName const& input) {
  Format const format = format_of(input.file);
  if (format == Format::fits) return open_fits_map(input);
  if (format == Format::hdf5) return open_hdf5_map(input);
  throw Error(input.file, "is neither FITS nor HDF5");
}

std::vector<int> MapFile::choose(std::vector<std::string> const& wanted) const {
  std::vector<int> chosen;
  for (std::string const& name : wanted) {
    auto column = find_one(
        names, [&](std::string const& own) { return lowercase(own) == lowercase(name); }, where, "the column " + name);
    for (std::size_t c = 0; c < names.size() && !column; ++c)
      column = name == std::to_string(c) ? std::optional(c) : std::nullopt;
    if (!column)
      throw Error(where, fmt::format("has no column '{}'; from number 0 on, it has {}", name, list_names(names)));
    chosen.push_back(static_cast<int>(*column));
  }
  if (chosen.size() == 2 && (is_stokes(names[chosen[0]], 'i') || is_stokes(names[chosen[0]], 't') ||
                             plain_name(names[chosen[0]]) == "temperature"))
    throw Error(where, fmt::format("two columns must be Q and U, but the first is '{}'", names[chosen[0]]));
  if (!chosen.empty()) return chosen;
  auto const has_pair_at = [&](std::size_t c) {
    return c + 1 < names.size() && is_stokes(names[c], 'q') && is_stokes(names[c + 1], 'u');
  };
  int const first = first_numbers;
  if (has_pair_at(first + 1)) return {first, first + 1, first + 2};
  return has_pair_at(first) ? std::vector{first, first + 1} : std::vector{first};
}

}  // namespace thresher::io::sky
