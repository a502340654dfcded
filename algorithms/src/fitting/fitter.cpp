// This file checks the arguments of the fits, and launches the kernel for their model.

#include "fitting/fit_kernel.hpp"
#include "fitting/models.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/fitting/fitter.hpp>

#include <algorithm>
#include <numeric>

namespace thresher {
namespace {

detail::FitNumbers fit_numbers(Array const& array, char const* name) {
  NumberType const type = array.type;
  require(
      type == NumberType::of<float>() || type == NumberType::of<double>() || type == NumberType::of<std::uint32_t>(),
      "fit: ", name, " is ", type.name(), ", but must be float32, float64 or uint32");
  return {array.data, type};
}

template <class Exec, class Model>
void launch_fits(Exec const& exec, detail::FitCurves const& curves, Model model, bool near_peak,
                 Fits<Exec> const& out) {
  using Kernel = detail::FitKernel<Exec, Model>;
  detail::launch_teams(
      exec, "thresher::fit::descend", detail::divide_up(curves.count, Kernel::tile),
      Kernel{
          curves, model, near_peak, {out.parameters.data(), out.errors.data(), out.chi2.data(), out.converged.data()}});
}

}  // namespace

template <class Exec>
Fitter<Exec>::Fitter(Exec const& exec, FitOptions options) : exec_(exec), options_(std::move(options)) {
  std::vector<double> const& x = options_.x;
  require(std::ssize(x) >= options_.parameters() && std::ssize(x) <= FitOptions::max_points, "fit: x has ", x.size(),
          " points, but needs ", options_.parameters(), " to 2^20");
  require(std::ranges::all_of(x, [](double own) { return std::isfinite(own); }),
          "fit: x has a value that is not finite");
  require(options_.model == FitModel::line || std::ranges::adjacent_find(x, std::greater_equal{}) == x.end() ||
              std::ranges::adjacent_find(x, std::less_equal{}) == x.end(),
          "fit: x must rise or fall throughout");
  require(!options_.near_peak || options_.model == FitModel::gaussian, "fit: near_peak needs a Gaussian");
  x_ = to_device(exec, "thresher::fit::x", x);
}

template <class Exec>
void Fitter<Exec>::fit(Array const& y, Array const& sigma, Fits<Exec> const& out) const {
  require(!y.shape.empty() && y.shape.back() == length(x_), "fit: the last axis of y must have the ", length(x_),
          " points of x");
  detail::FitCurves curves{x_.data(), static_cast<int>(length(x_)), y.size(1), fit_numbers(y, "y"),
                           {},        options_.are_counts};
  if (sigma.shape != Array::Shape{0}) {
    require(sigma.shape == y.shape, "fit: sigma must have the shape of y");
    require(!options_.are_counts, "fit: give either sigma or counts");
    curves.sigma = fit_numbers(sigma, "sigma");
  }
  Index const values = curves.count * options_.parameters();
  require(length(out.parameters) == values && length(out.errors) == values && length(out.chi2) == curves.count &&
              length(out.converged) == curves.count,
          "fit: the results must be those of ", curves.count, " curves with ", options_.parameters(), " parameters");
  FitModel const model = options_.model;
  if (model == FitModel::gaussian) return launch_fits(exec_, curves, detail::GaussianModel{}, options_.near_peak, out);
  double const middle = std::midpoint(std::ranges::min(options_.x), std::ranges::max(options_.x));
  if (model == FitModel::line) return launch_fits(exec_, curves, detail::LineModel{middle}, false, out);
  launch_fits(exec_, curves, detail::SCurveModel{middle, model == FitModel::rising_s_curve ? 1.0 : -1.0}, false, out);
}

#define THRESHER_INSTANTIATE(Exec) template class Fitter<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher
