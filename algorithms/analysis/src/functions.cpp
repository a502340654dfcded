// This part of the Compiler holds the language's functions.

#include "compiler.hpp"

#include <fmt/format.h>

#include <cmath>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;
using Reduction = Program::Step::Kind;

/// The functions of one family are compiled in the same way.
enum class Family : std::uint8_t { elementary, folded, kinematic, reduction, other };

/// Describes one function of the analysis language.
struct Function {
  Family family;
  std::size_t arguments = 1;
  Op op = Op::set;
  /// It takes so many beyond `arguments` if they are given.
  std::size_t optional = 0;
};

std::map<std::string, Function> const& functions() {
  static auto const table = [] {
    std::map<std::string, Function> all{{"minimum", {Family::folded, 2, Op::minimum, Syntax::max_length}},
                                        {"maximum", {Family::folded, 2, Op::maximum, Syntax::max_length}},
                                        {"arctan2", {Family::other, 2}},
                                        {"hypot", {Family::other, 2}},
                                        {"isnan", {Family::other, 1}},
                                        {"where", {Family::other, 3}},
                                        {"fill_none", {Family::other, 2}},
                                        {"good_lumi", {Family::other, 3}},
                                        {"correction", {Family::other, 2, Op::set, 32}},
                                        {"normal", {Family::other, 1, Op::set, 15}},
                                        {"nearest", {Family::other, 2, Op::set, 1}},
                                        {"vector", {Family::kinematic, 4}}};
    for (auto const& [name, op] : std::map<std::string, Op>{{"abs", Op::abs},
                                                            {"sqrt", Op::sqrt},
                                                            {"floor", Op::floor},
                                                            {"exp", Op::exp},
                                                            {"log", Op::log},
                                                            {"log10", Op::log10},
                                                            {"sin", Op::sin},
                                                            {"cos", Op::cos},
                                                            {"tan", Op::tan},
                                                            {"sinh", Op::sinh},
                                                            {"cosh", Op::cosh},
                                                            {"tanh", Op::tanh},
                                                            {"arcsinh", Op::arcsinh},
                                                            {"arctan", Op::arctan}}) {
      all[name] = {Family::elementary, 1, op};
    }
    for (char const* const name : {"mass", "pt", "eta", "phi", "px", "py", "pz", "energy"})
      all[name] = {Family::kinematic};
    for (char const* const name : {"dphi", "dr", "mt"}) all[name] = {Family::kinematic, 2};
    for (char const* const name : {"count", "sum", "prod", "min", "max", "argmin", "argmax", "any", "all"})
      all[name] = {Family::reduction};
    return all;
  }();
  return table;
}

/// Throws a mistake at that place unless there is such a function, and it takes so many arguments.
Function function_for(std::string const& name, std::size_t given, Text const& text, std::size_t offset) {
  auto const found = functions().find(name);
  if (found == functions().end()) {
    std::vector<std::string> names;
    for (auto const& entry : functions()) names.push_back(entry.first);
    throw text.mistake(fmt::format("there is no function '{}'{}", name,
                                   name == "len" || name == "num" ? "; write 'count'" : nearest_of(name, names)),
                       offset);
  }
  auto const [family, needed, op, optional] = found->second;
  if (given >= needed && given <= needed + optional) return found->second;
  std::string const count = family == Family::folded || optional == 0
                                ? fmt::format("{} argument{}", needed, needed == 1 ? "" : "s")
                                : fmt::format("{} to {} arguments", needed, needed + optional);
  throw text.mistake(
      fmt::format("{} takes {}, not {}{}", name, count, given,
                  name == "min" || name == "max" ? fmt::format("; of several values, write {}imum", name) : ""),
      offset);
}

NodeId hypot(Graph& graph, NodeId a, NodeId b) {
  return graph.apply(Op::sqrt, graph.apply(Op::add, graph.apply(Op::square, a), graph.apply(Op::square, b)));
}

Kind common_kind(Value const& a, Value const& b) { return std::min(a.kind, b.kind); }

}  // namespace

Value Compiler::call(std::string const& name, Arguments const& arguments) {
  auto const [family, needed, op, optional] = function_for(name, arguments.size(), *site_.text, site_.offset);
  if (family == Family::kinematic) {
    Value const value = kinematics(name, arguments);
    return needed == 2 ? of_pair(value, arguments[0], arguments[1]) : value;
  }
  if (family == Family::reduction) {
    Value list = arguments[0];
    // As in Awkward Array, it passes over missing values, so that a veto does not ask for the object.
    if (name == "all") list.nodes = {graph_.unsettle(test(list))};
    return name == "count" ? count(masked(list)) : reduction(name, masked(list));
  }
  if (name == "good_lumi") return good_lumi(arguments);
  if (name == "correction") return correction(arguments);
  if (name == "normal") return normal(arguments);
  if (name == "nearest") return nearest(arguments);
  if (name == "where") {
    return {
        common_kind(arguments[1], arguments[2]),
        {graph_.add({Node::Kind::choose, Op::set, {test(arguments[0]), number(arguments[1]), number(arguments[2])}})}};
  }
  NodeId const first = number(arguments[0]);
  if (family == Family::elementary)
    return {op == Op::abs     ? arguments[0].kind
            : op == Op::floor ? Kind::integer
                              : Kind::real,
            {graph_.apply(op, first)}};
  if (name == "fill_none") return {common_kind(arguments[0], arguments[1]), {filled(arguments[0], arguments[1])}};
  if (name == "isnan") {
    // This outcome for a missing value is final, so that `all(not isnan(x))` asks for every x.
    NodeId const is_nan = graph_.apply(Op::unequal, first, first);
    return {Kind::boolean, {graph_.facts(first).may_miss ? graph_.otherwise(is_nan, graph_.constant(1)) : is_nan}};
  }
  if (name == "hypot") return {Kind::real, {hypot(graph_, first, number(arguments[1]))}};
  if (name == "arctan2") return {Kind::real, {graph_.apply(Op::arctan2, first, number(arguments[1]))}};
  Value result = arguments[0];
  for (Value const& next : std::span(arguments).subspan(1))
    result = {common_kind(result, next), {graph_.apply(op, result.node(), number(next))}};
  return result;
}

NodeId Compiler::resettled(NodeId test, bool outcome) {
  Node node = graph_[graph_.unsettle(test)];
  if (auto const stored = stored_tests_.find(test); stored != stored_tests_.end())
    return resettled(stored->second, outcome);
  bool const is_negation = node.kind == Node::Kind::unary && node.op == Op::invert;
  if (!is_negation && node.kind != Node::Kind::both && node.kind != Node::Kind::either)
    return graph_.settle(graph_.unsettle(test), outcome);
  for (NodeId& operand : node.operands) operand = resettled(operand, outcome != is_negation);
  return graph_.add(node);
}

NodeId Compiler::filled(Value const& value, Value const& instead) {
  NodeId const plain = graph_.unsettle(value.node());
  if (value.kind != Kind::boolean || graph_.facts(plain).may_miss) return graph_.otherwise(plain, number(instead));
  // A test with `and` or `or` is never missing itself. It is filled where its outcome depends on a missing value.
  NodeId const is_open = graph_.apply(Op::unequal, resettled(plain, false), resettled(plain, true));
  return graph_.add({Node::Kind::choose, Op::set, {is_open, number(instead), plain}});
}

Value Compiler::kinematics(std::string const& name, Arguments const& arguments) {
  if (name == "vector") {
    return {Kind::vector,
            {graph_.add({Node::Kind::call,
                         Op::polar,
                         {number(arguments[0]), number(arguments[1]), number(arguments[2]), number(arguments[3])}})}};
  }
  if (arguments.size() == 1) return attribute(arguments[0], name);
  auto const part = [&](int which, char const* component) {
    return number(name == "dphi" && arguments[which].is_number() ? arguments[which]
                                                                 : attribute(arguments[which], component));
  };
  NodeId const across = graph_.apply(Op::dphi, part(0, "phi"), part(1, "phi"));
  if (name == "dphi") return {Kind::real, {across}};
  if (name == "dr")
    return {Kind::real, {hypot(graph_, graph_.apply(Op::subtract, part(0, "eta"), part(1, "eta")), across)}};
  NodeId const scale = graph_.apply(Op::sqrt, graph_.apply(Op::multiply, part(0, "pt"), part(1, "pt")));
  NodeId const sine =
      graph_.apply(Op::abs, graph_.apply(Op::sin, graph_.apply(Op::multiply, across, graph_.constant(0.5))));
  return {Kind::real, {graph_.apply(Op::multiply, graph_.apply(Op::multiply, scale, sine), graph_.constant(2))}};
}

Value Compiler::normal(Arguments const& arguments) {
  Node node{.kind = Node::Kind::call, .op = Op::normal, .small = static_cast<int>(arguments.size())};
  bool tells_events_apart = false;
  for (Value const& key : arguments) {
    node.operands.push_back(number(key.kind == Kind::object ? attribute(key, "@") : key));
    tells_events_apart = tells_events_apart || (key.is_number() && !graph_.facts(key.node()).is_written);
  }
  if (!tells_events_apart)
    throw mistake("this is the same in all events; give it their number too, as in normal(event, Jet)");
  return {Kind::real, {graph_.add(node)}};
}

/// Its nodes are the value and, for the least, that one's place.
Value Compiler::reduce(Reduction kind, NodeId node) {
  Scope const& scope = *site_.scope;
  std::vector<int> const variables = variables_in({&node, 1});
  std::vector<Member> outer;
  std::ranges::copy_if(graph_.facts(node).members, std::back_inserter(outer),
                       [&](Member m) { return m.variable == scope.variable; });
  for (int c = scope.collection; c >= 0 && outer.empty() && variables.size() > 1; c = collections_[c].first) {
    if (std::ranges::count(variables, collections_[c].variable) == 0) continue;
    throw mistake(
        fmt::format("this goes through all of {}; for the object in question, write self", collections_[c].name));
  }
  if (variables.empty()) throw mistake("a list is needed, but this is one value");
  if (outer.size() > 1)
    throw mistake(
        "a reduction here can use only one of the candidate's members; reduce for each alone, or after choosing the "
        "best");
  expect_lined_up(node);
  std::optional<Planner::Outer> each;
  if (!outer.empty()) each = {outer.front(), outer.front().member == 0 ? site_.gate : -1};
  return remember(fmt::format("reduce {} {} {}", static_cast<int>(kind), node, each ? each->gate : -1), [&] {
    auto const reduced = planner_.reduce(kind, variables, node, each, false);
    if (reduced.rank >= 0) ranked_loops_[graph_[reduced.rank].buffer] = program_.steps.back().loops;
    return Value{Kind::real, {reduced.value, reduced.rank}};
  });
}

Value Compiler::count(Value const& argument) {
  if (argument.kind == Kind::integer)
    throw mistake("write count(x != 0) for the whole numbers that are not 0, or count their objects");
  if (argument.kind == Kind::boolean) return {Kind::integer, {reduce(Reduction::sum, argument.node()).node()}};
  bool const has_index = argument.kind == Kind::object || argument.kind == Kind::candidate;
  if (has_index && argument.node() == each_of(argument.collections.front()).node()) {
    return {Kind::integer,
            {graph_.load(program_.lists[collections_[argument.collections.front()].list].offsets, OperandKind::size,
                         graph_.event())}};
  }
  NodeId const value = has_index ? graph_.load(Program::none, OperandKind::place, argument.node()) : number(argument);
  NodeId const is_there = graph_.apply(Op::unequal, value, graph_.constant(NAN));
  return {Kind::integer,
          {has_index && variables_in(argument.nodes).empty() ? graph_.otherwise(is_there, graph_.constant(0))
                                                             : reduce(Reduction::sum, is_there).node()}};
}

Value Compiler::reduction(std::string const& name, Value const& argument) {
  auto const sum = [&](NodeId node) { return reduce(Reduction::sum, node).node(); };
  NodeId const zero = graph_.constant(0);
  if (name == "any")
    return {Kind::boolean, {graph_.apply(Op::greater, sum(graph_.guard(test(argument), graph_.constant(1))), zero)}};
  if (name == "all")
    return {Kind::boolean, {graph_.apply(Op::equal, sum(graph_.apply(Op::invert, test(argument))), zero)}};
  if (name == "sum" && !argument.is_number()) {
    Node total{Node::Kind::call, Op::cartesian};
    for (Op const op : {Op::px, Op::py, Op::pz, Op::energy})
      total.operands.push_back(sum(graph_.apply(op, vector_of(argument))));
    return {Kind::vector, {graph_.add(total)}};
  }
  Kind const kind = argument.kind == Kind::real ? Kind::real : Kind::integer;
  if (name == "sum") return {kind, {sum(argument.node())}};
  if (name == "prod") return {kind, {reduce(Reduction::product, number(argument)).node()}};
  bool const is_most = name.ends_with("max");
  Value const least = reduce(Reduction::least, is_most ? graph_.apply(Op::negate, number(argument)) : number(argument));
  if (name.starts_with("arg")) return {Kind::integer, {least.nodes[1]}};
  return {kind, {is_most ? graph_.apply(Op::negate, least.node()) : least.node()}};
}

}  // namespace thresher::analysis
