#include "sht/direct_sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

namespace thresher::jobs {
namespace {

using Coefficient = DirectSums::Coefficient;

/// Computes the spin-weighted harmonics of one order at phi = 0, which are sqrt((2 l + 1) / 4 pi) d^l_{m,-spin}(theta)
/// with Wigner's d.
class SpinHarmonics {
 public:
  SpinHarmonics(int lmax, int m, int spin)
      : first_(std::max(m, std::abs(spin))), plus_(std::abs(m - spin)), minus_(std::abs(m + spin)) {
    // The first one is a root of a binomial coefficient, times powers of cos(theta / 2) and sin(theta / 2).
    long double binomial = 1;
    int exponent = 0;
    for (int k = 1; k <= minus_; ++k) {
      int more = 0;
      binomial = std::frexp(binomial * (plus_ + k) / k, &more);
      exponent += more;
    }
    log2_factor_ = (exponent + std::log2(binomial * (2 * first_ + 1) / (4 * std::numbers::pi_v<long double>))) / 2;
    is_negative_ = m > -spin && (m + spin) % 2 != 0;
    long double before = 0;
    for (int degree = first_; degree <= lmax; ++degree) {
      long double const l = degree + 1;
      long double const next = std::sqrt((l * l - m * m) * (l * l - spin * spin) / (4 * l * l - 1)) / l;
      steps_.push_back({1 / next, degree == 0 ? 0 : m * spin / (l * degree), before});
      before = next;
    }
  }

  /// Calls `take(l, value)` for each degree whose value is not negligible.
  template <class Take>
  void each(long double x, Take const& take) const {
    // The first value can be too small even for a long double, so all are carried times 2^headroom.
    constexpr int headroom = 8000;
    long double const unit = std::ldexp(1.0L, -headroom);
    long double const negligible = std::ldexp(1.0L, headroom - 100);
    auto const log2_power = [](long double base, int power) { return power == 0 ? 0 : power * std::log2(base); };
    long double const log2_first =
        log2_factor_ + (log2_power((1 + x) / 2, plus_) + log2_power((1 - x) / 2, minus_)) / 2;
    // Up to the highest lmax, what starts below this never grows to matter.
    if (log2_first < -20000) return;
    long double now = (is_negative_ ? -1 : 1) * std::exp2(log2_first + headroom);
    long double before = 0;
    int l = first_;
    for (Step const& step : steps_) {
      if (std::abs(now) > negligible) take(l, static_cast<double>(now * unit));
      long double const next = step.scale * ((x + step.shift) * now - step.back * before);
      before = now;
      now = next;
      ++l;
    }
  }

 private:
  struct Step {
    long double scale;
    long double shift;
    long double back;
  };

  int first_;
  int plus_;
  int minus_;
  long double log2_factor_ = 0;
  bool is_negative_ = false;
  std::vector<Step> steps_;
};

/// T has spin 0, and Q + i U and Q - i U have spin 2 and -2.
std::vector<SpinHarmonics> harmonics_of_order(int components, int lmax, int m) {
  std::vector<SpinHarmonics> harmonics;
  harmonics.reserve(components);
  for (int c = 0; c < components; ++c) harmonics.emplace_back(lmax, m, std::array{0, 2, -2}[c]);
  return harmonics;
}

using Triple = std::array<Coefficient, 3>;

Coefficient times_i(Coefficient z) { return {-z.imag(), z.real()}; }

/// Goes from T, Q and U to T, Q + i U and Q - i U, or does the same for E and B.
Triple to_spins(Triple const& v) { return {v[0], v[1] + times_i(v[2]), v[1] - times_i(v[2])}; }
/// Goes back again, with the minus sign of Q +- i U = -sum (E +- i B) Y.
Triple from_spins(Triple const& v) { return {v[0], -0.5 * (v[1] + v[2]), 0.5 * times_i(v[1] - v[2])}; }

/// Returns exp(i m phi) at a ring's pixel. The angle is reduced in integers, so it stays exact.
Coefficient phase_at(DirectRing const& ring, int m, int j) {
  return std::polar(
      1.0,
      std::numbers::pi * static_cast<double>(m * ring.half_steps(j) % (2 * std::int64_t{ring.circle})) / ring.circle +
          m * ring.phi0);
}

/// Returns the sum of f exp(-i m phi) over a ring of each component. A phase is the product of an exact one for a block
/// of pixels and one for the place in the block, which saves nearly all the sines.
Triple ring_sums(int components, std::span<double const> maps, DirectRing const& ring, int m) {
  constexpr int block = 64;
  std::array<Coefficient, block> inside;
  for (int k = 0; k < block; ++k) inside[k] = std::conj(phase_at(ring, m, k)) * phase_at(ring, m, 0);
  Triple sums{};
  for (int first = 0; first < ring.pixels; first += block) {
    Coefficient const start = std::conj(phase_at(ring, m, first));
    for (int c = 0; c < components; ++c) {
      auto const values = maps.subspan(maps.size() / components * c + ring.first_pixel + first);
      Coefficient sum;
      for (int k = 0; k < std::min(block, ring.pixels - first); ++k) sum += values[k] * inside[k];
      sums[c] += start * sum;
    }
  }
  return sums;
}

/// Returns the sums over l on each ring, as [m, ring]. They are kept apart, so that they do not depend on the threads.
std::vector<Triple> degree_sums(int components, sht::Band band, std::span<Coefficient const> alm,
                                std::vector<DirectRing> const& rings) {
  std::vector<Triple> modes((band.mmax + 1) * rings.size());
#pragma omp parallel for schedule(dynamic)
  for (int m = 0; m <= band.mmax; ++m) {
    auto const harmonics = harmonics_of_order(components, band.lmax, m);
    std::vector<Triple> spins(band.lmax + 1);
    for (int l = m; l <= band.lmax; ++l) {
      for (int c = 0; c < components; ++c) spins[l][c] = alm[c * band.size() + band.index(l, m)];
      spins[l] = to_spins(spins[l]);
    }
    for (std::size_t r = 0; r < rings.size(); ++r) {
      Triple sums{};
      for (int c = 0; c < components; ++c)
        harmonics[c].each(rings[r].cos_theta, [&](int l, double y) { sums[c] += y * spins[l][c]; });
      modes[m * rings.size() + r] = from_spins(sums);
    }
  }
  return modes;
}

/// Returns what a transform's rounding errors are in proportion to, for each component: its largest value, or the
/// typical size of a sum of its input's terms if those cancel. Q and U share one, which a far brighter T does not
/// raise.
template <class In, class Out>
std::array<double, 3> error_scales(int components, std::span<In const> input, std::span<Out const> output) {
  std::array<double, 3> scales{};
  for (int c = 0; c < components; ++c) {
    double squares = 0;
    double largest = 0;
    for (In const value : input.subspan(input.size() / components * c, input.size() / components))
      squares += std::norm(value);
    for (Out const value : output.subspan(output.size() / components * c, output.size() / components))
      largest = std::max({largest, std::abs(std::real(value)), std::abs(std::imag(value))});
    scales[c] = std::max(largest, std::sqrt(squares / (4 * std::numbers::pi)));
  }
  scales[1] = scales[2] = std::max(scales[1], scales[2]);
  return scales;
}

}  // namespace

DirectRing::DirectRing(int nside, int index) {
  std::int64_t const n = nside;
  std::int64_t const i = std::min<std::int64_t>(index + 1, 4 * n - index - 1);  // from the nearer pole, from 1
  bool const is_polar = i < n;
  cos_theta =
      is_polar ? 1 - static_cast<long double>(i * i) / (3 * n * n) : static_cast<long double>(4 * n - 2 * i) / (3 * n);
  circle = pixels = static_cast<int>(4 * std::min(i, n));
  first_pixel = is_polar ? 2 * i * (i - 1) : 2 * n * (n - 1) + 4 * n * (i - n);
  is_shifted = is_polar || (i - n) % 2 == 0;
  if (index < 2 * n) return;
  cos_theta = -cos_theta;
  first_pixel = 12 * n * n - first_pixel - pixels;
}

DirectRing::DirectRing(sht::Ring const& ring, sht::CarAxis const& longitude)
    : cos_theta(std::cos(std::atan2(static_cast<long double>(ring.sin_theta), ring.cos_theta))),
      first_pixel(ring.first_pixel),
      pixels(static_cast<int>(longitude.length)),
      circle(ring.pixels),
      runs_west(longitude.step < 0),
      phi0(ring.phi0) {}

DirectSums::DirectSums(sht::Grid const& grid, sht::Band band, int components, std::int64_t sky)
    : nside_(grid.nside()), band_(band), components_(components), sky_(sky), random_(sky) {
  for (int index = 0; index < 4 * nside_ - 1; ++index) rings_.emplace_back(nside_, index);
  for (sht::Ring const& ring : grid.rings()) {
    if (grid.geometry() && ring.first_pixel >= 0) rings_.emplace_back(ring, grid.geometry().value().longitude);
  }
}

template <class Place>
void DirectSums::note(double difference, double scale, Place const& place) {
  double const relative = difference == 0 ? 0 : difference / scale;
  largest_difference = std::max(largest_difference, relative);
  if (relative <= bound(band_)) return;
  throw std::runtime_error(fmt::format(
      "verification failed: in sky {}, {} differs from its direct sum by {:.3g} of the largest value (bound {:.3g})",
      sky_, place(), relative, bound(band_)));
}

void DirectSums::check_synthesis(std::span<Coefficient const> alm, std::span<double const> maps) {
  // The library has its own code for the rings near a pole, those of the caps, those of the belt and the equator.
  int const last = static_cast<int>(rings_.size()) - 1;
  int const n = last / 4 + 1;  // which is nside on HEALPix
  std::vector<DirectRing> rings;
  for (int const index : std::set{0, last - random_below(n / 4 + 1), random_below(n), n - 1 + random_below(n),
                                  2 * n - 1, last - random_below(2 * n)})
    rings.push_back(rings_[std::clamp(index, 0, last)]);
  auto const modes = degree_sums(components_, band_, alm, rings);
  auto const scales = error_scales(components_, alm, maps);
  for (std::size_t r = 0; r < rings.size(); ++r) {
    for (int sample = 0; sample < std::min(rings[r].pixels, 16); ++sample) {
      int const j = sample == 0 ? 0 : sample == 1 ? rings[r].pixels - 1 : random_below(rings[r].pixels);
      std::int64_t const pixel = rings[r].first_pixel + j;
      std::array<double, 3> sums{};
      for (int m = 0; m <= band_.mmax; ++m) {
        // The order -m adds the complex conjugate.
        Coefficient const phase = (m == 0 ? 1.0 : 2.0) * phase_at(rings[r], m, j);
        for (int c = 0; c < components_; ++c) sums[c] += (modes[m * rings.size() + r][c] * phase).real();
      }
      for (int c = 0; c < components_; ++c) {
        note(std::abs(maps[maps.size() / components_ * c + pixel] - sums[c]), scales[c],
             [&] { return fmt::format("{} at the {}pixel {}", "TQU"[c], nside_ > 0 ? "RING " : "", pixel); });
      }
    }
  }
}

void DirectSums::check_adjoint(std::span<double const> maps, std::span<Coefficient const> alm) {
  auto const scales = error_scales(components_, maps, alm);
  // Only the lowest orders reach the poles, and the highest are folded on most rings.
  for (int const m : std::set{random_below(std::min(band_.mmax + 1, 3)), random_below(band_.mmax / 4 + 1),
                              random_below(band_.mmax + 1), band_.mmax}) {
    auto const harmonics = harmonics_of_order(components_, band_.lmax, m);
    // The rings are dealt out to a fixed number of shares, so that the result does not depend on the threads.
    constexpr int shares = 32;
    std::vector<std::vector<Triple>> sums(shares, std::vector<Triple>(band_.lmax + 1));
#pragma omp parallel for schedule(dynamic)
    for (int share = 0; share < shares; ++share) {
      for (int index = share; index < std::ssize(rings_); index += shares) {
        DirectRing const& ring = rings_[index];
        Triple const spins = to_spins(ring_sums(components_, maps, ring, m));
        for (int c = 0; c < components_; ++c)
          harmonics[c].each(ring.cos_theta, [&](int l, double y) { sums[share][l][c] += y * spins[c]; });
      }
    }
    for (int l = m; l <= band_.lmax; ++l) {
      for (int c = 0; c < components_; ++c) {
        Coefficient expected;
        for (auto const& share : sums) expected += from_spins(share[l])[c];
        note(std::abs(alm[c * band_.size() + band_.index(l, m)] - expected), scales[c],
             [&] { return fmt::format("{} at l = {}, m = {}", "TEB"[c], l, m); });
      }
    }
  }
}

void DirectSums::check_rotation(std::span<Coefficient const> before, sht::EulerAngles const& angles,
                                std::span<Coefficient const> after) {
  auto const scales = error_scales(components_, before, after);
  // A direction is x + i y and z.
  auto const value_at = [&](std::span<Coefficient const> alm, std::complex<long double> xy, long double z) {
    DirectRing ring(1, 0);
    ring.cos_theta = z;
    auto const modes = degree_sums(1, band_, alm, {ring});
    double sum = 0;
    for (int m = 0; m <= band_.mmax; ++m)
      sum += (modes[m][0] * std::polar(m == 0 ? 1.0 : 2.0, static_cast<double>(m * std::arg(xy)))).real();
    return sum;
  };
  auto const turn = [](long double angle) { return std::polar(1.0L, angle); };
  for (int sample = 0; sample < 2 * components_; ++sample) {
    long double const z = (random_below(1999) - 999) / 1000.0L;
    auto const xy = std::sqrt(1 - z * z) * turn(random_below(6283) / 1000.0L);
    auto const first = xy * turn(angles.psi);
    auto const zx = std::complex(z, first.real()) * turn(angles.theta);
    int const c = sample % components_;
    double const found =
        value_at(after.subspan(c * band_.size()), std::complex(zx.imag(), first.imag()) * turn(angles.phi), zx.real());
    note(std::abs(found - value_at(before.subspan(c * band_.size()), xy, z)), scales[c],
         [&] { return fmt::format("the rotated {}", "TEB"[c]); });
  }
}

}  // namespace thresher::jobs
