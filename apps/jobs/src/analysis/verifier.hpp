#pragma once

#include "analysis/runner.hpp"
#include "edit_distance.hpp"

#include <thresher/io/hdf5/column.hpp>
#include <thresher/jobs/analysis/job.hpp>

#include <map>

namespace thresher::jobs::analysis {

/// Compares a second run with the first, and with the file that it wrote.
class Verifier {
 public:
  /// `allowed` entries of each result may differ, or be in only one of the runs.
  Verifier(std::filesystem::path const& file, std::int64_t allowed)
      : root_(io::hdf5::Node::open({file, ""})), allowed_(allowed) {}

  /// Takes the second run's columns as they come.
  void compare(std::string const& path, NumberType type, std::span<std::byte const> values);

  /// Throws if more entries have changed than are allowed.
  AnalysisResult::Verified finish(Totals const& first, Totals const& second) const;

 private:
  /// A column of the first run, and how far the second has come in it.
  struct Compared {
    io::hdf5::Column column;
    EditDistance changes;
    std::int64_t values = 0;
    std::int64_t last_offset = 0;
  };

  template <class T>
  void compare_values(Compared& own, std::span<T const> values, bool are_offsets);

  io::hdf5::Node root_;
  std::int64_t allowed_;
  std::map<std::string, Compared> columns_;
  double largest_difference_ = 0;
};

}  // namespace thresher::jobs::analysis
