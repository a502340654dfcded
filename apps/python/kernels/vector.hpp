#pragma once

// <thresher/vector/...> on arrays of either precision.

#include <thresher/python/kernels/array.hpp>

#include <array>
#include <cstdint>

namespace thresher::python {

void add(Where const& where, Array const& a, Array const& b, Array const& out);
void axpy(Where const& where, double alpha, Array const& x, Array const& y);
void root_plus_sine(Where const& where, Array const& a, Array const& out);

enum class Reduction : std::uint8_t { sum, dot, norm, min, max, moments };

/// Waits. Only `dot` reads `y`, and only `moments` gives a second value.
std::array<double, 2> reduce(Where const& where, Reduction reduction, Array const& x, Array const& y);

void fill_uniform(Where const& where, Array const& out, std::uint64_t seed, std::uint64_t stream, double low,
                  double high);
void fill_normal(Where const& where, Array const& out, std::uint64_t seed, std::uint64_t stream, double mean,
                 double deviation);

}  // namespace thresher::python
