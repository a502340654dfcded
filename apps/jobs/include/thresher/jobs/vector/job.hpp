#pragma once

// This job runs the vector kernels, holds their results against the C library, and may write them to a file.

#include <thresher/engine/vectors.hpp>
#include <thresher/jobs/job.hpp>

#include <array>
#include <vector>

namespace thresher::jobs {

/// Says how long the vectors are, and how strictly they are checked.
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

/// Holds the figures for the summary.
struct VectorResult {
  engine::VectorRun::Measured measured;
  /// These are by kernel.
  std::array<double, engine::VectorRun::formulas.size()> largest_errors{};
  std::vector<Timings::Entry> timings{};
};

/// Needs a Runtime. Throws if a check fails, or if a run that verifies gives any other value.
VectorResult run_vector(VectorOptions const& options, Callbacks const& callbacks = {});

}  // namespace thresher::jobs
