#pragma once

#include <thresher/io/hdf5/column.hpp>
#include <thresher/jobs/analysis/job.hpp>
#include <thresher/jobs/analysis/runner.hpp>

#include <map>

namespace thresher::jobs::analysis {

/// Compares a second run with the first, and with the file that it wrote.
class Verifier {
 public:
  explicit Verifier(std::filesystem::path const& file) : root_(io::hdf5::Node::open({file, ""})) {}

  /// Takes the second run's columns as they come.
  void compare(std::string const& path, io::NumberType type, std::span<std::byte const> values);

  /// Throws if more than `allowed` entries have changed.
  AnalysisResult::Verified finish(Totals const& first, Totals const& second, std::int64_t allowed) const;

 private:
  struct Compared {
    io::hdf5::Column column;
    std::int64_t values = 0;
    std::int64_t changed = 0;
    double largest_difference = 0;
  };

  io::hdf5::Node root_;
  std::map<std::string, Compared> columns_;
};

}  // namespace thresher::jobs::analysis
