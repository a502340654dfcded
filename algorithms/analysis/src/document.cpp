#include "document.hpp"
#include "stray_settings.hpp"

#include <thresher/analysis/definition.hpp>
#include <thresher/jagged/tally.hpp>

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

namespace thresher::analysis {
namespace {

/// Holds a value of the TOML file with its key. The names in the strings that it gives out are noted in `used`.
class Item {
 public:
  Item(Text key, toml::node const& node, std::set<std::string>& used)
      : key_(std::move(key)), node_(&node), used_(&used) {}

  Text const& key() const { return key_; }
  toml::node const& node() const { return *node_; }

  InputError mistake(char const* needed) const {
    return at(node_->source(), "").mistake(fmt::format("'{}' must be {}", key_.value, needed));
  }

  /// Lists a table's entries in the file's order. If any are `known`, no others are allowed.
  std::vector<Item> entries(std::vector<std::string> const& known = {}) const {
    if (!node_->is_table()) throw key_.value == "weight" ? stray_weight(key_) : mistake("a table");
    std::vector<Item> items;
    for (auto const& [key, value] : *node_->as_table())
      items.emplace_back(at(key.source(), std::string(key.str())), value, *used_);
    std::ranges::sort(items, {}, [](Item const& item) { return std::pair(item.key_.line, item.key_.column); });
    for (Item const& item : items) {
      std::string const& name = item.key_.value;
      if (known.empty() || std::ranges::count(known, name) > 0) continue;
      if (name == "weight") throw stray_weight(item.key_);
      throw item.key_.mistake(fmt::format("there is no setting '{}' here{}", name, nearest_of(name, known)));
    }
    return items;
  }

  /// Returns an array's elements, or else this alone.
  std::vector<Item> elements() const {
    if (!node_->is_array()) return {*this};
    std::vector<Item> items;
    for (toml::node const& element : *node_->as_array()) items.emplace_back(key_, element, *used_);
    if (items.empty()) throw mistake("more than an empty list");
    return items;
  }

  Text text() const {
    if (!node_->is_string()) throw mistake("a string");
    used_->insert(node_->as_string()->get());
    return at(node_->source(), node_->as_string()->get());
  }

  double number() const {
    if (!node_->is_number()) throw mistake("made of numbers");
    return node_->is_integer() ? static_cast<double>(node_->as_integer()->get()) : node_->as_floating_point()->get();
  }

  Expression expression() const {
    if (!node_->is_string() && !node_->is_number() && !node_->is_boolean()) throw mistake("an expression in quotes");
    Text const own = node_->is_string()
                         ? text()
                         : at(node_->source(), node_->is_number() ? fmt::format("{}", number())
                                                                  : fmt::format("{}", node_->value_or(false)));
    Expression result{own, Syntax::parse(own)};
    note_names(result.syntax);
    return result;
  }

  /// Returns the key, as something that expressions or the output will go by.
  Text const& name() const {
    if (is_identifier(key_.value)) return key_;
    throw key_.mistake("a name has only letters, digits and _, and no digit first");
  }

 private:
  void note_names(Syntax const& syntax) const {
    if (syntax.kind == Syntax::Kind::name) used_->insert(syntax.word);
    if (syntax.kind == Syntax::Kind::attribute) used_->insert("." + lowercase(syntax.word));
    for (Syntax const& operand : syntax.operands) note_names(operand);
  }

  Text at(toml::source_region const& region, std::string value) const {
    return {std::move(value), key_.file, region.begin.line, region.begin.column};
  }

  Text key_;
  toml::node const* node_;
  std::set<std::string>* used_;
};

void need(bool is_there, Item const& item, char const* setting) {
  if (!is_there) throw item.key().mistake(fmt::format("'{}' needs the setting '{}'", item.key().value, setting));
}

std::vector<Named> named_in(Item const& table) {
  std::vector<Named> all;
  for (Item const& item : table.entries()) all.push_back({item.name(), item.expression()});
  return all;
}

Document::Objects objects_of(Item const& table) {
  Document::Objects objects{table.name()};
  for (Item const& item : table.entries({"from", "optional", "fields", "keep", "sort"})) {
    std::string const& key = item.key().value;
    if (key == "from") std::ranges::transform(item.elements(), std::back_inserter(objects.from), &Item::text);
    if (key == "optional" && !item.node().is_boolean()) throw item.mistake("true or false");
    if (key == "optional") objects.is_optional = item.node().value_or(false);
    if (key == "fields") objects.fields = named_in(item);
    if (key == "keep" || key == "sort") (key == "keep" ? objects.keep : objects.sort) = item.expression();
  }
  need(!objects.from.empty(), table, "from");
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
      candidates.members.push_back(member.name());
      candidates.from.push_back(member.text());
    }
  }
  need(!candidates.members.empty(), table, "of");
  return candidates;
}

jagged::Bins bins_of(Item const& axis) {
  std::vector<double> numbers;
  auto const edges = axis.node().is_table() ? axis.entries({"edges"}) : std::vector<Item>();
  std::ranges::transform(edges.empty() ? axis.elements() : edges.front().elements(), std::back_inserter(numbers),
                         &Item::number);
  if (!edges.empty()) return jagged::Bins::between(numbers);
  if (numbers.size() != 3 || !axis.elements().front().node().is_integer() || std::abs(numbers[0]) > 1e18)
    throw axis.mistake("[count, low, high], or { edges = [...] }");
  return jagged::Bins::equal(static_cast<std::int64_t>(numbers[0]), numbers[1], numbers[2]);
}

Document::Histogram histogram_of(Item const& table) {
  Document::Histogram histogram{table.name()};
  for (Item const& item : table.entries({"fill", "bins", "where", "weight"})) {
    std::string const& key = item.key().value;
    if (key == "fill") std::ranges::transform(item.elements(), std::back_inserter(histogram.fill), &Item::expression);
    if (key == "where" || key == "weight") (key == "where" ? histogram.where : histogram.weight) = item.expression();
    if (key != "bins") continue;
    try {
      bool const is_one = item.elements().front().node().is_number();
      std::ranges::transform(is_one ? std::vector{item} : item.elements(), std::back_inserter(histogram.axes), bins_of);
      jagged::Tally const checked({histogram.axes});
    } catch (std::invalid_argument const& refusal) {
      throw item.key().mistake(refusal.what());
    }
  }
  need(!histogram.fill.empty(), table, "fill");
  need(!histogram.axes.empty(), table, "bins");
  if (histogram.fill.size() == histogram.axes.size()) return histogram;
  throw table.key().mistake(
      fmt::format("this fills {} values, but has bins for {}", histogram.fill.size(), histogram.axes.size()));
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
    bins += axes.front().size() * (axes.size() == 2 ? axes.back().size() : 1);
    if (bins > Document::max_bins)
      throw item.key().mistake("with this, the histograms pass the limit of 2^22 bins in all");
  }
}

void add_section(Item const& section, Document& document) {
  std::string const& key = section.key().value;
  if (key == "weight") document.weight = section.expression();
  if (key == "objects") std::ranges::transform(section.entries(), std::back_inserter(document.objects), objects_of);
  if (key == "candidates")
    std::ranges::transform(section.entries(), std::back_inserter(document.candidates), candidates_of);
  if (key == "values") document.values = named_in(section);
  if (key == "histograms") add_histograms(section, document);
  if (key == "skim") document.tables.push_back(table_of(section, true));
  if (key != "cuts" && key != "columns") return;
  for (Item const& item : section.entries()) {
    if (key == "cuts" && item.key().value == "all")
      throw item.key().mistake("the cut flow uses this name itself, for the events before any cut");
    if (key == "cuts") document.cuts.push_back({item.key(), item.expression()});
    if (key == "columns") document.tables.push_back(table_of(item, false));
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
         top.entries({"weight", "objects", "candidates", "values", "cuts", "histograms", "columns", "skim"})) {
      add_section(section, document);
    }
  } catch (toml::parse_error const& fault) {
    throw InputError(
        fmt::format("{}:{}:{}", document.file->name, fault.source().begin.line, fault.source().begin.column),
        fmt::format("this is not TOML in UTF-8: {}", fault.description()));
  }
  refuse_stray_settings(document);
  if (document.cuts.empty() && document.histograms.empty() && document.tables.empty() && !document.weight) {
    throw InputError(document.file->name, "has no cuts, histograms, columns or skim, so there is nothing to do");
  }
  return document;
}

}  // namespace thresher::analysis
