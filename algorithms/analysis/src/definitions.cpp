// This part of the Compiler finds what a name stands for.

#include "compiler.hpp"

#include <thresher/events/names.hpp>

#include <fmt/format.h>

#include <limits>
#include <numbers>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;
using events::stem_of;

std::map<std::string, std::pair<Kind, double>> const& constants() {
  static std::map<std::string, std::pair<Kind, double>> const table{
      {"pi", {Kind::real, std::numbers::pi}}, {"inf", {Kind::real, std::numeric_limits<double>::infinity()}},
      {"True", {Kind::boolean, 1}},           {"False", {Kind::boolean, 0}},
      {"true", {Kind::boolean, 1}},           {"false", {Kind::boolean, 0}}};
  return table;
}

bool is_reserved(std::string const& word) {
  return constants().contains(word) || std::set<std::string>{"and", "or", "not", "entry"}.contains(word);
}

}  // namespace

bool is_column_name(std::string const& name) {
  std::size_t const dot = name.find('.');
  return is_identifier(name.substr(0, dot)) && !is_reserved(name.substr(0, dot)) &&
         (dot == std::string::npos || is_identifier(name.substr(dot + 1)));
}

void Compiler::index_names() {
  auto const add = [&](Text const& name, std::function<Value()> make) {
    if (is_reserved(name.value) || name.value == "self" || !definitions_.emplace(name.value, std::move(make)).second)
      throw name.mistake(fmt::format("the name '{}' is taken", name.value));
  };
  has_weight_ = document_.weight || sample_ != nullptr;
  for (auto const& variation : document_.variations) {
    for (auto const& [name, expression] : variation.replacements) has_weight_ = has_weight_ || name.value == "weight";
  }
  if (has_weight_) {
    add({"weight"}, [this] {
      Expression const* const weight = weight_expression();
      return weight == nullptr ? Value{Kind::real, {graph_.constant(1)}} : event_value(*weight);
    });
  }
  if (sample_ != nullptr)
    add({"is_data"}, [this] { return Value{Kind::boolean, {graph_.constant(sample_->is_data ? 1 : 0)}}; });
  for (auto const& each : document_.objects) add(each.name, [this, &each] { return objects(each); });
  for (auto const& each : document_.candidates) add(each.name, [this, &each] { return candidates(each); });
  for (auto const& each : document_.values) add(each.name, [this, &each] { return event_value(each.expression); });
}

Expression const* Compiler::weight_expression() const {
  Expression const* const written = document_.weight ? &*document_.weight : nullptr;
  if (sample_ == nullptr) return written;
  if (!sample_->is_data) return written == nullptr ? &document_.generator_weight : written;
  return written != nullptr && document_.names_behind(written->syntax).contains("is_data") ? written : nullptr;
}

std::optional<Value> Compiler::defined(std::string const& name) {
  auto const definition = definitions_.find(name);
  if (definition == definitions_.end()) return std::nullopt;
  // Within its replacement, a name has its usual meaning.
  Expression const* replacement = read_or_replace(name);
  if (replacement != nullptr && in_work_.contains("varied " + name)) replacement = nullptr;
  std::string const key = replacement == nullptr ? name : "varied " + name;
  if (in_work_.contains(key)) return std::nullopt;
  auto const replaced = [&] {
    reads_.insert(name);
    return event_value(*replacement);
  };
  Site const outer = site_;
  Scope const none;
  site_.scope = &none;
  in_work_.insert(key);
  if (++depth_ > max_depth)
    throw mistake(fmt::format("definitions use each other deeper than the limit of {}", max_depth));
  Value value = replacement == nullptr ? remember(key, definition->second) : remember(key, replaced);
  --depth_;
  in_work_.erase(key);
  site_ = outer;
  return value;
}

std::optional<Value> Compiler::from_input(std::string const& name) {
  if (auto found = scalar(name)) {
    found->word = name;
    return found;
  }
  // One letter away from selected objects is more likely a slip than a wish for all of them.
  auto const resembled_by = [&](std::string const& word) {
    bool const is_input = std::ranges::count(schema_.contents.collections, word, &events::Contents::List::name) > 0;
    return std::ranges::find_if(document_.objects, [&](Document::Objects const& each) {
      bool const is_other = is_input || std::ranges::count(each.from, word, &Text::value) > 0;
      return stem_of(each.name.value) == stem_of(word) && !in_work_.contains(each.name.value) &&
             (each.name.value == word || !is_other);
    });
  };
  if (resembled_by(name) != document_.objects.end()) return std::nullopt;
  for (std::size_t end = name.size(); end != std::string::npos && end > 0; end = name.rfind('_', end - 1)) {
    auto const* const list =
        find_collection(schema_.contents, collection_key(schema_.contents, name.substr(0, end)), name);
    if (list == nullptr) continue;
    // A list of plain numbers has no fields, so Jet_weights_sum beside Jet_weights can only be a field of Jet.
    if (end < name.size() && list->fields == std::vector<std::string>{events::plain_field}) continue;
    if (auto const own = resembled_by(name.substr(0, end)); own != document_.objects.end()) {
      throw mistake(
          fmt::format("this would be the input's column, and not one of the objects '{0}'; write {0}.{1}, or "
                      "give those objects another name",
                      own->name.value, name.substr(end + 1)));
    }
    Value const each = each_of(input_collection(name.substr(0, end), false));
    if (end == name.size() && list->fields == std::vector<std::string>{events::plain_field}) return as_numbers(each);
    return end == name.size() ? each : attribute(each, name.substr(end + 1));
  }
  auto const is_within = [&](auto const& list) { return scalar_key(list.name).starts_with(scalar_key(name) + "_"); };
  if (!members_of(name).empty() || std::ranges::any_of(schema_.contents.collections, is_within))
    return Value{.kind = Kind::record, .word = name};
  return std::nullopt;
}

std::vector<std::string> Compiler::known_names() const {
  Scope const& scope = *site_.scope;
  std::vector<std::string> names =
      scope.collection >= 0 ? collections_[scope.collection].fields : std::vector<std::string>();
  for (auto const& entry : scope.names) names.push_back(entry.first);
  for (auto const& entry : definitions_) names.push_back(entry.first);
  for (auto const& list : schema_.contents.collections) names.push_back(list.name);
  for (std::string const& name : schema_.contents.scalars)
    names.insert(names.end(), {name, name.substr(0, name.find_first_of("._"))});
  names.insert(names.end(), {"entry", "pi", "inf"});
  return names;
}

Value Compiler::named(std::string const& name) {
  Scope const& scope = *site_.scope;
  if (auto const own = scope.names.find(name); own != scope.names.end()) return own->second;
  auto const own_field = [&] {
    return scope.collection < 0 ? std::nullopt : field(scope.collection, name, graph_.member({scope.variable}));
  };
  bool const takes_any = scope.collection >= 0 && collections_[scope.collection].is_absent;
  if (auto const found = takes_any ? std::nullopt : own_field()) return *found;
  if (auto const found = defined(name)) return *found;
  if (auto const found = constants().find(name); found != constants().end())
    return {found->second.first, {graph_.constant(found->second.second)}};
  if (name == "entry") return {Kind::integer, {graph_.load(Program::none, OperandKind::entry, graph_.event())}};
  if (auto const found = from_input(name)) return *found;
  if (auto const found = own_field()) return *found;
  if (auto const found =
          scope.collection < 0 ? std::nullopt : record_within(scope.collection, name, graph_.member({scope.variable})))
    return *found;
  if (in_work_.contains(name)) throw mistake(fmt::format("'{}' is defined through itself", name));
  char const* const advice = sample_ == nullptr ? ""
                             : sample_->is_data ? ". If only simulation has it, write where(is_data, ..., ...)"
                             : site_.text == &document_.generator_weight.text
                                 ? ". The setting generator_weight says what simulation is divided by"
                                 : "";
  throw mistake(fmt::format("there is no '{}'{}{}", name, nearest_of(name, known_names()), advice));
}

Value Compiler::event_value(Expression const& expression) {
  Value value = evaluate(expression);
  // Lists and objects stand for their expressions, and so does what is as quick to work out as to load.
  if (!value.is_number() || !variables_in(value.nodes).empty()) return value;
  NodeId const node = graph_.unsettle(value.node());
  // So does a whole number that is spelt out, since only that counts from the end as an index.
  if (graph_[node].kind <= Node::Kind::load || (value.kind == Kind::integer && graph_.facts(node).is_written))
    return value;
  bool const may_miss = graph_.facts(node).may_miss;
  NodeId const load = stored(node, may_miss);
  if (value.kind == Kind::boolean && !may_miss) stored_tests_[load] = node;
  return {value.kind, {node == value.node() ? load : graph_.settle(load, graph_.holds_where_missing(value.node()))}};
}

NodeId Compiler::stored(NodeId node, bool may_miss, int collection) {
  bool const of_events = collection < 0;
  NodeId const index = of_events ? graph_.event() : each_of(collection).node();
  OperandKind const type = may_miss ? OperandKind::optional : OperandKind::f64;
  int const buffer = planner_.add_buffer(Program::Buffer::Kind::scratch, type,
                                         of_events ? Program::none : collections_[collection].list);
  NodeId const store = graph_.store(buffer, type, may_miss ? graph_.otherwise(node, graph_.missing()) : node, index);
  of_events ? planner_.for_events(store) : planner_.for_objects(collections_[collection].variable, {&store, 1});
  origins_[buffer] = origins_of(node);
  return graph_.load(buffer, type, index);
}

int Compiler::collection_named(Text const& name, Document::Objects const* user) {
  site_ = {&name, 0, site_.scope};
  if (auto const found = defined(name.value)) {
    if (found->kind != Kind::object || found->node() != each_of(found->collections.front()).node())
      throw mistake(fmt::format("'{}' is not a collection of objects", name.value));
    int const whole = found->collections.front();
    if (found->masks.empty()) return whole;
    auto const select = [&] {
      int const list = planner_.filter(collections_[whole].variable, found->masks.begin()->second);
      return each_of(derive(Collection::Kind::part, whole, list));
    };
    return remember("part " + name.value, select).collections.front();
  }
  if (in_work_.contains(name.value) && (user == nullptr || user->name.value != name.value))
    throw mistake(fmt::format("'{}' is defined through itself", name.value));
  int const collection = input_collection(name.value, user != nullptr && user->is_optional);
  if (collection >= 0) return collection;
  std::vector<std::string> known;
  known.reserve(schema_.contents.collections.size() + document_.objects.size());
  for (auto const& list : schema_.contents.collections) known.push_back(list.name);
  for (auto const& each : document_.objects) {
    if (&each != user) known.push_back(each.name.value);
  }
  throw mistake(fmt::format("there is no collection '{}'{}", name.value, nearest_of(name.value, known)));
}

Value Compiler::for_own_object(Expression const& expression, std::string const& name, int collection, int from,
                               int own) {
  Value const self{Kind::object, {graph_.member({own})}, {collection}};
  Scope const scope{{{"self", self}, {name, self}}, own, collection};
  Value value = masked(evaluate(expression, scope));
  value.nodes = {graph_.substitute(number(value), {collections_[from].variable}, self.node())};
  return single(value, own);
}

Value Compiler::objects(Document::Objects const& objects) {
  int from = -1;
  for (std::size_t i = 0; i < objects.from.size(); ++i) {
    int part = collection_named(objects.from[i], &objects);
    if (objects.from.size() > 1)
      part = extend(part, "origin", {Kind::integer, {graph_.constant(static_cast<double>(i))}}, -1);
    from = i == 0 ? part : join(from, part);
  }
  int collection = from;
  auto const own_object = [&] { return planner_.add_variable({{{collections_[collection].list, 0}}}); };
  auto const of_each = [&](NodeId node) {
    if (graph_.facts(node).members.empty())
      throw mistake("this is the same for all objects of an event; use their fields, or self");
    return node;
  };
  std::vector<std::string> names(objects.fields.size());
  std::ranges::transform(objects.fields, names.begin(), [](Named const& each) { return each.name.value; });
  for (auto const& [name, expression] : objects.fields) {
    int const own = own_object();
    Value const added = for_own_object(expression, objects.name.value, collection, from, own);
    collection = extend(collection, name.value, added, own, names);
  }
  if (objects.keep) {
    int const own = own_object();
    NodeId const keep = test(for_own_object(*objects.keep, objects.name.value, collection, from, own));
    collection = derive(Collection::Kind::part, collection, planner_.filter(own, of_each(keep)));
  }
  if (objects.sort) {
    int const own = own_object();
    // After a filter, the objects are no longer numbered as those that they came from.
    NodeId const key =
        for_own_object(*objects.sort, objects.name.value, collection, objects.keep ? collection : from, own).node();
    collection = derive(Collection::Kind::part, collection, planner_.sort(own, of_each(key)));
  }
  if (collection != from || objects.from.size() > 1) collections_[collection].name = objects.name.value;
  return each_of(collection);
}

Value Compiler::candidates(Document::Candidates const& candidates) {
  Value all{Kind::candidate};
  Variable variable;
  for (Text const& from : candidates.from) {
    int const collection = collection_named(from, nullptr);
    if (std::ranges::count(all.collections, collection) > 0 && all.collections.back() != collection)
      throw mistake("members of one collection must follow each other");
    if (all.collections.size() == detail::frame::members) throw mistake("a candidate has at most 4 members");
    for (std::size_t m = 0; m < all.collections.size(); ++m)
      variable.loops[m].after += all.collections[m] == collection ? 1 : 0;
    all.collections.push_back(collection);
    variable.loops.push_back({collections_[collection].list, 0});
  }
  Scope scope{.variable = planner_.add_variable(variable)};
  for (int m = 0; m < std::ssize(candidates.members); ++m) {
    all.nodes.push_back(graph_.member({scope.variable, m}));
    all.members.push_back(candidates.members[m].value);
    scope.names[all.members.back()] = {Kind::object, {all.nodes.back()}, {all.collections[m]}};
  }
  scope.names.emplace("self", all);
  auto const of_one = [&](Expression const& expression) { return single(evaluate(expression, scope), scope.variable); };
  NodeId const keep = candidates.keep ? test(of_one(*candidates.keep)) : -1;
  site_ = {&candidates.name, 0, site_.scope};
  planner_.variable(scope.variable).keep = with_distinct_members(keep, all);
  if (candidates.best)
    all.nodes =
        planner_
            .reduce(Program::Step::Kind::least, {scope.variable}, number(of_one(*candidates.best)), std::nullopt, true)
            .members;
  return all;
}

}  // namespace thresher::analysis
