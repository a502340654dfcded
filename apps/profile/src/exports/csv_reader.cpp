#include "exports/csv_reader.hpp"
#include "exports/text.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace thresher::profile {
namespace {

/// Holds the cells of one line.
struct Fields {
  std::vector<std::string> values{""};
  bool quote_is_open = false;
};

Fields split(std::string_view line, char separator) {
  Fields fields;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (fields.quote_is_open && line.substr(i, 2) == "\"\"") {
      fields.values.back() += line[++i];
    } else if (line[i] == '"') {
      fields.quote_is_open = !fields.quote_is_open;
    } else if (line[i] == separator && !fields.quote_is_open) {
      fields.values.emplace_back();
    } else {
      fields.values.back() += line[i];
    }
  }
  for (std::string& value : fields.values) value = std::string(trimmed(value));
  return fields;
}

/// Returns the innermost name in: THREAD "DOMAIN:NAME:a:b:c:d:e:f" "DOMAIN:NAME:a:b:c:d:e:f" ...
std::string_view innermost_range(std::string_view stack) {
  constexpr int fields_after_name = 6;
  auto start = stack.rfind(" \"<default domain>:");
  if (start == npos) start = stack.rfind(" \"");
  if (start == npos) return {};
  std::string_view name = stack.substr(stack.find(':', start) + 1);
  for (int i = 0; i < fields_after_name; ++i) name = name.substr(0, name.rfind(':'));
  return name;
}

}  // namespace

bool CsvReader::take(std::string_view line) {
  if (take_header(line)) return true;
  if (header_.empty()) return false;
  auto const fields = split(line, separator_);
  std::string_view const id = field(fields.values, "id");
  bool const has_all_columns = fields.values.size() >= header_.size();
  if (id.empty() && has_all_columns && units_.empty()) units_ = fields.values;
  // Warnings and the program's own output may lie between the rows.
  bool const is_row =
      !id.empty() && std::ranges::all_of(id, is_digit) && (fields.values.size() > 1 || line.starts_with('"'));
  if (!is_row) return false;

  auto const last_needed = columns_.find("metric value");
  bool const complete = last_needed == columns_.end() ? has_all_columns : fields.values.size() > last_needed->second;
  if (!complete || fields.quote_is_open) throw std::invalid_argument("this row is cut short");
  take_row(fields.values);
  return true;
}

bool CsvReader::take_header(std::string_view line) {
  std::string const lower = lowercase(line);
  if (!contains(lower, "kernel name")) return false;
  for (char const separator : {',', ';', '\t'}) {
    Row names = split(lower, separator).values;
    if (std::ranges::count(names, "kernel name") == 0) continue;
    if (std::ranges::count(names, "invocations") > 0) {
      throw std::invalid_argument("this is a summary; export the launches, without --print-summary");
    }
    if (std::ranges::count(names, "id") == 0 || !(contains(lower, "metric value") || contains(lower, "__"))) continue;
    separator_ = separator;
    header_ = std::move(names);
    units_.clear();
    columns_.clear();
    launch_of_id_.clear();
    for (std::size_t i = 0; i < header_.size(); ++i) {
      columns_.emplace(contains(header_[i], "push/pop_range") ? "ranges" : header_[i], i);
    }
    return true;
  }
  return false;
}

std::string_view CsvReader::field(Row const& row, std::string const& column) const {
  auto const found = columns_.find(column);
  return found == columns_.end() || found->second >= row.size() ? std::string_view() : row[found->second];
}

void CsvReader::begin_launch(Row const& row) {
  launches_.begin(field(row, "kernel name"));
  launches_.range(innermost_range(field(row, "ranges")));
}

void CsvReader::take_row(Row const& row) {
  if (!columns_.contains("metric value")) {
    begin_launch(row);
    for (std::size_t i = 0; i < header_.size(); ++i) {
      if (contains(header_[i], "_")) launches_.metric(header_[i], units_.empty() ? "" : units_[i], row[i]);
    }
    return;
  }
  std::string const id = fmt::format("{} {}", field(row, "process id"), field(row, "id"));
  auto const [entry, is_new] = launch_of_id_.emplace(id, launches_.size());
  if (is_new) begin_launch(row);
  launches_.resume(entry->second);
  launches_.metric(field(row, "metric name"), field(row, "metric unit"), field(row, "metric value"));
  launches_.advice(field(row, "rule description"));
}

}  // namespace thresher::profile
