#pragma once

#include <thresher/io/input_name.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace thresher::io::sky {

/// A table holds columns of numbers, which are read whole: spectra, beams or weights.
struct Table {
  static constexpr std::int64_t max_text_bytes = 64 << 20;
  static constexpr std::int64_t max_values = 1 << 26;
  static constexpr std::int64_t max_columns = 1024;

  /// Reads a FITS table or image; an array in HDF5 or a .npy file, whose longer side runs down the columns; or text.
  static Table read(InputName const& input, std::string const& usual_name);
  /// Reads numbers between blanks, commas or semicolons. The names come from the last line before them that has as many
  /// words. The nameless index that pandas writes first is dropped if there is a column of l, and otherwise taken as l.
  static Table parse(std::string const& where, std::string_view text);

  /// Removes the column that is named as l, or else, with `may_be_nameless`, a first one of rising whole numbers.
  /// Returns the first l, if there was such a column.
  std::optional<std::size_t> take_degrees(bool may_be_nameless);
  /// Says whether a column holds rising whole numbers, as no spectrum or beam does.
  bool counts_up(std::size_t column) const;
  /// Says whether those numbers rise by 1 from 0, 1 or 2, as a column of l does.
  bool counts_degrees(std::size_t column) const;
  void drop(std::size_t column);

  std::string where;
  /// The names and the units of the columns are empty if the file has none.
  std::vector<std::string> names{};
  std::vector<std::vector<double>> columns{};
  std::vector<std::string> units{};
  /// The file may say which nside it is for.
  std::optional<double> nside{};
  /// A FITS table may name the program that wrote it.
  std::string creator{};
  /// These are the lines before the numbers of a text.
  std::string heading{};
  bool is_text = false;
  /// Says whether an array had a row for each l, as CAMB's have, and not for each spectrum, as healpy's.
  bool is_transposed = false;
};

}  // namespace thresher::io::sky
