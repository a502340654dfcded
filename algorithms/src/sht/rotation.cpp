// Any rotation is three turns about z, which are phases, with two quarter turns about y between them. For a quarter
// turn and e_m^2 = (l + m) (l - m + 1), a row m' of Wigner's matrix obeys
//
//   e_m d_{m-1} = -2 m' d_m - e_{m+1} d_{m+1},
//
// which is stable from m = l down to 0. The negative m follow by symmetry: a term adds to the real part if l + m + m'
// is even, and otherwise to the imaginary part. The true d_l may underflow, so a row starts from 1 and is divided by
// its norm at the end.

#include "sht/buffer.hpp"
#include "sht/each_row.hpp"
#include "sht/modes.hpp"

#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/rotation.hpp>

#include <numbers>

namespace thresher::detail {

/// Holds the step from one order to the next lower one, and the terms of the order itself.
template <int Rows>
struct alignas(16) TurnStep {
  double now;
  double before;
  double terms[Rows][2];
};

/// The steps of a degree are padded to a multiple of this.
constexpr int turn_block = 8;

KOKKOS_FORCEINLINE_FUNCTION Index first_turn_step(int l) {
  return Index{turn_block} * (l / turn_block + 1) * (turn_block / 2 * (l / turn_block) + l % turn_block);
}

KOKKOS_FORCEINLINE_FUNCTION Complex turned_about_z(Complex value, int m, double angle) {
  return value * Complex{math::cos(m * angle), -math::sin(m * angle)};
}

/// Turns a_lm about z, and lists them by degree with the steps of the recurrence. The order 0 counts half as much as
/// the others, which also stand for their negatives. So its d is carried divided by the root of 2.
template <int Rows>
struct ListTurnSteps {
  Matrix alm;
  sht::Band band;
  double angle;
  TurnStep<Rows>* steps;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    int const l = band.lmax - row;
    share.each(0, (l / turn_block + 1) * turn_block, [&](int i) {
      int const m = l - i;
      TurnStep<Rows> step{};
      if (m > 0) {
        double const scale = 1 / math::sqrt((m == 1 ? 2.0 : 1.0) * (l + m) * (l - m + 1));
        step.now = -2 * scale;
        step.before = -math::sqrt((l + m + 1.0) * (l - m)) * scale;
      }
      Complex const phase = turned_about_z({m > 0 ? 2 : std::numbers::sqrt2, 0}, m, angle);
      repeat<Rows>([&](int r) {
        Complex const term = m < 0 ? Complex{} : alm.complex(r * alm.length + band.index(l, m)) * phase;
        step.terms[r][0] = term.re;
        step.terms[r][1] = m == 0 ? 0 : term.im;
      });
      steps[first_turn_step(l) + i] = step;
    });
  }
};

/// Makes a quarter turn about y, and then a turn about z. A row of the launch is the even or the odd m' of a degree,
/// and a thread takes `Depth` of them at once.
template <int Rows, int Depth>
struct QuarterTurn {
  TurnStep<Rows> const* steps;
  sht::Band band;
  double angle;
  Matrix alm;

  struct Walk {
    double now[Depth];
    double before[Depth];
    double squares[Depth];
    double sums[2 * Rows][Depth];  // of the even and the odd steps
  };

  KOKKOS_FORCEINLINE_FUNCTION static void advance(TurnStep<Rows> const* block, int parity, int first, Walk& walk) {
    double factors[turn_block][2];
    double terms[turn_block][Rows];
    repeat<turn_block>([&](int i) {
      factors[i][0] = block[i].now;
      factors[i][1] = block[i].before;
      repeat<Rows>([&](int r) { terms[i][r] = block[i].terms[r][parity ^ i % 2]; });
    });
    THRESHER_UNROLL
    THRESHER_INDEPENDENT
    for (int d = 0; d < Depth; ++d) {
      double const order = first + 2 * d;
      double const scale = walk.squares[d] > 0x1p200 ? 0x1p-100 : 1;
      double now = walk.now[d] * scale;
      double before = walk.before[d] * scale;
      walk.squares[d] *= scale * scale;
      repeat<2 * Rows>([&](int j) { walk.sums[j][d] *= scale; });
      repeat<turn_block>([&](int i) {
        walk.squares[d] += now * now;
        repeat<Rows>([&](int r) { walk.sums[2 * r + i % 2][d] += now * terms[i][r]; });
        double const next = factors[i][0] * order * now + factors[i][1] * before;
        before = now;
        now = next;
      });
      walk.now[d] = now;
      walk.before[d] = before;
    }
  }

  template <class Share>
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int row, Share const& share) const {
    int const l = band.lmax - row / 2;
    int const parity = row % 2;
    share.each(0, (l - parity + 2 * Depth) / (2 * Depth), [&](int group) {
      int const first = parity + 2 * Depth * group;
      Walk walk{};
      repeat<Depth>([&](int d) { walk.now[d] = first + 2 * d <= l ? 1 : 0; });
      for (int i = 0; i <= l; i += turn_block) advance(steps + first_turn_step(l) + i, parity, first, walk);
      THRESHER_UNROLL
      for (int d = 0; d < Depth; ++d) {
        int const m = first + 2 * d;
        if (m > l) continue;
        Complex const phase = turned_about_z({1 / math::sqrt(2 * walk.squares[d]), 0}, m, angle);
        repeat<Rows>([&](int r) {
          double const even = walk.sums[2 * r][d];
          double const odd = walk.sums[2 * r + 1][d];
          Complex const sum = parity == 0 ? Complex{even, m == 0 ? 0 : odd} : Complex{odd, even};
          alm.set(r * alm.length + band.index(l, m), sum * phase);
        });
      }
    });
  }
};

}  // namespace thresher::detail

namespace thresher::sht {

/// Holds the steps of up to three rows.
template <class Exec>
struct Rotator<Exec>::State {
  template <int Rows>
  void quarter_turn(double angle_before, double angle_after, detail::Matrix const& alm) const {
    auto* const own = reinterpret_cast<detail::TurnStep<Rows>*>(steps.data());
    detail::each_row(exec, "thresher::sht::list_turn", band.lmax + 1,
                     detail::ListTurnSteps<Rows>{alm, band, angle_before, own});
    detail::each_row<64>(exec, "thresher::sht::quarter_turn", 2 * (band.lmax + 1),
                         detail::QuarterTurn<Rows, detail::tuned<Exec>(4, 32)>{own, band, angle_after, alm});
  }

  template <int Rows>
  void rotate(EulerAngles const& angles, detail::Matrix const& alm) const {
    constexpr double right = std::numbers::pi / 2;
    quarter_turn<Rows>(std::remainder(angles.psi + right, 4 * right), 0, alm);
    quarter_turn<Rows>(std::remainder(angles.theta + 2 * right, 4 * right),
                       std::remainder(angles.phi + right, 4 * right), alm);
  }

  Exec exec;
  Band band;
  detail::Buffer<detail::TurnStep<3>, Exec> steps;
};

template <class Exec>
Rotator<Exec>::Rotator(Exec const& exec, Band band) {
  Band::checked(band.lmax, band.mmax);
  require(band.mmax == band.lmax, "sht: mmax is ", band.mmax, ", but a rotation needs all orders up to lmax, ",
          band.lmax);
  Index const steps = detail::first_turn_step(band.lmax + 1);
  require_memory<Exec>(steps * Index{sizeof(detail::TurnStep<3>)}, "sht: the workspace of this rotation");
  state_ = std::make_shared<State>(State{exec, band, {exec, "turn_steps", steps}});
}

template <class Exec>
void Rotator<Exec>::rotate(EulerAngles const& angles, ComplexOut<Exec> alm) const {
  check_alm(state_->band, alm);
  require(std::isfinite(angles.psi + angles.theta + angles.phi), "sht: the angles are ", angles.psi, ", ", angles.theta,
          " and ", angles.phi);
  Index row = 0;
  for (; row + 3 <= alm.count; row += 3) state_->template rotate<3>(angles, alm.from(row, 3));
  for (; row < alm.count; ++row) state_->template rotate<1>(angles, alm.row(row));
}

#define THRESHER_INSTANTIATE(Exec) template class Rotator<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
