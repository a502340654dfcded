#include <thresher/io/input_file.hpp>
#include <thresher/jobs/analysis/language/luminosity.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

namespace thresher::jobs::analysis {

std::vector<std::uint64_t> read_luminosity(std::filesystem::path const& path) {
  using nlohmann::json;
  constexpr std::int64_t max_bytes = 16 << 20;
  io::InputFile const file(path);
  if (file.size() > max_bytes) throw io::Error(path, "is over the limit of 16 MiB");
  auto const malformed = [&](std::string const& what) {
    return io::Error(path, fmt::format(R"(must be JSON like {{"RUN": [[first, last], ...]}}, but {:.100})", what));
  };
  std::vector<std::string> keys;
  auto const watch = [&](int depth, json::parse_event_t event, json& value) {
    if (depth > 3) throw malformed("it nests deeper");
    if (event == json::parse_event_t::key) keys.push_back(value);
    return true;
  };
  json const runs = json::parse(file.text(max_bytes), watch, false);
  if (!runs.is_object()) throw malformed("it is not");
  if (keys.size() != runs.size()) throw malformed("it has a run twice, or an object within");

  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (auto const& [name, blocks] : runs.items()) {
    std::uint32_t run = 0;
    auto const parsed = std::from_chars(name.data(), name.data() + name.size(), run);
    if (parsed.ec != std::errc{} || parsed.ptr != name.data() + name.size() || !blocks.is_array())
      throw malformed("it has the entry " + name);
    for (json const& range : blocks) {
      bool const is_pair =
          range.is_array() && range.size() == 2 && range[0].is_number_unsigned() && range[1].is_number_unsigned();
      if (!is_pair || range[0] > range[1] || range[1] > 0xFFFF'FFFFU)
        throw malformed(fmt::format("run {} has {}", run, range.dump()));
      ranges.emplace_back(std::uint64_t{run} << 32 | range[0].get<std::uint64_t>(),
                          std::uint64_t{run} << 32 | range[1].get<std::uint64_t>());
    }
  }
  std::ranges::sort(ranges);
  std::vector<std::uint64_t> table{0};
  for (auto const& [first, last] : ranges) {
    if (table.size() == 1 || first > table.back()) table.insert(table.end(), {first, last});
    table.back() = std::max(table.back(), last);
  }
  table.front() = table.size() / 2;
  return table;
}

}  // namespace thresher::jobs::analysis
