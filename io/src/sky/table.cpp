#include <thresher/core/letter_case.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/fits/file.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/table.hpp>
#include <thresher/io/sky/units.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace thresher::io::sky {
namespace {

constexpr char const* is_a_map = "is a map, but a table of spectra, a beam or weights is needed";

std::vector<std::string> words_of(std::string_view line, std::string_view separators) {
  std::vector<std::string> words;
  for (auto begin = line.find_first_not_of(separators);
       begin != std::string_view::npos && std::ssize(words) <= Table::max_columns;) {
    auto const end = line.find_first_of(separators, begin);
    words.emplace_back(line.substr(begin, end - begin));
    begin = line.find_first_not_of(separators, end);
  }
  return words;
}

/// Reads a number, also as Fortran writes it.
std::optional<double> number_in(std::string word) {
  std::ranges::replace_if(word, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  // An exponent of three digits has no letter.
  if (std::size_t const sign = word.find_last_of("+-"); sign != std::string::npos && sign + 4 == word.size() &&
                                                        word.find('.') < sign && word[sign - 1] >= '0' &&
                                                        word[sign - 1] <= '9')
    word.insert(sign, 1, 'e');
  double value = 0;
  char const* const end = word.data() + word.size();
  auto const parsed = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, value);
  return parsed.ptr == end && parsed.ec == std::errc{} ? std::optional(value) : std::nullopt;
}

/// A comma separates only where nothing else does, so that a decimal comma is refused and not misread.
std::vector<std::string> fields_of(std::string_view line) {
  auto words = words_of(line, " \t;\"");
  bool const has_inner_comma = std::ranges::any_of(
      words, [](std::string const& word) { return word.size() > 1 && word.find(',', 1) < word.size() - 1; });
  return words.size() > 1 && has_inner_comma && line.find('"') == std::string_view::npos ? words
                                                                                         : words_of(line, " \t;\",");
}

bool is_unit(std::string const& word) {
  static std::regex const squared_kelvin("(mu|u|m|micro)?k(cmb)?2");
  return word.size() < 20 && std::regex_match(plain_name(word), squared_kelvin);
}

bool names_degree(std::string const& name) {
  static std::regex const degree("(l|ll|ell|multipole)s?(eff|val|value|values)?");
  return name.size() < 40 && std::regex_match(plain_name(name), degree);
}

/// Returns the words of a line of the heading, less any units in brackets.
std::vector<std::string> names_on(std::string line) {
  // pandas calls an index that it has read back as data "Unnamed: 0".
  for (std::size_t at = 0; (at = line.find("Unnamed: ", at)) != std::string::npos;) line.replace(at, 9, "Unnamed__");
  auto words = words_of(line, " \t;\",#");
  std::erase_if(words, [](std::string const& word) { return word.starts_with('[') || word.starts_with('('); });
  return words;
}

std::vector<std::string> names_in(std::string const& heading, std::size_t count) {
  std::vector<std::string> found;
  for (std::size_t begin = 0; begin < heading.size(); begin = heading.find('\n', begin) + 1) {
    auto const words = names_on(heading.substr(begin, heading.find('\n', begin) - begin));
    if (words.size() == count && std::ranges::none_of(words, is_unit) &&
        std::ranges::any_of(words, [](std::string const& word) { return !plain_name(word).empty(); }))
      found = words;
  }
  for (std::string& name : found) name.erase(0, name.find(':') + 1);  // CLASS numbers them.
  return found;
}

/// Says whether this is pandas's header for columns without names, such as ",0,1,2". Without the index's empty field, a
/// shorter one could be a line of data.
bool numbers_the_columns(std::string_view line, std::vector<std::string> const& fields) {
  for (std::size_t c = 0; c < fields.size(); ++c) {
    if (fields[c] != std::to_string(c)) return false;
  }
  return line.starts_with(',') || (fields.size() > 2 && line.starts_with("0,1"));
}

/// pandas writes its index as a first column, and leaves that field of the header empty. Returns whether it did so
/// here. `first_of_data` is the character that begins the first line of numbers.
bool name_around_index(Table& table, char first_of_data) {
  std::string_view heading = table.heading;
  heading = heading.substr(0, heading.find_last_not_of(" \t\n") + 1);
  std::string const line(heading.substr(heading.rfind('\n') + 1));
  auto names = names_on(line);
  bool const starts_empty =
      (line.find_first_of(",;\t") == 0 && line.front() != first_of_data) || line.starts_with("\"\"");
  if (!(starts_empty || line.starts_with(' ')) || line.find('#') != std::string::npos || names.empty() ||
      std::ranges::any_of(names, is_unit) ||
      !std::ranges::all_of(table.columns.front(), [](double value) { return value == std::trunc(value); }))
    return false;
  if (starts_empty && names.size() >= table.columns.size()) {
    throw Error(table.where,
                fmt::format("its header has an index and {} names, but its lines have {} values; is a column empty?",
                            names.size(), table.columns.size()));
  }
  if (names.size() + 1 != table.columns.size()) return false;
  bool has_degrees = false;
  for (std::size_t c = 0; c < names.size(); ++c) has_degrees |= names_degree(names[c]) || table.counts_degrees(c + 1);
  // R numbers its rows from 1, which says nothing about l.
  names.insert(names.begin(), table.columns.front().front() == 1 ? "index" : "l");
  table.names = std::move(names);
  if (has_degrees) table.drop(0);
  return true;
}

Table of_array(SmallArray const& array) {
  auto const& shape = array.shape;
  if (shape.empty() || shape.size() > 2 || array.values.empty() ||
      (shape.size() == 2 && std::ranges::min(shape) > Table::max_columns)) {
    throw Error(array.where,
                fmt::format("has the shape [{}], but one or two dimensions are needed", fmt::join(shape, ", ")));
  }
  Table table{.where = array.where,
              .is_transposed = shape.size() == 2 && shape[0] > std::max<std::int64_t>(shape[1], 6)};
  std::size_t const count = shape.size() == 1 ? 1 : shape[table.is_transposed ? 1 : 0];
  table.columns.resize(count);
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    table.columns[table.is_transposed ? i % count : i / (array.values.size() / count)].push_back(array.values[i]);
  }
  return table;
}

Table of_fits(fits::File const& file) {
  Table table{file.where()};
  double values = 0;
  auto const afford = [&](double more) {
    values += more;
    if (values > Table::max_values) throw Error(table.where, "has more than the limit of 2^26 values");
    return static_cast<std::size_t>(more);
  };
  if (!file.is_table()) {
    SmallArray array{table.where, file.image_shape(), {}};
    double count = array.shape.empty() ? 0 : 1;
    for (std::int64_t const size : array.shape) count *= static_cast<double>(size);
    array.values.resize(afford(count));
    if (count > 0) file.read_image(0, std::span(array.values), 0);
    return of_array(array);
  }
  file.check_sum();
  for (fits::ColumnHeader const& column : file.columns()) {
    if (column.type == 'A') throw Error(table.where, fmt::format("its column '{}' does not hold numbers", column.name));
    table.names.push_back(column.name);
    table.units.push_back(column.unit);
    table.columns.emplace_back(afford(static_cast<double>(file.rows()) * static_cast<double>(column.repeat)));
    file.read(static_cast<int>(table.columns.size()) - 1, 0, std::span(table.columns.back()), NAN);
    if (table.columns.back().size() != table.columns.front().size())
      throw Error(table.where, "its columns differ in length");
  }
  if (values == 0) throw Error(table.where, "is empty");
  table.creator = file.text_key("CREATOR");
  table.nside = file.number_key("NSIDE");
  double const nside = table.nside.value_or(0);
  if (!file.text_key("ORDERING").empty() && static_cast<double>(table.columns.front().size()) == 12 * nside * nside)
    throw Error(table.where, is_a_map);
  return table;
}

}  // namespace

Table Table::parse(std::string const& where, std::string_view text) {
  Table table{.where = where, .is_text = true};
  if (text.find('\0') != std::string_view::npos) throw Error(where, "is not FITS, HDF5 or text in ASCII or UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  char first_of_data = 0;
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view const line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    auto const fields = fields_of(line.substr(0, line.find('#')));
    bool const starts_with_number = !fields.empty() && number_in(fields.front().substr(0, fields.front().find(','))) &&
                                    !numbers_the_columns(line, fields);
    if (table.columns.empty() && !starts_with_number) (table.heading += line) += '\n';
    if (fields.empty() || (table.columns.empty() && !starts_with_number)) continue;
    if (std::ssize(fields) > max_columns)
      throw Error(where, fmt::format("line {} has more than the limit of {} columns", number, max_columns));
    if (table.columns.empty()) {
      table.columns.resize(fields.size());
      first_of_data = line.front();
    }
    if (fields.size() != table.columns.size()) {
      throw Error(where, fmt::format("line {} has {} values, but those before it {}", number, fields.size(),
                                     table.columns.size()));
    }
    for (std::size_t c = 0; c < fields.size(); ++c) {
      auto const value = number_in(fields[c]);
      if (!value)
        throw Error(where,
                    fmt::format("line {} has '{:.40}', which is not a number with a decimal point", number, fields[c]));
      table.columns[c].push_back(*value);
    }
  }
  if (table.columns.empty()) throw Error(where, "has no lines of numbers");
  if (!name_around_index(table, first_of_data)) table.names = names_in(table.heading, table.columns.size());
  return table;
}

bool Table::counts_up(std::size_t column) const {
  std::vector<double> const& values = columns[column];
  return values.size() > 2 && std::ranges::adjacent_find(values, std::greater_equal{}) == values.end() &&
         std::ranges::all_of(values,
                             [](double value) { return value >= 0 && value == std::trunc(value) && value < 1e6; });
}

bool Table::counts_degrees(std::size_t column) const {
  std::vector<double> const& values = columns[column];
  return counts_up(column) && values.front() <= 2 &&
         values.back() - values.front() == static_cast<double>(values.size() - 1);
}

void Table::drop(std::size_t column) {
  auto const drop_from = [&](auto& list) {
    if (!list.empty()) list.erase(list.begin() + static_cast<std::ptrdiff_t>(column));
  };
  drop_from(columns);
  drop_from(names);
  drop_from(units);
}

std::optional<std::size_t> Table::take_degrees(bool may_be_nameless) {
  auto column = find_one(names, names_degree, where, "l");
  if (!column && may_be_nameless && columns.size() > 1 && counts_up(0)) column = 0;
  if (!column) return std::nullopt;
  std::vector<double> const& l = columns[*column];
  for (std::size_t i = 0; i < l.size(); ++i) {
    if (i == 0 ? l[0] == 0 || l[0] == 1 || l[0] == 2 : l[i] == l[i - 1] + 1) continue;
    throw Error(where, fmt::format("has l = {} {}, but needs every l from 0, 1 or 2 on, in order", l[i],
                                   i == 0 ? "first" : fmt::format("after {}", l[i - 1])));
  }
  auto const first = static_cast<std::size_t>(l.front());
  drop(*column);
  return first;
}

Table Table::read(InputName const& input, std::string const& usual_name) {
  Format const format = format_of(input.file);
  if (format == Format::fits && lowercase(input.file.extension().string()) == ".gz" &&
      format_named_by(input.file.stem()) != OutputFormat::fits)
    throw Error(input.file, "is compressed, which only .fits.gz may be; unpack it");
  if (format == Format::fits) return of_fits(fits::File::open(input));
  if (format == Format::hdf5) {
    hdf5::Node const dataset = find_dataset(input, usual_name);
    if (!text_about(dataset, "ordering").empty()) throw Error(input.file, is_a_map);
    if (text_about(dataset, "kind") == "bandpowers")
      throw Error(dataset.where(), "holds bandpowers, but a value for each l is needed");
    Table table = of_array(SmallArray::read(input, usual_name));
    table.units = units_about(dataset, std::ssize(table.columns));
    table.nside = number_about(dataset, "nside");
    return table;
  }
  if (format == Format::npy) return of_array(SmallArray::read(input, usual_name));
  InputFile const file(input.file);
  if (file.size() > max_text_bytes)
    throw Error(input.file, "is not FITS or HDF5, and over the limit of 64 MiB for text");
  return parse(input.file, file.text(max_text_bytes));
}

}  // namespace thresher::io::sky
