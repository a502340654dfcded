#include "json_file.hpp"

#include <thresher/core/input_error.hpp>

namespace thresher::analysis {

std::string read_json_text(std::filesystem::path const& path, ReadFile const& read) {
  constexpr std::size_t max_bytes = 256 << 20;
  constexpr int max_levels = 200;
  std::string const text = read(path, max_bytes + 1);
  if (text.size() > max_bytes) throw InputError(path, "is over the limit of 256 MiB");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> words{
      {{"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}, {"NaN", R"("nan")"}}};
  std::string strict;
  std::size_t copied = 0;
  bool is_quoted = false;
  int levels = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    char const c = text[at];
    if (c == '"') is_quoted = !is_quoted;
    if (c == '\\') ++at;
    if (is_quoted) continue;
    levels += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (levels > max_levels) throw InputError(path, message("nests deeper than the limit of ", max_levels));
    if (c != 'I' && c != '-' && c != 'N') continue;
    for (auto const& [bare, quoted] : words) {
      if (!std::string_view(text).substr(at).starts_with(bare)) continue;
      strict.append(text, copied, at - copied).append(quoted);
      copied = at + bare.size();
      at = copied - 1;
      break;
    }
  }
  return strict.append(text, copied);
}

}  // namespace thresher::analysis
