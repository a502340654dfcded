#pragma once

// The data's precision is chosen at run time, so that each kernel is compiled once.

#include <thresher/core/check.hpp>
#include <thresher/core/detail/backend.hpp>
#include <thresher/sht/grid.hpp>
#include <thresher/sht/views.hpp>

namespace thresher::detail {

/// Unlike Kokkos's it is trivial, so that scratch can hold it.
struct alignas(16) Complex {
  double re;
  double im;

  KOKKOS_FORCEINLINE_FUNCTION Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  KOKKOS_FORCEINLINE_FUNCTION Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  KOKKOS_FORCEINLINE_FUNCTION Complex operator*(double b) const { return {re * b, im * b}; }
  KOKKOS_FORCEINLINE_FUNCTION Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  KOKKOS_FORCEINLINE_FUNCTION Complex conjugate() const { return {re, -im}; }
  KOKKOS_FORCEINLINE_FUNCTION Complex times_i() const { return {-im, re}; }
};

/// Rows of real or of complex numbers on the device.
struct Rows {
  void* data;
  bool is_float;
  Index count;
  Index length;
  int parts;  // 2 for complex

  template <class Exec, class View>
  static Rows of(View const& view) {
    using T = typename View::non_const_value_type;
    constexpr bool is_real = std::is_floating_point_v<T>;
    constexpr bool single = std::is_same_v<T, float> || std::is_same_v<T, Kokkos::complex<float>>;
    static_assert(single || std::is_same_v<T, double> || std::is_same_v<T, Kokkos::complex<double>>);
    sht::Maps<T const, Exec> const checked = view;
    require(checked.span_is_contiguous(), "sht: a View is not contiguous");
    return {const_cast<T*>(checked.data()), single, static_cast<Index>(view.extent(0)),
            static_cast<Index>(view.extent(1)), is_real ? 1 : 2};
  }

  KOKKOS_FORCEINLINE_FUNCTION Rows from(Index first, Index rows) const {
    return {static_cast<char*>(data) + first * length * parts * (is_float ? 4 : 8), is_float, rows, length, parts};
  }
  KOKKOS_FORCEINLINE_FUNCTION Rows row(Index r) const { return from(r, 1); }

  KOKKOS_FORCEINLINE_FUNCTION double real(Index i) const {
    return is_float ? static_cast<float const*>(data)[i] : static_cast<double const*>(data)[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION Complex complex(Index i) const {
    if (!is_float) return static_cast<Complex const*>(data)[i];
    return {static_cast<float const*>(data)[2 * i], static_cast<float const*>(data)[2 * i + 1]};
  }

  KOKKOS_FORCEINLINE_FUNCTION void set(Index i, double value) const {
    if (is_float) static_cast<float*>(data)[i] = static_cast<float>(value);
    if (!is_float) static_cast<double*>(data)[i] = value;
  }

  KOKKOS_FORCEINLINE_FUNCTION void set(Index i, Complex value) const {
    if (!is_float) static_cast<Complex*>(data)[i] = value;
    if (is_float) set(2 * i, value.re);
    if (is_float) set(2 * i + 1, value.im);
  }
};

template <class View>
concept RealRows = std::is_floating_point_v<typename View::value_type>;
template <class View>
concept ComplexRows = !RealRows<View>;
template <class View>
concept Writable = !std::is_const_v<typename View::value_type>;

inline void check_band(sht::Band const& band) {
  require(band.lmax >= 0 && band.lmax <= sht::Band::max_degree, "sht: lmax is ", band.lmax, ", but must be from 0 to ",
          sht::Band::max_degree);
  require(band.mmax >= 0 && band.mmax <= band.lmax, "sht: mmax is ", band.mmax, ", but must be from 0 to lmax, ",
          band.lmax);
}

inline void check_alm(sht::Band const& band, Rows const& alm) {
  check_band(band);
  require(alm.length == band.size(), "sht: a row has ", alm.length, " a_lm, but lmax ", band.lmax, " and mmax ",
          band.mmax, " make ", band.size());
  require(alm.is_float || reinterpret_cast<std::uintptr_t>(alm.data) % sizeof(Complex) == 0,
          "sht: the a_lm are not aligned");
}

inline void check_skies(Index rows, sht::Fields fields) {
  require(rows % static_cast<int>(fields) == 0, "sht: there are ", rows, " rows, but a sky has ",
          static_cast<int>(fields));
}

/// The Fourier modes of each ring, for one or two rows. A plan keeps its own in blocks of a few orders, which both the
/// stage that walks along rings and the one that walks along orders find close together.
struct Modes {
  static constexpr int block = 8;

  Complex* data;
  Index row_stride;
  Index block_stride;
  Index ring_stride;
  /// Whether orders too high to matter on a ring are neither written nor read.
  bool trimmed;

  KOKKOS_FORCEINLINE_FUNCTION Complex& at(int row, int ring, unsigned m) const {
    return data[row * row_stride + ring * ring_stride + m / block * block_stride + m % block];
  }
  Modes from(Index row) const { return {data + row * row_stride, row_stride, block_stride, ring_stride, trimmed}; }
};

/// Beyond this order, harmonics of spin 0 and 2 up to degree `lmax` are under 2^-60 on the ring. Past the turning point
/// at m = l sin(theta) they fall at least as fast as a Bessel function, in units of its cube root.
inline int highest_order(int lmax, double sin_theta) {
  double const turning = (lmax + 3) * sin_theta;
  return static_cast<int>(turning + 14 * std::cbrt(turning)) + 14;
}

}  // namespace thresher::detail
