// This part of the Compiler evaluates expressions and their operators.

#include "compiler.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;

char const* describe(Kind kind) {
  constexpr std::array words{"a real number", "a whole number",     "a test",  "an object", "a candidate",
                             "a four-vector", "a record of values", "a string"};
  return words[static_cast<int>(kind)];
}

std::string advice_on(std::string const& word) {
  return fmt::format(
      "{0} takes two tests or two whole numbers, and binds tighter than a comparison; write (a > 1) {0} (b != 0), or "
      "use {1}",
      word, word == "&" ? "and" : "or");
}

}  // namespace

Value Compiler::evaluate(Expression const& expression, Scope const& scope) {
  Scope const* const outer = site_.scope;
  site_ = {&expression.text, 0, &scope};
  Value value = evaluate(expression.syntax);
  site_ = {&expression.text, 0, outer};  // What is wrong with the result is this expression's fault.
  return value;
}

Value Compiler::evaluate(Syntax const& syntax) {
  Site const outer = site_;
  site_.offset = syntax.offset;
  if (++depth_ > max_depth)
    throw mistake(fmt::format("with the definitions that it uses, this nests deeper than the limit of {}", max_depth));
  Arguments operands;
  for (std::size_t i = 0; i < syntax.operands.size(); i += syntax.kind == Syntax::Kind::comparisons ? 2 : 1)
    operands.push_back(evaluate(syntax.operands[i]));
  Value value = evaluate_here(syntax, operands);
  // The flag of an object that is not there stays missing, as its other fields do, until something tests it.
  bool const is_looked_up =
      syntax.kind == Syntax::Kind::name || syntax.kind == Syntax::Kind::attribute || syntax.kind == Syntax::Kind::index;
  if (value.kind == Kind::boolean && !is_looked_up) value.nodes = {graph_.settle(value.node())};
  // What is computed from part of a list is for that part. A reduction's result is no list any more.
  std::vector<int> const variables = variables_in(value.nodes);
  for (Value const& operand : syntax.kind == Syntax::Kind::index ? Arguments() : operands) {
    for (auto const& [of, mask] : operand.masks) {
      if (!std::ranges::includes(variables, of) || value.masks.emplace(of, mask).first->second == mask) continue;
      throw mistake("these are different parts of one list; for their combinations, select each under [objects]");
    }
  }
  --depth_;
  site_ = outer;
  return value;
}

Value Compiler::masked(Value value) {
  for (auto const& entry : std::exchange(value.masks, {})) {
    for (NodeId& node : value.nodes) node = graph_.guard(entry.second, node);
  }
  return value;
}

Value Compiler::evaluate_here(Syntax const& syntax, Arguments const& operands) {
  using Form = Syntax::Kind;
  switch (syntax.kind) {
    case Form::real:
      return {Kind::real, {graph_.constant(syntax.number)}};
    case Form::integer:
      return {Kind::integer, {graph_.constant(syntax.number)}};
    case Form::string:
      return {.kind = Kind::string, .word = syntax.word};
    case Form::name:
      return named(syntax.word);
    case Form::attribute:
      return attribute(operands[0], syntax.word);
    case Form::call:
      return call(syntax.word, operands);
    case Form::index:
      return subscript(operands[0], operands[1]);
    case Form::operation:
      return operands.size() == 1 ? unary(syntax.word, operands[0]) : binary(syntax.word, operands[0], operands[1]);
    default:
      return chain(syntax, operands);
  }
}

Value Compiler::chain(Syntax const& syntax, Arguments const& operands) {
  Value all;
  for (std::size_t i = 1; i < operands.size(); ++i) {
    Syntax const& middle = syntax.operands[2 * i];
    if (i + 1 < operands.size() && middle.kind == Syntax::Kind::operation &&
        (middle.word == "&" || middle.word == "|")) {
      site_.offset = middle.offset;
      throw mistake(advice_on(middle.word));
    }
    site_.offset = syntax.operands[2 * i - 1].offset;
    Value const one = compare(syntax.operands[2 * i - 1].word, operands[i - 1], operands[i]);
    // In this form the coder finds a range, and `fill_none` a missing value.
    all = i == 1 ? one : Value{Kind::boolean, {graph_.apply(Op::minimum, all.node(), one.node())}};
  }
  return all;
}

NodeId Compiler::number(Value const& value) const {
  if (!value.is_number()) throw mistake(fmt::format("a number is needed, but this is {}", describe(value.kind)));
  return value.node();
}

NodeId Compiler::test(Value const& value) const {
  if (value.kind != Kind::boolean && value.kind != Kind::integer)
    throw mistake(fmt::format("a test is needed, but this is {}", describe(value.kind)));
  return value.node();
}

std::vector<int> Compiler::variables_in(std::span<NodeId const> nodes) const {
  std::set<int> variables;
  for (NodeId const node : nodes) {
    for (Member const& member : graph_.facts(node).members) variables.insert(member.variable);
  }
  variables.erase(site_.scope->variable);
  return {variables.begin(), variables.end()};
}

Value Compiler::single(Value value, int own) const {
  if (std::ranges::all_of(variables_in(value.nodes), [&](int variable) { return variable == own; })) return value;
  throw mistake(
      "one value is needed, but this is a list; reduce it, as any(...) or sum(...) do, or pick one, as [0] does");
}

Value Compiler::unary(std::string const& word, Value const& operand) {
  if (word == "~" && operand.kind == Kind::integer) throw mistake("~ is for tests; of a whole number, write == 0");
  if (word == "not" || word == "~") {
    NodeId const opposite = graph_.apply(Op::invert, graph_.unsettle(test(operand)));
    return {Kind::boolean, {graph_.settle(opposite, !graph_.holds_where_missing(operand.node()))}};
  }
  NodeId const node = number(operand);
  Kind const kind = operand.kind == Kind::real ? Kind::real : Kind::integer;
  if (word == "+") return {kind, {node}};
  return {kind,
          {graph_[node].kind == Node::Kind::constant ? graph_.constant(-std::bit_cast<double>(graph_[node].bits))
                                                     : graph_.apply(Op::negate, node)}};
}

Value Compiler::binary(std::string const& word, Value const& left, Value const& right) {
  if (word == "+" && !left.is_number() && !right.is_number())
    return of_pair({Kind::vector, {graph_.apply(Op::add_vector, vector_of(left), vector_of(right))}}, left, right);
  bool const is_bitwise = word == "&" || word == "|";
  if (is_bitwise && (left.kind == Kind::real || right.kind == Kind::real ||
                     (left.kind == Kind::boolean) != (right.kind == Kind::boolean))) {
    throw mistake(advice_on(word));
  }
  if (word == "and" || word == "or" || (is_bitwise && left.kind == Kind::boolean)) {
    return {Kind::boolean,
            {graph_.add({word == "and" || word == "&" ? Node::Kind::both : Node::Kind::either,
                         Op::set,
                         {test(left), test(right)}})}};
  }
  static std::map<std::string, Op> const operations{{"+", Op::add},           {"-", Op::subtract}, {"*", Op::multiply},
                                                    {"/", Op::divide},        {"**", Op::power},   {"%", Op::modulo},
                                                    {"//", Op::floor_divide}, {"&", Op::bit_and},  {"|", Op::bit_or}};
  NodeId const a = number(left);
  NodeId const b = number(right);
  bool const is_whole = left.kind != Kind::real && right.kind != Kind::real && word != "/" && word != "**";
  Kind const kind = is_whole ? Kind::integer : Kind::real;
  if (word == "**" && b == graph_.constant(2)) return {kind, {graph_.apply(Op::square, a)}};
  return {kind, {graph_.apply(operations.at(word), a, b)}};
}

Value Compiler::compare(std::string const& word, Value const& left, Value const& right) {
  static std::map<std::string, Op> const tests{{"<", Op::less},      {"<=", Op::at_most}, {">", Op::greater},
                                               {">=", Op::at_least}, {"==", Op::equal},   {"!=", Op::unequal}};
  bool const is_identity = left.kind == Kind::object && right.kind == Kind::object && (word == "==" || word == "!=");
  Op const op = tests.at(word);
  return {Kind::boolean, {is_identity ? identity(op, left, right) : graph_.apply(op, number(left), number(right))}};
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
  if (!variables_in(index.nodes).empty()) throw mistake("an index is one whole number; for a mask, write != 0");
  Variable const& variable = planner_.variable(variables.front());
  if (variables.size() > 1 || variable.loops.size() > 1 || variable.keep >= 0 || !value.masks.empty()) {
    throw mistake("only a plain collection has an index; select under [objects], or give the candidates a 'best'");
  }
  expect_index_into(variables.front(), index.node());
  int const offsets = program_.lists[variable.loops.front().list].offsets;
  auto const place = std::bit_cast<double>(graph_[index.node()].bits);
  bool const is_small = graph_[index.node()].kind == Node::Kind::constant && std::abs(place) < 128;
  Node computed{Node::Kind::follow, Op::nth_of_a, {index.node()}, offsets};
  // In the data, -1 says that there is no such object, as NanoAOD's genPartIdx does.
  if (!graph_.facts(index.node()).is_written) computed.role = Node::Role::index_from_data;
  NodeId const object = graph_.add(
      is_small ? Node{Node::Kind::follow, Op::nth, {}, offsets, OperandKind::none, static_cast<int>(place)} : computed);
  for (NodeId& node : value.nodes) node = graph_.substitute(node, {variables.front()}, object);
  return value;
}

}  // namespace thresher::analysis
