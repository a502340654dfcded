#pragma once

#include <thresher/io/hdf5/column.hpp>
#include <thresher/jobs/events/job.hpp>

#include <span>
#include <string>
#include <vector>

namespace thresher::jobs {

/// Compares a second run's pairs of one flavour, as they come, with those in the first run's file. Throws at the first
/// difference beyond `dilepton_tolerance`.
class PairVerifier {
 public:
  /// `pairs` is the group with `event` and `mass`, and `histogram` the first run's.
  PairVerifier(io::hdf5::Node const& pairs, detail::HistogramCounts histogram);

  void compare(std::span<std::int64_t const> events, std::span<double const> masses);

  /// The second run's histogram may differ only by the masses that were seen to change bins.
  Verification finish(detail::HistogramCounts const& histogram) const;

 private:
  [[noreturn]] void fail(std::string const& difference) const;
  std::int64_t& bin_of(double mass);

  std::string flavour_;
  io::hdf5::Column events_;
  io::hdf5::Column masses_;
  detail::HistogramCounts expected_;
  std::int64_t compared_ = 0;
  Verification verification_;
};

}  // namespace thresher::jobs
