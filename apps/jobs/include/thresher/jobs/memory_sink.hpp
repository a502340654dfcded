#pragma once

#include <thresher/core/workers.hpp>
#include <thresher/jobs/driver.hpp>

namespace thresher::jobs {

/// Joins each column's pieces in memory, for a caller that wants arrays and no file.
class MemorySink : public Sink {
 public:
  /// Keeps a reference to `joined`, whose Arrays then own their values.
  /// If about so many `pieces` of like size are to come, a column gets its room at once.
  explicit MemorySink(Columns& joined, double pieces = 0) : joined_(joined), pieces_(pieces) {}

  /// Adds rows of that shape to a column, and returns them for the caller to fill before the next call.
  Array extend(std::string const& name, NumberType type, Array::Shape const& shape);
  void take(Columns const& columns) override;
  /// Gives back the room that was not needed.
  void finish(Totals const& totals) override;
  void commit() override {}

 private:
  Array& column(std::string const& name, NumberType type, Array::Shape const& shape);

  Columns& joined_;
  double pieces_;
  Workers workers_{8};
};

}  // namespace thresher::jobs
