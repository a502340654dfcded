#include "text.hpp"

#include <fmt/format.h>

namespace thresher::analysis {
namespace {

/// Counts lines and characters through UTF-8.
struct Reader {
  std::string_view rest;
  std::size_t line = 1;
  std::size_t column = 1;

  void advance() {
    if (rest.empty()) return;
    bool const ends_line = rest.front() == '\n';
    rest.remove_prefix(1);
    line += ends_line ? 1 : 0;
    column = ends_line ? 1 : column + (rest.empty() || (rest.front() & 0xC0) != 0x80 ? 1 : 0);
  }
};

}  // namespace

std::string Text::place(std::size_t offset) const {
  if (!file) return value;
  Reader reader{file->contents};
  if (reader.rest.starts_with("\xEF\xBB\xBF")) reader.rest.remove_prefix(3);
  while (!reader.rest.empty() && (reader.line < line || reader.column < column)) reader.advance();
  int const quotes = reader.rest.starts_with(R"(""")") || reader.rest.starts_with("'''") ? 3
                     : reader.rest.find_first_of("\"'") == 0                             ? 1
                                                                                         : 0;
  for (int q = 0; q < quotes; ++q) reader.advance();
  // What the file has and the value lacks is an escape, or the end of a line.
  for (std::size_t i = 0; i <= offset && i < value.size(); ++i) {
    while (!reader.rest.empty() && reader.rest.front() != value[i] && reader.rest.find_first_of("\\ \t\r\n") == 0)
      reader.advance();
    if (i < offset) reader.advance();
  }
  return fmt::format("{}:{}:{}", file->name, reader.line, reader.column);
}

}  // namespace thresher::analysis
