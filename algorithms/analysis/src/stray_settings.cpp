#include "stray_settings.hpp"

#include <thresher/core/letter_case.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace thresher::analysis {
namespace {

/// Collects the names that the expressions of a document use, and in lower case those that follow a dot.
class NamesInUse {
 public:
  explicit NamesInUse(Document const& document) {
    add(document.weight);
    for (auto const& objects : document.objects) add(objects.from, objects.fields, objects.keep, objects.sort);
    for (auto const& candidates : document.candidates) add(candidates.from, candidates.keep, candidates.best);
    add(document.values, document.cuts);
    for (auto const& histogram : document.histograms) add(histogram.fill, histogram.where, histogram.weight);
    for (auto const& table : document.tables) add(table.where, table.columns);
  }

  bool has_value(std::string const& name) const { return names_.contains(name); }
  bool has_field(std::string const& name) const { return has_value(name) || fields_.contains(lowercase(name)); }

 private:
  template <class... Parts>
  void add(Parts const&... parts) {
    (add_one(parts), ...);
  }

  void add_one(Syntax const& syntax) {
    if (syntax.kind == Syntax::Kind::name) names_.insert(syntax.word);
    if (syntax.kind == Syntax::Kind::attribute) fields_.insert(lowercase(syntax.word));
    add_one(syntax.operands);
  }
  void add_one(Text const& name) { names_.insert(name.value); }
  void add_one(Expression const& expression) { add_one(expression.syntax); }
  void add_one(Named const& named) { add_one(named.expression); }
  void add_one(std::optional<Expression> const& expression) {
    if (expression) add_one(*expression);
  }
  template <class Part>
  void add_one(std::vector<Part> const& parts) {
    for (Part const& part : parts) add_one(part);
  }

  std::set<std::string> names_;
  std::set<std::string> fields_;
};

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
  NamesInUse const used(document);
  bool const has_plain_histogram =
      !document.weight && std::ranges::any_of(document.histograms, [](auto const& each) { return !each.weight; });
  for (auto const& [name, expression] : document.values) {
    if (is_named_weight(name) && has_plain_histogram) throw stray_weight(name);
    if (!used.has_value(name.value)) refuse_if_setting(name, "a value that nothing uses");
  }
  for (auto const& objects : document.objects) {
    for (auto const& [name, expression] : objects.fields) {
      if (!used.has_field(name.value) && !(document.weight && is_named_weight(name)))
        refuse_if_setting(name, "a field that nothing uses");
    }
  }
  for (auto const& [name, expression] : document.cuts) {
    if (is_named_weight(name) && !document.weight) throw stray_weight(name);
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
