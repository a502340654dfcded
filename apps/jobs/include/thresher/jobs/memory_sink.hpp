#pragma once

#include <thresher/core/workers.hpp>
#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Joins each column's pieces in memory, for a caller that wants arrays and no file.
class MemorySink : public Sink {
 public:
  /// Keeps a reference to `joined`, whose Arrays then own their values.
  explicit MemorySink(Columns& joined) : joined_(joined) {}

  void take(Columns const& columns) override;
  /// Gives back the room that was not needed.
  void finish(Totals const& totals) override;
  void commit() override {}

 private:
  Columns& joined_;
  Workers workers_{8};
};

}  // namespace thresher::jobs
