#include "item.hpp"
#include "stray_settings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace thresher::analysis {

InputError Item::mistake(char const* needed) const {
  return at(node_->source(), "").mistake(fmt::format("'{}' must be {}", key_.value, needed));
}

void Item::need(bool has, char const* setting) const {
  if (!has) throw key_.mistake(fmt::format("'{}' needs the setting '{}'", key_.value, setting));
}

std::vector<Item> Item::entries(std::vector<std::string> const& known) const {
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

std::vector<Item> Item::elements() const {
  if (!node_->is_array()) return {*this};
  std::vector<Item> items;
  for (toml::node const& element : *node_->as_array()) items.emplace_back(key_, element, *used_);
  if (items.empty()) throw mistake("more than an empty list");
  return items;
}

std::vector<Text> Item::texts() const {
  std::vector<Text> all;
  std::ranges::transform(elements(), std::back_inserter(all), &Item::text);
  return all;
}

Text Item::text() const {
  if (!node_->is_string()) throw mistake("a string");
  used_->insert(node_->as_string()->get());
  return at(node_->source(), node_->as_string()->get());
}

double Item::number() const {
  if (!node_->is_number()) throw mistake("made of numbers");
  return node_->is_integer() ? static_cast<double>(node_->as_integer()->get()) : node_->as_floating_point()->get();
}

std::int64_t Item::integer() const {
  if (!node_->is_integer() || std::abs(number()) >= 0x1p53) throw mistake("made of whole numbers below 2^53");
  return node_->as_integer()->get();
}

bool Item::flag() const {
  if (!node_->is_boolean()) throw mistake("true or false");
  return node_->as_boolean()->get();
}

Expression Item::expression() const {
  if (!node_->is_string() && !node_->is_number() && !node_->is_boolean()) throw mistake("an expression in quotes");
  Text const own = node_->is_string() ? text()
                                      : at(node_->source(), node_->is_number() ? fmt::format("{}", number())
                                                                               : fmt::format("{}", flag()));
  Expression result{own, Syntax::parse(own)};
  note_names(result.syntax);
  return result;
}

Text const& Item::name() const {
  if (is_name(key_.value)) return key_;
  throw key_.mistake("a name has only letters, digits and _, and is no number");
}

Text const& Item::field_name() const {
  if (is_identifier(key_.value)) return key_;
  throw key_.mistake("this name has only letters, digits and _, and no digit first");
}

void Item::note_names(Syntax const& syntax) const {
  if (syntax.kind == Syntax::Kind::name) used_->insert(syntax.word);
  if (syntax.kind == Syntax::Kind::attribute) used_->insert("." + lowercase(syntax.word));
  for (Syntax const& operand : syntax.operands) note_names(operand);
}

Text Item::at(toml::source_region const& region, std::string value) const {
  return {std::move(value), key_.file, region.begin.line, region.begin.column};
}

}  // namespace thresher::analysis
