#pragma once

// A graph holds what the expressions compute, with all names resolved. Equal nodes are one node.

#include <thresher/events/detail/program.hpp>

#include <compare>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace thresher::analysis {

using detail::Op;
using detail::OperandKind;
using detail::Program;
using NodeId = int;

/// Names a member of what is looped over: a collection, a definition's own object, or a candidate.
struct Member {
  int variable;
  int member = 0;

  auto operator<=>(Member const&) const = default;
};

/// Holds one operation, whose operands are other nodes.
struct Node {
  enum class Kind : std::uint8_t {
    // These give numbers and four-vectors.
    constant,
    load,  // from `buffer`, at an index
    unary,
    binary,
    call,  // with its operands in slots
    both,  // here and in the next two, a missing test is false
    either,
    choose,
    otherwise,  // the second operand where the first is missing
    store,      // a value, at an index
    // These give indices.
    event,
    member,
    follow,
    // This gives its second operand, which is missing where the first does not hold.
    guard,
  };

  /// Says what a node was made for, where its kind does not tell.
  enum class Role : std::uint8_t {
    plain,
    settled_test,     // an `otherwise` that gives the outcome of a test on a missing value
    identity,         // a comparison of two objects, and not of their numbers
    index_from_data,  // an `nth_of_a` for which a negative number means no object
  };

  Kind kind;
  Op op = Op::set;
  std::vector<NodeId> operands{};
  int buffer = Program::none;
  OperandKind source = OperandKind::none;
  int small = 0;
  std::uint64_t bits = 0;
  Member member{-1};
  Role role = Role::plain;

  auto operator<=>(Node const&) const = default;
};

/// Owns the nodes, and knows what each of them depends on.
class Graph {
 public:
  /// One expression may have so many nodes, with the fields that it uses written out.
  static constexpr int max_size = 4096;

  struct Facts {
    std::set<Member> members;
    int size = 1;
    bool uses_event = false;
    bool may_miss = false;
    /// This is set if its value is always one that the analysis spells out, and never one that comes from the data.
    bool is_written = false;
  };

  /// Throws std::length_error beyond the limits.
  NodeId add(Node const& node);
  Node const& operator[](NodeId id) const { return *nodes_[id]; }
  Facts const& facts(NodeId id) const { return facts_[id]; }

  NodeId constant(double value);
  /// Returns the number of a constant, and nothing for any other node.
  std::optional<double> value_of(NodeId id) const;
  NodeId missing() { return add({.kind = Node::Kind::constant, .bits = detail::Instruction::missing_bits}); }
  NodeId event() { return add({Node::Kind::event}); }
  NodeId member(Member member) { return add({.kind = Node::Kind::member, .member = member}); }
  NodeId load(int buffer, OperandKind source, NodeId index) {
    return add({Node::Kind::load, Op::set, {index}, buffer, source});
  }
  NodeId through(int buffer, NodeId index, bool may_miss = false) {
    return add({Node::Kind::follow, Op::through, {index}, buffer, OperandKind::none, may_miss ? 1 : 0});
  }
  NodeId apply(Op op, NodeId a) { return add({Node::Kind::unary, op, {a}}); }
  NodeId apply(Op op, NodeId a, NodeId b) { return add({Node::Kind::binary, op, {a, b}}); }
  NodeId guard(NodeId test, NodeId value) { return add({Node::Kind::guard, Op::set, {test, value}}); }
  NodeId otherwise(NodeId value, NodeId instead) { return add({Node::Kind::otherwise, Op::set, {value, instead}}); }
  NodeId store(int buffer, OperandKind type, NodeId value, NodeId index) {
    return add({Node::Kind::store, Op::store, {value, index}, buffer, OperandKind::none, static_cast<int>(type)});
  }

  /// Returns the test, with the outcome `where_missing` for a missing value.
  NodeId settle(NodeId test, bool where_missing = false);
  /// Undoes `settle`, and returns any other node as it is.
  NodeId unsettle(NodeId id) const { return is_settled(id) ? (*this)[id].operands[0] : id; }
  /// Says whether this is a settled test that holds for a missing value.
  bool holds_where_missing(NodeId id) const { return is_settled(id) && (*this)[(*this)[id].operands[1]].bits != 0; }

  /// Says whether some part of the node can be missing, even if the whole cannot.
  bool has_gaps(NodeId id) const;
  /// Says whether some input can make the node stop the analysis.
  bool may_fault(NodeId id) const;

  /// Says whether some part of the node asks if these two are the same object.
  bool compares(NodeId id, Member a, Member b) const;

  /// Returns the node with `index` in the place of `member`. The result is missing where the index is.
  NodeId substitute(NodeId id, Member member, NodeId index);

 private:
  bool is_settled(NodeId id) const { return (*this)[id].role == Node::Role::settled_test; }
  /// Says whether the node is sure to be missing where the member is.
  bool needs(NodeId id, Member member) const;
  NodeId replace(NodeId id, Member member, NodeId index);

  std::map<Node, NodeId> ids_;
  std::vector<Node const*> nodes_;
  std::deque<Facts> facts_;
};

}  // namespace thresher::analysis
