#include "stray_settings.hpp"

#include <thresher/core/letter_case.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace thresher::analysis {
namespace {

bool is_named_weight(Text const& name) { return lowercase(name.value) == "weight"; }

/// Throws if the name is that of a setting. `what` is what it has become instead.
void refuse_if_setting(Text const& name, char const* what) {
  static std::map<std::string, char const*> const homes{
      {"from", "[objects.NAME]"},    {"optional", "[objects.NAME]"},
      {"sort", "[objects.NAME]"},    {"keep", "[objects.NAME], [candidates.NAME] or [skim]"},
      {"best", "[candidates.NAME]"}, {"fill", "[histograms.NAME]"},
      {"bins", "[histograms.NAME]"}, {"where", "[histograms.NAME], [columns.NAME] or [skim]"}};
  if (is_named_weight(name)) throw stray_weight(name);
  std::string const key = lowercase(name.value);
  auto const home = homes.find(key);
  if (home == homes.end()) return;
  throw name.mistake(
      fmt::format("here this is only {}; as a setting, write '{}' directly under {}, and otherwise give "
                  "it another name",
                  what, key, home->second));
}

}  // namespace

InputError stray_weight(Text const& key) {
  return key.mistake(
      "here this does not weight the events; for that, write 'weight' on the file's first line, above all [sections], "
      "and otherwise give it another name");
}

void refuse_stray_settings(Document const& document) {
  std::set<std::string> const& used = document.names_in_use;
  bool const has_plain_histogram =
      !document.weight && std::ranges::any_of(document.histograms, [](auto const& each) { return !each.weight; });
  for (auto const& [name, expression] : document.values) {
    if (is_named_weight(name) && has_plain_histogram) throw stray_weight(name);
    if (!used.contains(name.value)) refuse_if_setting(name, "a value that nothing uses");
  }
  for (auto const& objects : document.objects) {
    for (auto const& [name, expression] : objects.fields) {
      bool const is_used = used.contains(name.value) || used.contains("." + lowercase(name.value));
      if (!is_used && !(document.weight && is_named_weight(name))) refuse_if_setting(name, "a field that nothing uses");
    }
  }
  for (auto const& [name, expression] : document.cuts) {
    if (is_named_weight(name) && !document.weight) throw stray_weight(name);
  }
  for (auto const& region : document.regions) {
    for (auto const& [name, expression] : region.cuts) {
      if (is_named_weight(name)) throw stray_weight(name);
    }
  }
  bool const has_plain_results = has_plain_histogram || (!document.weight && !document.cuts.empty());
  for (auto const& table : document.tables) {
    for (auto const& [name, expression] : table.columns) {
      // No line can slip into braces by being written too far down.
      if (table.is_skim || (table.is_in_braces && is_named_weight(name))) continue;
      std::string const key = lowercase(name.value);
      if (key == "weight" && has_plain_results) throw stray_weight(name);
      if (key == "keep" || key == "where")
        throw name.mistake(
            "here this is only a column; to choose events, write 'where', and otherwise give it another name");
      if (key == "sort") refuse_if_setting(name, "a column");
    }
  }
}

}  // namespace thresher::analysis
