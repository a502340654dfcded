#pragma once

// The readers of exports share these helpers for text.

#include <thresher/core/letter_case.hpp>

#include <algorithm>
#include <string>
#include <string_view>

namespace thresher::profile {

inline constexpr auto npos = std::string_view::npos;
inline constexpr std::string_view blanks = " \t";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace thresher::profile
