#pragma once

// The smallest whole workload, and the one to learn the profiler on: it draws two float vectors, runs three kernels on
// them and checks the results. Each phase is a region named thresher::vector::PHASE.

#include <thresher/core/detail/timings.hpp>
#include <thresher/jobs/job.hpp>

#include <array>
#include <optional>
#include <vector>

namespace thresher::jobs {

struct VectorOptions {
  static constexpr std::int64_t max_elements = std::int64_t{1} << 36;

  std::int64_t elements = 1 << 24;
  std::uint64_t seed = 42;
  /// An element passes if |result - reference| <= atol + rtol |reference|.
  double rtol = 1e-5;
  double atol = 1e-6;
  /// With a path, the five vectors are written there.
  Output output{};
  Execution execution{};
};

struct VectorResult {
  struct Input {
    char const* name;
    double mean;
    double deviation;
  };
  struct Kernel {
    char const* formula;
    double bytes;
    double seconds;
    double largest_error;
  };

  std::array<Input, 2> inputs{};
  std::array<Kernel, 3> kernels{};
  /// From a second run on OpenMP. Anything but 0 has failed the job.
  std::optional<double> largest_difference;
  std::vector<detail::Timings::Entry> timings;
};

/// Needs a Runtime. Throws if a check fails.
VectorResult run_vector(VectorOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
