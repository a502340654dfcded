#pragma once

#include "exports/launches.hpp"

#include <map>

namespace thresher::profile {

/// Reads the details page (a row a metric) and the raw page (a row a launch) as CSV, also as a spreadsheet saves them.
class CsvReader {
 public:
  explicit CsvReader(LaunchList& launches) : launches_(launches) {}

  /// Returns whether the line is a header, or a row under one.
  bool take(std::string_view line);

 private:
  using Row = std::vector<std::string>;

  bool take_header(std::string_view line);
  void take_row(Row const& row);
  void begin_launch(Row const& row);
  std::string_view field(Row const& row, std::string const& column) const;

  LaunchList& launches_;
  char separator_ = ',';
  Row header_;
  Row units_;
  std::map<std::string, std::size_t> columns_;
  std::map<std::string, std::size_t> launch_of_id_;
};

}  // namespace thresher::profile
