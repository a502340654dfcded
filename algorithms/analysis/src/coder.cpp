#include "coder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>

namespace thresher::analysis {
namespace {

using detail::Instruction;
using NodeKind = Node::Kind;
namespace frame = detail::frame;

/// Returns the operation that gives the same with its operands swapped.
std::optional<Op> mirror_of(Op op) {
  static std::map<Op, Op> const mirrors{
      {Op::add, Op::add},          {Op::multiply, Op::multiply}, {Op::less, Op::greater}, {Op::greater, Op::less},
      {Op::at_most, Op::at_least}, {Op::at_least, Op::at_most},  {Op::equal, Op::equal},  {Op::unequal, Op::unequal}};
  auto const found = mirrors.find(op);
  return found == mirrors.end() ? std::nullopt : std::optional(found->second);
}

/// Writes the instructions of one step, for `write_code`.
class Coder {
 public:
  Coder(Graph const& graph, Bindings const& bindings, Program& program)
      : graph_(graph), bindings_(bindings), program_(program), begin_(program.code.size()) {}

  void write(std::span<NodeId const> nodes, Purpose purpose) {
    Label const nowhere = new_label();
    for (NodeId const id : nodes) {
      Label const after = purpose == Purpose::effects ? new_label() : nowhere;
      purpose == Purpose::test ? test(id, {0, after}) : value(id, {0, after});
      if (purpose == Purpose::effects) place(after);
    }
    if (here() >= 0xFFFF) throw std::length_error("this is too long for one kernel");
    labels_[nowhere] = here() + 1;
    for (Instruction& instruction : std::span(program_.code).subspan(begin_))
      instruction.jump = labels_[instruction.jump];
  }

 private:
  using Label = std::uint16_t;

  /// Holds the first free slot, and where to go if something is missing.
  struct At {
    int slot;
    Label miss;

    At after(int slots) const { return {slot + slots, miss}; }
  };

  std::size_t here() const { return program_.code.size() - begin_; }

  Label new_label() {
    labels_.push_back(0);
    return labels_.size() - 1;
  }

  void place(Label label) {
    labels_[label] = here();
    known_.fill(-1);
  }

  static void expect_slots(int count) {
    if (count > Instruction::slots)
      throw std::length_error("this has too many open brackets at once; name a part of it under [values]");
  }

  Instruction& emit(Op op, At at, int buffer = Program::none) {
    expect_slots(at.slot + 4);
    program_.buffer_of.push_back(buffer);
    return program_.code.emplace_back(
        Instruction{.op = op, .slot = static_cast<std::uint8_t>(at.slot), .jump = at.miss});
  }

  Instruction& emit(Op op, Node const& node, int from, At at) {
    Instruction& instruction = emit(op, at, node.buffer);
    instruction.source = node.kind == NodeKind::constant ? OperandKind::constant : node.source;
    instruction.from = from;
    instruction.small = static_cast<std::int8_t>(node.small);
    instruction.operand = node.bits;
    return instruction;
  }

  /// Returns where it lies in the frame.
  int index(NodeId id, At at) {
    Node const& node = graph_[id];
    if (node.kind == NodeKind::event) return frame::event;
    if (node.kind == NodeKind::member) return bindings_.at(node.member);
    if (node.kind == NodeKind::guard) {
      test(node.operands[0], at);
      return index(node.operands[1], at);
    }
    if (auto const* const known = std::ranges::find(known_, id); known != known_.end())
      return frame::first_spare + static_cast<int>(known - known_.begin());
    if (node.role == Node::Role::index_from_data) {
      test(Range{node.operands[0], 0, 0x1p53}, at);
    } else if (node.op == Op::nth_of_a) {
      value(node.operands[0], at);
    }
    int const from = node.op == Op::through || node.op == Op::part ? index(node.operands[0], at) : 0;
    int const spare = next_spare_++ % static_cast<int>(known_.size());
    known_[spare] = id;
    return emit(node.op, node, from, at).slot = frame::first_spare + spare;
  }

  /// Says whether it can be fetched without touching a or v.
  bool is_simple(NodeId id) const {
    Node const& node = graph_[id];
    bool const is_plain = node.kind == NodeKind::constant || node.kind == NodeKind::load ||
                          node.kind == NodeKind::event || node.kind == NodeKind::member ||
                          (node.kind == NodeKind::follow && node.op != Op::nth_of_a);
    return is_plain && (node.operands.empty() || is_simple(node.operands[0]));
  }

  void fetch(Op op, NodeId id, At at) {
    Node const& node = graph_[id];
    emit(op, node, node.kind == NodeKind::constant ? 0 : index(node.operands[0], at), at);
  }

  /// The four-vectors of members that follow each other are summed by one instruction.
  void merge_loads() {
    Instruction& before = program_.code.end()[-2];
    bool const is_next = program_.code.back().from == before.from + before.small + 1;
    if (before.op != Op::load_vector || !is_next || program_.buffer_of.end()[-2] != program_.buffer_of.back()) return;
    ++before.small;
    program_.code.pop_back();
    program_.buffer_of.pop_back();
  }

  void binary(Op op, NodeId left, NodeId right, At at) {
    bool const on_vectors = op == Op::add_vector;
    if (auto const mirror = mirror_of(op); mirror && is_simple(left) && !is_simple(right))
      return binary(*mirror, right, left, at);
    if (is_simple(right)) {
      value(left, at);
      fetch(op, right, at);
      if (on_vectors) merge_loads();
      return;
    }
    value(right, at);
    emit(on_vectors ? Op::keep_vector : Op::keep, at);
    value(left, at.after(on_vectors ? 4 : 1));
    emit(on_vectors ? Op::add_slots : op, at).source = on_vectors ? OperandKind::none : OperandKind::slot;
  }

  /// Runs `first`, which may jump to its label, and then `second` instead.
  template <class First, class Second>
  void branch(At at, First const& first, Second const& second) {
    Label const instead = new_label();
    Label const end = new_label();
    first(At{at.slot, instead});
    emit(Op::jump, {at.slot, end});
    place(instead);
    second();
    place(end);
  }

  void set(double number, At at) {
    Node const constant{.kind = NodeKind::constant, .bits = std::bit_cast<std::uint64_t>(number)};
    emit(Op::set, constant, 0, at);
  }

  /// Evaluates it into a, or for a four-vector into v.
  void value(NodeId id, At at) {
    Node const& node = graph_[id];
    auto const& operands = node.operands;
    switch (node.kind) {
      case NodeKind::binary:
        return binary(node.op, operands[0], operands[1], at);
      case NodeKind::both:
      case NodeKind::either:
        return branch(at, [&](At inner) { test(id, inner), set(1, at); }, [&] { set(0, at); });
      case NodeKind::choose:
        return branch(
            at, [&](At inner) { test(operands[0], inner), value(operands[1], at); }, [&] { value(operands[2], at); });
      case NodeKind::otherwise:
        return branch(at, [&](At inner) { value(operands[0], inner); }, [&] { value(operands[1], at); });
      case NodeKind::guard:
        test(operands[0], at);
        return value(operands[1], at);
      case NodeKind::unary:
      case NodeKind::store:
        value(operands[0], at);
        if (node.op == Op::abs) return void(last_of(operands[0], at).then |= Instruction::take_abs);
        emit(node.op, node, node.kind == NodeKind::store ? index(operands[1], at) : 0, at);
        return;
      case NodeKind::call:
        return call(node, at);
      default:
        return fetch(node.op, id, at);
    }
  }

  void call(Node const& node, At at) {
    bool const locates = node.op == Op::locate;
    auto const inputs = locates ? node.small : static_cast<int>(node.operands.size());
    for (int i = 0; i < inputs; ++i) {
      value(node.operands[i], at.after(i));
      if (!locates || i + 1 < inputs) emit(Op::keep, at.after(i));
    }
    expect_slots(at.slot + node.small);
    emit(node.op, node, 0, at);
    for (NodeId const entry : std::span(node.operands).subspan(inputs)) value(entry, at.after(1));
  }

  /// Returns the last instruction, as one that every path to the value of `id` ends with.
  Instruction& last_of(NodeId id, At at) {
    NodeKind const kind = graph_[id].kind;
    return kind > NodeKind::call && kind != NodeKind::store ? emit(Op::add, {NodeKind::constant}, 0, at)
                                                            : program_.code.back();
  }

  struct Range {
    NodeId value;
    double low;
    double high;
  };

  /// Finds the range of a comparison with a finite constant, or a chain of them on one value.
  std::optional<Range> range_of(Node const& node) const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (node.kind != NodeKind::binary) return std::nullopt;
    if (node.op == Op::minimum) {
      auto const a = range_of(graph_[node.operands[0]]);
      auto const b = range_of(graph_[node.operands[1]]);
      return a && b && a->value == b->value
                 ? std::optional(Range{a->value, std::max(a->low, b->low), std::min(a->high, b->high)})
                 : std::nullopt;
    }
    int const side = graph_[node.operands[0]].kind == NodeKind::constant ? 0 : 1;
    auto const limit = std::bit_cast<double>(graph_[node.operands[side]].bits);
    if (node.op < Op::less || node.op > Op::equal || graph_[node.operands[side]].kind != NodeKind::constant ||
        !std::isfinite(limit))
      return std::nullopt;
    Op const op = side == 0 ? mirror_of(node.op).value_or(node.op) : node.op;
    return Range{node.operands[1 - side],
                 op == Op::greater   ? std::nextafter(limit, infinity)
                 : op <= Op::at_most ? -infinity
                                     : limit,
                 op == Op::less                            ? std::nextafter(limit, -infinity)
                 : op == Op::greater || op == Op::at_least ? infinity
                                                           : limit};
  }

  /// Goes on, with the value in a, only where that is in the range.
  void test(Range const& range, At at) {
    value(range.value, at);
    Instruction& last = last_of(range.value, at);
    last.then |= Instruction::test_range;
    last.low = range.low;
    last.high = range.high;
  }

  /// Goes on only where it holds.
  void test(NodeId id, At at) {
    // A missing value jumps just as a failed test does.
    if (graph_.unsettle(id) != id && !graph_.holds_where_missing(id)) return test(graph_.unsettle(id), at);
    Node const& node = graph_[id];
    if (node.kind == NodeKind::both || node.kind == NodeKind::guard) {
      test(node.operands[0], at);
      return test(node.operands[1], at);
    }
    if (node.kind == NodeKind::either)
      return branch(at, [&](At inner) { test(node.operands[0], inner); }, [&] { test(node.operands[1], at); });
    if (auto const range = range_of(node)) return test(*range, at);
    value(id, at);
    last_of(id, at).then |= Instruction::test_nonzero;
  }

  Graph const& graph_;
  Bindings const& bindings_;
  Program& program_;
  std::size_t begin_;
  std::vector<std::size_t> labels_;
  /// The spare part of the frame holds these indices.
  std::array<NodeId, frame::size - frame::first_spare> known_{-1, -1, -1, -1, -1, -1};
  int next_spare_ = 0;
};

}  // namespace

void write_code(Graph const& graph, std::span<NodeId const> nodes, Purpose purpose, Bindings const& bindings,
                Program& program) {
  Coder(graph, bindings, program).write(nodes, purpose);
}

}  // namespace thresher::analysis
