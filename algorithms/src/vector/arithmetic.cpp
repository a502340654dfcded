#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/vector/arithmetic.hpp>

namespace thresher::vector {
namespace {

/// Adds two elements.
struct Add {
  static constexpr char const* label = "thresher::vector::add";
  template <class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real operator()(Real a, Real b) const {
    return a + b;
  }
};

/// Computes alpha x + y for one element.
template <class Real>
struct Axpy {
  static constexpr char const* label = "thresher::vector::axpy";
  Real alpha;
  KOKKOS_FORCEINLINE_FUNCTION Real operator()(Real x, Real y) const { return detail::fused(alpha, x, y); }
};

/// Computes sqrt(a^2 + 1) + sin(a) for one element.
struct RootPlusSine {
  static constexpr char const* label = "thresher::vector::root_plus_sine";
  template <class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real operator()(Real a) const {
    return detail::math::sqrt(detail::fused(a, a, Real{1})) + detail::sine(a);
  }
};

}  // namespace

template <class Exec>
void add(Exec const& exec, Vector<float const, Exec> const& a, Vector<float const, Exec> const& b,
         Vector<float, Exec> const& sum) {
  detail::transform(exec, Add::label, Add{}, sum, a, b);
}

template <class Exec>
void add(Exec const& exec, Vector<double const, Exec> const& a, Vector<double const, Exec> const& b,
         Vector<double, Exec> const& sum) {
  detail::transform(exec, Add::label, Add{}, sum, a, b);
}

template <class Exec>
void axpy(Exec const& exec, float alpha, Vector<float const, Exec> const& x, Vector<float, Exec> const& y) {
  detail::transform(exec, Axpy<float>::label, Axpy<float>{alpha}, y, x, y);
}

template <class Exec>
void axpy(Exec const& exec, double alpha, Vector<double const, Exec> const& x, Vector<double, Exec> const& y) {
  detail::transform(exec, Axpy<double>::label, Axpy<double>{alpha}, y, x, y);
}

template <class Exec>
void root_plus_sine(Exec const& exec, Vector<float const, Exec> const& a, Vector<float, Exec> const& out) {
  detail::transform(exec, RootPlusSine::label, RootPlusSine{}, out, a);
}

template <class Exec>
void root_plus_sine(Exec const& exec, Vector<double const, Exec> const& a, Vector<double, Exec> const& out) {
  detail::transform(exec, RootPlusSine::label, RootPlusSine{}, out, a);
}

#define THRESHER_INSTANTIATE_TYPE(Exec, Real)                                                        \
  template void add(Exec const&, Vector<Real const, Exec> const&, Vector<Real const, Exec> const&,   \
                    Vector<Real, Exec> const&);                                                      \
  template void axpy(Exec const&, Real, Vector<Real const, Exec> const&, Vector<Real, Exec> const&); \
  template void root_plus_sine(Exec const&, Vector<Real const, Exec> const&, Vector<Real, Exec> const&);
#define THRESHER_INSTANTIATE(Exec) THRESHER_INSTANTIATE_TYPE(Exec, float) THRESHER_INSTANTIATE_TYPE(Exec, double)
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE_TYPE
#undef THRESHER_INSTANTIATE

}  // namespace thresher::vector
