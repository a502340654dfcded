// Two lists that differ only in their fields go object by object, and those of
// unrelated collections in all pairs. This file deals with the rest: two selections that can hold the same object.

#include "compiler.hpp"

#include <fmt/format.h>

namespace thresher::analysis {

using Kind = Value::Kind;

/// Says whether they go back to one collection of the input.
bool Compiler::share_objects(int list, int other) const {
  auto const inputs_of = [&](int start) {
    std::set<int> inputs;
    for (std::vector<int> open{start}; !open.empty();) {
      int const id = open.back();
      open.pop_back();
      Program::List const& own = program_.lists[id];
      own.first == Program::none ? void(inputs.insert(id)) : open.push_back(own.first);
      if (own.second != Program::none) open.push_back(own.second);
    }
    return inputs;
  };
  std::set<int> const theirs = inputs_of(other);
  return std::ranges::any_of(inputs_of(list), [&](int input) { return theirs.contains(input); });
}

/// Returns the steps on its way from the input that set pt, eta or phi. Where two collections differ in those, an
/// object may well be meant to meet its other version.
std::set<int> Compiler::changes_of_momentum(int collection) const {
  std::set<int> changes;
  for (int c = collection; c >= 0; c = collections_[c].first) {
    Collection const& own = collections_[c];
    std::string const field = events::word_of(own.key);
    if (own.kind == Collection::Kind::extended && (field == "pt" || field == "eta" || field == "phi"))
      changes.insert(c);
    if (own.second >= 0) changes.merge(changes_of_momentum(own.second));
  }
  return changes;
}

std::string Compiler::name_of_list(int variable) const {
  auto const found = std::ranges::find(collections_, variable, &Collection::variable);
  return found == collections_.end() ? "the candidates" : found->name;
}

NodeId Compiler::identity(Op op, Value const& left, Value const& right) {
  // They are put in one order, so that equal tests are one node.
  NodeId const a = number(attribute(left, "#"));
  NodeId const b = number(attribute(right, "#"));
  return graph_.add({.kind = Node::Kind::binary,
                     .op = op,
                     .operands = {std::min(a, b), std::max(a, b)},
                     .role = Node::Role::identity});
}

Value Compiler::of_pair(Value result, Value const& left, Value const& right) {
  if (left.kind != Kind::object || right.kind != Kind::object || variables_in(left.nodes).empty() ||
      variables_in(right.nodes).empty())
    return result;
  int const a = left.collections.front();
  int const b = right.collections.front();
  if (left.nodes == right.nodes && (a == b || left.masks != right.masks))
    throw mistake(
        "this takes each object with itself; for pairs, use [candidates], or select each side under [objects]");
  std::vector<int> const variables = variables_in(std::array{left.node(), right.node()});
  if (variables.size() == 2 && share_objects(collections_[a].list, collections_[b].list) &&
      changes_of_momentum(a) == changes_of_momentum(b))
    result.masks.emplace(variables, identity(Op::unequal, left, right));
  return result;
}

NodeId Compiler::with_distinct_members(NodeId keep, Value const& candidates) {
  auto const member = [&](std::size_t m) { return attribute(candidates, candidates.members[m]); };
  for (std::size_t n = 0; n < candidates.members.size(); ++n) {
    for (std::size_t m = 0; m < n; ++m) {
      int const a = candidates.collections[m];
      int const b = candidates.collections[n];
      // The loops keep members of one collection apart, and a test that compares two members has the last word.
      if (a == b || !share_objects(collections_[a].list, collections_[b].list) ||
          (keep >= 0 && graph_.compares(keep, graph_[candidates.nodes[m]].member, graph_[candidates.nodes[n]].member)))
        continue;
      if (changes_of_momentum(a) != changes_of_momentum(b)) {
        throw mistake(
            fmt::format("{0} and {1} can be two versions of one object; add {0} != {1} or {0} == {1} to 'keep'",
                        candidates.members[m], candidates.members[n]));
      }
      NodeId const differ = identity(Op::unequal, member(m), member(n));
      keep = keep < 0 ? differ : graph_.add({Node::Kind::both, Op::set, {differ, keep}});
    }
  }
  return keep;
}

void Compiler::expect_lined_up(NodeId node) const {
  std::vector<int> variables = variables_in({&node, 1});
  std::erase_if(variables, [&](int variable) { return planner_.variable(variable).loops.size() > 1; });
  auto const list_of = [&](int variable) { return planner_.variable(variable).loops.front().list; };
  for (int const a : variables) {
    for (int const b : variables) {
      if (a >= b || !share_objects(list_of(a), list_of(b)) || graph_.compares(node, {a}, {b})) continue;
      throw mistake(fmt::format(
          "{} and {} come from one collection, but do not line up, since they are selected or sorted differently; to "
          "go object by object, make both values fields of the same objects, as fields = {{ raw_pt = \"pt\", pt = "
          "\"1.03 * pt\" }} does; for all pairs, use [candidates]",
          name_of_list(a), name_of_list(b)));
    }
  }
}

std::set<int> Compiler::origins_of(NodeId id) const {
  Node const& node = graph_[id];
  if (node.kind == Node::Kind::load && node.buffer != Program::none && node.source != OperandKind::size)
    return origins_.contains(node.buffer) ? origins_.at(node.buffer) : std::set{node.buffer};
  bool const starts_with_test = node.kind == Node::Kind::choose || node.kind == Node::Kind::guard;
  std::set<int> origins;
  if (!starts_with_test && node.kind != Node::Kind::otherwise) return origins;
  for (NodeId const operand : std::span(node.operands).subspan(starts_with_test ? 1 : 0))
    origins.merge(origins_of(operand));
  return origins;
}

void Compiler::expect_index_into(int variable, NodeId index) const {
  int const list = planner_.variable(variable).loops.front().list;
  for (int const buffer : origins_of(index)) {
    if (program_.buffers[buffer].kind == Program::Buffer::Kind::input && program_.lists[list].first != Program::none) {
      throw mistake(
          fmt::format("an index from the input counts the objects as they are stored, but {} are selected, "
                      "sorted or joined; use it on the input's collection",
                      name_of_list(variable)));
    }
    auto const ranked = ranked_loops_.find(buffer);
    if (ranked == ranked_loops_.end()) continue;
    if (ranked->second.size() > 1)
      throw mistake("this index counts combinations, and not objects; to choose one, give [candidates] a 'best'");
    if (int const counted = ranked->second.front().list; counted != list && share_objects(counted, list)) {
      throw mistake(
          fmt::format("this index counts another selection or order than that of {}; use it on the list that it "
                      "was found in",
                      name_of_list(variable)));
    }
  }
}

}  // namespace thresher::analysis
