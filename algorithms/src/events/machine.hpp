#pragma once

// The machine runs a step's code for one event, object or combination.

#include "events/correction.hpp"

#include <thresher/core/philox.hpp>
#include <thresher/events/detail/program.hpp>
#include <thresher/jagged/detail/bodies.hpp>
#include <thresher/jagged/four_vector.hpp>
#include <thresher/jagged/histogram.hpp>

namespace thresher::detail {

/// This is added to the indices of a joined list's second part.
inline constexpr Index second_part = Index{1} << 56;

/// Keeps the first event that stops an analysis in one word, with the cause in its lowest bits.
struct Faults {
  static constexpr int inexact_integer = 0;
  static constexpr int bad_weight = 1;
  /// If an event has too many combinations, the cause is this plus the number of the step.
  static constexpr int first_step = 2;
  /// If a correction has no value, the cause is this plus the number of its table.
  static constexpr int first_table = 1 << 14;
  static constexpr int bits = 16;
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  std::uint64_t* first;

  KOKKOS_FORCEINLINE_FUNCTION void raise(Index event, int cause) const {
    Kokkos::atomic_fetch_min(first, static_cast<std::uint64_t>(event) << Faults::bits | cause);
  }
};

KOKKOS_FORCEINLINE_FUNCTION double missing_value() { return same_bits<double>(+Instruction::missing_bits); }
KOKKOS_FORCEINLINE_FUNCTION bool is_missing(double value) {
  return same_bits<std::uint64_t>(value) == Instruction::missing_bits;
}

/// Says whether an operand is in a buffer, and neither missing nor a fault whatever that holds.
constexpr bool is_plain(OperandKind source) {
  return source == OperandKind::f32 || source == OperandKind::f64 || source == OperandKind::i32 ||
         source == OperandKind::u8 || source == OperandKind::boolean || source == OperandKind::size;
}

KOKKOS_FORCEINLINE_FUNCTION double plain_operand(Instruction const& in, Index at) {
  if (in.source == OperandKind::f32) return in_global<float>(in.operand)[at];
  switch (in.source) {
    case OperandKind::i32:
      return in_global<std::int32_t>(in.operand)[at];
    case OperandKind::u8:
      return in_global<std::uint8_t>(in.operand)[at];
    case OperandKind::boolean:
      return in_global<std::uint8_t>(in.operand)[at] != 0 ? 1 : 0;
    case OperandKind::size:
      return static_cast<double>(in_global<Index>(in.operand)[at + 1] - in_global<Index>(in.operand)[at]);
    default:
      return in_global<double>(in.operand)[at];
  }
}

/// Does what `in.then` says. Returns false to jump.
KOKKOS_FORCEINLINE_FUNCTION bool finish(Instruction const& in, double& a) {
  a = (in.then & Instruction::take_abs) != 0 ? math::fabs(a) : a;
  if ((in.then & Instruction::test_range) != 0) return static_cast<bool>((a >= in.low) & (a <= in.high));
  return (in.then & Instruction::test_nonzero) == 0 || a != 0;
}

/// Returns a standard normal deviate that depends on the keys alone, and is the same on every backend. Each key goes
/// through Philox, with the bits so far as the seed, and Box and Muller's formula takes the last bits.
KOKKOS_FORCEINLINE_FUNCTION double normal_of(double const* keys, int count) {
  RandomBits bits{};
  for (int k = 0; k < count; ++k) {
    bits = philox(std::uint64_t{bits.words[0]} << 32 | bits.words[1], k,
                  same_bits<std::uint64_t>(keys[k] == 0 ? 0.0 : keys[k]));
  }
  double const radius = ::sqrt(-2 * logarithm(1 - unit_double(bits.words[0], bits.words[1])));
  return radius * sine(2 * std::numbers::pi * unit_double(bits.words[2], bits.words[3]));
}

/// Executes one instruction at a time, on registers that its caller holds. The frame's indices lie `Stride` apart.
template <int Stride>
class Machine {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Machine(double& a, jagged::FourVector& v, Index* frame, double* slots, Faults faults)
      : a_(a), v_(v), frame_{frame}, slots_(slots), faults_(faults) {}

  // An instruction has three parts: it fetches any operand, works, and does what its `then` says. Each returns false to
  // jump.

  KOKKOS_FORCEINLINE_FUNCTION bool fetch(Instruction const& in, double& x) const {
    x = operand(in);
    return in.source != OperandKind::optional || !is_missing(x);
  }

  KOKKOS_FORCEINLINE_FUNCTION void work_with(Op op, double x) const { a_ = op == Op::set ? x : combine(op, a_, x); }

  KOKKOS_FORCEINLINE_FUNCTION bool work(Instruction const& in) const {
    if (in.op >= Op::keep) return move(in);
    if (in.op >= Op::through) return (frame_[in.slot] = follow(in)) >= 0;
    in.op >= Op::mass ? on_vector(in) : void(a_ = apply(in.op, a_));
    return true;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool execute(Instruction const& in, bool has_operand) const {
    if (has_operand) {
      double x = 0;
      if (!fetch(in, x)) return false;
      work_with(in.op, x);
    } else if (!work(in)) {
      return false;
    }
    return in.then == 0 || finish(in, a_);
  }

 private:
  using FourVector = jagged::FourVector;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static T* address(Instruction const& in) {
    return in_global<T>(in.operand);
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T& element(Instruction const& in) const {
    return address<T>(in)[frame_[in.from]];
  }

  KOKKOS_FORCEINLINE_FUNCTION double exactly(double value) const {
    if (!(math::fabs(value) < 0x1p53)) faults_.raise(frame_[frame::event], Faults::inexact_integer);
    return value;
  }

  KOKKOS_FORCEINLINE_FUNCTION double operand(Instruction const& in) const {
    if (in.source == OperandKind::constant) return same_bits<double>(in.operand);
    if (in.source == OperandKind::f32) return element<float>(in);
    if (in.source == OperandKind::f64) return element<double>(in);
    switch (in.source) {
      case OperandKind::slot:
        return slots_[in.slot];
      case OperandKind::optional:
        return element<double>(in);
      case OperandKind::i64:
        return exactly(static_cast<double>(element<std::int64_t>(in)));
      case OperandKind::u64:
        return exactly(static_cast<double>(element<std::uint64_t>(in)));
      case OperandKind::place:
        return static_cast<double>(frame_[in.from]);
      case OperandKind::entry:
        return static_cast<double>(frame_[in.from] + static_cast<Index>(in.operand));
      default:
        return plain_operand(in, frame_[in.from]);
    }
  }

  /// The result has the divisor's sign, as in NumPy.
  KOKKOS_FORCEINLINE_FUNCTION static double modulo(double a, double x) {
    double const rest = ::fmod(a, x);
    return rest != 0 && (rest < 0) != (x < 0) ? rest + x : rest;
  }

  KOKKOS_FORCEINLINE_FUNCTION static Index whole(double a) {
    return math::fabs(a) < 0x1p63 ? static_cast<Index>(a) : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION static double combine(Op op, double a, double x) {
    switch (op) {
      case Op::add:
        return a + x;
      case Op::subtract:
        return a - x;
      case Op::multiply:
        return a * x;
      case Op::divide:
        return a / x;
      case Op::power:
        return ::pow(a, x);
      case Op::modulo:
        return modulo(a, x);
      case Op::floor_divide:
        return x == 0 ? a / x : ::round((a - modulo(a, x)) / x);
      case Op::minimum:
        return x < a || math::isnan(x) ? x : a;
      case Op::maximum:
        return x > a || math::isnan(x) ? x : a;
      case Op::arctan2:
        return ::atan2(a, x);
      case Op::dphi:
        return jagged::dphi(a, x);
      case Op::bit_and:
        return static_cast<double>(whole(a) & whole(x));
      case Op::bit_or:
        return static_cast<double>(whole(a) | whole(x));
      case Op::less:
        return a < x ? 1 : 0;
      case Op::at_most:
        return a <= x ? 1 : 0;
      case Op::greater:
        return a > x ? 1 : 0;
      case Op::at_least:
        return a >= x ? 1 : 0;
      case Op::equal:
        return a == x ? 1 : 0;
      default:
        return a != x ? 1 : 0;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static double apply(Op op, double a) {
    switch (op) {
      case Op::negate:
        return -a;
      case Op::invert:
        return a == 0 ? 1 : 0;

      case Op::square:
        return a * a;
      case Op::sqrt:
        return ::sqrt(a);
      case Op::floor:
        return ::floor(a);
      case Op::power_of_two:
        return a >= 0 && a < 1024 ? same_bits<double>((1023 + static_cast<std::uint64_t>(a)) << 52)
                                  : same_bits<double>(std::uint64_t{0x7FF8} << 48);
      case Op::exp:
        return ::exp(a);
      case Op::log:
        return ::log(a);
      case Op::log10:
        return ::log10(a);
      case Op::sin:
        return ::sin(a);
      case Op::cos:
        return ::cos(a);
      case Op::tan:
        return ::tan(a);
      case Op::sinh:
        return ::sinh(a);
      case Op::cosh:
        return ::cosh(a);
      case Op::tanh:
        return ::tanh(a);
      case Op::arcsinh:
        return ::asinh(a);
      default:
        return ::atan(a);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION FourVector sum_of_members(Instruction const& in) const {
    FourVector sum = element<FourVector>(in);
    for (int more = 1; more <= in.small; ++more) sum = sum + address<FourVector>(in)[frame_[in.from + more]];
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void on_vector(Instruction const& in) const {
    double const* const s = slots_ + in.slot;
    switch (in.op) {
      case Op::mass:
        a_ = v_.mass();
        break;
      case Op::pt:
        a_ = v_.pt();
        break;
      case Op::eta:
        a_ = v_.eta();
        break;
      case Op::phi:
        a_ = v_.phi();
        break;
      case Op::px:
        a_ = v_.px;
        break;
      case Op::py:
        a_ = v_.py;
        break;
      case Op::pz:
        a_ = v_.pz;
        break;
      case Op::energy:
        a_ = v_.energy;
        break;
      case Op::load_vector:
        v_ = sum_of_members(in);
        break;
      case Op::add_vector:
        v_ = v_ + element<FourVector>(in);
        break;
      case Op::add_slots:
        v_ = v_ + FourVector{s[0], s[1], s[2], s[3]};
        break;
      case Op::polar:
        v_ = FourVector::of(s[0], s[1], s[2], s[3]);
        break;
      default:
        v_ = {s[0], s[1], s[2], s[3]};
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Index follow(Instruction const& in) const {
    if (in.op == Op::through) return element<Index>(in);
    if (in.op == Op::part) return element<Index>(in) / second_part == in.small ? element<Index>(in) % second_part : -1;
    return object_at(address<Index>(in), frame_[frame::event], in.op == Op::nth ? in.small : whole(a_));
  }

  KOKKOS_FORCEINLINE_FUNCTION bool move(Instruction const& in) const {
    double* const s = slots_ + in.slot;
    switch (in.op) {
      case Op::keep:
        *s = a_;
        break;
      case Op::keep_vector:
        s[0] = v_.px, s[1] = v_.py, s[2] = v_.pz, s[3] = v_.energy;
        break;
      case Op::jump:
        return false;
      case Op::store:
        store(in);
        break;
      case Op::store_vector:
        element<FourVector>(in) = v_;
        break;
      case Op::load_bits:
        a_ = same_bits<double>(in.small == 8   ? element<std::uint64_t>(in)
                               : in.small == 4 ? element<std::uint32_t>(in)
                                               : element<std::uint8_t>(in));
        break;
      case Op::store_bits:
        store_bits(in, same_bits<std::uint64_t>(a_));
        break;
      case Op::locate:
        s[in.small - 1] = a_;
        s[0] = address<jagged::Filler>(in)->cell_of(s);
        break;
      case Op::fill:
        if (!address<jagged::Filler>(in)->add(static_cast<int>(s[-1]), a_))
          faults_.raise(frame_[frame::event], Faults::bad_weight);
        break;
      case Op::normal:
        a_ = normal_of(s, in.small);
        v_ = {};  // No code needs it across a call, and this frees its registers for these two.
        break;
      case Op::correct:
        if (!correction::evaluate(address<double>(in), s))
          faults_.raise(frame_[frame::event], Faults::first_table + static_cast<int>(*address<double>(in)));
        a_ = s[0];
        v_ = {};
        break;
      default:
        a_ = is_listed(address<std::uint64_t>(in), s[0], s[1]) ? 1 : 0;
    }
    return true;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Instruction const& in) const {
    if (static_cast<OperandKind>(in.small) == OperandKind::boolean) {
      element<std::uint8_t>(in) = a_ != 0 ? 1 : 0;
    } else if (static_cast<OperandKind>(in.small) == OperandKind::i64) {
      element<Index>(in) = whole(exactly(a_));
    } else {
      element<double>(in) = a_;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store_bits(Instruction const& in, std::uint64_t bits) const {
    if (in.small == 8) element<std::uint64_t>(in) = bits;
    if (in.small == 4) element<std::uint32_t>(in) = static_cast<std::uint32_t>(bits);
    if (in.small == 1) element<std::uint8_t>(in) = static_cast<std::uint8_t>(bits);
  }

  KOKKOS_FORCEINLINE_FUNCTION static bool is_listed(std::uint64_t const* table, double run, double block) {
    if (!(run >= 0 && run < 0x1p32 && block >= 0 && block < 0x1p32)) return false;
    std::uint64_t const key = static_cast<std::uint64_t>(run) << 32 | static_cast<std::uint64_t>(block);
    std::uint64_t low = 0;
    for (std::uint64_t high = table[0]; low < high;) {
      std::uint64_t const middle = (low + high) >> 1;
      table[2 + 2 * middle] < key ? low = middle + 1 : high = middle;
    }
    return low < table[0] && table[1 + 2 * low] <= key;
  }

  struct Frame {
    Index* first;
    KOKKOS_FORCEINLINE_FUNCTION Index& operator[](int place) const { return first[Index{place} * Stride]; }
  };

  double& a_;
  FourVector& v_;
  Frame frame_;
  double* slots_;
  Faults faults_;
};

/// All kernels call this one copy.
__attribute__((noinline)) KOKKOS_INLINE_FUNCTION double evaluate(Instruction const* code, int size, Index* frame,
                                                                 Faults faults) {
  double slots[Instruction::slots];
  double a = 0;
  jagged::FourVector v{};
  Machine<1> const machine(a, v, frame, slots, faults);
  int next = 0;
  // A GPU's threads all walk every instruction, and sit out those that they have jumped over.
  for (int at = 0; next < size; at = on_gpu() ? at + 1 : next) {
    Instruction const instruction = in_global<Instruction const>(reinterpret_cast<std::uintptr_t>(code))[at];
    if (at == next) next = machine.execute(instruction, instruction.op < Op::negate) ? at + 1 : instruction.jump;
  }
  return next == size ? a : missing_value();
}

}  // namespace thresher::detail
