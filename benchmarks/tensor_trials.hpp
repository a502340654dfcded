#pragma once

// These are trials of the tensor kernels.

#include "sht/series_tensor.hpp"

namespace thresher::detail {

inline constexpr int apart = 1, products_only = 2, early_terms = 4, next_piece = 8;

/// The assembler moves no arithmetic across this event, which only a profiler sees.
KOKKOS_FORCEINLINE_FUNCTION void keep_apart([[maybe_unused]] int lane) {
#ifdef __CUDA_ARCH__
  asm volatile("pmevent 0;" ::: "memory");
#endif
}

template <int K>
KOKKOS_FORCEINLINE_FUNCTION void multiply_part([[maybe_unused]] int i, [[maybe_unused]] double const (&a)[8],
                                               [[maybe_unused]] double const (&b)[4], [[maybe_unused]] double (&c)[4]) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (K == 16) multiply_fragments(0, a, b, c);
  if constexpr (K == 8) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[4 * i]), "d"(a[4 * i + 1]), "d"(a[4 * i + 2]), "d"(a[4 * i + 3]), "d"(b[2 * i]), "d"(b[2 * i + 1]));
  }
  if constexpr (K == 4) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[2 * i]), "d"(a[2 * i + 1]), "d"(b[i]));
  }
#endif
}

/// A team takes an order and a piece, for up to `Pairs` pairs of rows. Each of its warps has `depth` times 16 points.
/// Four lanes share a point, and walk two stretches each; a product adds four steps of each lane.
template <class Exec, int Pairs, int Depth, int Resident, int K, int Mode>
struct TensorSumTrial {
  static constexpr int threads = 128;
  static constexpr int resident = Resident;
  static constexpr int depth = Depth;
  static constexpr int capacity = 64 * depth;
  /// So many steps of each lane are staged at a time.
  static constexpr int run = 64 / Pairs;

  /// The pitches spread the lanes over the banks.
  struct Staged {
    Factors factors[run][4];
    alignas(16) double terms[Pairs][4][8 * run + 4];
  };
  union Shared {
    Staged staged[2];
    alignas(16) double sums[capacity][10];
  };
  /// `values` has the next four steps of two points.
  struct Block {
    double arguments[2];
    double values[8];
    double sums[Pairs][4];
  };

  SeriesPass pass;
  int rows;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    int const m = static_cast<int>(team.index()) / pass.pieces(capacity);
    auto const piece = pass.piece(m, static_cast<int>(team.index()) % pass.pieces(capacity), capacity);
    int const steps = piece.begin < piece.end ? pass.series.steps(m) - piece.first_step : 0;
    int const first = team.warp() * 16 * depth + team.lane() / 4;
    Block blocks[depth] = {};
    if (steps > 0) {
      StartValues const* const starts = starts_of(pass.series, m, team.lane() % 4 * 2);
      repeat<2 * depth>([&](int d) {
        int const point = min(piece.begin + first + 8 * d, piece.end - 1);
        StartValues const start = starts[point];
        blocks[d / 2].arguments[d % 2] = pass.series.at[point].argument;
        // A step whose factors are 0 then gives the first value.
        blocks[d / 2].values[4 + d % 2] = start.now;
        blocks[d / 2].values[6 + d % 2] = start.before;
      });
      Index const step = pass.series.offsets[m] + piece.first_step;
      int const own = team.lane() % 4 * 2 * stretch_length(steps);
      advance([&](int j) { return j > 0 && own < steps ? pass.series.factors[step + own + j - 1] : Factors{}; },
              blocks);
      walk(team, shared, step, steps, blocks);
    }
    repeat<Pairs>([&](int pair) {
      team.barrier();
      repeat<4 * depth>([&](int i) {
        shared.sums[first + i / 2 * 8][team.lane() % 4 * 2 + i % 2] = blocks[i / 4].sums[pair][i % 4];
      });
      team.barrier();
      SeriesPass const own = pass.from_row(2 * pair);
      for (int i = team.rank(); i < piece.end - piece.begin; i += threads) {
        auto const sum = [&](int j) { return shared.sums[i][j]; };
        rows > 2 * pair + 1 ? own.store<8>(m, piece.begin + i, sum) : own.store<4>(m, piece.begin + i, sum);
      }
    });
  }

  /// Each warp stages the steps of one of the four lanes, while the team works on those before.
  KOKKOS_FORCEINLINE_FUNCTION void walk(Team<Exec, threads> const& team, Shared& shared, Index first, int steps,
                                        Block (&blocks)[depth]) const {
    int const length = 2 * stretch_length(steps);
    int const lane = team.lane();
    int const own = team.warp() * length;
    int const pitch = 2 * rows;
    Factors const* const factors = pass.series.factors + first + own + 3;
    Complex const* const terms = reinterpret_cast<Complex const*>(pass.terms) + (first + own) * pitch;
    auto const fetch = [&](int k) {
      Staged& staged = shared.staged[k / run % 2];
      int const left = min(steps - own, length) - k;
      for (int i = lane; i < run; i += 32)
        start_copy(staged.factors[i][team.warp()], factors + k + i, own + k + i + 3 < steps);
      repeat<Pairs>([&](int pair) {
        int const column = 4 * pair + lane % 4;
        Complex* const to = reinterpret_cast<Complex*>(staged.terms[pair][team.warp()]) + lane;
        Complex const* const from = terms + (k + lane / 4) * pitch + column;
        int const wanted = column < pitch ? left : 0;
        repeat<run / 8>([&](int i) { start_copy(to[32 * i], from + 8 * i * pitch, 8 * i < wanted); });
      });
    };
    fetch(0);
    THRESHER_KEEP_LOOP
    for (int k = 0; k < length; k += run) {
      Staged const& staged = shared.staged[k / run % 2];
      await_copies();
      team.barrier();
      if (k + run < length) fetch(k + run);
      Factors const* next_factors = &staged.factors[0][lane % 4];
      double const* next_terms = &staged.terms[0][lane % 4][lane / 4];
      THRESHER_KEEP_LOOP
      for (int left = min(+run, length - k); left > 0; left -= 4, next_factors += 16, next_terms += 32)
        add_steps(lane, next_factors, next_terms, blocks);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add_steps(int lane, Factors const* factors, double const* terms,
                                                    Block (&blocks)[depth]) {
    Factors const f[4] = {factors[0], factors[4], factors[8], factors[12]};
    repeat<16 / K>([&](int part) {
      repeat<Pairs>([&](int pair) {
        double const* const own = terms + pair * 4 * (8 * run + 4);
        double const b[4] = {own[0], own[8], own[16], own[24]};
        repeat<depth>([&](int r) { multiply_part<K>(part, blocks[r].values, b, blocks[r].sums[pair]); });
      });
    });
    if constexpr ((Mode & apart) != 0) keep_apart(lane);
    if constexpr ((Mode & products_only) == 0) advance([&](int j) { return f[j]; }, blocks);
  }

  /// Replaces the values by the next four, each in its own register.
  template <class FactorsOf>
  KOKKOS_FORCEINLINE_FUNCTION static void advance(FactorsOf const& factors_of, Block (&blocks)[depth]) {
    repeat<4>([&](int j) {
      Factors const f = factors_of(j);
      repeat<2 * depth>([&](int d) {
        double* const p = blocks[d / 2].values + d % 2;
        p[2 * j] = (f.a * blocks[d / 2].arguments[d % 2] + f.b) * p[(2 * j + 6) % 8] + p[(2 * j + 4) % 8];
      });
    });
  }
};

/// A team takes all pieces of an order in turn, for up to `Pairs` pairs of rows. Each of its warps has 64 points. Eight
/// lanes share a point, and walk a stretch each; a product adds up 16 points for two steps of each lane.
template <class Exec, int Pairs, int K, int Mode>
struct TensorProjectTrial {
  static constexpr int threads = 128;
  static constexpr int warps = 4;
  static constexpr int resident = Pairs == 1 ? 3 : 2;
  /// After so many steps the warps' sums are added to the terms.
  static constexpr int run = 8;

  struct Staged {
    Factors factors[2][run][stretches];
    Complex sums[warps][Pairs][run][32];
    Complex earlier[(Mode & early_terms) != 0 ? run / 4 * Pairs : 1][threads];
  };
  union Shared {
    Staged staged;
    double loaded[8 * Pairs + 1][tensor_piece + 4];  // The last row has the arguments.
  };
  /// `values` has the last two steps of four points.
  struct Block {
    double arguments[4];
    double values[8];
    double modes[Pairs][4];
  };

  SeriesPass pass;
  int rows;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    auto const m = static_cast<int>(team.index());
    int const steps = pass.series.steps(m);
    Complex* const terms = reinterpret_cast<Complex*>(pass.terms) + pass.series.offsets[m] * 2 * rows;
    for (int i = team.rank(); i < steps * 2 * rows; i += threads) terms[i] = {};
    for (int index = 0; index < pass.pieces(tensor_piece); ++index) {
      auto const piece = pass.piece(m, index, tensor_piece);
      if (piece.first_step >= steps) continue;
      Block blocks[4];
      load(team, shared, m, piece, blocks);
      if constexpr ((Mode & next_piece) != 0) {
        for (int point = piece.end + team.rank(); point < min(piece.end + tensor_piece, pass.points);
             point += threads) {
          Point const& p = pass.series.at[point];
          for (int row = 0; row < (m > p.highest_order ? 0 : rows); ++row) {
            prefetch_on_device(&pass.modes.at(row, p.ring, m));
            prefetch_on_device(&pass.modes.at(row, p.mirror, m));
          }
          for (int i = 0; i < stretches; ++i) prefetch_on_device(starts_of(pass.series, m, i) + point);
        }
      }
      walk(team, shared, pass.series.factors + pass.series.offsets[m] + piece.first_step,
           terms + piece.first_step * 2 * rows, steps - piece.first_step, blocks);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void load(Team<Exec, threads> const& team, Shared& shared, int m,
                                        SeriesPass::Piece const& piece, Block (&blocks)[4]) const {
    int const first = team.warp() * 64 + team.lane() % 4;
    StartValues const* const starts = starts_of(pass.series, m, team.lane() / 4);
    repeat<16>([&](int d) {
      StartValues const start = starts[min(piece.begin + first + 4 * d, piece.end - 1)];
      // A step whose factors are 0 then gives the first value.
      blocks[d / 4].values[d % 4 * 2] = start.now;
      blocks[d / 4].values[d % 4 * 2 + 1] = start.before;
    });
    team.barrier();
    repeat<tensor_piece / threads>([&](int turn) {
      int const i = team.rank() + turn * threads;
      int const point = piece.begin + i;
      shared.loaded[8 * Pairs][i] = pass.series.at[min(point, piece.end - 1)].argument;
      repeat<8 * Pairs>([&](int j) { shared.loaded[j][i] = 0; });
      repeat<Pairs>([&](int pair) {
        SeriesPass const own = pass.from_row(2 * pair);
        auto const set = [&](int j, double value) { shared.loaded[8 * pair + j][i] = value; };
        if (point < piece.end) rows > 2 * pair + 1 ? own.load<8>(m, point, set) : own.load<4>(m, point, set);
      });
    });
    team.barrier();
    repeat<16>([&](int d) {
      blocks[d / 4].arguments[d % 4] = shared.loaded[8 * Pairs][first + 4 * d];
      repeat<Pairs>([&](int pair) {
        blocks[d / 4].modes[pair][d % 4] = shared.loaded[8 * pair + team.lane() / 4][first + 4 * d];
      });
    });
    team.barrier();
  }

  /// Of each run, a warp stages the factors of every fourth step, and adds up the sums of those steps.
  KOKKOS_FORCEINLINE_FUNCTION void walk(Team<Exec, threads> const& team, Shared& shared, Factors const* factors,
                                        Complex* terms, int steps, Block (&blocks)[4]) const {
    int const length = stretch_length(steps);
    int const lane = team.lane();
    int const own = lane / 4 * length + team.warp();
    int const pitch = 2 * rows;
    int const end = min(steps - own, length - team.warp());
    Staged& staged = shared.staged;
    auto const fetch = [&](int k) {
      // The four lanes of a stretch fetch the factors of different steps.
      if (int const i = lane % 4 * 4; i < run) {
        start_copy(staged.factors[k / run % 2][i + team.warp()][lane / 4], factors + own + k + i - 1,
                   k + i < end && k + i + team.warp() > 0);
      }
    };
    fetch(0);
    THRESHER_KEEP_LOOP
    for (int k = 0; k < length; k += run) {
      await_copies();
      team.barrier();
      if (k + run < length) fetch(k + run);
      auto const is_used = [&](int i) { return k + i / Pairs * 4 < end && i % Pairs * 4 + lane % 4 < pitch; };
      Complex* const first = terms + (own + k) * pitch + lane % 4;
      auto const term = [&](int i) -> Complex& { return first[i / Pairs * 4 * pitch + i % Pairs * 4]; };
      repeat<run / 4 * Pairs>([&](int i) {
        if constexpr ((Mode & early_terms) != 0) {
          start_copy(staged.earlier[i][team.rank()], &term(i), is_used(i));
        } else {
          if (is_used(i)) prefetch_on_device(&term(i));
        }
      });
      THRESHER_KEEP_LOOP
      for (int i = 0; i < min(+run, length - k); i += 2)
        project_steps(lane, &staged.factors[k / run % 2][i][lane / 4], &staged.sums[team.warp()][0][i][lane], blocks);
      Complex sums[run / 4 * Pairs];
      if constexpr ((Mode & early_terms) != 0) {
        await_copies();
        repeat<run / 4 * Pairs>([&](int i) { sums[i] = staged.earlier[i][team.rank()]; });
      } else {
        repeat<run / 4 * Pairs>([&](int i) { sums[i] = is_used(i) ? term(i) : Complex{}; });
      }
      team.barrier();
      repeat<run / 4 * Pairs>([&](int i) {
        auto const of = [&](int warp) { return staged.sums[warp][i % Pairs][i / Pairs * 4 + team.warp()][lane]; };
        if (is_used(i)) term(i) = (of(0) + of(1)) + (of(2) + of(3)) + sums[i];
      });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void project_steps(int lane, Factors const* factors, Complex* out,
                                                        Block (&blocks)[4]) {
    if constexpr ((Mode & products_only) == 0)
      repeat<2>([&](int i) {
        Factors const f = factors[i * stretches];
        repeat<16>([&](int d) {
          double* const p = blocks[d / 4].values + d % 4 * 2;
          p[i] += (f.a * blocks[d / 4].arguments[d % 4] + f.b) * p[1 - i];
        });
      });
    if constexpr ((Mode & apart) != 0) keep_apart(lane);
    double sums[Pairs][4] = {};
    if constexpr ((Mode & products_only) != 0) repeat<Pairs>([&](int pair) { sums[pair][0] = factors->a; });
    repeat<4 * 16 / K>([&](int i) {
      Block const& block = blocks[i / (16 / K)];
      repeat<Pairs>([&](int pair) { multiply_part<K>(i % (16 / K), block.values, block.modes[pair], sums[pair]); });
    });
    repeat<Pairs>([&](int pair) {
      out[pair * run * 32] = {sums[pair][0], sums[pair][1]};
      out[pair * run * 32 + 32] = {sums[pair][2], sums[pair][3]};
    });
  }
};

}  // namespace thresher::detail
