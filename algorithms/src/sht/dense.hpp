#pragma once

// These functions multiply and invert dense matrices of doubles. They are our own because not every build has Kokkos
// Kernels, and its `gemm` is slow without a vendor's BLAS. Their results do not depend on the number of threads.

#include <thresher/core/views.hpp>

#include <span>
#include <vector>

namespace thresher::detail {

/// Points to a matrix on the device, whose element [i, j] is at i `row` + j `column`.
struct Strided {
  double* data;
  Index row;
  Index column = 1;

  KOKKOS_FORCEINLINE_FUNCTION double& operator()(Index i, Index j) const { return data[i * row + j * column]; }
};

/// Describes out[i, j] += sum over k of left[i, k] weights[k] right[j, k].
struct DenseProduct {
  Strided left;
  Strided right;
  Strided out;
  int rows;
  int columns;
  int depth;
  double const* weights = nullptr;
  /// With this the product must be square, and only the elements with j >= i are sure to be added.
  bool is_symmetric = false;
};

/// Enqueues the product.
template <class Exec>
void add_product(Exec const& exec, DenseProduct const& product);

// These take and return matrices on the host, row by row, and wait.

/// `right` has `depth` rows, or with `transposed` that many columns.
template <class Exec>
std::vector<double> product_of(Exec const& exec, std::vector<double> const& left, std::vector<double> const& right,
                               int depth, bool transposed = false);

/// The inverse of a singular matrix is huge or not finite.
template <class Exec>
std::vector<double> inverse_of(Exec const& exec, std::vector<double> const& matrix, int size);

}  // namespace thresher::detail
