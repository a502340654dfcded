// This binds the apodisation of masks, their coupling matrices, and decouplers with their bins and workspaces.

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "bindings/masks.hpp"

#include <thresher/engine/skies.hpp>
#include <thresher/jobs/sht/job.hpp>

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace thresher::python {
namespace {

using Spectra = Values<double> const&;

std::span<double const> span_of(Spectra values) { return {values.data(), values.size()}; }

template <class Work>
auto in_turn(Where const& where, Work const& work) {
  decltype(work()) result;
  call(where, [&] { engine::get(where.backend).skies().in_turn(where, [&] { result = work(); }); });
  return result;
}

std::shared_ptr<sht::Decoupler> make_decoupler(Where const& where, sht::Workspace const& workspace,
                                               std::vector<Array> const& masks, sht::Apodisation const& apodisation) {
  return keep(
      engine::get(where.backend).skies().make_decoupler(where, workspace, masks, {apodisation, stop_if_cancelled}));
}

auto measure(sht::Decoupler& decoupler, Where const& where, std::vector<Array> const& maps, bool removes_monopole,
             bool estimates_covariance) {
  std::vector<sht::Recipe::Input> skies;
  skies.reserve(maps.size());
  for (Array const& each : maps) skies.push_back({each});
  auto found = in_turn(where, [&] { return decoupler.measure(skies, {removes_monopole, estimates_covariance}); });
  return std::tuple{row_of(std::move(found.bandpowers)), row_of(std::move(found.pseudo)),
                    row_of(std::move(found.covariance))};
}

NumpyRow<double> covariance(sht::Decoupler& decoupler, Where const& where, Spectra first, Spectra second,
                            Spectra between) {
  return row_of(
      in_turn(where, [&] { return decoupler.covariance(span_of(first), span_of(second), span_of(between)); }));
}

NumpyRow<double> windows_of(sht::Workspace const& workspace, bool of_two_skies) {
  int const spectra = workspace.spectra(of_two_skies);
  std::size_t const size = std::int64_t{workspace.bins.count()} * spectra * workspace.degrees();
  std::vector<double> windows(spectra * size);
  for (int i = 0; i < spectra; ++i) workspace.windows(i, of_two_skies, std::span(windows).subspan(i * size, size));
  return row_of(std::move(windows));
}

void save(sht::Decoupler const& decoupler, Where const& where, std::filesystem::path const& path, bool overwrite,
          std::string const& coordinates) {
  call(where, [&] {
    Array const device = decoupler.masks();
    Array const masks = Array::owning(std::vector<double>(device.size()), device.row_shape());
    engine::get(where.backend).download(where, device, masks);
    jobs::save_workspace({decoupler.workspace(), masks, coordinates}, {path, overwrite, "thresher.sht.Workspace.save"},
                         where.backend);
  });
}

/// Returns the workspace, its masks one after the other, their pixels and their coordinates.
auto load(Where const& where, std::filesystem::path const& path) {
  auto stored = call_for(where, [&] { return io::sky::StoredWorkspace::read(io::InputName::parse(path)); });
  Array const& masks = stored.masks;
  return std::tuple{std::move(stored.workspace), row_of(static_cast<double*>(masks.data), masks.size(), masks.owner),
                    masks.shape.back(), stored.coordinates};
}

void bind_workspaces(nb::module_& module) {
  nb::class_<sht::Bins>(module, "Bins")
      .def("__init__",
           [](sht::Bins* self, std::vector<int> bin_of, Spectra weights, Spectra factors) {
             sht::Bins bins{std::move(bin_of), vector_of(weights), vector_of(factors)};
             bins.check();
             new (self) sht::Bins(std::move(bins));
           })
      .def_static("linear", &sht::Bins::linear)
      .def_static(
          "from_edges",
          [](std::int64_t lmax, std::vector<std::int64_t> const& edges) { return sht::Bins::from_edges(lmax, edges); })
      .def("of_dl", &sht::Bins::of_dl)
      .def("centres", &sht::Bins::centres)
      .def("shares", &sht::Bins::shares)
      .def_ro("bin_of", &sht::Bins::bin_of)
      .def_ro("weights", &sht::Bins::weights)
      .def_ro("factors", &sht::Bins::factors);
  nb::class_<sht::Observation> const observation(module, "Observation");
  module.def("observations_of", [](std::array<int, 4> masks, Spectra beam, Spectra second_beam) {
    return sht::observations_of(masks, vector_of(beam), vector_of(second_beam));
  });
  nb::class_<sht::Workspace>(module, "SkyWorkspace")
      .def(nb::init<sht::Fields, sht::Bins, std::array<sht::Observation, 2>, int, int, std::array<bool, 2>>())
      .def_ro("fields", &sht::Workspace::fields)
      .def_ro("bins", &sht::Workspace::bins)
      .def("names", [](sht::Workspace const& self,
                       bool of_two_skies) { return spectrum_names(self.fields, self.spectra(of_two_skies)); })
      .def("decouple",
           [](sht::Workspace const& self, Spectra pseudo) { return row_of(self.decouple(span_of(pseudo))); })
      .def("windows", windows_of);
  module.def("load_workspace", load);
}

}  // namespace

void bind_masks(nb::module_& module) {
  using Taper = sht::Apodisation::Taper;
  nb::enum_<Taper>(module, "Taper").value("C1", Taper::c1).value("C2", Taper::c2);
  nb::class_<sht::Apodisation>(module, "Apodisation").def(nb::init<double, Taper>());
  module.def("apodise", handed_over(skies_of, &engine::Skies::apodise));
  module.def("coupling_matrix", handed_over(skies_of, &engine::Skies::coupling_matrix));
  bind_workspaces(module);
  nb::class_<sht::Decoupler>(module, "Decoupler")
      .def_static("make", handed_over(make_decoupler))
      .def_prop_ro("workspace", &sht::Decoupler::workspace)
      .def("sky_fraction", &sht::Decoupler::sky_fraction)
      .def("measure", measure)
      .def("covariance", covariance)
      .def("save", save);
}

}  // namespace thresher::python
