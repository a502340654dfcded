// This part of the Compiler applies variations. The analysis is compiled once for each, and whatever is remembered
// notes the columns and values that it has read. A variation that replaces none of those shares it.

#include "compiler.hpp"

#include <fmt/format.h>

#include <utility>

namespace thresher::analysis {

std::string Compiler::name_of_column(ColumnKey const& key) { return key.collection + "." + key.field; }

std::optional<ColumnKey> Compiler::column_named(std::string const& name) const {
  if (auto const key = scalar_named(name)) return ColumnKey{"", *key};
  std::string const flat = events::as_one_word(name);
  for (std::size_t end = flat.size(); end != std::string::npos && end > 0; end = flat.rfind('_', end - 1)) {
    std::string const key = collection_key(schema_.contents, flat.substr(0, end));
    auto const* const list = find_collection(schema_.contents, key, name);
    std::string const field = events::field_key(list == nullptr ? std::vector<std::string>() : list->fields,
                                                end == flat.size() ? events::plain_field : flat.substr(end + 1));
    auto const may_be_absent = [&](Document::Objects const& objects) {
      auto const is_it = [&](Text const& from) { return events::is_collection(from.value, key); };
      return objects.is_optional && std::ranges::any_of(objects.from, is_it);
    };
    if (list == nullptr ? std::ranges::any_of(document_.objects, may_be_absent)
                        : list->fields.empty() || find_field(*list, field, name) != nullptr)
      return ColumnKey{key, field};
  }
  return std::nullopt;
}

std::string Compiler::replaced_by(Text const& name) const {
  auto const is_it = [&](Named const& value) { return value.name.value == name.value; };
  if (name.value == "weight" || std::ranges::any_of(document_.values, is_it)) return name.value;
  std::string const head = name.value.substr(0, name.value.find('.'));
  if (definitions_.contains(head) &&
      std::ranges::count(schema_.contents.collections, head, &events::Contents::List::name) == 0) {
    throw name.mistake(fmt::format(
        "a variation replaces the weight, a value or a column of the input, and '{}' then follows by itself", head));
  }
  if (auto const column = column_named(name.value)) return name_of_column(*column);
  std::vector<std::string> known{"weight", "samples", "each"};
  for (Named const& value : document_.values) known.push_back(value.name.value);
  known.insert(known.end(), schema_.contents.scalars.begin(), schema_.contents.scalars.end());
  for (auto const& list : schema_.contents.collections) {
    for (std::string const& field : list.fields) known.push_back(fmt::format("{}.{}", list.name, field));
  }
  throw name.mistake(fmt::format("there is no column or value '{}'{}", name.value, nearest_of(name.value, known)));
}

void Compiler::index_variations() {
  for (Document::Variation const& variation : document_.variations) {
    if (sample_ != nullptr && !variation.applies_to(*sample_)) continue;
    Varied& own = variations_.emplace_back(Varied{variation.name.value});
    for (auto const& [name, expression] : variation.replacements) {
      if (!own.replacements.emplace(replaced_by(name), &expression).second)
        throw name.mistake("this variation replaces that already");
    }
  }
}

Expression const* Compiler::read_or_replace(std::string const& name) {
  if (variations_.empty()) return nullptr;
  reads_.insert(name);
  return varied_ != nullptr && varied_->replacements.contains(name) ? varied_->replacements.at(name) : nullptr;
}

Compiler::Varied const* Compiler::variation_touching(std::set<std::string> const& reads) const {
  auto const is_read = [&](auto const& replacement) { return reads.contains(replacement.first); };
  return varied_ != nullptr && std::ranges::any_of(varied_->replacements, is_read) ? varied_ : nullptr;
}

Value const* Compiler::recall(std::string const& key) {
  auto const versions = remembered_.find(key);
  if (versions == remembered_.end()) return nullptr;
  auto const found = std::ranges::find_if(versions->second, [&](Version const& version) {
    return planner_.is_within(planner_.context(), version.context) &&
           version.variation == variation_touching(version.reads);
  });
  if (found == versions->second.end()) return nullptr;
  reads_.insert(found->reads.begin(), found->reads.end());
  return &found->value;
}

Value Compiler::remember(std::string const& key, std::function<Value()> const& make) {
  if (Value const* const known = recall(key)) return *known;
  std::set<std::string> outer = std::exchange(reads_, {});
  Value value = make();
  Version made{planner_.context(), variation_touching(reads_), reads_, value};
  reads_.merge(outer);
  // A context within this one must not see two versions of the same objects, as those would not line up.
  auto const is_inner = [&](Version const& other) {
    return other.context != made.context && planner_.is_within(other.context, made.context);
  };
  auto const is_rival = [&](Version const& other) { return other.variation == made.variation && is_inner(other); };
  if (std::ranges::any_of(remembered_[key], is_rival)) {
    for (auto& entry : remembered_) std::erase_if(entry.second, is_inner);
  }
  remembered_[key].push_back(std::move(made));
  return value;
}

Value Compiler::varied_column(ColumnKey const& key, Expression const& replacement, NodeId index) {
  int const collection = key.collection.empty() ? -1 : input_collections_.at(key.collection);
  auto const make = [&] {
    reads_.insert(name_of_column(key));
    // The replacement sees the nominal analysis, so it may use the very definitions that are being varied.
    Varied const* const varied = std::exchange(varied_, nullptr);
    std::set<std::string> in_work = std::exchange(in_work_, {});
    Scope const none;
    Site const outer = std::exchange(site_, {site_.text, site_.offset, &none});
    Value value;
    if (collection < 0) {
      value = single(event_value(replacement));
      number(value);
    } else {
      Collection const& whole = collections_[collection];
      int const own = planner_.add_variable({{{whole.list, 0}}});
      value = for_own_object(replacement, definitions_.contains(whole.name) ? whole.name : "self", collection,
                             collection, own);
      NodeId const node = graph_.substitute(value.node(), {own}, each_of(collection).node());
      value.nodes = {stored(node, graph_.facts(node).may_miss, collection)};
    }
    site_ = outer;
    in_work_ = std::move(in_work);
    varied_ = varied;
    return Value{value.kind, value.nodes};
  };
  Value value = remember("varied " + name_of_column(key), make);
  if (collection >= 0) value.nodes = {graph_.substitute(value.node(), {collections_[collection].variable}, index)};
  return value;
}

}  // namespace thresher::analysis
