#include "graph.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <stdexcept>

namespace thresher::analysis {

using NodeKind = Node::Kind;

NodeId Graph::add(Node const& node) {
  if (auto const known = ids_.find(node); known != ids_.end()) return known->second;
  Facts own{.members = {},
            .uses_event = node.kind == NodeKind::event || node.op == Op::nth || node.op == Op::nth_of_a,
            .may_miss = node.kind == NodeKind::guard ||
                        (node.kind == NodeKind::follow && (node.op != Op::through || node.small != 0)) ||
                        node.source == OperandKind::optional,
            .is_written = node.kind == NodeKind::constant || node.kind == NodeKind::unary ||
                          node.kind == NodeKind::binary || node.kind == NodeKind::choose};
  if (node.kind == NodeKind::member) own.members.insert(node.member);
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    Facts const& operand = facts(node.operands[i]);
    own.members.insert(operand.members.begin(), operand.members.end());
    own.size += operand.size;
    own.uses_event = own.uses_event || operand.uses_event;

    bool const is_absorbed = node.kind == NodeKind::both || node.kind == NodeKind::either ||
                             (i == 0 && (node.kind == NodeKind::choose || node.kind == NodeKind::otherwise));
    own.may_miss = own.may_miss || (operand.may_miss && !is_absorbed);
    own.is_written = own.is_written && (operand.is_written || (i == 0 && node.kind == NodeKind::choose));
  }
  if (own.size > max_size)
    throw std::length_error(
        "with the fields that it uses, this passes the limit of 4096 operations; name a part of it under [values]");
  if (nodes_.size() >= 1 << 20) throw std::length_error("with this, the analysis passes the limit of 2^20 operations");
  auto const added = ids_.emplace(node, static_cast<NodeId>(nodes_.size())).first;
  nodes_.push_back(&added->first);
  facts_.push_back(std::move(own));
  return added->second;
}

NodeId Graph::constant(double value) {
  return add({.kind = NodeKind::constant, .bits = std::bit_cast<std::uint64_t>(value)});
}

std::optional<double> Graph::value_of(NodeId id) const {
  Node const& node = (*this)[id];
  return node.kind == NodeKind::constant ? std::optional(std::bit_cast<double>(node.bits)) : std::nullopt;
}

NodeId Graph::settle(NodeId test, bool where_missing) {
  if (!facts(test).may_miss) return test;
  return add({.kind = NodeKind::otherwise,
              .operands = {test, constant(where_missing ? 1 : 0)},
              .role = Node::Role::settled_test});
}

bool Graph::has_gaps(NodeId id) const {
  return facts(id).may_miss || std::ranges::any_of((*this)[id].operands, std::bind_front(&Graph::has_gaps, this));
}

bool Graph::may_fault(NodeId id) const {
  Node const& node = (*this)[id];
  return node.op == Op::correct || node.source == OperandKind::i64 || node.source == OperandKind::u64 ||
         std::ranges::any_of(node.operands, std::bind_front(&Graph::may_fault, this));
}

bool Graph::compares(NodeId id, Member a, Member b) const {
  if (!facts(id).members.contains(a) || !facts(id).members.contains(b)) return false;
  Node const& node = (*this)[id];
  return node.role == Node::Role::identity ||
         std::ranges::any_of(node.operands, [&](NodeId operand) { return compares(operand, a, b); });
}

bool Graph::needs(NodeId id, Member member) const {
  Node const& node = (*this)[id];
  auto const needs_it = [&](NodeId operand) { return needs(operand, member); };
  switch (node.kind) {
    case NodeKind::member:
      return node.member == member;
    case NodeKind::both:
    case NodeKind::either:
      return false;
    case NodeKind::choose:
      return needs_it(node.operands[1]) && needs_it(node.operands[2]);
    case NodeKind::otherwise:
      return std::ranges::all_of(node.operands, needs_it);
    default:
      return std::ranges::any_of(node.operands, needs_it);
  }
}

NodeId Graph::substitute(NodeId id, Member member, NodeId index) {
  NodeId const result = replace(id, member, index);
  if (result == id || !facts(index).may_miss || needs(id, member)) return result;
  // Otherwise a `where` or `fill_none` within would give a value to an object that is not there.
  return guard(apply(Op::at_least, load(Program::none, OperandKind::place, index), constant(0)), result);
}

NodeId Graph::replace(NodeId id, Member member, NodeId index) {
  if (!facts(id).members.contains(member)) return id;
  Node node = (*this)[id];
  if (node.kind == NodeKind::member) return index;
  for (NodeId& operand : node.operands) operand = replace(operand, member, index);
  return add(node);
}

}  // namespace thresher::analysis
