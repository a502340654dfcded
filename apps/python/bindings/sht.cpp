// This binds the sky's recipes, for arrays, and its job, for files.

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "bindings/keywords.hpp"
#include "bindings/masks.hpp"
#include "bindings/reports.hpp"

#include <thresher/engine/skies.hpp>
#include <thresher/io/sky/weights.hpp>
#include <thresher/options/sht.hpp>
#include <thresher/sht/beam.hpp>
#include <thresher/sht/covariance.hpp>
#include <thresher/sht/healpix.hpp>

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace thresher::python {
namespace {

void make_setup(sht::Setup* self, sht::Band band, std::optional<sht::Grid> grid, bool polarised,
                std::optional<Values<double>> const& ring_weights, std::optional<Values<double>> const& pixel_weights,
                std::int64_t spin, std::int64_t batch) {
  auto const copy = [](auto const& weights) { return weights ? vector_of(*weights) : std::vector<double>(); };
  require(spin == static_cast<int>(spin), "spin is ", spin);
  require(batch == static_cast<int>(batch), "batch is ", batch);
  new (self) sht::Setup{band,
                        std::move(grid),
                        polarised,
                        copy(ring_weights),
                        copy(pixel_weights),
                        stop_if_cancelled,
                        static_cast<int>(spin),
                        static_cast<int>(batch)};
}

/// With `trusts_pixels` the maps are taken as they are, without a look or a wait.
void make_recipe(sht::Recipe* self, std::vector<Array> alm, sht::Fields fields, std::vector<Array> const& maps,
                 bool nested, bool trusts_pixels, std::optional<Array> mask, sht::Method method, int iterations,
                 double tolerance, std::optional<Array> power, bool draws_low_degrees, std::optional<Array> mixing,
                 std::uint64_t seed, std::optional<Array> filter, std::optional<sht::EulerAngles> rotation,
                 std::optional<Array> spectra, std::optional<Array> output, bool reverses_analysis,
                 bool checks_output) {
  new (self) sht::Recipe{.fields = fields,
                         .alm = std::move(alm),
                         .mask = std::move(mask),
                         .method = method,
                         .iterations = iterations,
                         .least_squares = {tolerance, iterations},
                         .power = std::move(power),
                         .draws_low_degrees = draws_low_degrees,
                         .mixing = std::move(mixing),
                         .seed = seed,
                         .filter = std::move(filter),
                         .rotation = rotation,
                         .spectra = std::move(spectra),
                         .output = std::move(output),
                         .reverses_analysis = reverses_analysis,
                         .checks_output = checks_output};
  auto const odd_pixels = trusts_pixels ? std::optional(sht::OddPixels{}) : std::nullopt;
  for (Array const& each : maps) self->inputs.push_back({each, {.nested = nested}, odd_pixels});
}

sht::Grid car_grid(std::int64_t rows, std::int64_t columns, std::map<std::string, std::string> texts,
                   std::map<std::string, double> const& numbers) {
  auto const number = [&](std::string const& name) {
    return numbers.contains(name) ? std::optional(numbers.at(name)) : std::nullopt;
  };
  return sht::Grid::car(
      sht::CarGeometry::of_header(rows, columns, {[&](std::string const& name) { return texts[name]; }, number}));
}

Array::Shape map_shape(sht::Setup const& setup) {
  auto const& car = setup.grid.value().geometry();
  return car ? Array::Shape{car->latitude.length, car->longitude.length} : Array::Shape{setup.grid.value().pixels()};
}

std::shared_ptr<sht::RecipeRunner> make_sky_runner(Where const& where, sht::Setup const& setup) {
  return keep(engine::get(where.backend).skies().make_runner(where, setup));
}

std::vector<sht::Fit> run_on(Where const& where, sht::RecipeRunner& runner, sht::Recipe const& recipe) {
  return engine::get(where.backend).skies().run(where, runner, recipe);
}

/// Runs a recipe with a runner of its own, whose memory is free again when this returns.
void run_recipe(Where const& where, sht::Setup const& setup, sht::Recipe const& recipe) {
  run_on(where, *engine::get(where.backend).skies().make_runner(where, setup), recipe);
}

NumpyRow<double> read_weights(Where const& where, std::filesystem::path const& file, bool of_pixels, int nside) {
  auto const kind = of_pixels ? io::sky::Weights::pixel : io::sky::Weights::ring;
  return row_of(call_for(where, [&] { return io::sky::read_weights({file, ""}, kind, nside); }));
}

/// Returns the fields of `thresher.sht.Summary`. Texts are bytes, since they quote file names and contents.
nb::dict run_sky_job(std::string const& operation, nb::dict const& keywords, std::string const& command_line) {
  auto const named = std::ranges::find(options::sky_operations, operation, &options::NamedSkyOperation::name);
  require(named != options::sky_operations.end(), "the operation is '", operation,
          "', but must be map2alm, alm2map, anafast, decouple, smooth, rotate or synfast");
  jobs::ShtOptions given{.operation = named->operation, .output{.path{}, .command_line = command_line}};
  options::parse_keywords([&](CLI::App& app) { options::add_sht_options(app, given); }, keywords_of(keywords));
  jobs::ShtResult const result =
      call_for({given.execution.backend}, [&] { return jobs::run_sht(given, {.cancelled = is_cancelled}); });

  nb::list inputs;
  for (auto const& [fits, fractions] : result.skies) inputs.append(nb::make_tuple(fits, fractions));
  nb::dict summary;
  summary["nside"] = result.nside;
  summary["lmax"] = result.band.lmax;
  summary["mmax"] = result.band.mmax;
  summary["components"] = result.components;
  summary["inputs"] = inputs;
  summary["spectrum"] = row_of(result.spectrum);
  summary["ell"] = row_of(result.bins.centres());
  summary["notices"] = notices_of(result.notices);
  summary["seconds"] = result.seconds;
  summary["timings"] = timings_of(result.timings);
  auto const found = result.verification;
  summary["verified"] =
      found ? nb::make_tuple(found->whole, found->whole_bound, found->sampled, found->sampled_bound) : nb::tuple();
  return summary;
}

void bind_recipes(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<sht::Method>(module, "Method")
      .value("iterate", sht::Method::iterate)
      .value("least_squares", sht::Method::least_squares)
      .value("adjoint", sht::Method::adjoint);
  nb::class_<sht::Setup>(module, "SkySetup")
      .def("__init__", make_setup, "band"_a, "grid"_a = nb::none(), "polarised"_a = false,
           "ring_weights"_a = nb::none(), "pixel_weights"_a = nb::none(), "spin"_a = 2, "batch"_a = 1)
      .def_ro("band", &sht::Setup::band)
      .def_prop_ro("map_shape", map_shape);
  nb::class_<sht::Recipe>(module, "Recipe")
      .def("__init__", make_recipe, "alm"_a, "fields"_a = sht::Fields::scalar, "maps"_a = nb::tuple(),
           "nested"_a = false, "trusts_pixels"_a = false, "mask"_a = nb::none(), "method"_a = sht::Method::iterate,
           "iterations"_a = 0, "tolerance"_a = 0.0, "power"_a = nb::none(), "draws_low_degrees"_a = false,
           "mixing"_a = nb::none(), "seed"_a = 0, "filter"_a = nb::none(), "rotation"_a = nb::none(),
           "spectra"_a = nb::none(), "output"_a = nb::none(), "reverses_analysis"_a = false, "checks_output"_a = true);
  nb::class_<sht::RecipeRunner>(module, "SkyRunner").def_static("make", handed_over(make_sky_runner));
  module.def("runner_bytes", handed_over(skies_of, &engine::Skies::runner_bytes));
  module.def("memory_bytes", handed_over(skies_of, &engine::Skies::memory_bytes));
  module.def("run_on", handed_over(run_on));
  module.def("run_recipe", handed_over(run_recipe));
}

}  // namespace

void bind_sht(nb::module_& module) {
  nb::enum_<sht::Fields>(module, "Fields")
      .value("scalar", sht::Fields::scalar)
      .value("qu", sht::Fields::qu)
      .value("tqu", sht::Fields::tqu);
  nb::class_<sht::Band>(module, "Band")
      .def_static("checked", &sht::Band::checked)
      .def_ro("lmax", &sht::Band::lmax)
      .def_ro("mmax", &sht::Band::mmax)
      .def_prop_ro("size", &sht::Band::size);
  nb::class_<sht::Grid>(module, "Grid")
      .def_static("healpix", &sht::Grid::healpix)
      .def_static("gauss_legendre", &sht::Grid::gauss_legendre)
      .def_static("car", car_grid)
      .def("pixels_near_equator", &sht::Grid::pixels_near_equator)
      .def_prop_ro("usual_lmax", &sht::Grid::usual_lmax);
  nb::class_<sht::EulerAngles>(module, "EulerAngles")
      .def(nb::init<double, double, double>())
      .def_static("of", &sht::EulerAngles::of)
      .def_static("between", &sht::EulerAngles::between);
  nb::class_<sht::Fit>(module, "Fit")
      .def_ro("residual", &sht::Fit::residual)
      .def_ro("iterations", &sht::Fit::iterations)
      .def_ro("converged", &sht::Fit::converged);
  bind_recipes(module);
  bind_masks(module);
  module.attr("unseen") = sht::unseen;
  module.def("nside_of", sht::nside_of);
  module.def("check_covariance", [](Values<double> const& power, std::size_t degrees, char const* hint) {
    sht::check_covariance(vector_of(power), degrees, hint);
  });
  module.def("mixing_of", [](Values<double> const& power, std::size_t fields, char const* hint) {
    return row_of(sht::mixing_of(vector_of(power), fields, hint));
  });
  module.def("read_weights", read_weights);
  module.def("gaussian_beam",
             [](double fwhm, int lmax, sht::Fields fields) { return row_of(sht::gaussian_beam(fwhm, lmax, fields)); });
  module.def("run_sky_job", run_sky_job);
}

}  // namespace thresher::python
