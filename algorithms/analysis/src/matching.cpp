// This part of the Compiler picks objects out of a list: by an index, by a slice, or by their distance from another.

#include "compiler.hpp"

#include <fmt/format.h>

#include <bit>

namespace thresher::analysis {

using Kind = Value::Kind;

int Compiler::indexed_variable(Value const& value) const {
  std::vector<int> const variables = variables_in(value.nodes);
  if (variables.empty()) throw mistake("this is not a list");
  Variable const& variable = planner_.variable(variables.front());
  if (variables.size() > 1 || variable.loops.size() > 1 || variable.keep >= 0 || !value.masks.empty())
    throw mistake("only a plain collection has an index; select under [objects], or give the candidates a 'best'");
  return variables.front();
}

NodeId Compiler::place_in_event(int list, NodeId index) {
  return graph_.apply(Op::subtract, graph_.load(Program::none, OperandKind::place, index),
                      graph_.load(program_.lists[list].offsets, OperandKind::i64, graph_.event()));
}

/// Says whether the node is a column of the input whose name tells that it holds indices.
bool Compiler::is_index_column(NodeId node) const {
  std::set<int> const origins = origins_of(node);
  return std::ranges::any_of(inputs_, [&](Input const& input) {
    std::string const name = lowercase(input.key.field);
    return origins.contains(input.buffer) &&
           (name.find("idx") != std::string::npos || name.find("index") != std::string::npos);
  });
}

Value Compiler::subscript(Value value, Value const& index) {
  std::vector<int> const variables = variables_in(value.nodes);
  if (variables.empty()) throw mistake("this is not a list");
  if (index.kind == Kind::boolean) {
    if (variables_in(index.nodes) != variables) throw mistake("a mask must be a test on the same list");
    auto const [mask, is_first] = value.masks.emplace(variables, masked(index).node());
    if (!is_first) mask->second = graph_.add({Node::Kind::both, Op::set, {mask->second, masked(index).node()}});
    return value;
  }
  if (index.kind != Kind::integer)
    throw mistake(fmt::format("an index is a whole number or a mask, but this is {}", describe(index.kind)));
  // Whole numbers of the list itself, such as Jet.jetId & 2, are more likely meant as a mask.
  if (variables_in(index.nodes) == variables && !is_index_column(index.node()))
    throw mistake("this is no column of indices, as genPartIdxMother is; for a mask, write != 0");
  int const variable = indexed_variable(value);
  expect_index_into(variable, index.node());
  int const offsets = program_.lists[planner_.variable(variable).loops.front().list].offsets;
  auto const place = std::bit_cast<double>(graph_[index.node()].bits);
  bool const is_small = graph_[index.node()].kind == Node::Kind::constant && std::abs(place) < 128;
  Node computed{Node::Kind::follow, Op::nth_of_a, {index.node()}, offsets};
  // In the data, -1 says that there is no such object, as NanoAOD's genPartIdx does.
  if (!graph_.facts(index.node()).is_written) computed.role = Node::Role::index_from_data;
  NodeId const object = graph_.add(
      is_small ? Node{Node::Kind::follow, Op::nth, {}, offsets, OperandKind::none, static_cast<int>(place)} : computed);
  for (NodeId& node : value.nodes) node = graph_.substitute(node, {variable}, object);
  value.masks = index.masks;
  return value;
}

Value Compiler::slice(Value const& value, Value const& begin, Value const& end) {
  int const variable = indexed_variable(value);
  int const list = planner_.variable(variable).loops.front().list;
  NodeId const place = place_in_event(list, graph_.member({variable}));
  auto const compared = [&](Op op, Value const& bound) {
    if (bound.kind != Kind::integer || !variables_in(bound.nodes).empty())
      throw mistake("each end of a slice is one whole number");
    NodeId const size = graph_.load(program_.lists[list].offsets, OperandKind::size, graph_.event());
    NodeId const from_end = graph_.apply(Op::add, size, bound.node());
    if (auto const known = graph_.value_of(bound.node()))
      return graph_.apply(op, place, *known < 0 ? from_end : bound.node());
    NodeId const is_negative = graph_.apply(Op::less, bound.node(), graph_.constant(0));
    return graph_.apply(op, place, graph_.add({Node::Kind::choose, Op::set, {is_negative, from_end, bound.node()}}));
  };
  NodeId const is_before_end = compared(Op::less, end);
  NodeId const is_from_begin = compared(Op::at_least, begin);
  NodeId const mask = begin.node() == graph_.constant(0)
                          ? graph_.settle(is_before_end)
                          : graph_.add({Node::Kind::both, Op::set, {is_from_begin, is_before_end}});
  return subscript(value, {Kind::boolean, {mask}});
}

Value Compiler::nearest(Arguments const& arguments) {
  Value const& one = arguments[0];
  Value const& others = arguments[1];
  if (others.kind != Kind::object || others.node() != each_of(others.collections.front()).node())
    throw mistake("nearest takes an object or a list of them, and then the collection to look in");
  int const collection = others.collections.front();
  int const variable = collections_[collection].variable;
  // The search has a variable of its own, since `one` may go through the same list.
  if (!searches_.contains(variable)) searches_[variable] = planner_.add_variable(planner_.variable(variable));
  int const search = searches_[variable];
  Value const other{Kind::object, {graph_.member({search})}, {collection}};
  NodeId distance = kinematics("dr", {one, other}).node();
  if (arguments.size() == 3)
    distance = graph_.guard(graph_.apply(Op::at_most, distance, number(arguments[2])), distance);
  if (one.kind == Kind::object &&
      share_objects(collections_[one.collections.front()].list, collections_[collection].list))
    distance = graph_.guard(identity(Op::unequal, one, other), distance);
  for (auto const& entry : others.masks)
    distance = graph_.guard(graph_.substitute(entry.second, {variable}, other.node()), distance);
  std::set<Member> outer = graph_.facts(distance).members;
  outer.erase({search});
  if (outer.size() > 1) throw mistake("nearest looks for one object at a time, and not for a combination");
  Value found = remember(fmt::format("nearest {}", distance), [&] {
    auto const each = outer.empty() ? std::nullopt : std::optional(Planner::Outer{*outer.begin()});
    return Value{Kind::object, planner_.reduce(Program::Step::Kind::least, {search}, distance, each, true).members};
  });
  found.collections = {collection};
  found.masks = one.masks;
  return found;
}

}  // namespace thresher::analysis
