#pragma once

// One driver runs all jobs. It shares the work between ranks, reports progress, verifies, and commits the output. A
// product only says how its Results are computed, in a Job, and how they are stored, in a Sink.

#include <thresher/engine/engine.hpp>
#include <thresher/engine/result.hpp>
#include <thresher/jobs/job.hpp>

namespace thresher::jobs {

using engine::Columns;
using engine::Emit;
using engine::Result;
using engine::Totals;

/// Stores a job's product. Only the first rank has one, and it gets the columns of all ranks in order.
class Sink : public engine::Interface {
 public:
  virtual void take(Columns const& columns) = 0;
  /// Stores what follows from the totals, and completes the output, still under its temporary name.
  virtual void finish(Totals const& totals) = 0;
  /// Gives the output its name.
  virtual void commit() = 0;
};

/// Says how one computation of a range is to run.
struct Pass {
  Backend backend = Backend::openmp;
  /// Is set for the second computation, by which the driver verifies the first.
  bool is_check = false;
  /// Is null unless the times are wanted.
  Timings* timings = nullptr;
  /// The job calls this often, on the driver's thread. It throws Cancelled if the caller wants that.
  std::function<void(std::int64_t done, std::int64_t total)> progress{};

  /// Returns the batch size to use. A check's batches end elsewhere, so that a fault at their edges shows.
  std::int64_t batch_size(std::int64_t usual) const { return is_check ? usual * 5 / 7 + (usual < 4 ? 2 : 0) : usual; }
};

/// Says by how much a column or a sum may differ between a run and its check. By default they must be equal.
struct Tolerance {
  /// Real numbers count as equal if they differ by at most `bound` times the larger of their size and `floor`.
  double bound = 0;
  double floor = 0;
  /// With this, `bound` holds for the norm of a whole column's differences, relative to the column's norm.
  bool is_of_norm = false;
  /// So many entries may differ by more, or be in only one of the runs.
  std::int64_t changed = 0;
};

/// Computes one product, from inputs that it has opened and checked.
class Job : public engine::Interface {
 public:
  /// Returns the units that ranks share, such as events or input files.
  virtual Range work() const = 0;
  virtual std::unique_ptr<Sink> open_sink() = 0;
  /// Computes a part of the work, which may be empty.
  virtual void run(Range part, Pass const& pass, Emit const& emit) = 0;

  virtual Tolerance tolerance(std::string const& /*name*/) const { return {}; }
  /// Finds how far two versions of a sum are apart. By default that is the largest difference of an element.
  virtual Difference compare_sums(std::string const& name, std::span<std::int64_t const> first,
                                  std::span<std::int64_t const> second) const;
};

/// Opens a job's inputs and runs it, in the time that it reports. Needs a Runtime. Every rank must call it.
Report drive(std::function<Job&()> const& open, Execution const& execution, Output const& output,
             Callbacks const& callbacks);

}  // namespace thresher::jobs
