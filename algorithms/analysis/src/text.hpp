#pragma once

#include <thresher/core/name_search.hpp>

#include <memory>
#include <string>

namespace thresher::analysis {

/// Holds a whole analysis file, so that a message can point into it.
struct TextFile {
  std::string name;
  std::string contents;
};

/// Holds a key or a value of an analysis file as a string, and knows where that stands in the file.
struct Text {
  std::string value;
  std::shared_ptr<TextFile const> file{};
  std::size_t line = 1;
  std::size_t column = 1;

  /// Returns "FILE:line:column" of a byte of the value.
  std::string place(std::size_t offset = 0) const;
  InputError mistake(std::string const& cause, std::size_t offset = 0) const { return {place(offset), cause}; }
};

}  // namespace thresher::analysis
