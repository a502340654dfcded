#include "events/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::jobs {

PairVerifier::PairVerifier(io::hdf5::Node const& pairs, detail::HistogramCounts histogram)
    : flavour_(pairs.name()),
      events_(pairs.child("event")),
      masses_(pairs.child("mass")),
      expected_(std::move(histogram)) {}

void PairVerifier::fail(std::string const& difference) const {
  throw std::runtime_error(fmt::format("verification failed for the {}s: {}", flavour_, difference));
}

std::int64_t& PairVerifier::bin_of(double mass) {
  auto const above = std::ranges::upper_bound(expected_.edges, mass);
  if (above == expected_.edges.begin()) return expected_.underflow;
  if (above == expected_.edges.end()) return expected_.overflow;
  return expected_.counts[above - expected_.edges.begin() - 1];
}

void PairVerifier::compare(std::span<std::int64_t const> events, std::span<double const> masses) {
  if (compared_ + std::ssize(events) > events_.size()) {
    fail(fmt::format("the second run finds more than the first's {} pairs", events_.size()));
  }
  std::vector<std::int64_t> first_events(events.size());
  std::vector<double> first_masses(events.size());
  events_.read(compared_, std::span(first_events));
  masses_.read(compared_, std::span(first_masses));
  compared_ += std::ssize(events);

  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i] != first_events[i]) {
      fail(fmt::format("only one run selects event {}", std::min(events[i], first_events[i])));
    }
    double const first = first_masses[i];
    if (first == masses[i] || (std::isnan(first) && std::isnan(masses[i]))) continue;
    double const difference = std::abs(first - masses[i]) / std::abs(masses[i]);
    if (!(difference <= dilepton_tolerance)) {
      fail(fmt::format("event {} has mass {} and then {}, beyond the relative bound of {}", events[i], first, masses[i],
                       dilepton_tolerance));
    }
    verification_.largest_difference = std::max(verification_.largest_difference, difference);
    if (&bin_of(first) == &bin_of(masses[i])) continue;
    --bin_of(first);
    ++bin_of(masses[i]);
    ++verification_.changed_bins;
  }
}

Verification PairVerifier::finish(detail::HistogramCounts const& histogram) const {
  if (compared_ != events_.size()) fail(fmt::format("the runs find {} and {} pairs", events_.size(), compared_));
  if (histogram != expected_) fail("the histograms differ");
  return verification_;
}

}  // namespace thresher::jobs
