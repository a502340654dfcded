#include "frames/text_master.hpp"

#include <thresher/core/letter_case.hpp>

#include <nlohmann/json.hpp>

#include <charconv>
#include <sstream>

namespace thresher::io::frames {
namespace {

using nlohmann::json;

std::string trimmed(std::string const& text) {
  auto const first = text.find_first_not_of(" \t\r");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r") + 1 - first);
}

/// Reads a whole number, perhaps before a unit; a pair of them, as in [1024, 512]; or else the text itself.
json value_of(std::string const& text) {
  if (auto const comma = text.find(','); text.starts_with('[') && text.ends_with(']') && comma != std::string::npos) {
    auto const member = [](std::string const& part) { return part.starts_with('[') ? json() : value_of(part); };
    return {{"x", member(trimmed(text.substr(1, comma - 1)))},
            {"y", member(trimmed(text.substr(comma + 1, text.size() - comma - 2)))}};
  }
  std::int64_t number = 0;
  char const* const end = text.data() + text.size();
  auto const parsed = std::from_chars(text.data(), end, number);
  return parsed.ec == std::errc{} && (parsed.ptr == end || *parsed.ptr == ' ') ? json(number) : json(text);
}

/// The oldest masters name no detector, or give a number whose meaning changed between releases.
char const* detector_with(json const& pixels) {
  if (pixels == json{{"x", 512}, {"y", 256}}) return "eiger";
  if (pixels == json{{"x", 400}, {"y", 400}}) return "moench";
  return pixels == json{{"x", 1024}, {"y", 512}} || pixels == json{{"x", 1024}, {"y", 256}} ? "jungfrau" : "";
}

}  // namespace

json parse_text_master(std::string const& text) {
  json fields = json::object();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    auto const colon = line.find(':');
    if (colon != std::string::npos)
      fields.emplace(lowercase(trimmed(line.substr(0, colon))), value_of(trimmed(line.substr(colon + 1))));
  }
  for (auto const& [old_name, name] : {std::pair{"max. frames per file", "max frames per file"},
                                       std::pair{"number of lines read out", "number of rows"}}) {
    if (fields.contains(old_name)) fields.emplace(name, fields[old_name]);
  }
  for (auto const& [x, y] : {std::pair{"npixelsx", "npixelsy"}, std::pair{"x", "y"}}) {
    if (fields.contains(x) && fields.contains(y)) fields.emplace("pixels", json{{"x", fields[x]}, {"y", fields[y]}});
  }
  // Release 4.0 writes the width as "row", and other programs the height. No port is higher than it is wide.
  if (fields.contains("row") && fields.contains("col")) {
    fields.emplace("pixels",
                   json{{"x", std::max(fields["row"], fields["col"])}, {"y", std::min(fields["row"], fields["col"])}});
  }
  if (!fields["detector type"].is_string()) fields["detector type"] = detector_with(fields["pixels"]);
  // Every MOENCH of those releases was read through a chip test board, in the order of its converters.
  if (lowercase(fields["detector type"].get<std::string>()) == "moench") fields.emplace("analog samples", true);
  if (!fields.contains("header version")) fields.emplace("packets caught mask", true);
  fields.emplace("frames in file", 0);
  fields.emplace("max frames per file", 0);
  return fields;
}

}  // namespace thresher::io::frames
