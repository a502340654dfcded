#pragma once

#include <filesystem>
#include <string>

namespace thresher::io {

/// Splits an input as users give it: FILE, or FILE:/path/inside.
struct InputName {
  std::filesystem::path file;
  std::string inside;  // empty when none was given

  /// The name of a file that exists is never split.
  static InputName parse(std::string const& text) {
    std::error_code ignored;
    auto const colon = text.rfind(":/");
    if (colon == std::string::npos || std::filesystem::exists(text, ignored)) return {text, ""};
    return {text.substr(0, colon), text.substr(colon + 1)};
  }
};

}  // namespace thresher::io
