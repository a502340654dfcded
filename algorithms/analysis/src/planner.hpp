#pragma once

// The Planner turns nodes into a program's steps and buffers.

#include "coder.hpp"

#include <functional>
#include <optional>
#include <string>

namespace thresher::analysis {

/// Says what a reduction or a histogram loops over.
struct Variable {
  std::vector<Program::Loop> loops;
  /// This test picks the combinations that count. With -1, all do.
  NodeId keep = -1;
};

/// Work is done in a context: for all events, or only for those that passed some tests. What it leaves in a buffer is
/// good there, and in the contexts within.
class Planner {
 public:
  static constexpr std::size_t max_steps = 8192;

  /// Names the objects for each of which a reduction is made.
  struct Outer {
    Member member;
    /// Those that fail this test may get the result of an empty list. With -1, there is no test.
    NodeId gate = -1;
  };

  struct Reduced {
    NodeId value;
    NodeId rank;
    std::vector<NodeId> members;
  };

  /// Adds to `program`. `place` says where in the file the present step was asked for.
  Planner(Graph& graph, Program& program, std::function<std::string()> place)
      : graph_(graph), program_(program), place_(std::move(place)) {}

  int add_buffer(Program::Buffer::Kind kind, OperandKind type, int of);
  int add_variable(Variable variable);
  Variable& variable(int id) { return variables_[id]; }
  Variable const& variable(int id) const { return variables_[id]; }

  int context() const { return context_; }
  /// Says whether `inner` is `outer`, or lies within it.
  bool is_within(int inner, int outer) const;
  void enter(int context) { context_ = context; }
  /// Returns a new context within this one.
  int select(NodeId test);
  /// Returns the list of this context's events, or none for all.
  int rows() const { return contexts_[context_].list; }
  /// Within `for_events`, this gives the event's place in that list.
  NodeId row() { return graph_.member({-1}); }

  /// The statements of each context wait to share one kernel.
  void for_events(NodeId statement);
  void flush();
  void for_objects(int variable, std::span<NodeId const> statements);
  /// Runs the statement once for each combination of these variables.
  void for_combinations(std::vector<int> const& variables, NodeId statement);

  // Each returns a new list.
  int filter(int variable, NodeId test);
  int sort(int variable, NodeId key);
  int join(int first, int second);

  /// Finds the sum, the product or the least of `value` over `variables`, for each event or for each object that
  /// `outer` can be.
  Reduced reduce(Program::Step::Kind kind, std::vector<int> const& variables, NodeId value, std::optional<Outer> outer,
                 bool finds_members);

 private:
  struct Context {
    int parent;
    int list;
    NodeId test = -1;
    std::size_t step = 0;
    int flags = Program::none;
    std::vector<NodeId> waiting{};
    int waiting_size = 0;
  };

  void flush(int context);
  NodeId gated(NodeId node);
  int add_list(int first, int second, bool of_events);
  void add_step(Program::Step step, std::span<NodeId const> nodes, Purpose purpose, Bindings const& bindings);
  NodeId add_loops(std::vector<int> const& variables, NodeId node, Program::Step& step, Bindings& bindings);

  Graph& graph_;
  Program& program_;
  std::function<std::string()> place_;
  std::deque<Variable> variables_;
  std::vector<Context> contexts_{{-1, Program::none}};
  int context_ = 0;
  /// This leads from each buffer that a waiting statement will write to that one's context.
  std::map<int, int> awaited_;
};

}  // namespace thresher::analysis
