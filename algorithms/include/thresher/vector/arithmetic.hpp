#pragma once

// These functions do element-wise arithmetic on Views of any length and alignment. Each call enqueues its work and
// returns, and every backend gives the same bits. An output may be one of the inputs. Lengths that differ, or any other
// overlap, throw std::invalid_argument.

#include <thresher/core/views.hpp>

namespace thresher::vector {

/// sum = a + b
template <class Exec>
void add(Exec const& exec, Vector<float const, Exec> const& a, Vector<float const, Exec> const& b,
         Vector<float, Exec> const& sum);
template <class Exec>
void add(Exec const& exec, Vector<double const, Exec> const& a, Vector<double const, Exec> const& b,
         Vector<double, Exec> const& sum);

/// y = alpha x + y, rounded once.
template <class Exec>
void axpy(Exec const& exec, float alpha, Vector<float const, Exec> const& x, Vector<float, Exec> const& y);
template <class Exec>
void axpy(Exec const& exec, double alpha, Vector<double const, Exec> const& x, Vector<double, Exec> const& y);

/// out = sqrt(a^2 + 1) + sin(a), with a relative error of at most 4 epsilon. It is infinite where a^2 overflows.
template <class Exec>
void root_plus_sine(Exec const& exec, Vector<float const, Exec> const& a, Vector<float, Exec> const& out);
template <class Exec>
void root_plus_sine(Exec const& exec, Vector<double const, Exec> const& a, Vector<double, Exec> const& out);

}  // namespace thresher::vector
