// The fits must return planted parameters, with errors that describe their scatter.

#include "support/backends.hpp"

#include <thresher/fitting/fitter.hpp>

namespace thresher::tests {
namespace {

double model_value(FitModel model, std::vector<double> const& p, double x) {
  if (model == FitModel::gaussian) return p[0] * std::exp(-0.5 * std::pow((x - p[1]) / p[2], 2));
  if (model == FitModel::line) return p[0] * x + p[1];
  double const sign = model == FitModel::rising_s_curve ? 1 : -1;
  return p[0] + p[1] * x +
         (1 + sign * std::erf((x - p[2]) / std::numbers::sqrt2 / p[3])) * (p[4] + p[5] * (x - p[2])) / 2;
}

/// Holds the results of some fits on the host.
struct HostFits {
  std::vector<double> parameters;
  std::vector<double> errors;
  std::vector<double> chi2;
  std::vector<std::uint8_t> converged;
};

template <class Exec>
HostFits fits_of(OnBackend<Exec> const& on, FitOptions const& options, std::vector<double> const& y,
                 std::vector<double> const& sigma = {}) {
  Index const points = std::ssize(options.x);
  Index const curves = std::ssize(y) / points;
  auto const reals = [&](Index each) { return allocate<double>(on.exec(), "test::fits", curves * each); };
  Fits<Exec> const out{reals(options.parameters()), reals(options.parameters()), reals(1),
                       allocate<std::uint8_t>(on.exec(), "test::fits", curves)};
  auto const values = on.to_device(y);
  auto const errors = on.to_device(sigma);
  Fitter<Exec> const fitter(on.exec(), options);
  fitter.fit({values.data(), NumberType::of<double>(), {curves, points}},
             sigma.empty() ? Array{} : Array{errors.data(), NumberType::of<double>(), {curves, points}}, out);
  return {on.to_host(out.parameters), on.to_host(out.errors), on.to_host(out.chi2), on.to_host(out.converged)};
}

std::vector<double> fit_points(int count, double first, double last) {
  std::vector<double> x(count);
  for (int i = 0; i < count; ++i) x[i] = first + (last - first) * i / (count - 1);
  return x;
}

std::vector<std::pair<FitModel, std::vector<double>>> const planted_models{
    {FitModel::gaussian, {200, 1150, 45}},
    {FitModel::gaussian, {-200, 1400, 80}},
    {FitModel::line, {0.5, 20}},
    {FitModel::rising_s_curve, {20, 0.01, 1100, 30, 1000, 1}},
    {FitModel::falling_s_curve, {20, 0.01, 1300, 15, 1000, -1}}};

THRESHER_SUITE(BatchedFits);

TYPED_TEST(BatchedFits, ExactCurvesGiveTheirParametersWhateverIsLeftOut) {
  for (auto const& [model, p] : planted_models) {
    for (auto const& x : {fit_points(31, 900, 1500), fit_points(301, 1500, 900)}) {
      std::vector<double> y(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) y[i] = model_value(model, p, x[i]);
      std::vector<double> sigma(x.size(), 2);
      y[3] = NAN;
      y[5] = 1e6;
      sigma[5] = 0;
      HostFits const found = fits_of(*this, {model, x}, y, sigma);
      ASSERT_EQ(found.converged[0], 1);
      for (std::size_t k = 0; k < p.size(); ++k) EXPECT_NEAR(found.parameters[k], p[k], 1e-5 * std::abs(p[k]));
    }
  }
}

TYPED_TEST(BatchedFits, ErrorsAndChi2DescribeTheScatter) {
  constexpr std::size_t curves = 301;
  auto const x = fit_points(100, 900, 1500);
  std::mt19937_64 engine(1);
  std::normal_distribution<double> noise(0, 5);
  for (auto const& [model, p] : planted_models) {
    std::vector<double> y(curves * 100);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = model_value(model, p, x[i % 100]) + noise(engine);
    for (bool const weighted : {false, true}) {
      HostFits const found = fits_of(*this, {model, x}, y, std::vector<double>(weighted ? y.size() : 0, 5));
      ASSERT_EQ(found.converged, std::vector<std::uint8_t>(curves, 1));
      EXPECT_NEAR(std::reduce(found.chi2.begin(), found.chi2.end()) / curves / (weighted ? 1 : 25), 100 - p.size(), 3);
      for (std::size_t k = 0; k < p.size(); ++k) {
        double pulls = 0;
        for (std::size_t i = k; i < found.errors.size(); i += p.size())
          pulls += std::pow((found.parameters[i] - p[k]) / found.errors[i], 2);
        EXPECT_NEAR(std::sqrt(pulls / curves), 1, 0.15);
      }
    }
  }
}

TYPED_TEST(BatchedFits, CurvesThatDetermineNothingDoNotConverge) {
  auto const x = fit_points(20, 0, 19);
  std::vector<double> y(60);
  std::fill_n(y.begin() + 22, 38, NAN);
  y[20] = y[21] = 5;
  for (FitModel const model : {FitModel::gaussian, FitModel::rising_s_curve}) {
    HostFits const found = fits_of(*this, {model, x}, y);
    EXPECT_EQ(found.converged, std::vector<std::uint8_t>(3, 0));
    EXPECT_TRUE(std::ranges::all_of(found.errors, [](double error) { return std::isnan(error); }));
  }
  EXPECT_TRUE(fits_of(*this, {.x = x}, {}).chi2.empty());
  EXPECT_TRUE(throws([&] { fits_of(*this, {.x{1, 3, 2}}, y); }, {"rise or fall"}));
  EXPECT_TRUE(throws([&] { fits_of(*this, {.x{1, 2}}, y); }, {"2 points"}));
}

}  // namespace
}  // namespace thresher::tests
