#pragma once

// Corrections and filesets are JSON as Python writes it.

#include <thresher/analysis/definition.hpp>

#include <nlohmann/json.hpp>

namespace thresher::analysis {

/// Returns the file's text, with Python's bare Infinity and NaN as the strings "inf" and "nan".
std::string read_json_text(std::filesystem::path const& path, ReadFile const& read);

/// Returns what a JSON error says, without the library's code for it.
inline std::string cause_of(nlohmann::json::exception const& fault) {
  std::string const text = fault.what();
  return text.substr(text.find(' ') + 1, 200);
}

}  // namespace thresher::analysis
