#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "kernels/sky.hpp"

#include <thresher/io/sky/weights.hpp>
#include <thresher/sht/beam.hpp>
#include <thresher/sht/detail/covariance.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

namespace thresher::python {
namespace {

std::shared_ptr<SkyPlan> make_plan(Where const& where, sht::Grid const& grid, sht::Band band, bool polarised,
                                   Values<double> const& ring_weights, Values<double> const& pixel_weights) {
  SkyPlan::Options const options{band, polarised, vector_of(ring_weights), vector_of(pixel_weights)};
  return call_for(where, [&] { return SkyPlan::make(where, grid, options); });
}

NumpyRow<double> read_weights(Where const& where, std::filesystem::path const& file, bool of_pixels, int nside) {
  auto const kind = of_pixels ? io::sky::Weights::pixel : io::sky::Weights::ring;
  return row_of(call_for(where, [&] { return io::sky::read_weights({file, ""}, kind, nside); }));
}

}  // namespace

void bind_sht(nb::module_& module) {
  nb::enum_<sht::Fields>(module, "Fields")
      .value("scalar", sht::Fields::scalar)
      .value("qu", sht::Fields::qu)
      .value("tqu", sht::Fields::tqu);
  nb::class_<sht::Band>(module, "Band")
      .def(nb::init<int, int>())
      .def_ro("lmax", &sht::Band::lmax)
      .def_ro("mmax", &sht::Band::mmax)
      .def_prop_ro("size", &sht::Band::size)
      .def_ro_static("max_degree", &sht::Band::max_degree);
  nb::class_<sht::Grid>(module, "Grid")
      .def_static("healpix", &sht::Grid::healpix)
      .def_static("gauss_legendre", &sht::Grid::gauss_legendre)
      .def_prop_ro("pixels", &sht::Grid::pixels);
  nb::class_<sht::Fit>(module, "Fit")
      .def_ro("residual", &sht::Fit::residual)
      .def_ro("iterations", &sht::Fit::iterations)
      .def_ro("converged", &sht::Fit::converged);
  nb::class_<SkyPlan>(module, "SkyPlan")
      .def_static("make", make_plan)
      .def("synthesis", handed_over(&SkyPlan::synthesis))
      .def("adjoint", handed_over(&SkyPlan::adjoint))
      .def("iterate", handed_over(&SkyPlan::iterate))
      .def("least_squares", handed_over(&SkyPlan::least_squares))
      .def("is_finite", handed_over(&SkyPlan::is_finite));
  module.def("spectra", handed_over(spectra));
  module.def("filter", handed_over(filter));
  module.def("draw", handed_over(draw));
  module.def("reorder", handed_over(reorder));
  module.def("mark_unseen", handed_over(mark_unseen));
  module.def("check_covariance", [](Values<double> const& power, std::size_t degrees, char const* hint) {
    detail::check_covariance(vector_of(power), degrees, hint);
  });
  module.def("read_weights", read_weights);
  module.def("gaussian_beam",
             [](double fwhm, int lmax, sht::Fields fields) { return row_of(sht::gaussian_beam(fwhm, lmax, fields)); });
}

}  // namespace thresher::python
