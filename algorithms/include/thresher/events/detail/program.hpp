#pragma once

// An analysis file, compiled: steps that are each one jagged kernel, with a short code as its functor. The code only
// jumps forwards, so the threads of a warp run it in step. This header needs no Kokkos.

#include <thresher/jagged/bins.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace thresher::detail {

/// Where an instruction's operand x comes from. From `f32` to `vector` they are also the types of buffers.
enum class Source : std::uint8_t {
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
  size,   // of the event's list, from its offsets
  place,  // an index itself
  entry,  // the event's index in the whole input
};

constexpr int bytes_of(Source type) {
  if (type == Source::u8 || type == Source::boolean) return 1;
  return type == Source::f32 || type == Source::i32 ? 4 : type == Source::vector ? 32 : 8;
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
  // Of three slots, and of two.
  fill,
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

struct alignas(16) Instruction {
  static constexpr int slots = 64;
  static constexpr std::uint64_t missing_bits = 0x7FF8'7468'7265'7368;

  Op op;
  Source source = Source::none;
  std::uint8_t from = 0;  // the frame's index into the buffer
  std::uint8_t slot = 0;
  /// Taken where something is missing, or a test fails. Beyond the code's end, its result is missing.
  std::uint16_t jump = 0;
  std::int8_t small = 0;
  /// Finding an operation costs more than most do, so these follow it within one instruction, in this order.
  enum Then : std::uint8_t { take_abs = 1, test_nonzero = 2, test_range = 4 };
  std::uint8_t then = 0;
  /// The bits of a constant, or a buffer's address.
  std::uint64_t operand = 0;
  /// Both are in the range.
  double low = 0;
  double high = 0;
};

struct Program {
  static constexpr int none = -1;
  static constexpr double max_combinations = 0x1p32;

  struct Buffer {
    enum class Kind : std::uint8_t { input, scratch, offsets, output, table, histogram };
    Kind kind;
    Source type = Source::i64;
    /// It has a value for each object of this list, or else for each event. Which one, for tables and histograms.
    int of = none;
  };

  /// An input's, a part of `first`, or `first` and `second` joined. A part of no list is a single list of events.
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
    enum class Kind : std::uint8_t { each, filter, sort, join, sum, least };
    Kind kind;
    /// Its items: the objects of this list, or else all events.
    int over = none;
    int code_begin = 0;
    int code_end = 0;
    bool finds_events = false;
    /// The list that a filter, sort or join makes.
    int result = none;
    /// A sort's keys, or the results of a reduction.
    int values = none;
    /// A sort's spare indices, or the events of the objects that a reduction is made for.
    int indices = none;
    std::vector<Loop> loops{};
    /// Of the least value.
    int ranks = none;
    std::array<int, frame::members> members{none, none, none, none};
  };

  std::vector<Buffer> buffers;
  std::vector<List> lists;
  std::vector<Step> steps;
  std::vector<Instruction> code;
  /// For each instruction.
  std::vector<int> buffer_of;
  /// Each has its number of ranges, and then the first and last key of each, in order.
  std::vector<std::vector<std::uint64_t>> tables;
  std::vector<jagged::HistogramOptions> histograms;
};

/// A run of events on the device.
struct EventColumns {
  std::int64_t first_event = 0;
  std::int64_t events = 0;
  /// By buffer, and by list; those that are not inputs do not matter. Offsets start at 0.
  std::vector<void const*> buffers;
  std::vector<std::int64_t> objects;
};

/// What stops an analysis.
struct Fault {
  static constexpr int inexact_integer = 0;
  static constexpr int bad_weight = 1;
  /// Plus the number of a step, in which an event has too many combinations.
  static constexpr int first_step = 2;
  static constexpr int bits = 16;

  std::int64_t event;
  int cause;
};

}  // namespace thresher::detail
