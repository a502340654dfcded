#pragma once

// This is how a GPU's tensor cores walk a series of spin 0. The values of the recurrence are one factor of a matrix
// product, and the eight real terms of two rows are the other. Several lanes then share a point, so a tile's steps are
// cut into stretches, and each lane walks one of those from start values of its own.

#include "sht/each_row.hpp"
#include "sht/series_gpu.hpp"

#include <thresher/core/detail/fragments.hpp>

namespace thresher::detail {

inline constexpr int stretches = 8;
/// A team takes up to so many points at once.
inline constexpr int tensor_piece = 256;

/// The last stretches may reach beyond the steps.
KOKKOS_FORCEINLINE_FUNCTION int stretch_length(int steps) { return (steps + 4 * stretches - 1) / (4 * stretches) * 4; }

KOKKOS_FORCEINLINE_FUNCTION StartValues* starts_of(Series const& series, int m, int stretch) {
  return series.starts + (Index{stretch} * series.orders + m) * series.points;
}

/// The tensor cores share a pipeline with the other arithmetic, and both are slower where the assembler mixes them. It
/// moves neither across this event, which only a profiler sees. On the host there is nothing to do.
KOKKOS_FORCEINLINE_FUNCTION void keep_apart() {
#ifdef __CUDA_ARCH__
  asm volatile("pmevent 0;" ::: "memory");
#endif
}

/// Runs each tile's recurrences on from the start of its first stretch, and notes the starts of the others.
struct FillStretches {
  SeriesPass pass;

  KOKKOS_FUNCTION void operator()(int item, Share<32> const& share) const {
    Series const& series = pass.series;
    int const m = item / series.tiles();
    auto const piece = pass.piece(m, item % series.tiles(), tensor_piece);
    int const steps = series.steps(m) - piece.first_step;
    if (steps <= 0) return;
    Factors const* const factors = series.factors + series.offsets[m] + piece.first_step;
    Chains<double, tensor_piece / 32, 1> chains;
    start_chains(pass, m, piece, share.rank, true, chains);
    for (int stretch = 1, k = 0; stretch < stretches; ++stretch) {
      for (; k < min(stretch * stretch_length(steps), steps); k += 4)
        repeat<4>([&](int i) { chains.advance(Factors{factors[k + i]}); });
      repeat<tensor_piece / 32>([&](int d) {
        int const point = piece.begin + 32 * d + share.rank;
        if (point < piece.end) starts_of(series, m, stretch)[point] = {chains.now[d], chains.before[d]};
      });
    }
  }
};

/// A team takes an order and a piece, for `Pairs` pairs of rows, of which the last may lack one. Each of its warps has
/// `depth` times 16 points. Four lanes share a point, and walk two stretches each; a product adds four steps of each
/// lane.
template <class Exec, int Pairs>
struct TensorSumKernel {
  static constexpr int threads = 128;
  static constexpr int resident = Pairs <= 2 ? 3 : 2;
  static constexpr int depth = 4;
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
    repeat<Pairs>([&](int pair) {
      double const* const own = terms + pair * 4 * (8 * run + 4);
      double const b[4] = {own[0], own[8], own[16], own[24]};
      repeat<depth>([&](int r) { multiply_fragments(lane, blocks[r].values, b, blocks[r].sums[pair]); });
    });
    keep_apart();
    advance([&](int j) { return f[j]; }, blocks);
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
template <class Exec, int Pairs>
struct TensorProjectKernel {
  static constexpr int threads = 128;
  static constexpr int warps = 4;
  static constexpr int resident = Pairs == 1 ? 3 : 2;
  /// After so many steps the warps' sums are added to the terms.
  static constexpr int run = 8;
  /// Two pairs gain from keeping the products apart, and from copying the terms to the scratch early. One pair loses.
  static constexpr bool is_wide = Pairs > 1;
  /// A thread adds to so many terms after each run.
  static constexpr int own_terms = run / 4 * Pairs;

  struct Staged {
    Factors factors[2][run][stretches];
    Complex sums[warps][Pairs][run][32];
    Complex terms[own_terms][is_wide ? threads : 1];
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
      repeat<own_terms>([&](int i) {
        if constexpr (is_wide) {
          start_copy(staged.terms[i][team.rank()], &term(i), is_used(i));
        } else {
          if (is_used(i)) prefetch_on_device(&term(i));
        }
      });
      THRESHER_KEEP_LOOP
      for (int i = 0; i < min(+run, length - k); i += 2)
        project_steps(lane, &staged.factors[k / run % 2][i][lane / 4], &staged.sums[team.warp()][0][i][lane], blocks);
      Complex sums[own_terms];
      if constexpr (is_wide) {
        await_copies();
        repeat<own_terms>([&](int i) { sums[i] = staged.terms[i][team.rank()]; });
      } else {
        repeat<own_terms>([&](int i) { sums[i] = is_used(i) ? term(i) : Complex{}; });
      }
      team.barrier();
      repeat<own_terms>([&](int i) {
        auto const of = [&](int warp) { return staged.sums[warp][i % Pairs][i / Pairs * 4 + team.warp()][lane]; };
        if (is_used(i)) term(i) = (of(0) + of(1)) + (of(2) + of(3)) + sums[i];
      });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void project_steps(int lane, Factors const* factors, Complex* out,
                                                        Block (&blocks)[4]) {
    repeat<2>([&](int i) {
      Factors const f = factors[i * stretches];
      repeat<16>([&](int d) {
        double* const p = blocks[d / 4].values + d % 4 * 2;
        p[i] += (f.a * blocks[d / 4].arguments[d % 4] + f.b) * p[1 - i];
      });
    });
    if constexpr (is_wide) keep_apart();
    double sums[Pairs][4] = {};
    repeat<4>([&](int r) {
      repeat<Pairs>([&](int pair) { multiply_fragments(lane, blocks[r].values, blocks[r].modes[pair], sums[pair]); });
    });
    repeat<Pairs>([&](int pair) {
      out[pair * run * 32] = {sums[pair][0], sums[pair][1]};
      out[pair * run * 32 + 32] = {sums[pair][2], sums[pair][3]};
    });
  }
};

template <class Exec>
void fill_stretches(Exec const& exec, SeriesPass const& pass) {
  each_row<32>(exec, "thresher::sht::stretches", pass.series.orders * pass.series.tiles(), FillStretches{pass});
}

/// Takes up to four rows, or eight.
template <class Exec>
void sum_on_tensor_cores(Exec const& exec, SeriesPass const& pass, int rows) {
  auto const launch = [&](auto const& kernel) {
    launch_teams(exec, "thresher::sht::sum", Index{pass.series.orders} * pass.pieces(kernel.capacity), kernel);
  };
  if (rows == 8) return launch(TensorSumKernel<Exec, 4>{pass, rows});
  rows > 2 ? launch(TensorSumKernel<Exec, 2>{pass, rows}) : launch(TensorSumKernel<Exec, 1>{pass, rows});
}

/// Takes up to four rows.
template <class Exec>
void project_on_tensor_cores(Exec const& exec, SeriesPass const& pass, int rows) {
  auto const launch = [&](auto const& kernel) {
    launch_teams(exec, "thresher::sht::project", pass.series.orders, kernel);
  };
  rows > 2 ? launch(TensorProjectKernel<Exec, 2>{pass, rows}) : launch(TensorProjectKernel<Exec, 1>{pass, rows});
}

}  // namespace thresher::detail
