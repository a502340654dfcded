#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "kernels/finder.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/shared_ptr.h>

namespace thresher::python {
namespace {

using detail::PayloadType;

template <class Class, class T>
void def_values(nb::class_<Class>& bound, char const* name, std::vector<T> Class::* member) {
  bound.def_prop_rw(
      name, [member](Class const& self) { return row_of(self.*member); },
      [member](Class& self, Values<T> const& values) { self.*member = vector_of(values); }, nb::rv_policy::automatic);
}

void bind_options(nb::module_& module) {
  nb::class_<ClusterOptions> options(module, "ClusterOptions");
  options.def(nb::init<>())
      .def_rw("rows", &ClusterOptions::rows)
      .def_rw("cols", &ClusterOptions::cols)
      .def_rw("size", &ClusterOptions::size)
      .def_rw("sigma", &ClusterOptions::sigma)
      .def_rw("pedestal_frames", &ClusterOptions::pedestal_frames)
      .def_rw("pedestal_interval", &ClusterOptions::pedestal_interval)
      .def_rw("fixed_noise", &ClusterOptions::fixed_noise)
      .def("use_float32", [](ClusterOptions& self) { self.state = Precision::float32; })
      .def("set_spectrum",
           [](ClusterOptions& self, std::int64_t bins, double low, double high) { self.spectrum = {bins, low, high}; })
      .def("set_gain_stages", [](ClusterOptions& self, Values<double> const& pedestal, Values<double> const& gain) {
        self.gain_stages = {vector_of(pedestal), vector_of(gain)};
      });
  def_values(options, "mask", &ClusterOptions::mask);
  def_values(options, "gain", &ClusterOptions::gain);
  def_values(options, "pixel_map", &ClusterOptions::pixel_map);
}

void bind_state(nb::module_& module) {
  nb::class_<Pedestal> pedestal(module, "Pedestal");
  pedestal.def(nb::init<int, int, int, int, int>())
      .def_ro("frames", &Pedestal::frames)
      .def_ro("interval", &Pedestal::interval)
      .def_ro("place", &Pedestal::place)
      .def("mean", [](Pedestal const& self) { return row_of(self.mean()); })
      .def("noise", [](Pedestal const& self) { return row_of(self.noise()); });
  def_values(pedestal, "origin", &Pedestal::origin);
  def_values(pedestal, "sum", &Pedestal::sum);
  def_values(pedestal, "squares", &Pedestal::squares);
  def_values(pedestal, "held_mean", &Pedestal::held_mean);
  def_values(pedestal, "held_variance", &Pedestal::held_variance);

  nb::class_<Spectrum> spectrum(module, "Spectrum");
  spectrum.def_ro("underflow", &Spectrum::underflow).def_ro("overflow", &Spectrum::overflow);
  def_values(spectrum, "edges", &Spectrum::edges);
  def_values(spectrum, "counts", &Spectrum::counts);
}

/// What returns a vector, as what returns NumPy's array.
auto as_row(std::vector<std::int64_t> (Finder::*method)(Where const&)) {
  return [method](Finder& self, Where const& where) { return row_of(handed_over(method)(self, where)); };
}

nb::list stream(Finder& finder, Where const& where, Array const& frames, bool are_darks) {
  nb::list arrays;
  for (Array const& array : handed_over (&Finder::stream)(finder, where, frames, are_darks))
    arrays.append(row_of(static_cast<std::uint8_t*>(array.data), array.bytes(), array.owner));
  return arrays;
}

}  // namespace

void bind_clusters(nb::module_& module) {
  bind_options(module);
  bind_state(module);
  nb::enum_<PayloadType>(module, "Payload")
      .value("int32", PayloadType::int32)
      .value("int16", PayloadType::int16)
      .value("float32", PayloadType::float32);
  nb::class_<Finder>(module, "Finder")
      .def_static("make", handed_over(&Finder::make))
      .def("stream", stream)
      .def("add_darks", handed_over(&Finder::add_darks))
      .def("search", handed_over(&Finder::search))
      .def("fetch", handed_over(&Finder::fetch))
      .def_prop_ro("batch_frames", &Finder::batch_frames)
      .def("pedestal", handed_over(&Finder::pedestal))
      .def("restore", handed_over(&Finder::restore))
      .def("spectrum", handed_over(&Finder::spectrum))
      .def("hit_map", as_row(&Finder::hit_map))
      .def("frames_since_quiet", as_row(&Finder::frames_since_quiet));
}

}  // namespace thresher::python
