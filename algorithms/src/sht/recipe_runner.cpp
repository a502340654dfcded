// This file takes a sky through the steps of a Recipe, on the device.

#include "sht/buffer.hpp"
#include "sht/each_row.hpp"
#include "sht/prepare_kernels.hpp"

#include <thresher/core/detail/reduce.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/analysis.hpp>
#include <thresher/sht/ordering.hpp>
#include <thresher/sht/rotation.hpp>
#include <thresher/sht/spectra.hpp>

#include <map>

namespace thresher::detail {
namespace {

/// Holds the workspace of the steps between stored maps and those that the transforms take and give.
template <class Exec>
class Preparer {
 public:
  explicit Preparer(Exec const& exec)
      : exec_(exec),
        reducer_(exec, "thresher::sht::partials"),
        odd_(allocate<sht::OddPixels>(exec, "thresher::sht::odd_pixels", 1)),
        refused_(allocate<Index>(exec, "thresher::sht::refused_pixels", 2)) {}

  /// Waits.
  sht::OddPixels count_odd_pixels(Matrix const& maps, sht::Preparation const& rule = {}) const {
    auto const count = [&](auto const& values) {
      reducer_(exec_, "thresher::sht::count_odd_pixels", CountOddPixels{rule}, odd_.data(), values);
    };
    Index const size = maps.count * maps.length;
    maps.is_float ? count(Vector<float, Exec>(static_cast<float*>(maps.data), size))
                  : count(Vector<double, Exec>(static_cast<double*>(maps.data), size));
    return to_host(exec_, odd_).front();
  }

  /// Returns room for maps like these, which serves until the next call.
  Matrix spare(Matrix like) {
    if (Index const bytes = like.count * like.length * (like.is_float ? 4 : 8); spare_.size() < bytes) {
      fence(exec_, "thresher::sht::grow");  // Kernels may still be reading the old one.
      spare_ = {};
      require_memory<Exec>(bytes, "sht: a copy of the maps");
      spare_ = {exec_, "prepared", bytes};
    }
    like.data = spare_.data();
    return like;
  }

  /// Returns the maps themselves if they need no change, and otherwise a prepared copy. Waits, unless their pixels
  /// have been `counted` and are all finite.
  Matrix prepare(StoredMaps const& stored, std::optional<sht::OddPixels> const& counted) {
    sht::Preparation const& rule = stored.rule;
    auto const odd = counted ? *counted : count_odd_pixels(stored.maps, rule);
    must_restore_ = odd.marked + odd.not_finite > 0 || stored.mask != nullptr || rule.flips_u;
    if (!must_restore_ && !rule.nested && rule.monopole == 0) return stored.maps;
    if (odd.not_finite > 0) refuse_unless_hidden(stored.as_stored());
    Matrix out = stored.maps;
    out.is_float = out.is_float && stored.mask == nullptr && rule.monopole == 0;  // Those two would round.
    out = spare(out);
    // Without a mask, it is faster to move the pixels first, and to change them in place.
    bool const moves_first = rule.nested && stored.mask == nullptr;
    if (moves_first) sht::nested_to_ring(exec_, stored.maps, out);
    if (must_restore_ || rule.monopole != 0)
      launch<Prepare>("thresher::sht::prepare", moves_first ? StoredMaps{out, rule, nullptr, false, -1} : stored, out);
    return out;
  }

  /// `stored` must be the maps that were last prepared.
  void restore(StoredMaps const& stored, Matrix const& out) const {
    if (must_restore_) launch<Restore>("thresher::sht::restore", stored.as_stored(), out);
  }

 private:
  template <template <class> class Kernel>
  void launch(char const* label, StoredMaps const& stored, Matrix const& out) const {
    out.is_float ? each_row(exec_, label, stored.patches(), Kernel<float>{stored, static_cast<float*>(out.data)})
                 : each_row(exec_, label, stored.patches(), Kernel<double>{stored, static_cast<double*>(out.data)});
  }

  void refuse_unless_hidden(StoredMaps const& stored) const {
    fill(exec_, "thresher::sht::clear", refused_, 0);
    each_row(exec_, "thresher::sht::find_refused", stored.patches(), FindRefused{stored, refused_.data()});
    auto const found = to_host(exec_, refused_);
    if (found[0] > 0) throw sht::NotFinite(found[0], stored.maps.count * stored.maps.length - found[1]);
  }

  Exec exec_;
  Reducer<Exec> reducer_;
  Vector<sht::OddPixels, Exec> odd_;
  Vector<Index, Exec> refused_;
  Buffer<std::byte, Exec> spare_;
  bool must_restore_ = false;
};

template <class Exec>
StoredMaps stored_maps(sht::Recipe const& recipe, sht::Recipe::Input const& input) {
  sht::RealIn<Exec> const maps(input.maps);
  bool const has_nested = input.preparation.nested || (recipe.mask && recipe.mask_is_nested);
  return {maps, input.preparation, weights_in(recipe.mask, maps.length), recipe.mask_is_nested,
          has_nested ? nested_order(maps.length) : -1};
}

/// A residual that is NaN comes from an overflow, which more iterations would not help.
void require_good_fit(sht::Fit const& fit, bool must_converge) {
  if (std::isnan(fit.residual)) throw sht::Refused("the maps have values so large that the result overflows");
  if (fit.converged || !must_converge) return;
  throw sht::NotConverged(message("least squares has not converged in ", fit.iterations,
                                  " iterations, after which the a_lm miss ", std::setprecision(3), fit.residual,
                                  " of the map's norm"));
}

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {
namespace {

PlanOptions plan_options_of(Setup const& setup) {
  return {setup.band.lmax, setup.band.mmax, setup.polarised, setup.spin, setup.batch};
}

/// Holds the plan, and the workspaces that it makes when a recipe first needs them.
template <class Exec>
class RunnerOn final : public RecipeRunner {
 public:
  RunnerOn(Exec const& exec, Setup setup) : exec_(exec), setup_(std::move(setup)) {
    if (!setup_.grid) return;
    plan_.emplace(exec, *setup_.grid, plan_options_of(setup_));
    plan_->before_each_pass(setup_.before_pass);
  }

  std::vector<Fit> run(Recipe const& recipe) override {
    require(!recipe.alm.empty() && recipe.inputs.size() <= recipe.alm.size(), "sht: a recipe has ",
            recipe.inputs.size(), " inputs, but ", recipe.alm.size(), " arrays of a_lm");
    require(recipe.inputs.size() <= 1 || !recipe.output, "sht: a recipe can smooth only one input");
    // A NESTED output needs the most room, which then serves the input too.
    if (recipe.output && is_nested_output(recipe)) preparer().spare(RealOut<Exec>(*recipe.output));
    std::vector<Fit> fits;
    for (int i = 0; i < std::ssize(recipe.inputs); ++i) {
      try {
        Recipe::Input const& input = recipe.inputs[i];
        auto const maps = preparer().prepare(detail::stored_maps<Exec>(recipe, input), input.odd_pixels);
        for (Fit const& fit : analyse(recipe, maps, recipe.alm[i]))
          detail::require_good_fit(fits.emplace_back(fit), recipe.must_converge && recipe.least_squares.tolerance > 0);
      } catch (Refused& fault) {
        fault.input = i;
        throw;
      }
    }
    Array const& alm = recipe.alm.front();
    RandomSkyOptions const random{recipe.seed, recipe.first_sky, recipe.draws_low_degrees};
    if (recipe.power) random_alm(exec_, setup_.band, *recipe.power, alm, random);
    if (recipe.mixing) correlated_alm(exec_, setup_.band, *recipe.mixing, alm, random);
    if (recipe.filter) {
      recipe.filter->type.kind == NumberType::Kind::complex ? complex_filter(exec_, setup_.band, *recipe.filter, alm)
                                                            : filter(exec_, setup_.band, *recipe.filter, alm);
    }
    if (recipe.rotation) (rotator_ ? *rotator_ : rotator_.emplace(exec_, setup_.band)).rotate(*recipe.rotation, alm);
    if (recipe.spectra) cross_spectra(exec_, setup_.band, alm, recipe.alm.back(), *recipe.spectra);
    if (recipe.output) synthesise(recipe, *recipe.output);
    return fits;
  }

 private:
  Plan<Exec>& plan() {
    if (!plan_) throw std::invalid_argument("sht: a recipe with maps needs a grid");
    return *plan_;
  }

  detail::Preparer<Exec>& preparer() { return preparer_ ? *preparer_ : preparer_.emplace(exec_); }

  Analysis<Exec>& analysis(Fields fields) {
    if (auto const found = analyses_.find(fields); found != analyses_.end()) return found->second;
    AnalysisOptions const options{fields, setup_.ring_weights, setup_.pixel_weights};
    return analyses_.try_emplace(fields, plan(), options).first->second;
  }

  std::vector<Fit> analyse(Recipe const& recipe, detail::Matrix const& maps, Array const& alm) {
    std::vector<Fit> fits;
    if (recipe.method == Method::adjoint) {
      plan().adjoint(maps, alm, recipe.fields);
    } else if (recipe.method == Method::least_squares) {
      fits = analysis(recipe.fields).least_squares(maps, alm, recipe.least_squares);
    } else {
      analysis(recipe.fields).iterate(maps, alm, recipe.iterations);
      if (!recipe.reports_residual) return fits;
      for (double const residual : analysis(recipe.fields).residuals(maps, alm))
        fits.push_back({residual, recipe.iterations});
    }
    return fits;
  }

  static bool is_nested_output(Recipe const& recipe) {
    return recipe.inputs.empty() ? recipe.nested_output : recipe.inputs.front().preparation.nested;
  }

  void synthesise(Recipe const& recipe, RealOut<Exec> out) {
    bool const nested = is_nested_output(recipe);
    detail::Matrix const in_rings = nested ? preparer().spare(out) : detail::Matrix(out);
    recipe.reverses_analysis ? analysis(recipe.fields).iterate_adjoint(recipe.alm.front(), in_rings, recipe.iterations)
                             : plan().synthesis(recipe.alm.front(), in_rings, recipe.fields);
    require(!recipe.checks_output || preparer().count_odd_pixels(in_rings).not_finite == 0,
            "the a_lm or their filter have a value that is NaN or infinite, which ruins the maps");
    if (nested) ring_to_nested(exec_, in_rings, out);
    if (!recipe.inputs.empty() && !recipe.rotation)
      preparer().restore(detail::stored_maps<Exec>(recipe, recipe.inputs.front()), out);
  }

  Exec exec_;
  Setup setup_;
  std::optional<Plan<Exec>> plan_;
  std::optional<detail::Preparer<Exec>> preparer_;
  std::optional<Rotator<Exec>> rotator_;
  std::map<Fields, Analysis<Exec>> analyses_;
};

}  // namespace

template <class Exec>
std::int64_t runner_bytes(Setup const& setup, Fields fields, std::int64_t rows) {
  Grid const& grid = setup.grid.value();
  // The last two terms are for a prepared copy of the maps, and for a Rotator.
  return Plan<Exec>::bytes(grid, plan_options_of(setup)) + Analysis<Exec>::bytes(grid, setup.band, fields) +
         8 * rows * grid.pixels() + 64 * setup.band.size();
}

template <class Exec>
std::shared_ptr<RecipeRunner> make_runner(Exec const& exec, Setup const& setup) {
  return std::make_shared<RunnerOn<Exec>>(exec, setup);
}

#define THRESHER_INSTANTIATE(Exec)                                              \
  template std::int64_t runner_bytes<Exec>(Setup const&, Fields, std::int64_t); \
  template std::shared_ptr<RecipeRunner> make_runner(Exec const&, Setup const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
