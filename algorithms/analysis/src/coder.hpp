#pragma once

// The coder turns the nodes of one step into instructions for the machine.

#include "graph.hpp"

#include <span>

namespace thresher::analysis {

/// Says where each member's index lies in the machine's frame.
using Bindings = std::map<Member, int>;

/// Says what a step's code is run for.
enum class Purpose : std::uint8_t {
  effects,  // each node is a statement, which is passed over where something is missing
  value,
  test,  // the result is missing where it does not hold
};

/// Appends a step's code to the program. Throws std::length_error if the machine has too few slots for it.
void write_code(Graph const& graph, std::span<NodeId const> nodes, Purpose purpose, Bindings const& bindings,
                Program& program);

}  // namespace thresher::analysis
