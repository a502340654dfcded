#include "analysis/language/text.hpp"

#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace thresher::jobs::analysis {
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

/// Insertions, deletions, changes, and swaps of neighbours.
std::size_t edits_between(std::string const& a, std::string const& b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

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

std::string nearest_of(std::string const& name, std::span<std::string const> known) {
  constexpr std::size_t compared = 64;
  std::string const wanted = io::lowercase(name.substr(0, compared));
  auto const distance = [&](std::string const& other) {
    std::string const plain = io::lowercase(other.substr(0, compared));
    // A name that only goes on, as btagCSVV2 does from btag, is near.
    return std::min<std::size_t>(edits_between(wanted, plain),
                                 wanted.size() > 2 && plain.starts_with(wanted) ? 2 : compared);
  };
  return known.empty() ? "" : fmt::format("; the nearest is '{}'", std::ranges::min(known, {}, distance));
}

}  // namespace thresher::jobs::analysis
