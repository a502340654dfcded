#pragma once

// A GPU spends most of an instruction on loading it and on finding its operation. So a short code travels among the
// kernel's arguments, and runs along a track: a fixed row of the usual operations in their usual order, each compiled
// on its own. A bit for each says whether the code has it next, and the code takes as many laps as it needs.

#include "events/machine.hpp"

#include <thresher/jagged/detail/cursor.hpp>

#include <array>
#include <optional>
#include <span>
#include <utility>

namespace thresher::detail {

/// This suits what is reduced over objects and combinations: tests on members, their distance, and their summed
/// momenta.
inline constexpr std::array track_of_values{
    Op::through,     Op::set,        Op::unequal, Op::equal,  Op::greater,  Op::at_least, Op::maximum, Op::less,
    Op::set,         Op::unequal,    Op::dphi,    Op::square, Op::keep,     Op::multiply, Op::divide,  Op::at_most,
    Op::set,         Op::subtract,   Op::square,  Op::add,    Op::sqrt,     Op::at_least, Op::invert,  Op::jump,
    Op::load_vector, Op::add_vector, Op::mass,    Op::pt,     Op::subtract, Op::negate,   Op::set};

/// This suits cuts, joined and changed fields, four-vectors and histograms.
inline constexpr std::array track_of_items{
    Op::set,     Op::part,        Op::set,        Op::multiply, Op::add,    Op::bit_and, Op::equal, Op::at_least,
    Op::jump,    Op::part,        Op::set,        Op::multiply, Op::add,    Op::store,   Op::polar, Op::store_vector,
    Op::through, Op::load_vector, Op::add_vector, Op::mass,     Op::pt,     Op::maximum, Op::nth,   Op::divide,
    Op::set,     Op::keep,        Op::set,        Op::keep,     Op::locate, Op::set,     Op::fill};

/// Holds a code that fits `Track`.
template <auto const& Track>
class TrackedCode {
 public:
  static constexpr int most_laps = 24;

  static std::optional<TrackedCode> of(std::span<Instruction const> code, Faults faults) {
    if (code.size() > Program::short_code) return std::nullopt;
    TrackedCode own;
    own.faults_ = faults;
    std::size_t place = Track.size();
    for (Instruction const& in : code) {
      if (std::ranges::count(Track, in.op) == 0) return std::nullopt;
      for (; place == Track.size() || Track[place] != in.op; place = place == Track.size() ? 0 : place + 1) {
        if (place == Track.size() && own.laps_++ == most_laps) return std::nullopt;
      }
      own.stops_[own.laps_ - 1] |= 1U << place++;
      own.code_[own.size_++] = in;
    }
    return own;
  }

  /// Gives what `detail::evaluate` would.
  KOKKOS_FORCEINLINE_FUNCTION double evaluate(Index* frame) const {
    double slots[Instruction::slots];
    double a = 0;
    jagged::FourVector v{};
    Runner runner{{a, v, frame, slots, faults_}};
    THRESHER_KEEP_LOOP
    for (int lap = 0; lap < laps_ && runner.next < size_; ++lap) pass<0, Track.size()>(runner, stops_[lap]);
    return runner.next > size_ ? missing_value() : a;
  }

 private:
  struct Runner {
    Machine<1> machine;
    int at = 0;
    /// This thread sits out the instructions before this one.
    int next = 0;
  };

  /// Passes the places from `First` to `End`, and skips any eight of those at once.
  template <int First, int End>
  KOKKOS_FORCEINLINE_FUNCTION void pass(Runner& runner, std::uint32_t stops) const {
    if constexpr (End - First > 1) {
      constexpr int middle = First + (End - First > 8 ? 8 : 1);
      if (End - First <= 8 || (stops >> First & 0xFF) != 0) pass<First, middle>(runner, stops);
      if (End - First <= 8 || (stops >> middle) != 0) pass<middle, End>(runner, stops);
    } else if ((stops & 1U << First) != 0) {
      constexpr Op op = Track[First];
      if (runner.at >= runner.next) {
        Instruction in = code_[runner.at];
        in.op = op;
        if (!runner.machine.execute(in, op < Op::negate)) runner.next = in.jump;
      }
      ++runner.at;
    }
  }

  Instruction code_[Program::short_code];
  std::uint32_t stops_[most_laps] = {};
  int laps_ = 0;
  int size_ = 0;
  Faults faults_;
};

}  // namespace thresher::detail
