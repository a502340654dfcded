#include <thresher/core/check.hpp>
#include <thresher/sht/bins.hpp>
#include <thresher/sht/grid.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace thresher::sht {
namespace {

/// Returns the sum of `value(l)` over each bin.
template <class Value>
std::vector<double> sums_in_bins(Bins const& bins, Value const& value) {
  std::vector<double> sums(bins.count());
  for (int l = 0; l <= bins.lmax(); ++l) {
    if (bins.bin_of[l] >= 0) sums[bins.bin_of[l]] += value(l);
  }
  return sums;
}

}  // namespace

Bins Bins::linear(std::int64_t lmax, std::int64_t width, std::int64_t lmin) {
  Band::checked(lmax, lmax);
  require(lmin >= 0 && width >= 1 && lmin <= lmax && width <= lmax + 1 - lmin, "no bin of ", width,
          " degrees fits from l = ", lmin, " to lmax ", lmax);
  std::vector<std::int64_t> edges;
  for (std::int64_t edge = lmin; edge <= lmax + 1; edge += width) edges.push_back(edge);
  return from_edges(lmax, edges);
}

Bins Bins::from_edges(std::int64_t lmax, std::span<std::int64_t const> edges) {
  Band::checked(lmax, lmax);
  require(
      edges.size() >= 2 && edges.front() >= 0 && std::ranges::adjacent_find(edges, std::greater_equal{}) == edges.end(),
      "the bins need two or more edges, which rise and are not negative");
  require(edges.back() <= lmax + 1, "the last bin ends at l = ", edges.back() - 1, ", beyond lmax ", lmax);
  Bins bins{std::vector<int>(lmax + 1, -1)};
  for (int bin = 0; bin + 1 < std::ssize(edges); ++bin)
    std::fill(bins.bin_of.begin() + edges[bin], bins.bin_of.begin() + edges[bin + 1], bin);
  bins.check();
  return bins;
}

Bins Bins::of_dl() const {
  require(bin_of.empty() || bin_of.front() < 0, "D_l is 0 at l = 0, so its bins must begin at l = 1 or above");
  Bins bins = *this;
  for (int l = 0; l <= lmax(); ++l) bins.factors.at(l) = l * (l + 1.0) / (2 * std::numbers::pi);
  bins.check();
  return bins;
}

void Bins::check() const {
  Band::checked(std::ssize(bin_of) - 1, 0);
  require(weights.size() == bin_of.size() && factors.size() == bin_of.size(), "the bins have ", bin_of.size(),
          " degrees, but ", weights.size(), " weights and ", factors.size(), " factors");
  for (int l = 0; l <= lmax(); ++l) {
    require(bin_of[l] >= -1 && bin_of[l] < max_count, "l = ", l, " is in the bin ", bin_of[l],
            ", but there may be at most ", max_count);
    require(bin_of[l] < 0 || (weights[l] >= 0 && factors[l] > 0 && std::isfinite(weights[l] * factors[l])), "l = ", l,
            " has the weight ", weights[l], " and the factor ", factors[l], ", but both must be finite and positive");
  }
  require(count() > 0, "no degree is in a bin");
  auto const totals = sums_in_bins(*this, [&](int l) { return weights[l]; });
  for (int bin = 0; bin < count(); ++bin) require(totals[bin] > 0, "the bin ", bin, " is empty");
}

int Bins::count() const { return bin_of.empty() ? 0 : std::ranges::max(bin_of) + 1; }

std::vector<double> Bins::centres() const {
  auto centres = sums_in_bins(*this, [&](int l) { return weights[l] * l; });
  std::ranges::transform(centres, sums_in_bins(*this, [&](int l) { return weights[l]; }), centres.begin(),
                         std::divides{});
  return centres;
}

std::vector<double> Bins::shares() const {
  auto const totals = sums_in_bins(*this, [&](int l) { return weights[l]; });
  std::vector<double> shares(bin_of.size());
  for (int l = 0; l <= lmax(); ++l) shares[l] = bin_of[l] < 0 ? 0 : factors[l] * weights[l] / totals[bin_of[l]];
  return shares;
}

}  // namespace thresher::sht
