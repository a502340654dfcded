#pragma once

// These functions launch a functor of your own, as `add` is launched. It takes one element of each input, and is a
// KOKKOS_LAMBDA or has a const KOKKOS_FUNCTION call operator. The Views may have any length and alignment, and
// different arithmetic types. Each call enqueues its work and returns. The output may be one of the inputs. Lengths
// that differ, or any other overlap, throw std::invalid_argument.

#include <thresher/core/detail/transform.hpp>

#include <string>

namespace thresher::vector {

/// Names the kernel.
struct TransformOptions {
  /// Profilers show the kernel under this name.
  std::string label = "thresher::vector::transform";
};

/// out[i] = f(a[i])
template <class Exec, detail::VectorOn<Exec> A, detail::VectorOn<Exec> Out, class F>
void transform(Exec const& exec, A const& a, Out const& out, F const& f, TransformOptions const& options = {}) {
  detail::transform(exec, options.label, f, out, a);
}

/// out[i] = f(a[i], b[i])
template <class Exec, detail::VectorOn<Exec> A, detail::VectorOn<Exec> B, detail::VectorOn<Exec> Out, class F>
void transform(Exec const& exec, A const& a, B const& b, Out const& out, F const& f,
               TransformOptions const& options = {}) {
  detail::transform(exec, options.label, f, out, a, b);
}

/// out[i] = f(a[i], b[i], c[i])
template <class Exec, detail::VectorOn<Exec> A, detail::VectorOn<Exec> B, detail::VectorOn<Exec> C,
          detail::VectorOn<Exec> Out, class F>
void transform(Exec const& exec, A const& a, B const& b, C const& c, Out const& out, F const& f,
               TransformOptions const& options = {}) {
  detail::transform(exec, options.label, f, out, a, b, c);
}

}  // namespace thresher::vector
