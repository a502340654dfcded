#include "sht/checked_transforms.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>
#include <set>

namespace thresher::jobs {
namespace {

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

CheckedTransforms::CheckedTransforms(SkyTask const& task, engine::SkyRunner& runner, std::int64_t sky)
    : task_(task), runner_(runner), direct_{task.nside, task.band, task.components()}, sky_(sky), random_(sky) {}

double CheckedTransforms::bound(sht::Band band) { return 1e-9 * std::max(1.0, std::pow(band.lmax / 2048.0, 2)); }

void CheckedTransforms::note(double difference, double scale, std::function<std::string()> const& place) {
  double const relative = difference == 0 ? 0 : difference / scale;
  largest_difference = std::max(largest_difference, relative);
  if (relative <= bound(task_.band)) return;
  throw std::runtime_error(fmt::format(
      "verification failed: in sky {}, {} differs from its direct sum by {:.3g} of the largest value (bound {:.3g})",
      sky_, place(), relative, bound(task_.band)));
}

void CheckedTransforms::synthesis(std::span<Coefficient const> alm, std::span<double> maps) {
  runner_.run({}, {.fields = task_.fields, .alm{task_.alm_at(alm.data())}, .output = task_.maps_at(maps.data())});
  // The library has its own code for the rings near a pole, those of the caps, those of the belt and the equator.
  int const n = task_.nside;
  int const last = 4 * n - 2;
  std::set const rings{0,         last - random_below(n / 4 + 1), random_below(n), n - 1 + random_below(n),
                       2 * n - 1, last - random_below(2 * n)};
  std::vector<DirectSums::Pixels> samples;
  for (int const ring : rings) {
    int const pixels = DirectRing(n, ring).pixels;
    samples.push_back({ring, {0, pixels - 1}});
    for (int i = 2; i < std::min(pixels, 16); ++i) samples.back().places.push_back(random_below(pixels));
  }
  auto const expected = direct_.synthesis(alm, samples);
  auto const scales = error_scales<Coefficient, double>(task_.components(), alm, maps);
  auto value = expected.begin();
  for (auto const& [ring, places] : samples) {
    for (int const place : places) {
      std::int64_t const pixel = DirectRing(n, ring).first_pixel + place;
      for (int c = 0; c < task_.components(); ++c) {
        note(std::abs(maps[c * task_.pixels() + pixel] - *value++), scales[c],
             [&] { return fmt::format("{} at the RING pixel {}", "TQU"[c], pixel); });
      }
    }
  }
}

void CheckedTransforms::adjoint(std::span<double const> maps, std::span<Coefficient> alm) {
  runner_.run({}, {.fields = task_.fields,
                   .inputs{{task_.maps_at(maps.data())}},
                   .alm{task_.alm_at(alm.data())},
                   .method = sht::Method::adjoint});
  sht::Band const band = task_.band;
  auto const scales = error_scales<double, Coefficient>(task_.components(), maps, alm);
  // Only the lowest orders reach the poles, and the highest are folded on most rings.
  for (int const m : std::set{random_below(std::min(band.mmax + 1, 3)), random_below(band.mmax / 4 + 1),
                              random_below(band.mmax + 1), band.mmax}) {
    auto const expected = direct_.adjoint(maps, m);
    for (int l = m; l <= band.lmax; ++l) {
      for (int c = 0; c < task_.components(); ++c) {
        note(std::abs(alm[c * band.size() + band.index(l, m)] - expected[l * task_.components() + c]), scales[c],
             [&] { return fmt::format("{} at l = {}, m = {}", "TEB"[c], l, m); });
      }
    }
  }
}

}  // namespace thresher::jobs
