#include "planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace thresher::analysis {

using Step = Program::Step;
using Storage = Program::Buffer::Kind;
namespace frame = detail::frame;

namespace {

/// A fault names its event, which a kernel over objects must then find.
bool may_fault(std::span<detail::Instruction const> code) {
  return std::ranges::any_of(code, [](detail::Instruction const& in) {
    auto const sets_one = [](detail::Instruction const& own) {
      return own.op == Op::set && own.source == OperandKind::constant &&
             own.operand == std::bit_cast<std::uint64_t>(1.0);
    };
    // An unweighted entry is `locate`, the weight 1, and `fill`.
    if (in.op == Op::fill) return !sets_one((&in)[-1]) || (&in)[-2].op != Op::locate;
    return in.op == Op::correct || in.source == OperandKind::i64 || in.source == OperandKind::u64 ||
           (in.op == Op::store && static_cast<OperandKind>(in.small) == OperandKind::i64);
  });
}

/// Lets the last kernel run a step's code too, if both visit the same items, and each item needs only its own results.
bool join_last_step(Step const& step, Program& program) {
  if (program.steps.empty()) return false;
  Step& last = program.steps.back();
  if (step.kind != Step::Kind::each || last.kind != Step::Kind::each || step.over != last.over ||
      last.code_end != step.code_begin || step.code_end - last.code_begin > Program::short_code)
    return false;
  for (int s = last.code_begin; s < last.code_end; ++s) {
    Op const op = program.code[s].op;
    if (op != Op::store && op != Op::store_vector && op != Op::store_bits) continue;
    for (int i = step.code_begin; i < step.code_end; ++i) {
      bool const is_own = program.code[s].from == frame::self && program.code[i].from == frame::self;
      if (program.buffer_of[i] == program.buffer_of[s] && !is_own) return false;
    }
  }
  for (int i = step.code_begin; i < step.code_end; ++i) program.code[i].jump += last.code_end - last.code_begin;
  last.code_end = step.code_end;
  last.finds_events = last.finds_events || step.finds_events;
  return true;
}

}  // namespace

int Planner::add_buffer(Storage kind, OperandKind type, int of) {
  program_.buffers.push_back({kind, type, of});
  return static_cast<int>(program_.buffers.size()) - 1;
}

int Planner::add_variable(Variable variable) {
  variables_.push_back(std::move(variable));
  return static_cast<int>(variables_.size()) - 1;
}

int Planner::add_list(int first, int second, bool of_events) {
  auto const list = static_cast<int>(program_.lists.size());
  program_.lists.push_back({add_buffer(Storage::offsets, OperandKind::i64, list),
                            add_buffer(Storage::scratch, OperandKind::i64, list), first, second, of_events});
  return list;
}

bool Planner::is_within(int inner, int outer) const {
  while (inner > outer) inner = contexts_[inner].parent;
  return inner == outer;
}

NodeId Planner::gated(NodeId node) {
  if (context_ == 0) return node;
  Context& own = contexts_[context_];
  if (own.flags == Program::none) {
    // Its step now has to leave a flag for each event too.
    own.flags = add_buffer(Storage::scratch, OperandKind::u8, Program::none);
    NodeId const flag =
        graph_.store(own.flags, OperandKind::boolean, graph_.otherwise(own.test, graph_.constant(0)), graph_.event());
    program_.steps[own.step].code_begin = static_cast<int>(program_.code.size());
    write_code(graph_, {&flag, 1}, Purpose::test, {}, program_);
    program_.steps[own.step].code_end = static_cast<int>(program_.code.size());
  }
  return graph_.guard(graph_.load(own.flags, OperandKind::u8, graph_.event()), node);
}

void Planner::add_step(Step step, std::span<NodeId const> nodes, Purpose purpose, Bindings const& bindings) {
  step.code_begin = static_cast<int>(program_.code.size());
  write_code(graph_, nodes, purpose, bindings, program_);
  step.code_end = static_cast<int>(program_.code.size());
  step.finds_events = std::ranges::any_of(nodes, [&](NodeId id) { return graph_.facts(id).uses_event; }) ||
                      may_fault(std::span(program_.code).subspan(step.code_begin));
  for (int i = step.code_begin; i < step.code_end; ++i) {
    if (auto const awaited = awaited_.find(program_.buffer_of[i]); awaited != awaited_.end()) flush(awaited->second);
  }
  if (program_.steps.size() >= max_steps || program_.code.size() > 1 << 22)
    throw std::length_error("with this, the analysis passes the limit of 8192 kernels, or of 2^22 instructions");
  if (join_last_step(step, program_)) return;
  program_.step_places.push_back(step.loops.empty() ? "" : place_());
  program_.steps.push_back(std::move(step));
}

int Planner::select(NodeId test) {
  int const list = add_list(Program::none, Program::none, true);
  test = gated(test);
  add_step({.kind = Step::Kind::filter, .result = list}, {&test, 1}, Purpose::test, {});
  contexts_.push_back({context_, list, test, program_.steps.size() - 1});
  return static_cast<int>(contexts_.size()) - 1;
}

void Planner::for_events(NodeId statement) {
  if (contexts_[context_].waiting_size > Graph::max_size) flush(context_);
  contexts_[context_].waiting.push_back(statement);
  contexts_[context_].waiting_size += graph_.facts(statement).size;
  if (graph_[statement].kind == Node::Kind::store) awaited_[graph_[statement].buffer] = context_;
}

void Planner::flush() {
  for (int context = 0; context < std::ssize(contexts_); ++context) flush(context);
}

void Planner::flush(int context) {
  std::vector<NodeId> const statements = std::exchange(contexts_[context].waiting, {});
  contexts_[context].waiting_size = 0;
  for (NodeId const statement : statements) awaited_.erase(graph_[statement].buffer);
  if (statements.empty()) return;
  add_step({Step::Kind::each, contexts_[context].list}, statements, Purpose::effects,
           {{graph_[row()].member, frame::self}});
}

void Planner::for_objects(int variable, std::span<NodeId const> statements) {
  std::vector<NodeId> some;
  int size = 0;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    size += graph_.facts(some.emplace_back(gated(statements[i]))).size;
    if (size < Graph::max_size && i + 1 < statements.size()) continue;
    add_step({Step::Kind::each, variables_[variable].loops.front().list}, std::exchange(some, {}), Purpose::effects,
             {{{variable}, frame::self}});
    size = 0;
  }
}

NodeId Planner::add_loops(std::vector<int> const& variables, NodeId node, Step& step, Bindings& bindings) {
  for (int const id : variables) {
    Variable const& variable = variables_[id];
    for (int m = 0; m < std::ssize(variable.loops); ++m) {
      bindings[{id, m}] = static_cast<int>(step.loops.size());
      step.loops.push_back(variable.loops[m]);
    }
    if (variable.keep >= 0) node = graph_.guard(variable.keep, node);
  }
  if (step.loops.size() > frame::members) throw std::length_error("this combines more than the limit of 4 objects");
  return node;
}

void Planner::for_combinations(std::vector<int> const& variables, NodeId statement) {
  if (variables.empty()) return for_events(statement);
  Step step{Step::Kind::sum, rows()};
  Bindings bindings;
  statement = add_loops(variables, statement, step, bindings);
  if (step.loops.size() == 1) return for_objects(variables.front(), {&statement, 1});
  add_step(step, {&statement, 1}, Purpose::value, bindings);
}

int Planner::filter(int variable, NodeId test) {
  int const over = variables_[variable].loops.front().list;
  int const list = add_list(over, Program::none, false);
  test = gated(test);
  add_step({.kind = Step::Kind::filter, .over = over, .result = list}, {&test, 1}, Purpose::test,
           {{{variable}, frame::self}});
  return list;
}

int Planner::sort(int variable, NodeId key) {
  int const over = variables_[variable].loops.front().list;
  int const keys = add_buffer(Storage::scratch, OperandKind::f64, over);
  NodeId const store = graph_.store(keys, OperandKind::f64, graph_.otherwise(gated(key), graph_.constant(NAN)),
                                    graph_.member({variable}));
  add_step({Step::Kind::each, over}, {&store, 1}, Purpose::effects, {{{variable}, frame::self}});
  int const list = add_list(over, Program::none, false);
  add_step({.kind = Step::Kind::sort,
            .over = over,
            .result = list,
            .values = keys,
            .indices = add_buffer(Storage::scratch, OperandKind::i64, over)},
           {}, Purpose::effects, {});
  return list;
}

int Planner::join(int first, int second) {
  int const list = add_list(first, second, false);
  add_step({.kind = Step::Kind::join, .result = list}, {}, Purpose::effects, {});
  return list;
}

Planner::Reduced Planner::reduce(Step::Kind kind, std::vector<int> const& variables, NodeId value,
                                 std::optional<Outer> outer, bool finds_members) {
  Step step{kind, rows()};
  Bindings bindings;
  value = add_loops(variables, value, step, bindings);
  NodeId const at = outer ? graph_.member(outer->member) : graph_.event();
  if (outer) {
    step.over = variables_[outer->member.variable].loops[outer->member.member].list;
    step.indices = add_buffer(Storage::scratch, OperandKind::i64, step.over);
    bindings[outer->member] = frame::self;
    NodeId event = graph_.load(Program::none, OperandKind::place, graph_.event());
    // Whether a run stops must not depend on whether a gate was found.
    if (outer->gate >= 0 && !graph_.may_fault(value)) event = graph_.guard(outer->gate, event);
    event = graph_.otherwise(gated(event), graph_.constant(-1));
    NodeId const store = graph_.store(step.indices, OperandKind::i64, event, at);
    add_step({Step::Kind::each, step.over}, {&store, 1}, Purpose::effects, bindings);
  }
  auto const buffer = [&](OperandKind type) {
    return add_buffer(Storage::scratch, type, outer ? step.over : Program::none);
  };
  OperandKind const type = kind == Step::Kind::least ? OperandKind::optional : OperandKind::f64;
  Reduced reduced{-1, -1, {}};
  if (!finds_members) reduced.value = graph_.load(step.values = buffer(type), type, at);
  if (!finds_members && kind == Step::Kind::least) reduced.rank = graph_.load(step.ranks = buffer(type), type, at);
  for (std::size_t p = 0; finds_members && p < step.loops.size(); ++p)
    reduced.members.push_back(graph_.through(step.members[p] = buffer(OperandKind::i64), at, true));
  add_step(step, {&value, 1}, Purpose::value, bindings);
  return reduced;
}

}  // namespace thresher::analysis
