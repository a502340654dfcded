#pragma once

// These functors let the jagged kernels run a step's code.

#include "events/machine.hpp"

#include <thresher/jagged/detail/combinations.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace thresher::detail {

/// Points to a code of any length.
struct Code {
  Instruction const* instructions;
  int size;
  Faults faults;

  KOKKOS_FORCEINLINE_FUNCTION double evaluate(Index* frame) const {
    return detail::evaluate(instructions, size, frame, faults);
  }
};

/// Runs a code for one combination.
template <class AnyCode>
struct CodeOnMembers {
  AnyCode code;
  /// Without this, the code looks only at the members.
  bool needs_segments;

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION double operator()(Cursor<N> const& cursor) const {
    Index indices[frame::size];
    THRESHER_UNROLL
    for (int p = 0; p < N; ++p) indices[p] = cursor.object(p);
    if (needs_segments) {
      indices[frame::event] = cursor.event;
      indices[frame::self] = cursor.segment;
    }
    return code.evaluate(indices);
  }
};

/// Runs a code for one object or event, and says whether its result is present.
template <class AnyCode>
struct CodeOnItems {
  AnyCode code;
  Index const* events_of;  // null, unless the items are some of the events

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Index event, Index item) const {
    Index indices[frame::size];
    indices[frame::event] = events_of == nullptr ? event : events_of[item];
    indices[frame::self] = item;
    return !is_missing(code.evaluate(indices));
  }
};

/// Runs the usual cut, which holds a few columns against limits. It needs none of the machine's registers, and its
/// loads overlap.
struct PlainCuts {
  static constexpr int most = 4;
  Instruction tests[most];
  int size;

  static bool can_run(std::span<Instruction const> code, bool items_are_events) {
    return std::ssize(code) <= most && std::ranges::all_of(code, [&](Instruction const& in) {
             bool const is_of_item = in.from == frame::self || (items_are_events && in.from == frame::event);
             return in.op == Op::set && is_plain(in.source) && is_of_item && in.jump > code.size();
           });
  }

  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Index /*event*/, Index item) const {
    bool holds = true;
    THRESHER_UNROLL
    for (int t = 0; t < most; ++t) {
      if (t >= size) break;
      double value = plain_operand(tests[t], item);
      holds &= finish(tests[t], value);
    }
    return holds;
  }
};

/// Runs the usual code of a best candidate, which takes the mass or pt of all members together, and perhaps its
/// distance from a constant. It keeps everything in registers.
struct OfMomentum {
  jagged::FourVector const* vectors;
  Instruction measure;
  Instruction last;

  static bool can_run(std::span<Instruction const> code, std::size_t members) {
    return code.size() == 3 && code[0].op == Op::load_vector && code[0].from == 0 &&
           std::cmp_equal(code[0].small + 1, members) && (code[1].op == Op::mass || code[1].op == Op::pt) &&
           code[1].then == 0 && code[2].then <= Instruction::take_abs &&
           (code[2].op == Op::negate || (code[2].op == Op::subtract && code[2].source == OperandKind::constant));
  }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION double operator()(Cursor<N> const& cursor) const {
    jagged::FourVector v = vectors[cursor.object(0)];
    THRESHER_UNROLL
    for (int p = 1; p < N; ++p) v = v + vectors[cursor.object(p)];
    return of(v);
  }

  KOKKOS_FORCEINLINE_FUNCTION double of(jagged::FourVector const& v) const {
    double a = measure.op == Op::mass ? v.mass() : v.pt();
    a = last.op == Op::negate ? -a : a - same_bits<double>(last.operand);
    return last.then != 0 ? math::fabs(a) : a;
  }
};

/// Lists the combinations of N members, for all events, some of them, or the objects of `outer`.
template <int N>
struct Loops {
  Index const* offsets[N];
  int after[N];
  Index const* events_of;  // -1 for an object that is to be left out
  Index const* outer;
  Index const* segments;
  Index most;
  Faults faults;
  int cause;

  Index capacity() const { return most; }
  KOKKOS_FORCEINLINE_FUNCTION static int unit_bits() { return Pieces::unit_bits_for(N); }
  KOKKOS_FORCEINLINE_FUNCTION Index size() const { return segments == nullptr ? most : *segments; }

  KOKKOS_FORCEINLINE_FUNCTION Cursor<N> open(Index segment) const {
    Cursor<N> cursor{segment, events_of == nullptr ? segment : events_of[segment], {}, {}, {}, {}};
    if (cursor.event < 0) return cursor;
    double bound = outer == nullptr ? 1 : static_cast<double>(outer[cursor.event + 1] - outer[cursor.event]);
    double orders = 1;
    THRESHER_UNROLL
    for (int p = 0; p < N; ++p) {
      cursor.after[p] = p == N - 1 ? 0 : after[p];
      cursor.open(p, offsets[p]);
      bound *= cursor.size[p] - cursor.after[p];
      orders *= cursor.after[p] + 1;
    }
    if ((N == 1 && outer == nullptr) || bound <= Program::max_combinations * orders) return cursor;
    faults.raise(cursor.event, cause);
    return {segment, -1, {}, {}, {}, {}};
  }
};

/// Adds or multiplies the values that are not missing. One kernel serves both, since the code takes nearly all its
/// time.
struct FoldOfPresent {
  using Partial = double;
  bool multiplies;

  KOKKOS_FORCEINLINE_FUNCTION double identity() const { return multiplies ? 1 : 0; }
  KOKKOS_FORCEINLINE_FUNCTION double lift(double value, Index /*rank*/) const {
    return is_missing(value) ? identity() : value;
  }
  KOKKOS_FORCEINLINE_FUNCTION void join(double& total, double later) const {
    total = multiplies ? total * later : total + later;
  }
};

/// Stores what a reduction has found, in those buffers that are not null.
struct StoreResults {
  double* values;
  double* ranks;
  Index* members[frame::members];
  Index const* events_of;  // null, unless the segments are some of the events

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Cursor<N> const& cursor, double sum) const {
    if (values != nullptr) values[place_of(cursor)] = sum;
  }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Cursor<N> const& cursor, jagged::ArgMin::Partial const& least) const {
    auto const best = best_of(cursor, least);
    if (values != nullptr) values[place_of(cursor)] = best.found() ? least.value : missing_value();
    if (ranks != nullptr) ranks[place_of(cursor)] = best.found() ? static_cast<double>(least.rank) : missing_value();
    THRESHER_UNROLL
    for (int p = 0; p < N; ++p) {
      if (members[p] != nullptr) members[p][place_of(cursor)] = best.object[p];
    }
  }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION Index place_of(Cursor<N> const& cursor) const {
    return events_of != nullptr ? events_of[cursor.segment] : cursor.segment;
  }
};

}  // namespace thresher::detail
