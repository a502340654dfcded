#pragma once

// All jobs share these types. A job goes from files to a file, and never prints.

#include <thresher/core/timings.hpp>
#include <thresher/engine/backend.hpp>
#include <thresher/engine/result.hpp>
#include <thresher/io/stretches.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace thresher::jobs {

using engine::Backend;
using engine::Cancelled;

/// Says where a job's product goes, and which command it records.
struct Output {
  std::filesystem::path path;
  bool overwrite = false;
  std::string command_line{};
};

/// Stands for the processes that share a job. Each runs it with the same options, and only rank 0 gets the whole
/// result.
struct Ranks {
  int rank = 0;
  int count = 1;
  /// Waits until all have called it, and returns each one's text. Throws if one has failed instead.
  std::function<std::vector<std::string>(std::string const&)> exchange{};
};

/// Says how a job runs. Nothing here changes its product beyond rounding.
struct Execution {
  Backend backend = Backend::openmp;
  bool verify = false;
  bool timings = false;
  Ranks ranks{};
};

/// Names the units of work from `begin` to `end` - 1.
using Range = io::Stretch;

/// Says how far a run is from its check.
struct Difference {
  /// This is the largest relative difference that was within the bound.
  double largest = 0;
  /// These entries differ by more, as when rounding has moved one across a cut. The worst column or sum counts.
  std::int64_t changed = 0;

  void join(Difference other) { *this = {std::max(largest, other.largest), std::max(changed, other.changed)}; }
};

/// Holds what every job says of its run. Only that of the first rank is whole.
struct Report {
  engine::Totals totals{};
  /// This is the time from opening the inputs to naming the output, less any verification.
  double seconds = 0;
  std::optional<Difference> verified{};
  std::vector<Timings::Entry> timings{};
};

/// Lets the caller follow a job and stop it. Both are called on the thread that runs the job.
struct Callbacks {
  std::function<void(std::int64_t done, std::int64_t total)> progress{};
  std::function<bool()> cancelled{};

  /// Throws Cancelled if the caller wants that.
  void report(std::int64_t done, std::int64_t total) const {
    if (cancelled && cancelled()) throw Cancelled();
    if (progress) progress(done, total);
  }
};

}  // namespace thresher::jobs
