#pragma once

#include <map>
#include <regex>
#include <string>

namespace thresher::io::sky {

/// Compiles each regular expression once, as that takes longer than reading a small table. They are kept for good, so
/// `text` must not come from a file.
inline std::regex const& pattern_of(std::string const& text) {
  thread_local std::map<std::string, std::regex> compiled;
  return compiled.try_emplace(text, text).first->second;
}

}  // namespace thresher::io::sky
