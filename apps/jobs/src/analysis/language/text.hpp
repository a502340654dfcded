#pragma once

// Pieces of an analysis file that know where they stand in it.

#include <thresher/io/error.hpp>

#include <memory>
#include <span>
#include <string>

namespace thresher::jobs::analysis {

struct SourceFile {
  std::string name;
  std::string contents;
};

/// A key, or a value as a string.
struct Text {
  std::string value;
  std::shared_ptr<SourceFile const> file{};
  std::size_t line = 1;
  std::size_t column = 1;

  /// "FILE:line:column" of a byte of the value.
  std::string place(std::size_t offset = 0) const;
  io::Error mistake(std::string const& cause, std::size_t offset = 0) const { return {place(offset), cause}; }
};

/// "; the nearest is 'NAME'", or nothing if there are no names.
std::string nearest_of(std::string const& name, std::span<std::string const> known);

}  // namespace thresher::jobs::analysis
