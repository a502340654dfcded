#pragma once

// A correction is compiled to a table of doubles. The first is the table's own number, and the code follows. An
// instruction has three words: the operation, a slot d and an operand x. Some have data behind them. The inputs are in
// the first slots, and the code only jumps forwards. This header needs no Kokkos.

#include <cstdint>

namespace thresher::detail::correction {

inline constexpr int instruction_words = 3;

/// Names what an instruction does to the slots s.
enum class Do : std::uint8_t {
  number,  // s[d] = x
  jump,    // to the word x
  fail,
  give,  // s[d], as the result
  // s[d] = s[d] n + the bin of s[x]. The data are n, a Flow, where to go from outside, whether the bins are equal, and
  // then both ends or all edges.
  bin,
  // s[d] = the place of s[x] among n rising keys, or n. The data are n and the keys.
  key,
  // Each has x words of data. The first makes the one at s[d] the new s[d], and the second jumps there.
  take,
  branch,
  // s[d] = s[d] OP s[x]
  copy,
  add,
  subtract,
  multiply,
  divide,
  pow,
  atan2,
  max,
  min,
  either,
  both,
  equal,
  unequal,
  less,
  at_most,
  greater,
  at_least,
  // s[d] = OP s[d]
  negate,
  round,
  abs,
  sqrt,
  exp,
  log,
  log10,
  erf,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
};

/// Says what becomes of a value outside the bins.
enum class Flow : std::uint8_t { leave, clamp, wrap };

}  // namespace thresher::detail::correction
