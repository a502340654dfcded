#include "sht/plain_recipe.hpp"

#include <thresher/sht/healpix.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace thresher::jobs {
namespace {

/// Returns the quadrature's weight of every pixel, in RING order.
std::vector<double> weights_of_pixels(SkyTask const& task) {
  std::vector<double> weights(task.pixels(), 4 * std::numbers::pi / static_cast<double>(task.pixels()));
  sht::Grid const& grid = task.grid.value();
  for (sht::Ring const& ring : grid.rings()) {
    if (task.geometry && ring.first_pixel >= 0)
      std::fill_n(&weights[ring.first_pixel], grid.pixels_of(ring), ring.weight);
  }
  std::size_t stored = 0;
  for (int index = 0; index < 2 * task.nside; ++index) {
    DirectRing const north(task.nside, index);
    DirectRing const south(task.nside, 4 * task.nside - 2 - index);
    // A file of pixel weights has those from phi = 0 to pi / 4, and the others follow by reflection and rotation.
    auto const place_of = [&](int j) {
      std::int64_t const quarter = north.pixels / 2;
      return std::min(north.half_steps(j) % quarter, quarter - north.half_steps(j) % quarter) / 2;
    };
    for (int j = 0; j < north.pixels; ++j) {
      if (!task.ring_weights.empty()) weights[north.first_pixel + j] *= 1 + task.ring_weights[index];
      if (!task.pixel_weights.empty()) weights[north.first_pixel + j] *= 1 + task.pixel_weights[stored + place_of(j)];
      weights[south.first_pixel + j] = weights[north.first_pixel + j];
    }
    stored += place_of(north.pixels / 8) + 1;
  }
  return weights;
}

/// Takes one sky from its input to its result.
class PlainRecipe {
 public:
  PlainRecipe(SkyTask& task, std::int64_t sky, PlainInput input, sht::RecipeRunner& runner, DirectSums& direct)
      : task_(task), sky_(sky), runner_(runner), direct_(direct), input_(input.bytes), maps_(input.maps) {}

  std::vector<double> result() {
    auto [alm, second] = coefficients();
    if (task_.operation() == SkyOperation::anafast) return spectra(alm, maps_.size() == 2 ? second : alm);
    if (task_.operation() == SkyOperation::map2alm) {
      auto const* const parts = reinterpret_cast<double const*>(alm.data());
      return {parts, parts + 2 * alm.size()};
    }
    for (int c = 0; c < task_.components() && !task_.filter.empty(); ++c)
      each_coefficient([&](int l, int /*m*/, std::int64_t i) {
        alm[c * task_.band.size() + i] *= task_.filter[c * task_.degrees() + l];
      });
    auto const& rotation = task_.skies[sky_].rotation;
    if (rotation) rotate(*rotation, alm);
    std::vector<double> maps = synthesis(alm);
    if (task_.skies[sky_].nested_output) reorder(maps, false);
    if (!maps_.empty() && !rotation) restore(maps_.front(), maps);
    return maps;
  }

 private:
  using Alm = std::vector<std::complex<double>>;

  Alm empty_alm() const { return Alm(task_.components() * task_.band.size()); }

  std::vector<double> synthesis(Alm const& alm) {
    std::vector<double> maps(task_.components() * task_.pixels());
    runner_.run({.fields = task_.fields, .alm{task_.alm_at(alm.data())}, .output = task_.maps_at(maps.data())});
    direct_.check_synthesis(alm, maps);
    return maps;
  }

  void rotate(sht::EulerAngles const& angles, Alm& alm) {
    Alm const before = alm;
    runner_.run({.alm{task_.alm_at(alm.data())}, .rotation = angles});
    direct_.check_rotation(before, angles, alm);
  }

  /// Finds a_lm as `recipe` says. Least squares may need an iteration more here than it did on another backend.
  std::vector<sht::Fit> analyse(sht::Recipe recipe, std::span<double const> maps, Alm& alm) {
    recipe.inputs = {{task_.maps_at(maps.data())}};
    recipe.alm = {task_.alm_at(alm.data())};
    recipe.must_converge = false;
    return runner_.run(recipe);
  }

  template <class Visit>
  void each_coefficient(Visit const& visit) const {
    for (int m = 0; m <= task_.band.mmax; ++m) {
      for (int l = m; l <= task_.band.lmax; ++l) visit(l, m, task_.band.index(l, m));
    }
  }

  /// Returns the a_lm before any filter, and those of a second map if there is one.
  std::array<Alm, 2> coefficients() {
    if (task_.operation() >= SkyOperation::synfast) return {draw(task_.skies[sky_].power), {}};
    std::array<Alm, 2> alm;
    if (task_.operation() == SkyOperation::alm2map) {
      std::ranges::copy(task_.alm_at(input_.data()).values<std::complex<double>>(), std::back_inserter(alm[0]));
      return alm;
    }
    weights_ = weights_of_pixels(task_);
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      std::vector<double> const maps = prepare(maps_[i]);
      alm[i] = task_.options.tolerance ? solve(maps) : iterate(maps);
    }
    return alm;
  }

  /// Calls `visit(i, row, value, weight)` for each stored value, with no weight if the value is hidden.
  template <class Visit>
  void each_stored(sht::Recipe::Input const& input, Visit const& visit) {
    auto const mask = task_.mask(input.preparation.nested);
    io::sky::with_pixels(input.maps, [&](auto values) {
      for (int row = 0; row < task_.components(); ++row) {
        for (std::int64_t p = 0, i = row * task_.pixels(); p < task_.pixels(); ++p, ++i) {
          double const weight = mask.empty() ? 1 : mask[p];
          visit(i, row, values[i],
                input.preparation.hides(row, values[i], weight) ? std::nullopt : std::optional(weight));
        }
      }
    });
  }

  std::vector<double> prepare(sht::Recipe::Input const& input) {
    sht::Preparation const& rule = input.preparation;
    std::vector<double> maps(input.maps.size());
    each_stored(input, [&](std::int64_t i, int row, double value, std::optional<double> weight) {
      if (weight) maps[i] = *weight * (row == 0 ? value - rule.monopole : row == 2 && rule.flips_u ? -value : value);
    });
    if (rule.nested) reorder(maps, true);
    return maps;
  }

  void restore(sht::Recipe::Input const& input, std::span<double> maps) {
    each_stored(input, [&](std::int64_t i, int row, double /*value*/, std::optional<double> weight) {
      maps[i] = !weight ? sht::unseen : row == 2 && input.preparation.flips_u ? -maps[i] : maps[i];
    });
  }

  void reorder(std::span<double> maps, bool to_ring) const {
    int const order = std::countr_zero(static_cast<unsigned>(task_.nside));
    for (int c = 0; c < task_.components(); ++c) {
      auto const map = maps.subspan(c * task_.pixels(), task_.pixels());
      std::vector<double> const before(map.begin(), map.end());
      for (int nested = 0; nested < task_.pixels(); ++nested) {
        int const ring = sht::ring_from_nested(order, nested);
        map[to_ring ? ring : nested] = before[to_ring ? nested : ring];
      }
    }
  }

  /// Holds Y^H W (f - Y a), with the weighted norms of f and of f - Y a.
  struct Correction {
    Alm alm;
    double whole = 0;
    double left = 0;
  };

  /// An empty `alm` stands for a = 0.
  Correction correction(std::span<double const> maps, Alm const& alm) {
    std::vector<double> model = alm.empty() ? std::vector<double>(maps.size()) : synthesis(alm);
    long double whole = 0;
    long double left = 0;
    for (std::size_t first = 0; first < maps.size(); first += weights_.size()) {
      for (std::size_t p = 0; p < weights_.size(); ++p) {
        double const difference = maps[first + p] - model[first + p];
        whole += weights_[p] * maps[first + p] * maps[first + p];
        left += weights_[p] * difference * difference;
        model[first + p] = weights_[p] * difference;
      }
    }
    Correction result{empty_alm(), static_cast<double>(std::sqrt(whole)), static_cast<double>(std::sqrt(left))};
    analyse({.fields = task_.fields, .method = sht::Method::adjoint}, model, result.alm);
    direct_.check_adjoint(model, result.alm);
    return result;
  }

  Alm iterate(std::span<double const> maps) {
    Alm alm = correction(maps, {}).alm;
    for (int i = 0; i < task_.analysis().iterations; ++i)
      std::ranges::transform(alm, correction(maps, alm).alm, alm.begin(), std::plus{});
    return alm;
  }

  /// Conjugate gradients magnify rounding, so a second solver would end elsewhere. The library's solution is instead
  /// held to what its fit claims: its residual, and that this or its gradient is within the tolerance.
  Alm solve(std::span<double const> maps) {
    Alm alm = empty_alm();
    sht::Fit const fit = analyse(task_.analysis(), maps, alm).front();
    auto const [gradient, whole, left] = correction(maps, alm);
    double squares = 0;
    for (int c = 0; c < task_.components(); ++c)
      each_coefficient([&, &g = gradient](int /*l*/, int m, std::int64_t i) {
        squares += (m == 0 ? 1 : 2) * std::norm(g[c * task_.band.size() + i]);
      });
    double const tolerance = task_.options.tolerance.value();
    double const rounding = 1e-10 * whole;
    bool const is_solved = left <= tolerance * whole + rounding || std::sqrt(squares) <= tolerance * left + rounding;
    if (std::abs(left - fit.residual * whole) <= rounding && (is_solved || !fit.converged)) return alm;
    throw std::runtime_error(
        fmt::format("verification failed: least squares of sky {} reports the residual {:.3g}, but leaves {:.3g} with "
                    "a gradient of {:.3g}",
                    sky_, fit.residual, left / whole, std::sqrt(squares) / left));
  }

  /// Scales white numbers by the Cholesky factor of the covariance. `power` is TT, or TT, EE, BB, TE, EB and TB.
  Alm draw(std::span<double const> power) {
    Alm alm = empty_alm();
    // TT, EE and BB of the white numbers are 1, and their other spectra are 0.
    std::vector<double> white(power.size());
    std::fill_n(white.begin(), task_.components() * task_.degrees(), 1);
    runner_.run({.alm{task_.alm_at(alm.data())},
                 .power = task_.spectra_at(white.data()),
                 .seed = task_.options.seed,
                 .first_sky = static_cast<std::uint64_t>(sky_)});
    std::int64_t const size = task_.band.size();
    each_coefficient([&](int l, int /*m*/, std::int64_t i) {
      double const t = std::sqrt(power[l]);
      if (task_.is_polarised() && l >= 2) {
        auto const at = [&](int spectrum) { return power[spectrum * task_.degrees() + l]; };
        // For full correlation this is a difference of equal numbers, whose root would magnify a second rounding.
        auto const less_square = [](double whole, double part) { return std::max(std::fma(-part, part, whole), 0.0); };
        double const e_with_t = t > 0 ? at(3) / t : 0;
        double const b_with_t = t > 0 ? at(5) / t : 0;
        double const e_alone = std::sqrt(less_square(at(1), e_with_t));
        double const b_left = less_square(at(2), b_with_t);
        double const b_with_e = std::clamp(e_alone > 0 ? std::fma(-e_with_t, b_with_t, at(4)) / e_alone : 0,
                                           -std::sqrt(b_left), std::sqrt(b_left));
        alm[2 * size + i] =
            b_with_t * alm[i] + b_with_e * alm[size + i] + std::sqrt(less_square(b_left, b_with_e)) * alm[2 * size + i];
        alm[size + i] = e_with_t * alm[i] + e_alone * alm[size + i];
      }
      alm[i] *= t;
    });
    return alm;
  }

  std::vector<double> spectra(Alm const& first, Alm const& second) const {
    // These are the components of TT, EE, BB, TE, EB and TB.
    constexpr std::array<std::array<int, 2>, 6> pairs{{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}}};
    std::vector<double> cl(task_.spectra() * task_.degrees());
    for (int s = 0; s < task_.spectra(); ++s) {
      each_coefficient([&](int l, int m, std::int64_t i) {
        auto const a = first[pairs[s][0] * task_.band.size() + i];
        auto const b = second[pairs[s][1] * task_.band.size() + i];
        cl[s * task_.degrees() + l] += (m == 0 ? 1 : 2) * (a * std::conj(b)).real() / (2 * l + 1);
      });
    }
    return cl;
  }

  SkyTask& task_;
  std::int64_t sky_;
  sht::RecipeRunner& runner_;
  DirectSums& direct_;
  std::span<std::byte const> input_;
  std::span<sht::Recipe::Input const> maps_;
  std::vector<double> weights_;
};

}  // namespace

std::vector<double> compute_plainly(SkyTask& task, std::int64_t sky, PlainInput input, sht::RecipeRunner& runner,
                                    DirectSums& direct) {
  return PlainRecipe(task, sky, input, runner, direct).result();
}

}  // namespace thresher::jobs
