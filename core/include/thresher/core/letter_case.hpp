#pragma once

#include <string>
#include <string_view>

namespace thresher {

/// Changes only ASCII letters, whatever the locale.
inline std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

}  // namespace thresher
