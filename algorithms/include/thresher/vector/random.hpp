#pragma once

// These functions fill Views from the counter-based generator Philox4x32-10. Element i depends on the options, the type
// and i alone: not on the backend, the threads, the length or the alignment. Each call enqueues its work and returns.
// Parameters that are not finite in the View's type, or that leave nothing to draw, throw std::invalid_argument.

#include <thresher/core/views.hpp>

#include <cstdint>

namespace thresher::vector {

/// Chooses a sequence of uniform numbers, and their range.
struct UniformOptions {
  std::uint64_t seed = 0;
  /// One seed has an independent sequence for each stream.
  std::uint64_t stream = 0;
  double low = 0;
  double high = 1;
};

/// Chooses a sequence of normal numbers, and their mean and deviation.
struct NormalOptions {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  double mean = 0;
  double deviation = 1;
};

/// Draws uniform numbers on [low, high), in 2^23 steps for float and 2^52 for double.
template <class Exec>
void fill_uniform(Exec const& exec, Vector<float, Exec> const& out, UniformOptions const& options);
template <class Exec>
void fill_uniform(Exec const& exec, Vector<double, Exec> const& out, UniformOptions const& options);

/// Draws normal numbers, by the method of Box and Muller. The tails end at 6.6 deviations for float and 8.4 for double.
template <class Exec>
void fill_normal(Exec const& exec, Vector<float, Exec> const& out, NormalOptions const& options);
template <class Exec>
void fill_normal(Exec const& exec, Vector<double, Exec> const& out, NormalOptions const& options);

}  // namespace thresher::vector
