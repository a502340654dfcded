#include "document.hpp"
#include "item.hpp"
#include "stray_settings.hpp"

#include <thresher/jagged/tally.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace thresher::analysis {
namespace {

std::vector<Named> named_in(Item const& table, Text const& (Item::*name)() const) {
  std::vector<Named> all;
  for (Item const& item : table.entries()) all.push_back({(item.*name)(), item.expression()});
  return all;
}

Document::Objects objects_of(Item const& table) {
  Document::Objects objects{table.name()};
  for (Item const& item : table.entries({"from", "optional", "fields", "keep", "sort"})) {
    std::string const& key = item.key().value;
    if (key == "from") objects.from = item.texts();
    if (key == "optional") objects.is_optional = item.flag();
    if (key == "fields") objects.fields = named_in(item, &Item::field_name);
    if (key == "keep" || key == "sort") (key == "keep" ? objects.keep : objects.sort) = item.expression();
  }
  table.need(!objects.from.empty(), "from");
  return objects;
}

Document::Candidates candidates_of(Item const& table) {
  Document::Candidates candidates{table.name()};
  for (Item const& item : table.entries({"of", "keep", "best"})) {
    if (item.key().value != "of") {
      (item.key().value == "keep" ? candidates.keep : candidates.best) = item.expression();
      continue;
    }
    for (Item const& member : item.entries()) {
      candidates.members.push_back(member.field_name());
      candidates.from.push_back(member.text());
    }
  }
  table.need(!candidates.members.empty(), "of");
  return candidates;
}

AxisLabel categories_of(Item const& item) {
  AxisLabel label;
  bool const has_names = item.node().is_table();
  for (Item const& each : has_names ? item.entries() : item.elements()) {
    if (each.node().is_string()) throw each.mistake("whole numbers, which may have names, as in { light = 0, b = 5 }");
    std::int64_t const number = each.node().is_boolean() ? std::int64_t{each.flag()} : each.integer();
    if (std::ranges::count(label.categories, number) > 0 || label.categories.size() == Document::max_categories)
      throw item.mistake("up to 1024 different numbers");
    label.categories.push_back(number);
    if (has_names) label.names.push_back(each.key().value);
  }
  return label;
}

void add_axis(Item const& axis, Document::Histogram& histogram) {
  auto const settings = axis.node().is_table() ? axis.entries({"edges", "categories"}) : std::vector<Item>();
  auto const refusal = [&] { return axis.mistake("[count, low, high], { edges = [...] } or { categories = [...] }"); };
  if (settings.size() > 1) throw refusal();
  AxisLabel& label = histogram.labels.emplace_back();
  if (!settings.empty() && settings.front().key().value == "categories") {
    label = categories_of(settings.front());
    auto const count = std::ssize(label.categories);
    return histogram.axes.push_back(jagged::Bins::equal(count, 0, static_cast<double>(count)));
  }
  std::vector<double> numbers;
  std::ranges::transform(settings.empty() ? axis.elements() : settings.front().elements(), std::back_inserter(numbers),
                         &Item::number);
  if (!settings.empty()) return histogram.axes.push_back(jagged::Bins::between(numbers));
  if (numbers.size() != 3 || !axis.elements().front().node().is_integer() || std::abs(numbers[0]) > 1e18)
    throw refusal();
  histogram.axes.push_back(jagged::Bins::equal(static_cast<std::int64_t>(numbers[0]), numbers[1], numbers[2]));
}

Document::Histogram histogram_of(Item const& table) {
  Document::Histogram histogram{table.name()};
  std::vector<Text> labels;
  for (Item const& item : table.entries({"fill", "bins", "where", "weight", "label", "regions"})) {
    std::string const& key = item.key().value;
    if (key == "fill") std::ranges::transform(item.elements(), std::back_inserter(histogram.fill), &Item::expression);
    if (key == "where" || key == "weight") (key == "where" ? histogram.where : histogram.weight) = item.expression();
    if (key == "label" || key == "regions") (key == "label" ? labels : histogram.regions) = item.texts();
    if (key != "bins") continue;
    try {
      bool const is_one = item.elements().front().node().is_number();
      for (Item const& axis : is_one ? std::vector{item} : item.elements()) add_axis(axis, histogram);
      jagged::Tally::cells_of({histogram.axes}, true);
    } catch (std::invalid_argument const& refusal) {
      throw item.key().mistake(refusal.what());
    }
  }
  table.need(!histogram.fill.empty(), "fill");
  table.need(!histogram.axes.empty(), "bins");
  std::size_t const axes = histogram.fill.size();
  if (axes != histogram.axes.size())
    throw table.key().mistake(fmt::format("this fills {} values, but has bins for {}", axes, histogram.axes.size()));
  if (!labels.empty() && labels.size() != axes)
    throw labels.front().mistake(fmt::format("this fills {} values, but has labels for {}", axes, labels.size()));
  for (std::size_t a = 0; a < axes; ++a)
    histogram.labels[a].text = (labels.empty() ? histogram.fill[a].text : labels[a]).value;
  return histogram;
}

Document::Table table_of(Item const& table, bool is_skim) {
  Document::Table result{table.name(), is_skim};
  if (!is_skim &&
      std::set<std::string>{"analysis", "cutflow", "histograms", "skim", "sources"}.contains(result.name.value)) {
    throw result.name.mistake("the output uses this name itself");
  }
  for (Item const& item : is_skim ? table.entries({"where", "keep"}) : table.entries()) {
    if (item.key().value == "where") {
      result.where = item.expression();
    } else if (is_skim) {
      for (Item const& kept : item.elements()) result.columns.push_back({kept.text(), kept.expression()});
    } else {
      result.columns.push_back({item.name(), item.expression()});
    }
  }
  if (result.columns.empty()) throw table.key().mistake("this keeps nothing");
  result.is_in_braces = table.node().as_table()->is_inline();
  return result;
}

void add_histograms(Item const& table, Document& document) {
  std::int64_t bins = 0;
  for (Item const& item : table.entries()) {
    auto const& axes = document.histograms.emplace_back(histogram_of(item)).axes;
    bins += jagged::Tally::cells_of({axes}) - jagged::Tally::outside;
    if (bins > Document::max_bins)
      throw item.key().mistake("with this, the histograms pass the limit of 2^22 bins in all");
  }
}

std::vector<Named> cuts_of(std::vector<Item> const& items) {
  std::vector<Named> cuts;
  for (Item const& item : items) {
    if (item.key().value == "all")
      throw item.key().mistake("the cut flow uses this name itself, for the events before any cut");
    cuts.push_back({item.key(), item.expression()});
  }
  return cuts;
}

Document::Region region_of(Item const& item) {
  Document::Region region{item.name(), cuts_of(item.node().is_table() ? item.entries() : std::vector{item})};
  if (region.cuts.empty()) throw item.key().mistake("a region needs a cut");
  return region;
}

/// Without quotes, TOML takes `HLT.IsoMu24 = ...` for a table within a table.
void add_defaults(Item const& table, std::string const& start, Document& document) {
  for (Item const& item : table.entries()) {
    Text name = item.key();
    name.value = start + name.value;
    if (item.node().is_table()) {
      add_defaults(item, name.value + ".", document);
      continue;
    }
    if (item.key().value == "weight" && start.empty()) throw stray_weight(name);
    if (!item.node().is_boolean() && !item.node().is_number()) throw item.mistake("true, false or a number");
    NumberType const type = item.node().is_boolean()   ? NumberType{.boolean = true}
                            : item.node().is_integer() ? NumberType::of<std::int64_t>()
                                                       : NumberType::of<double>();
    document.defaults.push_back({name.value, type.boolean ? (item.flag() ? 1 : 0) : item.number(), type});
  }
}

void add_section(Item const& section, Document& document) {
  std::string const& key = section.key().value;
  if (key == "weight") document.weight = section.expression();
  if (key == "objects") std::ranges::transform(section.entries(), std::back_inserter(document.objects), objects_of);
  if (key == "candidates")
    std::ranges::transform(section.entries(), std::back_inserter(document.candidates), candidates_of);
  if (key == "values") document.values = named_in(section, &Item::name);
  if (key == "cuts") document.cuts = cuts_of(section.entries());
  if (key == "regions") std::ranges::transform(section.entries(), std::back_inserter(document.regions), region_of);
  if (key == "histograms") add_histograms(section, document);
  if (key == "skim") document.tables.push_back(table_of(section, true));
  if (key == "defaults") add_defaults(section, "", document);
  if (key == "samples") read_samples(section, document);
  if (key == "normalisation") read_normalisation(section, document);
  if (key == "variations") read_variations(section, document);
  if (key != "columns") return;
  for (Item const& item : section.entries()) document.tables.push_back(table_of(item, false));
}

void check_regions(Document const& document) {
  std::vector<std::string> names;
  for (Document::Region const& region : document.regions) {
    names.push_back(region.name.value);
    for (Named const& cut : region.cuts) {
      auto const is_same = [&](Named const& common) { return common.name.value == cut.name.value; };
      if (std::ranges::any_of(document.cuts, is_same))
        throw cut.name.mistake("the region's cut flow has this name already, from [cuts]");
    }
  }
  for (Document::Histogram const& histogram : document.histograms) {
    for (Text const& name : histogram.regions) {
      if (std::ranges::count(names, name.value) == 0)
        throw name.mistake(fmt::format("there is no region '{}'{}", name.value, nearest_of(name.value, names)));
    }
  }
  for (Document::Table const& table : document.tables) {
    if (table.name.value == "regions" && !names.empty()) throw table.name.mistake("the output uses this name itself");
  }
}

}  // namespace

Document Document::parse(std::string name, std::string contents) {
  if (contents.size() > max_file_bytes) throw InputError(name, "is over the limit of 1 MiB for an analysis file");
  Document document{std::make_shared<TextFile const>(TextFile{std::move(name), std::move(contents)})};
  // toml++ recurses through dotted keys without a limit.
  for (std::size_t begin = 0, line = 1; begin < document.file->contents.size(); ++line) {
    std::string_view const rest = std::string_view(document.file->contents).substr(begin);
    std::string_view const whole = rest.substr(0, rest.find('\n'));
    if (std::ranges::count(whole, '.') > 4096)
      throw Text{"", document.file, line}.mistake("a line has at most 4096 dots");
    begin += whole.size() + 1;
  }
  try {
    toml::table const root = toml::parse(document.file->contents);
    Item const top({"", document.file}, root, document.names_in_use);
    for (Item const& section :
         top.entries({"weight", "objects", "candidates", "values", "cuts", "histograms", "columns", "skim", "regions",
                      "variations", "samples", "normalisation", "defaults"})) {
      add_section(section, document);
    }
  } catch (toml::parse_error const& fault) {
    throw InputError(
        fmt::format("{}:{}:{}", document.file->name, fault.source().begin.line, fault.source().begin.column),
        fmt::format("this is not TOML in UTF-8: {}", fault.description()));
  }
  refuse_stray_settings(document);
  check_regions(document);
  if (document.cuts.empty() && document.regions.empty() && document.histograms.empty() && document.tables.empty() &&
      !document.weight) {
    throw InputError(document.file->name, "has no cuts, histograms, columns or skim, so there is nothing to do");
  }
  return document;
}

std::set<std::string> Document::names_behind(Syntax const& syntax) const {
  std::set<std::string> names;
  std::set<Named const*> followed;
  for (std::vector<Syntax const*> open{&syntax}; !open.empty();) {
    Syntax const& own = *open.back();
    open.pop_back();
    bool const is_scalar_of_record =
        own.kind == Syntax::Kind::attribute && own.operands.front().kind == Syntax::Kind::name;
    if (is_scalar_of_record) names.insert(lowercase(own.operands.front().word + "_" + own.word));
    for (std::size_t i = 0; i < own.operands.size() && !is_scalar_of_record;
         i += own.kind == Syntax::Kind::comparisons ? 2 : 1)
      open.push_back(&own.operands[i]);
    if (own.kind != Syntax::Kind::name) continue;
    auto const value = std::ranges::find(values, own.word, [](Named const& each) { return each.name.value; });
    if (value == values.end()) names.insert(lowercase(own.word));
    if (value != values.end() && followed.insert(&*value).second) open.push_back(&value->expression.syntax);
  }
  return names;
}

std::string as_label(std::string name) {
  name.erase(0, name.find_first_not_of("/."));
  auto const is_unsafe = [](unsigned char c) {
    return c > 127 || (std::isalnum(c) == 0 && std::string_view("_+-.").find(c) == std::string_view::npos);
  };
  std::ranges::replace_if(name, is_unsafe, '_');
  return name;
}

}  // namespace thresher::analysis
