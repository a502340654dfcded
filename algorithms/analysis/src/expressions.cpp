// This part of the Compiler evaluates expressions and their operators.

#include "compiler.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <utility>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;

std::string advice_on(std::string const& word) {
  return fmt::format(
      "{0} takes two tests or two whole numbers, and binds tighter than a comparison; write (a > 1) {0} (b != 0), or "
      "use {1}",
      word, word == "&" ? "and" : "or");
}

/// Says whether that operand of the syntax is meant as objects, even if those are plain numbers.
bool takes_objects(Syntax const& syntax, std::size_t operand) {
  using Form = Syntax::Kind;
  if (syntax.kind == Form::call) return syntax.word == "count" || syntax.word == "normal";
  return operand == 0 && (syntax.kind == Form::attribute || syntax.kind == Form::index || syntax.kind == Form::slice);
}

}  // namespace

char const* describe(Kind kind) {
  constexpr std::array words{"a real number", "a whole number",     "a test",  "an object", "a candidate",
                             "a four-vector", "a record of values", "a string"};
  return words[static_cast<int>(kind)];
}

Value Compiler::evaluate(Expression const& expression, Scope const& scope) {
  Scope const* const outer = site_.scope;
  site_ = {&expression.text, 0, &scope};
  Value value = as_numbers(evaluate(expression.syntax));
  site_ = {&expression.text, 0, outer};  // What is wrong with the result is this expression's fault.
  return value;
}

Value Compiler::evaluate(Syntax const& syntax) {
  Site const outer = site_;
  site_.offset = syntax.offset;
  if (++depth_ > max_depth)
    throw mistake(fmt::format("with the definitions that it uses, this nests deeper than the limit of {}", max_depth));
  Arguments operands;
  std::optional<Value> known;
  for (std::size_t i = 0; i < syntax.operands.size() && !known; i += syntax.kind == Syntax::Kind::comparisons ? 2 : 1) {
    Value const operand = evaluate(syntax.operands[i]);
    operands.push_back(takes_objects(syntax, i) ? operand : as_numbers(operand));
    if (i > 0) continue;
    known = decided(syntax, operands.front());
    gate_by(syntax, operands.front());
  }
  Value value = known ? *known : evaluate_here(syntax, operands);
  // These see to their own masks.
  bool const picks = syntax.kind == Syntax::Kind::index || syntax.kind == Syntax::Kind::slice ||
                     (syntax.kind == Syntax::Kind::call && syntax.word == "nearest");
  // The flag of an object that is not there stays missing, as its other fields do, until something tests it.
  bool const is_looked_up = syntax.kind == Syntax::Kind::name || syntax.kind == Syntax::Kind::attribute || picks;
  if (value.kind == Kind::boolean && !is_looked_up) value.nodes = {graph_.settle(value.node())};
  // What is computed from part of a list is for that part. A reduction's result is no list any more.
  std::vector<int> const variables = variables_in(value.nodes);
  for (Value const& operand : picks ? Arguments() : operands) {
    for (auto const& [of, mask] : operand.masks) {
      if (!std::ranges::includes(variables, of) || value.masks.emplace(of, mask).first->second == mask) continue;
      throw mistake("these are different parts of one list; for their combinations, select each under [objects]");
    }
  }
  --depth_;
  site_ = outer;
  return value;
}

/// The other operands are never looked at, so they may use columns that the sample lacks.
std::optional<Value> Compiler::decided(Syntax const& syntax, Value const& first) {
  auto const outcome = sample_ != nullptr && first.kind == Kind::boolean ? graph_.value_of(first.node()) : std::nullopt;
  if (!outcome) return std::nullopt;
  bool const holds = *outcome != 0;
  if (syntax.kind == Syntax::Kind::call && syntax.word == "where" && syntax.operands.size() == 3)
    return evaluate(syntax.operands[holds ? 1 : 2]);
  bool const decides = holds ? syntax.word == "or" || syntax.word == "|" : syntax.word == "and" || syntax.word == "&";
  return syntax.kind == Syntax::Kind::operation && decides ? std::optional(first) : std::nullopt;
}

/// Variations would each need a reduction of their own, where without a gate they may share one. An event's stored test
/// is no gate, as `fill_none` can still change its outcome.
void Compiler::gate_by(Syntax const& syntax, Value const& first) {
  if (syntax.kind != Syntax::Kind::operation || (syntax.word != "and" && syntax.word != "&")) return;
  if (!variations_.empty() || first.kind != Kind::boolean) return;
  Graph::Facts const& facts = graph_.facts(first.node());
  if (facts.uses_event || facts.members != std::set{Member{site_.scope->variable}}) return;
  if (graph_.has_gaps(first.node()) || graph_.may_fault(first.node())) return;
  site_.gate = site_.gate < 0 ? first.node() : graph_.add({Node::Kind::both, Op::set, {site_.gate, first.node()}});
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
    case Form::slice:
      return slice(operands[0], operands[1], operands[2]);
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
    if (auto const known = graph_.value_of(test(operand)))
      return {Kind::boolean, {graph_.constant(*known == 0 ? 1 : 0)}};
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
  if (word == "<<" || word == ">>") return shift(word, left, right);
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

Value Compiler::shift(std::string const& word, Value const& left, Value const& right) {
  if (left.kind == Kind::real || right.kind == Kind::real) throw mistake(word + " takes two whole numbers");
  NodeId const bits = number(left);
  auto const places = graph_.value_of(number(right));
  if (places && (*places < 0 || *places > 52)) throw mistake("a shift is by 0 to 52 bits");
  auto const shifted = graph_.value_of(bits);
  if (places && shifted && word == "<<") {
    double const result = std::ldexp(*shifted, static_cast<int>(*places));
    if (std::abs(result) >= 0x1p53) throw mistake("whole numbers are exact only below 2^53");
    return {Kind::integer, {graph_.constant(result)}};
  }
  NodeId const factor = places ? graph_.constant(std::ldexp(1.0, static_cast<int>(*places)))
                               : graph_.apply(Op::power_of_two, right.node());
  return {Kind::integer,
          {word == "<<" ? graph_.apply(Op::multiply, bits, factor)
                        : graph_.apply(Op::floor, graph_.apply(Op::divide, bits, factor))}};
}

}  // namespace thresher::analysis
