#pragma once

// A CPU takes longer to find an operation than to do it. So there each instruction runs for many items before the next
// one does, in a loop that is compiled for its operation alone.

#include "events/step_kernels.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

namespace thresher::detail {

/// Holds the registers of many items, and runs a code on all of them.
class WideMachine {
 public:
  static constexpr int width = 128;
  /// The caller may write so many indices beyond the last item's.
  static constexpr int overshoot = 4;

  /// The caller sets these: index `i` of item `k`'s frame is frames[i][k].
  Index frames[frame::size][width + overshoot];

  /// Returns the results of the first `count` items.
  double const* evaluate(Code const& code, int count) {
    faults_ = code.faults;
    count_ = running_ = count;
    std::fill_n(jumps_, count, 0);
    int const size = code.size;
    first_jump_ = size + 1;
    for (int at = 0; at < size; at = running_ > 0 ? at + 1 : first_jump_) {
      if (at == first_jump_) resume(at);
      execute(code.instructions[at]);
    }
    for (int k = 0; k < count; ++k) a_[k] = jumps_[k] > size ? missing_value() : a_[k];
    return a_;
  }

 private:
  using Part = void (WideMachine::*)(Instruction const&);

  Machine<width + overshoot> machine(int k) { return {a_[k], v_[k], &frames[0][k], slots_[k], faults_}; }

  /// Takes up the items that have jumped to `at`.
  void resume(int at) {
    int running = 0;
    int const count = count_;
    // A jump that does not lie ahead wraps round to a huge distance. In this form the loop vectorises.
    auto nearest = static_cast<unsigned>(std::numeric_limits<int>::max() - at - 1);
    for (int k = 0; k < count; ++k) nearest = detail::min(nearest, static_cast<unsigned>(jumps_[k] - at - 1));
    for (int k = 0; k < count; ++k) {
      listed_[running] = k;
      running += static_cast<int>(static_cast<unsigned>(jumps_[k] - at - 1) >> 31);
    }
    running_ = running;
    first_jump_ = at + 1 + static_cast<int>(nearest);
  }

  /// Calls `step` for each item that has not jumped, perhaps for several at once.
  template <class Step>
  void for_running(Step const& step) {
    if (int const count = count_; running_ == count) {
      THRESHER_INDEPENDENT
      for (int k = 0; k < count; ++k) step(k);
    } else {
      for (int i = 0, running = running_; i < running; ++i) step(listed_[i]);
    }
  }

  /// Calls it for one after another, and lets those jump for which it returns false.
  template <class Step>
  void go_on_if(Instruction const& in, Step const& step) {
    int const jump = in.jump;
    int left = 0;
    for (int i = 0, running = running_, is_all = running == count_ ? 1 : 0; i < running; ++i) {
      int const k = is_all != 0 ? i : listed_[i];
      int const goes_on = step(k) ? 1 : 0;
      jumps_[k] = jump & (goes_on - 1);
      listed_[left] = k;
      left += goes_on;
    }
    if (left < running_) first_jump_ = std::min(first_jump_, jump);
    running_ = left;
  }

  template <OperandKind Source>
  [[gnu::flatten]] void fetch(Instruction const& given) {
    Instruction in = given;
    in.source = Source;
    double* const x = in.op == Op::set ? a_ : x_;
    auto const step = [&](int k) { return machine(k).fetch(in, x[k]); };
    Source == OperandKind::optional ? go_on_if(in, step) : for_running(step);
  }

  template <Op Own>
  [[gnu::flatten]] void work(Instruction const& given) {
    Instruction in = given;
    in.op = Own;
    auto const step = [&](int k) { return machine(k).work(in); };
    if constexpr (Own == Op::set) {
      return;
    } else if constexpr (Own < Op::negate) {
      for_running([&](int k) { machine(k).work_with(Own, x_[k]); });
    } else if constexpr (Own == Op::polar) {
      // The call of exp would keep the rest from vectorising.
      for_running([&](int k) { x_[k] = math::exp(slots_[k][in.slot + 1]); });
      for_running([&](int k) {
        double const* const s = slots_[k] + in.slot;
        v_[k] = jagged::FourVector::of_rising(s[0], x_[k], s[2], s[3]);
      });
    } else if constexpr ((Own >= Op::through && Own < Op::keep) || Own == Op::jump || Own == Op::fill) {
      go_on_if(in, step);  // No fill jumps, but they must come in turn, as two may go to one bin.
    } else {
      for_running(step);
    }
  }

  template <std::size_t... K>
  static constexpr auto fetches(std::index_sequence<K...> /*all*/) {
    return std::array<Part, sizeof...(K)>{&WideMachine::fetch<static_cast<OperandKind>(K)>...};
  }

  template <std::size_t... K>
  static constexpr auto works(std::index_sequence<K...> /*all*/) {
    return std::array<Part, sizeof...(K)>{&WideMachine::work<static_cast<Op>(K)>...};
  }

  [[gnu::flatten]] void execute(Instruction const in) {
    static constexpr auto by_source = fetches(std::make_index_sequence<static_cast<int>(OperandKind::entry) + 1>());
    static constexpr auto by_op = works(std::make_index_sequence<static_cast<int>(Op::is_listed) + 1>());
    if (in.source != OperandKind::none) (this->*by_source[static_cast<int>(in.source)])(in);
    (this->*by_op[static_cast<int>(in.op)])(in);
    if (in.then == Instruction::take_abs) {
      for_running([&](int k) { a_[k] = math::fabs(a_[k]); });
    } else if (in.then != 0) {
      go_on_if(in, [&](int k) { return finish(in, a_[k]); });
    }
  }

  double a_[width] = {};
  double x_[width];
  jagged::FourVector v_[width];
  /// The extra one keeps the items' slots from sharing a few sets of the cache.
  double slots_[width][Instruction::slots + 1];
  Faults faults_;
  int count_;
  /// Each item waits for this instruction, if that lies ahead. The first that any waits for is `first_jump_`.
  int jumps_[width];
  int first_jump_;
  /// Unless all items are running, this lists those that are.
  int listed_[width];
  int running_;
};

}  // namespace thresher::detail
