#pragma once

#include "document.hpp"

#include <toml++/toml.h>

namespace thresher::analysis {

/// Holds a value of the TOML file with its key. The names in the strings that it gives out are noted in `used`.
class Item {
 public:
  Item(Text key, toml::node const& node, std::set<std::string>& used)
      : key_(std::move(key)), node_(&node), used_(&used) {}

  Text const& key() const { return key_; }
  toml::node const& node() const { return *node_; }
  InputError mistake(char const* needed) const;
  /// Throws unless this table `has` the setting.
  void need(bool has, char const* setting) const;

  /// Lists a table's entries in the file's order. If any are `known`, no others are allowed.
  std::vector<Item> entries(std::vector<std::string> const& known = {}) const;
  /// Returns an array's elements, or else this alone.
  std::vector<Item> elements() const;
  std::vector<Text> texts() const;

  Text text() const;
  double number() const;
  std::int64_t integer() const;
  bool flag() const;
  Expression expression() const;
  /// Returns the key, as something that expressions or the output will go by.
  Text const& name() const;
  /// Does the same for a field, whose name follows a dot.
  Text const& field_name() const;

 private:
  void note_names(Syntax const& syntax) const;
  Text at(toml::source_region const& region, std::string value) const;

  Text key_;
  toml::node const* node_;
  std::set<std::string>* used_;
};

// These read the sections that have files of their own.
void read_samples(Item const& section, Document& document);
void read_normalisation(Item const& section, Document& document);
void read_variations(Item const& section, Document& document);

}  // namespace thresher::analysis
