#pragma once

// An analysis file is compiled to a program. Each of its steps is one jagged kernel, whose functor runs a short code.
// The code only jumps forwards, so the threads of a warp run it in step. This header needs no Kokkos.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace thresher::detail {

/// Says where an instruction's operand x comes from. Those from `f32` to `vector` are also the types of buffers.
enum class OperandKind : std::uint8_t {
  none,
  constant,
  slot,
  f32,
  f64,
  i32,
  i64,
  u64,
  u8,
  boolean,
  optional,  // a double, or the mark of a missing value
  vector,
  size,     // of the event's list, from its offsets
  place,    // an index itself
  entry,    // the event's index in the whole input
  present,  // whether the block has this buffer
};

constexpr int bytes_of(OperandKind type) {
  if (type == OperandKind::u8 || type == OperandKind::boolean) return 1;
  return type == OperandKind::f32 || type == OperandKind::i32 ? 4 : type == OperandKind::vector ? 32 : 8;
}

/// The machine has a number a, a four-vector v, slots for numbers, and a frame of indices.
enum class Op : std::uint8_t {
  // a = a OP x
  set,
  add,
  subtract,
  multiply,
  divide,
  power,
  modulo,
  floor_divide,
  minimum,
  maximum,
  arctan2,
  dphi,
  bit_and,
  bit_or,
  less,
  at_most,
  greater,
  at_least,
  equal,
  unequal,
  // a = OP a
  negate,
  invert,
  abs,
  square,
  sqrt,
  floor,
  power_of_two,
  exp,
  log,
  log10,
  sin,
  cos,
  tan,
  sinh,
  cosh,
  tanh,
  arcsinh,
  arctan,
  // a = OP v
  mass,
  pt,
  eta,
  phi,
  px,
  py,
  pz,
  energy,
  // v from a buffer, with `small` more members added; added from a buffer or four slots, or made from four slots
  load_vector,
  add_vector,
  add_slots,
  polar,
  cartesian,
  // frame[slot] = an index from a buffer; the same if it is in part `small` of two; the event's object number `small`,
  // or a
  through,
  part,
  nth,
  nth_of_a,
  keep,
  keep_vector,
  jump,
  // a to or from a buffer, as the type `small`, or as `small` bytes
  store,
  store_vector,
  load_bits,
  store_bits,
  // This finds a histogram's cell for `small` values, which are in slots but for the last in a. It leaves that in the
  // first slot.
  locate,
  // This adds the weight a to the cell in the slot before its own.
  fill,
  // a = a normal deviate that `small` slots decide; or what a correction's table gives for them
  normal,
  correct,
  // This looks up two slots, the run and the luminosity block, in a table.
  is_listed,
};

/// Indices 0 to 3 are the members of a combination.
namespace frame {
inline constexpr int members = 4;
inline constexpr int event = 4;
inline constexpr int self = 5;
inline constexpr int first_spare = 6;
inline constexpr int size = 12;
}  // namespace frame

/// Holds one operation of the machine, with its operand.
struct alignas(16) Instruction {
  static constexpr int slots = 64;
  static constexpr std::uint64_t missing_bits = 0x7FF8'7468'7265'7368;

  Op op;
  OperandKind source = OperandKind::none;
  std::uint8_t from = 0;  // the frame's index into the buffer
  std::uint8_t slot = 0;
  /// The code goes on here if something is missing, or a test fails. A jump beyond its end makes the result missing.
  std::uint16_t jump = 0;
  std::int8_t small = 0;
  /// Finding an operation costs more than most do, so these follow it within one instruction, in this order.
  enum Then : std::uint8_t { take_abs = 1, test_nonzero = 2, test_range = 4 };
  std::uint8_t then = 0;
  /// This holds the bits of a constant, or a buffer's address.
  std::uint64_t operand = 0;
  /// The range of `test_range` includes both ends.
  double low = 0;
  double high = 0;
};

/// Holds the steps of an analysis file, and the buffers and lists that they work on.
struct Program {
  static constexpr int none = -1;
  static constexpr double max_combinations = 0x1p32;
  /// A GPU runs a code of up to so many instructions faster.
  static constexpr int short_code = 48;

  struct Buffer {
    enum class Kind : std::uint8_t { input, scratch, offsets, output, table, histogram };
    Kind kind;
    OperandKind type = OperandKind::i64;
    /// It has a value for each object of this list, or else for each event. A table has its number here, and a
    /// histogram that of its layer among those of all histograms.
    int of = none;
  };

  /// A list is an input's, a part of `first`, or `first` and `second` joined. A part of no list is a list of events.
  struct List {
    int offsets;
    int index = none;
    int first = none;
    int second = none;
    bool of_events = false;
  };

  struct Loop {
    int list;
    int after;  // the later members that must follow it in the same list
  };

  struct Step {
    enum class Kind : std::uint8_t { each, filter, sort, join, sum, product, least };
    Kind kind;
    /// Its items are the objects of this list, or else all events.
    int over = none;
    int code_begin = 0;
    int code_end = 0;
    bool finds_events = false;
    /// A filter, sort or join makes this list.
    int result = none;
    /// This buffer holds a sort's keys, or the results of a reduction.
    int values = none;
    /// This buffer holds a sort's spare indices, or the events of the objects that a reduction is made for.
    int indices = none;
    std::vector<Loop> loops{};
    /// These buffers get the rank of the least value among the combinations, and the members of that combination.
    int ranks = none;
    std::array<int, frame::members> members{none, none, none, none};
  };

  /// Says which list and buffers one part of a block stands for. A scalar has no list.
  struct Input {
    int list = none;
    std::vector<int> fields{};
  };

  std::vector<Input> inputs;
  /// These buffers are the recipe's outputs.
  std::vector<int> outputs;
  std::vector<Buffer> buffers;
  std::vector<List> lists;
  std::vector<Step> steps;
  std::vector<Instruction> code;
  /// Each instruction works on the buffer that it has here, if any.
  std::vector<int> buffer_of;
  /// A list of luminosity blocks has its number of ranges, and then the first and last key of each, in order. The table
  /// of a correction is a code of its own.
  std::vector<std::vector<std::uint64_t>> tables;

  // These serve only messages. They say where each step and table was asked for, and which histograms' weights can be
  // missing.
  std::vector<std::string> step_places;
  std::vector<std::string> table_places;
  std::vector<std::string> may_lack_weight;
};

}  // namespace thresher::detail
