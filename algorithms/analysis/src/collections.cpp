// This part of the Compiler deals with collections, their objects and their fields.

#include "compiler.hpp"

#include <thresher/core/letter_case.hpp>
#include <thresher/events/names.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;
using Storage = Program::Buffer::Kind;

/// Says whether the extension adds or replaces the field of this name.
bool adds(Collection const& extension, std::string const& name) {
  return extension.key == lowercase(name) || extension.key == events::exact_key(name);
}

/// Says whether one of the two tells this name apart from another, and the other lacks that spelling.
bool is_spelt_only_in_one(Collection const& a, Collection const& b, std::string const& name) {
  auto const tells_apart = [&](Collection const& own) {
    return std::ranges::count(own.fields, lowercase(name), lowercase) > 1 && std::ranges::count(own.fields, name) > 0;
  };
  auto const lacks = [&](Collection const& own) { return !own.is_absent && std::ranges::count(own.fields, name) == 0; };
  return (tells_apart(a) && lacks(b)) || (tells_apart(b) && lacks(a));
}

}  // namespace

int Compiler::add_collection(Collection collection) {
  collection.variable = collection.kind == Collection::Kind::extended ? collections_[collection.first].variable
                                                                      : planner_.add_variable({{{collection.list, 0}}});
  collections_.push_back(std::move(collection));
  return static_cast<int>(collections_.size()) - 1;
}

int Compiler::derive(Collection::Kind kind, int parent, int list) {
  Collection const& from = collections_[parent];
  return add_collection({.kind = kind,
                         .name = from.name,
                         .list = list,
                         .fields = from.fields,
                         .first = parent,
                         .is_absent = from.is_absent,
                         .inputs = from.inputs});
}

int Compiler::join(int first, int second) {
  Collection const& other = collections_[second];
  if (collections_[first].inputs + other.inputs > max_joined)
    throw mistake(fmt::format("this joins more than the limit of {} collections", max_joined));
  int const id = derive(Collection::Kind::joined, first, planner_.join(collections_[first].list, other.list));
  Collection& joined = collections_[id];
  joined.second = second;
  joined.inputs += other.inputs;
  if (joined.is_absent) joined.fields = other.fields;
  std::erase_if(joined.fields, [&](std::string const& name) {
    if (is_spelt_only_in_one(collections_[first], other, name)) return true;
    return !other.is_absent &&
           std::ranges::none_of(other.fields, [&](std::string const& own) { return events::is_same_field(own, name); });
  });
  joined.is_absent = joined.is_absent && other.is_absent;
  return id;
}

void Compiler::note_spellings(int collection, std::string const& key) {
  for (int c = collection; c >= 0; c = collections_[c].first) {
    Collection const& own = collections_[c];
    if (own.second >= 0) note_spellings(own.second, key);
    if (own.kind != Collection::Kind::input || std::ranges::count(own.fields, key, lowercase) < 2) continue;
    for (std::string const& name : own.fields) {
      if (lowercase(name) == key) compiled_.exact_keys.insert({own.key, events::exact_key(name)});
    }
  }
}

int Compiler::extend(int parent, std::string const& name, Value const& added, int own,
                     std::vector<std::string> const& siblings) {
  int const id = derive(Collection::Kind::extended, parent, collections_[parent].list);
  Collection& extended = collections_[id];
  std::string const usual = lowercase(name);
  bool const is_exact =
      std::ranges::count(extended.fields, usual, lowercase) > 1 || std::ranges::count(siblings, usual, lowercase) > 1;
  extended.key = is_exact ? events::exact_key(name) : usual;
  if (is_exact) note_spellings(parent, usual);
  extended.added = added;
  extended.own = own;
  if (std::ranges::none_of(extended.fields, [&](std::string const& each) { return adds(extended, each); }))
    extended.fields.push_back(name);
  return id;
}

/// The field "#" tells all objects of a block apart. "@" tells those of an event apart, in the same way in any block.
std::optional<Value> Compiler::field(int collection, std::string const& name, NodeId index) {
  Collection const* own = &collections_[collection];
  for (; own->kind == Collection::Kind::part || (own->kind == Collection::Kind::extended && !adds(*own, name));
       own = &collections_[collection = own->first]) {
    if (own->kind == Collection::Kind::part) index = graph_.through(program_.lists[own->list].index, index);
  }
  NodeId const place = graph_.load(Program::none, OperandKind::place, index);
  if (own->kind == Collection::Kind::extended) {
    NodeId const added = graph_.substitute(own->added.node(), {own->own}, index);
    // A constant must still be there only where its object is.
    bool const is_tied = graph_.facts(own->added.node()).members.contains({own->own});
    return Value{
        own->added.kind,
        {is_tied ? added : graph_.apply(Op::add, graph_.apply(Op::multiply, place, graph_.constant(0)), added)}};
  }
  if (own->kind == Collection::Kind::joined) {
    auto joined = joined_field(collection, name);
    if (joined) joined->nodes = {graph_.substitute(joined->node(), {own->variable}, index)};
    return joined;
  }
  if (name == "#") return Value{Kind::integer, {graph_.apply(Op::add, place, graph_.constant(0x1p38 * own->list))}};
  if (name == "@") {
    std::uint32_t hash = 0;
    for (unsigned char const letter : own->key) hash = 31 * hash + letter;
    return Value{Kind::integer,
                 {graph_.apply(Op::add, place_in_event(own->list, index), graph_.constant(0x1p20 * hash))}};
  }
  if (own->is_absent) return Value{Kind::integer, {place}};
  std::string const key = events::field_key(own->fields, name);
  if (events::find_field({own->name, own->fields}, key, own->name) == nullptr) return std::nullopt;
  return input({own->key, key}, own->list, index);
}

std::optional<Value> Compiler::record_within(int collection, std::string const& name, NodeId index) const {
  std::string const start = lowercase(name) + "_";
  auto const is_within = [&](std::string const& field) { return lowercase(field).starts_with(start); };
  if (std::ranges::none_of(collections_[collection].fields, is_within)) return std::nullopt;
  return Value{.kind = Kind::record, .nodes = {index}, .collections = {collection}, .word = name};
}

/// Stores the field as a column of its own, since loops over joined objects would otherwise branch for each value.
std::optional<Value> Compiler::joined_field(int collection, std::string const& name) {
  Value const found = remember(fmt::format("field {} {}", collection, name), [&] {
    Collection const& own = collections_[collection];
    if (is_spelt_only_in_one(collections_[own.first], collections_[own.second], name)) return Value{};
    auto const a = field(own.first, name, each_of(own.first).node());
    auto const b = a ? field(own.second, name, each_of(own.second).node()) : std::nullopt;
    if (!a || !b) return Value{};
    NodeId const each = each_of(collection).node();
    auto const of_part = [&](Value const& value, int part) {
      NodeId const there =
          graph_.add({Node::Kind::follow, Op::part, {each}, program_.lists[own.list].index, OperandKind::none, part});
      return graph_.substitute(value.node(), {collections_[part == 0 ? own.first : own.second].variable}, there);
    };
    bool const may_miss = graph_.facts(a->node()).may_miss || graph_.facts(b->node()).may_miss;
    NodeId const either = graph_.otherwise(of_part(*a, 0), of_part(*b, 1));
    return Value{std::min(a->kind, b->kind), {stored(either, may_miss, collection)}};
  });
  return found.nodes.empty() ? std::nullopt : std::optional(found);
}

Value Compiler::each_of(int collection) {
  return {Kind::object, {graph_.member({collections_[collection].variable})}, {collection}};
}

/// Objects with a direction stay objects, since they can be added as four-vectors.
Value Compiler::as_numbers(Value value) {
  if (value.kind != Kind::object) return value;
  auto const& fields = collections_[value.collections.front()].fields;
  if (std::ranges::count(fields, events::plain_field) == 0 || std::ranges::count(fields, "phi", lowercase) > 0)
    return value;
  Value numbers = attribute(value, events::plain_field);
  numbers.masks = std::move(value.masks);
  return numbers;
}

Value Compiler::attribute(Value const& value, std::string const& name) {
  static std::map<std::string, Op> const components{{"mass", Op::mass}, {"pt", Op::pt},        {"eta", Op::eta},
                                                    {"phi", Op::phi},   {"px", Op::px},        {"py", Op::py},
                                                    {"pz", Op::pz},     {"energy", Op::energy}};
  if (value.kind == Kind::record && !value.collections.empty())
    return attribute({Kind::object, value.nodes, value.collections}, fmt::format("{}_{}", value.word, name));
  auto const component = components.find(name);
  bool const is_polar = component != components.end() && component->second <= Op::phi;
  std::vector<std::string> known = value.members;
  if (value.kind == Kind::object) {
    if (auto const found = field(value.collections.front(), name, value.node())) return *found;
    Collection const& own = collections_[value.collections.front()];
    // A list such as MET_variations makes MET a collection, but MET.pt is still the event's MET_pt. So is MET.raw.pt.
    if (own.kind == Collection::Kind::input && value.node() == each_of(value.collections.front()).node()) {
      std::string const word = fmt::format("{}_{}", own.name, name);
      if (auto const found = scalar(word)) return *found;
      if (component == components.end() && !record_within(value.collections.front(), name, value.node()) &&
          !members_of(word).empty())
        return {.kind = Kind::record, .word = word};
    }
    known = own.fields;
  } else if (value.kind != Kind::string && !value.word.empty()) {
    if (auto const found = scalar(fmt::format("{}.{}", value.word, name))) return *found;
    // An object without eta lies in the transverse plane, as MET does.
    if ((name == "eta" || name == "mass") && scalar(value.word + ".phi") && !scalar(value.word + ".eta"))
      return {Kind::real, {graph_.constant(0)}};
    known = members_of(value.word);
  } else if (auto const member = std::ranges::find(value.members, name) - value.members.begin();
             member < std::ssize(value.members)) {
    return {Kind::object, {value.nodes[member]}, {value.collections[member]}};
  } else if (value.kind == Kind::candidate || value.kind == Kind::vector) {
    if (component != components.end()) return {Kind::real, {graph_.apply(component->second, vector_of(value))}};
    for (auto const& entry : components) known.push_back(entry.first);
  }
  if (component != components.end() && !is_polar && !known.empty())
    return {Kind::real, {graph_.apply(component->second, vector_of(value))}};
  // The input's names have an underscore for each further dot.
  auto const deeper = value.kind == Kind::object   ? record_within(value.collections.front(), name, value.node())
                      : value.kind == Kind::record ? from_input(fmt::format("{}_{}", value.word, name))
                                                   : std::nullopt;
  if (deeper && !is_polar) return *deeper;
  std::string const owner = value.kind == Kind::object ? collections_[value.collections.front()].name
                            : value.word.empty()       ? "this"
                                                       : value.word;
  bool const lacks_mass = name == "mass" && value.kind == Kind::object;
  throw mistake(fmt::format(
      "{} has no '{}'{}", owner, name,
      lacks_mass ? "; give it one under [objects], as fields = { mass = 0 } does" : nearest_of(name, known)));
}

NodeId Compiler::vector_of(Value const& value) {
  if (value.kind == Kind::vector) return value.node();
  if (value.kind == Kind::record) {
    Node polar{Node::Kind::call, Op::polar};
    for (char const* const name : {"pt", "eta", "phi", "mass"}) polar.operands.push_back(attribute(value, name).node());
    return graph_.add(polar);
  }
  if (value.collections.empty()) throw mistake("an object or a four-vector is needed here");
  NodeId sum = -1;
  for (std::size_t m = 0; m < value.nodes.size(); ++m) {
    Node const& index = graph_[value.nodes[m]];
    bool const is_combined =
        index.kind == Node::Kind::member && planner_.variable(index.member.variable).loops.size() > 1;
    NodeId const one = vector_of(value.collections[m], value.nodes[m], is_combined);
    sum = m == 0 ? one : graph_.apply(Op::add_vector, sum, one);
  }
  return sum;
}

/// An object comes up in many combinations, so for those its four-vector is worked out beforehand.
NodeId Compiler::vector_of(int collection, NodeId index, bool is_combined) {
  auto const computed = [&](NodeId at, bool is_whole) {
    Node polar{Node::Kind::call, Op::polar};
    for (char const* const name : {"pt", "eta", "phi", "mass"}) {
      NodeId const part = number(attribute({Kind::object, {at}, {collection}}, name));
      polar.operands.push_back(is_whole && graph_.facts(part).may_miss ? graph_.otherwise(part, graph_.constant(NAN))
                                                                       : part);
    }
    return graph_.add(polar);
  };
  std::string const key = fmt::format("vectors {}", collection);
  if (!is_combined && recall(key) == nullptr) return computed(index, false);
  NodeId const each = each_of(collection).node();
  Value const stored = remember(key, [&] {
    int const buffer = planner_.add_buffer(Storage::scratch, OperandKind::vector, collections_[collection].list);
    NodeId const store = graph_.add({Node::Kind::store, Op::store_vector, {computed(each, true), each}, buffer});
    planner_.for_objects(collections_[collection].variable, {&store, 1});
    return Value{Kind::vector, {graph_.add({Node::Kind::load, Op::load_vector, {each}, buffer})}};
  });
  return graph_.substitute(stored.node(), graph_[each].member, index);
}

}  // namespace thresher::analysis
