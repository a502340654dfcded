#pragma once

// These functors let the jagged kernels run a step's code on a CPU, for many items at a time.

#include "events/wide_machine.hpp"

namespace thresher::detail {

/// Runs the code for a tile of objects or events.
struct WideCodeOnItems : CodeOnItems<Code> {
  static constexpr bool takes_many = true;

  /// The tile is from `start` to `stop`, and has the items from `begin` to `end`.
  template <class Mark>
  KOKKOS_FUNCTION void on_many([[maybe_unused]] Index start, [[maybe_unused]] Index stop, [[maybe_unused]] Index begin,
                               [[maybe_unused]] Index end, [[maybe_unused]] Index const* events,
                               [[maybe_unused]] Mark const& mark) const {
#ifndef __CUDA_ARCH__
    WideMachine machine;
    for (Index part = start; part < stop; part += WideMachine::width) {
      Index const first = std::max(part, begin);
      auto const count = static_cast<int>(std::max<Index>(std::min(part + WideMachine::width, end) - first, 0));
      if (count > 0) {
        std::iota(machine.frames[frame::self], machine.frames[frame::self] + count, first);
        std::copy_n(events_of != nullptr ? events_of + first : events + (first - start), count,
                    machine.frames[frame::event]);
      }
      double const* const results = machine.evaluate(code, count);
      for (Index word = part; word < std::min(part + WideMachine::width, stop); word += 32) {
        std::uint32_t bits = 0;
        for (Index item = std::max(word, first); item < std::min(word + 32, first + count); ++item)
          bits |= std::uint32_t{!is_missing(results[item - first])} << (item & 31);
        mark(word, bits);
      }
    }
#endif
  }
};

/// Runs the code for the combinations of a tile of segments, and joins each segment's values in their order.
struct WideCode : CodeOnMembers<Code> {
  static constexpr bool takes_many = true;

  template <int N, class Fold, class Finish>
  KOKKOS_FUNCTION int finish_short([[maybe_unused]] Loops<N> const& loops, [[maybe_unused]] Fold const& fold,
                                   [[maybe_unused]] Finish const& finish, [[maybe_unused]] Index base,
                                   [[maybe_unused]] int segments, [[maybe_unused]] std::uint16_t* long_ones) const {
    int left = 0;
#ifndef __CUDA_ARCH__
    Reduction<N, Fold, Finish> reduction{*this, loops, fold, finish};
    for (int k = 0; k < segments; ++k) {
      Cursor<N> const cursor = loops.open(base + k);
      Index const count = cursor.count();
      count > Pieces::length(0) ? void(long_ones[left++] = static_cast<std::uint16_t>(k))
      : count == 0              ? finish(cursor, fold.identity())
                                : reduction.add(cursor, static_cast<int>(count));
    }
    reduction.flush();
#endif
    return left;
  }

 private:
  /// Collects combinations until the machine is full. A segment may go on from one evaluation to the next.
  template <int N, class Fold, class Finish>
  class Reduction {
   public:
    Reduction(WideCode const& code, Loops<N> const& loops, Fold const& fold, Finish const& finish)
        : code_(code), loops_(loops), fold_(fold), finish_(finish) {}

    [[gnu::always_inline]] void add(Cursor<N> cursor, int count) {
      cursor.seek(0);
      for (int done = 0; done < count;) {
        int const here = std::min(count - done, WideMachine::width - used_);
        runs_[listed_++] = {cursor.segment, done, here, done + here == count};
        list(cursor, here);
        done += here;
        if (used_ == WideMachine::width) flush();
      }
    }

    void flush() {
      double const* value = machine_.evaluate(code_.code, used_);
      for (Run const& run : std::span(runs_, listed_)) {
        auto total = run.first == 0 ? fold_.identity() : carried_;
        for (int i = 0; i < run.count; ++i) fold_.join(total, fold_.lift(*value++, run.first + i));
        run.is_last ? finish_(loops_.open(run.segment), total) : void(carried_ = total);
      }
      used_ = listed_ = 0;
    }

   private:
    /// Stands for the combinations of one segment that the machine has.
    struct Run {
      Index segment;
      int first;
      int count;
      bool is_last;
    };

    /// Lists the next combinations, in rows in which only the last member moves.
    [[gnu::always_inline]] void list(Cursor<N>& cursor, int count) {
      for (int const end = used_ + count; used_ < end; cursor.next()) {
        int const row = std::min(cursor.size[N - 1] - cursor.place[N - 1], end - used_);
        // Whole groups are quicker than a loop of unknown length, and the next row overwrites the rest.
        for (int first = 0; first < row; first += WideMachine::overshoot) {
          auto const fill = [&](int index, Index start, Index step) {
            for (int i = 0; i < WideMachine::overshoot; ++i)
              machine_.frames[index][used_ + first + i] = start + step * (first + i);
          };
          for (int p = 0; p < N; ++p) fill(p, cursor.object(p), p == N - 1 ? 1 : 0);
          if (!code_.needs_segments) continue;
          fill(frame::event, cursor.event, 0);
          fill(frame::self, cursor.segment, 0);
        }
        used_ += row;
        cursor.place[N - 1] += row - 1;
      }
    }

    WideCode const& code_;
    Loops<N> const& loops_;
    Fold const& fold_;
    Finish const& finish_;
    WideMachine machine_;
    Run runs_[WideMachine::width];
    int listed_ = 0;
    int used_ = 0;
    typename Fold::Partial carried_{};
  };
};

/// Runs the usual code of a best candidate for several choices of the last member at once.
struct WideMomentum : OfMomentum {
  static constexpr bool takes_many = true;

  template <int N, class Fold, class Finish>
  KOKKOS_FUNCTION int finish_short([[maybe_unused]] Loops<N> const& loops, [[maybe_unused]] Fold const& fold,
                                   [[maybe_unused]] Finish const& finish, [[maybe_unused]] Index base,
                                   [[maybe_unused]] int segments, [[maybe_unused]] std::uint16_t* long_ones) const {
    int left = 0;
#ifndef __CUDA_ARCH__
    Lasts lasts{};
    for (int k = 0; k < segments; ++k) {
      Cursor<N> const cursor = loops.open(base + k);
      Index const count = cursor.count();
      if (count == 0) {
        finish(cursor, fold.identity());
      } else if (count > Pieces::length(0) || cursor.size[N - 1] > Lasts::most) {
        long_ones[left++] = static_cast<std::uint16_t>(k);
      } else {
        finish(cursor, measure.op == Op::mass ? folded<Op::mass>(cursor, count, fold, lasts)
                                              : folded<Op::pt>(cursor, count, fold, lasts));
      }
    }
#endif
    return left;
  }

 private:
  static constexpr int group = 4;

  /// Holds the components of the objects that an event's last member can be. A group may reach beyond them.
  struct Lasts {
    static constexpr int most = 64;
    double px[most + group], py[most + group], pz[most + group], energy[most + group];
  };

  template <Op Measure, int N, class Fold>
  auto folded(Cursor<N> cursor, Index count, Fold const& fold, Lasts& lasts) const {
    OfMomentum own = *this;
    own.measure.op = Measure;
    int const size = cursor.size[N - 1];
    for (int i = 0; i < size; ++i) {
      auto const [px, py, pz, energy] = vectors[cursor.begin[N - 1] + i];
      lasts.px[i] = px, lasts.py[i] = py, lasts.pz[i] = pz, lasts.energy[i] = energy;
    }
    auto total = fold.identity();
    double values[4 * Lasts::most];
    cursor.seek(0);
    for (Index rank = 0; rank < count;) {
      int used = 0;
      for (; used <= 2 * Lasts::most && rank + used < count; cursor.next()) {
        jagged::FourVector others = vectors[cursor.object(0)];
        for (int p = 1; p < N - 1; ++p) others = others + vectors[cursor.object(p)];
        int const first = std::exchange(cursor.place[N - 1], size - 1);
        for (int start = first; start < size; start += group) {
          THRESHER_INDEPENDENT
          for (int i = 0; i < group; ++i) {
            int const at = start + i;
            values[used + at - first] =
                own.of(others + jagged::FourVector{lasts.px[at], lasts.py[at], lasts.pz[at], lasts.energy[at]});
          }
        }
        used += size - first;
      }
      for (int i = 0; i < used; ++i) fold.join(total, fold.lift(values[i], rank++));
    }
    return total;
  }
};

}  // namespace thresher::detail
