#pragma once

// These kernels go between a_lm and the terms of a series, with a row for each order. With e_l^2 = (l^2 - m^2) / (4 l^2
// - 1) and l = m + 2 k, spin 0 has h_k P_k = lambda_{l+1} / x, so that lambda_l = e_{l+1} h_k P_k + e_l h_{k-1}
// P_{k-1}.

#include "sht/series.hpp"

#include <vector>

namespace thresher::detail {

/// Holds what depends on l alone, so that no kernel needs a root or a division.
struct Degree {
  double root;          // of l
  double e_scale;       // 1 / sqrt(4 l^2 - 1)
  double spin_scale;    // 1 / sqrt((l - 1) l (l + 1) (l + 2)), or 0
  double centre_scale;  // that times 2 (l - 1) (l + 2) / ((2 l - 1) (2 l + 3))

  static std::vector<Degree> table(int lmax) {
    std::vector<Degree> degrees(2 * lmax + 4 * step_block);
    for (std::size_t i = 1; i < degrees.size(); ++i) {
      auto const l = static_cast<double>(i);
      double const spin = i < 2 ? 0 : 1 / std::sqrt((l - 1) * l * (l + 1) * (l + 2));
      degrees[i] = {std::sqrt(l), 1 / std::sqrt(4 * l * l - 1), spin,
                    2 * spin * (l - 1) * (l + 2) / ((2 * l - 1) * (2 * l + 3))};
    }
    return degrees;
  }
};

/// Reads and writes a few rows of a_lm.
struct Coefficients {
  Matrix rows;
  sht::Band band;
  Degree const* degrees;

  KOKKOS_FORCEINLINE_FUNCTION double e(int l, int m) const {
    return degrees[max(l - m, 0)].root * degrees[max(l + m, 0)].root * degrees[max(l, 0)].e_scale;
  }
  KOKKOS_FORCEINLINE_FUNCTION Complex get(int row, int l, int m) const {
    return l <= band.lmax ? rows.complex(row * rows.length + band.index(l, m)) : Complex{};
  }
  KOKKOS_FORCEINLINE_FUNCTION void set(int row, int l, int m, Complex value) const {
    if (l <= band.lmax) rows.set(row * rows.length + band.index(l, m), value);
  }
};

/// Gives the kernels below their access to an order's terms.
template <int Ways>
struct TermsOf {
  SeriesPass pass;
  Coefficients alm;

  KOKKOS_FORCEINLINE_FUNCTION Complex* terms(Index step, int rows, int row) const {
    return reinterpret_cast<Complex*>(pass.terms) + 2 * (step * rows + row);
  }

  /// The term is multiplied by its scale.
  KOKKOS_FORCEINLINE_FUNCTION Complex projected(Index step, int rows, int row, int part) const {
    Complex const* const term = terms(step, rows, row) + part;
    return (Ways == 1 || pass.way_stride == 0 ? *term : *term + term[pass.way_stride / 2]) * pass.series.scales[step];
  }
};

/// Turns a_lm into the terms of a series of spin 0.
template <int Ways>
struct SpreadScalar : TermsOf<Ways> {
  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int m, Share const& share) const {
    Series const& series = this->pass.series;
    Coefficients const& a = this->alm;
    auto const rows = static_cast<int>(a.rows.count);
    Index const first = series.offsets[m];
    share.each(0, series.steps(m), [&](int k) {
      int const l = m + 2 * k;
      double const h = series.scales[first + k];
      double const below = h * a.e(l + 1, m);
      double const above = h * a.e(l + 2, m);
      for (int row = 0; row < rows; ++row) {
        Complex const even = a.get(row, l, m) * below + a.get(row, l + 2, m) * above;
        Complex const odd = a.get(row, l + 1, m) * h;
        this->terms(first + k, rows, row)[0] = even;
        this->terms(first + k, rows, row)[1] = odd;
      }
    });
  }
};

/// Turns the terms of a series of spin 0 into a_lm, as the transpose of SpreadScalar.
template <int Ways>
struct CollectScalar : TermsOf<Ways> {
  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int m, Share const& share) const {
    Coefficients const& a = this->alm;
    auto const rows = static_cast<int>(a.rows.count);
    Index const first = this->pass.series.offsets[m];
    share.each(0, (a.band.lmax - m) / 2 + 1, [&](int k) {
      int const l = m + 2 * k;
      for (int row = 0; row < rows; ++row) {
        // e is 0 where there is no step before.
        Complex const even = this->projected(first + k, rows, row, 0) * a.e(l + 1, m) +
                             this->projected(first + max(k - 1, 0), rows, row, 0) * a.e(l, m);
        Complex const odd = this->projected(first + k, rows, row, 1);
        a.set(row, l, m, even);
        a.set(row, l + 1, m, odd);
      }
    });
  }
};

/// Turns E and B into the terms of a series with spin.
template <int Ways>
struct SpreadPolar : TermsOf<Ways> {
  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int m, Share const& share) const {
    Series const& series = this->pass.series;
    Index const first = series.offsets[m];
    share.each(0, series.steps(m), [&](int k) {
      int const l = max(m, series.spin) + k;
      double const h = -series.scales[first + k];
      Complex const e = this->alm.get(0, l, m);
      Complex const ib = this->alm.get(1, l, m).times_i();
      this->terms(first + k, 1, 0)[0] = (e + ib) * h;
      this->terms(first + k, 1, 0)[1] = (e - ib) * ((l + m + series.spin) % 2 == 0 ? h : -h);
    });
  }
};

/// Turns the terms of a series with spin into E and B. Those of spin 2 are added to what the other rings have given.
template <int Ways>
struct CollectPolar : TermsOf<Ways> {
  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int m, Share const& share) const {
    Coefficients const& a = this->alm;
    int const spin = this->pass.series.spin;
    Index const first = this->pass.series.offsets[m] - max(m, spin);
    if (spin != 2) share.each(m, spin, [&](int l) { repeat<2>([&](int row) { a.set(row, l, m, {}); }); });
    share.each(max(m, spin), a.band.lmax + 1, [&](int l) {
      auto const so_far = [&](int row) { return spin == 2 ? a.get(row, l, m) : Complex{}; };
      Complex const plus = this->projected(first + l, 1, 0, 0);
      Complex const minus = this->projected(first + l, 1, 0, 1) * ((l + m + spin) % 2 == 0 ? 1 : -1);
      Complex const e = so_far(0) - (plus + minus);
      Complex const b = so_far(1) + (plus - minus).times_i();
      a.set(0, l, m, e);
      a.set(1, l, m, b);
    });
  }
};

/// Turns the sums of spin +s and -s into Q and U, with a row for each point.
struct JoinSpins {
  SeriesPass pass;
  int mmax;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int point, Share const& share) const {
    Point const p = pass.series.at[point];
    share.each(0, (pass.modes.trimmed ? min(mmax, p.highest_order) : mmax) + 1, [&](int m) {
      Complex const plus = m < pass.series.orders ? pass.modes.at(0, p.ring, m) : Complex{};
      Complex const minus = m < pass.series.orders ? pass.modes.at(1, p.ring, m) : Complex{};
      pass.modes.at(0, p.ring, m) = (plus + minus) * 0.5;
      pass.modes.at(1, p.ring, m) = (minus - plus).times_i() * 0.5;
    });
  }
};

/// Turns E and B into the scalar a_lm of sin^2(theta) Q and sin^2(theta) U, which reach two degrees higher, or does
/// the transpose.
template <bool Transposed>
struct Widen {
  Coefficients from;
  Coefficients to;

  /// Computes what degree `l` of E and B adds to degree l + d.
  KOKKOS_FORCEINLINE_FUNCTION double share_of(int l, int m, int d) const {
    double const x = l;
    double const order = m;
    Degree const& degree = from.degrees[l];
    if (d == 2) return x * (x - 1) * from.e(l + 1, m) * from.e(l + 2, m) * degree.spin_scale;
    if (d == 1) return -2 * order * (x - 1) * from.e(l + 1, m) * degree.spin_scale;
    if (d == 0) return (3 * order * order - x * (x + 1)) * degree.centre_scale;
    if (d == -1) return 2 * order * (x + 2) * from.e(l, m) * degree.spin_scale;
    return (x + 1) * (x + 2) * from.e(l, m) * from.e(l - 1, m) * degree.spin_scale;
  }

  template <class Share>
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int m, Share const& share) const {
    share.each(m, to.band.lmax + 1, [&](int l) {
      Complex first{};
      Complex second{};
      repeat<5>([&](int i) {
        int const other = l + i - 2;
        // Degrees 0 and 1 of E and B are not even read, as users leave anything there.
        if (other < max(m, Transposed ? 0 : 2)) return;
        double const c = Transposed ? share_of(l, m, i - 2) : share_of(other, m, 2 - i);
        Complex const a = from.get(0, other, m) * c;
        Complex const b = from.get(1, other, m) * c;
        first = first - (i % 2 == 0 ? a : b.times_i());
        second = i % 2 == 0 ? second - b : second + a.times_i();
      });
      to.set(0, l, m, first);
      to.set(1, l, m, second);
    });
  }
};

}  // namespace thresher::detail
