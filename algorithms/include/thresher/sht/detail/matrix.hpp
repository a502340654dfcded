#pragma once

// Kernels see their data through a Matrix, whose precision is chosen at run time, so that each is compiled only once.

#include <thresher/core/array.hpp>
#include <thresher/core/views.hpp>

#include <Kokkos_Complex.hpp>

namespace thresher::detail {

/// This complex number is a trivial type, unlike Kokkos's, so that scratch can hold it.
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

/// A Matrix points to `count` rows of `length` real or complex numbers on the device.
struct Matrix {
  void* data;
  bool is_float;
  Index count;
  Index length;
  int parts;  // 2 for complex

  KOKKOS_FORCEINLINE_FUNCTION Matrix from(Index first, Index rows) const {
    return {static_cast<char*>(data) + first * length * parts * (is_float ? 4 : 8), is_float, rows, length, parts};
  }
  KOKKOS_FORCEINLINE_FUNCTION Matrix row(Index r) const { return from(r, 1); }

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

/// A parameter of this type takes a real or a complex View on the device, and no other compiles. It also takes an
/// Array, whose last axis is a row, and whose type is checked at run time.
template <class Exec, int Parts, bool IsWritten>
struct MatrixArgument : Matrix {
  template <class View, class T = typename View::non_const_value_type>
    requires(std::is_floating_point_v<T> == (Parts == 1) && !(IsWritten && std::is_const_v<typename View::value_type>))
  MatrixArgument(View const& view)
      : Matrix{const_cast<T*>(view.data()), sizeof(T) == 4 * Parts, static_cast<Index>(view.extent(0)),
               static_cast<Index>(view.extent(1)), Parts} {
    using Real = std::conditional_t<sizeof(T) == 4 * Parts, float, double>;
    static_assert(std::is_same_v<T, Real> || std::is_same_v<T, Kokkos::complex<Real>>);
    Kokkos::View<T const**, Kokkos::LayoutRight, typename Exec::memory_space> const checked = view;
    require(checked.span_is_contiguous(), "sht: a View is not contiguous");
  }

  MatrixArgument(Array const& array)
      : Matrix{array.data, array.type.bytes == 4 * Parts, array.size(1), array.shape.back(), Parts} {
    require(array.type.kind == (Parts == 1 ? NumberType::Kind::real : NumberType::Kind::complex) &&
                array.type.bytes >= 4 * Parts,
            "sht: an array is of the wrong type, ", array.type.name());
  }

  MatrixArgument(Matrix const& matrix) : Matrix(matrix) {}
};

}  // namespace thresher::detail
