// This part of the Compiler looks events up in a list of good luminosity blocks.

#include "compiler.hpp"
#include "json_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>

namespace thresher::analysis {
namespace {

/// Reads CMS's list, {"RUN": [[first, last], ...], ...}, as one of a program's tables.
std::vector<std::uint64_t> read_luminosity(std::filesystem::path const& path, ReadFile const& read) {
  using nlohmann::json;
  constexpr std::size_t max_bytes = 16 << 20;
  std::string const text = read(path, max_bytes + 1);
  if (text.size() > max_bytes) throw InputError(path, "is over the limit of 16 MiB");
  auto const malformed = [&](std::string const& what) {
    return InputError(path, fmt::format(R"(must be JSON like {{"RUN": [[first, last], ...]}}, but {:.200})", what));
  };
  std::vector<std::string> keys;
  auto const watch = [&](int depth, json::parse_event_t event, json& value) {
    if (depth > 3) throw malformed("it nests deeper");
    if (event == json::parse_event_t::key) keys.push_back(value);
    return true;
  };
  json runs;
  try {
    runs = json::parse(text, watch);
  } catch (json::exception const& fault) {
    throw malformed("there is a " + cause_of(fault));
  }
  if (!runs.is_object()) throw malformed("it is not");
  if (keys.size() != runs.size()) throw malformed("it has a run twice, or an object within");

  // A list that went through a table of floats has 3.0 for 3.
  auto const is_block = [](json const& value) {
    double const number = value.is_number() ? value.get<double>() : -1;
    return number >= 0 && number < 0x1p32 && number == std::floor(number);
  };
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (auto const& [name, blocks] : runs.items()) {
    std::uint32_t run = 0;
    auto const parsed = std::from_chars(name.data(), name.data() + name.size(), run);
    if (parsed.ec != std::errc{} || parsed.ptr != name.data() + name.size() || !blocks.is_array())
      throw malformed("it has the entry " + name);
    for (json const& range : blocks) {
      if (!range.is_array() || range.size() != 2 || !is_block(range[0]) || !is_block(range[1]) || range[0] > range[1])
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

}  // namespace

Value Compiler::good_lumi(Arguments const& arguments) {
  if (arguments[0].kind != Value::Kind::string)
    throw mistake("good_lumi takes a file's name in quotes, the run and the luminosity block");
  std::filesystem::path const path = file_named(arguments[0].word);
  std::string const key = "blocks " + path.string();
  if (!look_ups_.contains(key)) {
    std::vector<std::uint64_t> table;
    try {
      table = read_luminosity(path, shared_.read);
    } catch (InputError const& fault) {
      throw mistake(fault.what());
    }
    look_ups_[key] = {Node::Kind::call, Op::is_listed, {}, add_table_of(std::move(table))};
  }
  Node node = look_ups_.at(key);
  node.operands = {number(arguments[1]), number(arguments[2])};
  return {Value::Kind::boolean, {graph_.add(node)}};
}

}  // namespace thresher::analysis
