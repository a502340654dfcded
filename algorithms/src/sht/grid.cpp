#include <thresher/core/check.hpp>
#include <thresher/sht/grid.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace thresher::sht {
namespace {

using Wide = long double;
constexpr Wide pi = std::numbers::pi_v<Wide>;

/// Returns P_n(cos theta) and its derivative by theta. `ratios[k]` is k / (k + 1).
std::pair<Wide, Wide> legendre_polynomial(std::vector<Wide> const& ratios, Wide theta) {
  Wide const x = std::cos(theta);
  Wide before = 0;
  Wide now = 1;
  for (Wide const ratio : ratios) before = std::exchange(now, x * now + ratio * (x * now - before));
  return {now, static_cast<Wide>(ratios.size()) * (x * now - before) / std::sin(theta)};
}

}  // namespace

Band Band::checked(std::int64_t lmax, std::int64_t mmax) {
  require(lmax >= 0 && lmax <= max_degree, "sht: lmax is ", lmax, ", but must be from 0 to ", max_degree);
  require(mmax >= 0 && mmax <= lmax, "sht: mmax is ", mmax, ", but must be from 0 to lmax, ", lmax);
  return {static_cast<int>(lmax), static_cast<int>(mmax)};
}

Grid::Grid(std::vector<Ring> north, int rings, int nside) : rings_(std::move(north)), nside_(nside) {
  rings_.resize(rings);
  for (int r = 0; r < rings / 2; ++r) {
    rings_[rings - 1 - r] = rings_[r];
    rings_[rings - 1 - r].cos_theta *= -1;
  }
  for (int r = 1; r < rings; ++r) rings_[r].first_pixel = rings_[r - 1].first_pixel + rings_[r - 1].pixels;
}

int Grid::usual_lmax() const {
  if (!car_) return (nside_ > 0 ? 3 * nside_ : static_cast<int>(rings_.size())) - 1;
  auto const rows = static_cast<int>(std::lround(180 / std::abs(car_->latitude.step)));
  return std::min(rows - 1, (car_->full_columns() - 1) / 2);
}

std::array<std::int64_t, 2> Grid::pixels_near_equator(double degrees) const {
  require(!std::isnan(degrees), "sht: the cut is at ", degrees, " degrees");
  // A ring lies at exactly 30 degrees. This rounds as healpy does, which cuts the northern one but not the southern.
  auto const is_near = [&](Ring const& ring) {
    return std::abs(90 - std::acos(ring.cos_theta) * (180 / std::numbers::pi)) < degrees;
  };
  auto const first = std::ranges::find_if(rings_, is_near);
  auto const end = std::find_if_not(first, rings_.end(), is_near);
  return {first == rings_.end() ? pixels() : first->first_pixel, end == rings_.end() ? pixels() : end->first_pixel};
}

Grid Grid::healpix(int nside) {
  require(nside >= 1 && nside <= max_nside, "sht: nside is ", nside, ", but must be from 1 to ", max_nside);
  auto const side = static_cast<Wide>(nside);
  std::vector<Ring> north;
  for (int r = 1; r <= 2 * nside; ++r) {
    Wide const z = r < nside ? 1 - r * (r / side) / (3 * side) : (4 * nside - 2 * r) / (3 * side);
    Wide const from_pole = r < nside ? r * (r / side) / (3 * side) : 1 - z;
    int const pixels = 4 * std::min(r, nside);
    bool const shifted = r < nside || (r - nside) % 2 == 0;
    north.push_back({static_cast<double>(z), static_cast<double>(std::sqrt(from_pole * (2 - from_pole))),
                     static_cast<double>(shifted ? pi / pixels : 0), static_cast<double>(pi / (3 * side * side)), 0,
                     pixels});
  }
  return {std::move(north), 4 * nside - 1, nside};
}

Grid Grid::gauss_legendre(int rings, int ring_pixels) {
  require(rings >= 1 && rings <= max_rings, "sht: rings is ", rings, ", but must be from 1 to ", max_rings);
  require(ring_pixels >= 1 && ring_pixels <= max_ring_pixels, "sht: ring_pixels is ", ring_pixels,
          ", but must be from 1 to ", max_ring_pixels);
  std::vector<Wide> ratios(rings);
  for (int k = 0; k < rings; ++k) ratios[k] = k / Wide{k + 1.0};
  std::vector<Ring> north;
  for (int r = 0; 2 * r < rings; ++r) {
    Wide const n = rings + Wide{0.5};
    Wide theta = pi * (r + Wide{0.75}) / n;
    theta += 1 / (8 * n * n * std::tan(theta));
    Wide slope = 0;
    // Newton's method. After a step this small, the next would be lost in a double.
    for (Wide step = 1; std::abs(step) * n > 1e-9; theta -= step) {  // NOLINT(bugprone-float-loop-counter): Newton's
      auto const [value, derivative] = legendre_polynomial(ratios, theta);
      step = value / derivative;
      slope = derivative * (1 + step / std::tan(theta));  // at the new theta, by Legendre's equation
    }
    north.push_back({2 * r + 1 == rings ? 0 : static_cast<double>(std::cos(theta)),
                     static_cast<double>(std::sin(theta)), 0,
                     static_cast<double>(4 * pi / (slope * slope * ring_pixels)), 0, ring_pixels});
  }
  return {std::move(north), rings, 0};
}

}  // namespace thresher::sht
