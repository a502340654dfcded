// This file binds the cluster finder, for arrays, and its job, for files.

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "bindings/keywords.hpp"
#include "bindings/reports.hpp"

#include <thresher/jobs/clusters/arrays.hpp>
#include <thresher/options/clusters.hpp>

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace thresher::python {
namespace {

using engine::Finder;

/// Binds a vector as a NumPy array, which is copied in both directions.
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
      .def(
          "set_spectrum",
          [](ClusterOptions& self, std::int64_t bins, std::optional<std::pair<double, double>> const& range) {
            self.spectrum = {.bins = bins};
            if (!self.gain.empty() || !self.gain_stages.gain.empty()) self.spectrum.high = SpectrumBins::high_in_kev;
            if (range) std::tie(self.spectrum.low, self.spectrum.high) = *range;
          },
          nb::arg("bins"), nb::arg("range").none())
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

/// Wraps a method that returns a vector, so that it returns NumPy's array.
auto as_row(std::vector<std::int64_t> (Finder::*method)(Where const&)) {
  return [method](Finder& self, Where const& where) { return row_of(handed_over(method)(self, where)); };
}

std::shared_ptr<Finder> make_finder(Where const& where, ClusterOptions const& options, std::string const& payload) {
  auto const type = NumberType::named(payload);
  require(type == NumberType::of<std::int32_t>() || type == NumberType::of<std::int16_t>() ||
              type == NumberType::of<float>(),
          "dtype is ", payload, ", but must be int32, int16 or float32");
  return keep(engine::get(where.backend).frames().make_finder(where, options, {type}));
}

constexpr char const* darks_name = "the stack of darks";
constexpr char const* frames_name = "the stack of frames";

// The next functions take a stack, or a part of one that follows `before` frames, and also return the notices.

std::vector<std::string> add_host_darks(Finder& finder, Where const& where, Array const& darks) {
  jobs::ArrayFeed const array(where, darks, darks_name);
  call_for(where, [&] { finder.add_darks(where, array.feed, [](engine::Result const& /*batch*/) {}); });
  return array.notices;
}

std::vector<std::string> add_device_darks(Finder& finder, Where const& where, Array const& darks, std::int64_t before) {
  jobs::ArrayFeed const array(where, darks, darks_name, before);
  call_for(where, [&] { finder.add_device_darks(where, array.feed); });
  return array.notices;
}

/// Returns the bytes of the offsets, x, y and data.
auto find_on_host(Finder& finder, Where const& where, Array const& frames) {
  jobs::ArrayFeed const array(where, frames, frames_name);
  auto const found = call_for(where, [&] { return jobs::find_clusters_in(finder, where, array.feed); });
  std::vector<NumpyRow<std::uint8_t>> columns;
  for (char const* const name : {"offsets", "x", "y", "data"}) {
    Array const& column = found.at(name);
    columns.push_back(row_of(static_cast<std::uint8_t*>(column.data), column.bytes(), column.owner));
  }
  return std::pair(std::move(columns), array.notices);
}

/// Returns the number of clusters.
auto search_on_device(Finder& finder, Where const& where, Array const& frames, std::int64_t before) {
  jobs::ArrayFeed const array(where, frames, frames_name, before);
  return std::pair(call_for(where, [&] { return finder.search_on_device(where, array.feed); }), array.notices);
}

/// Returns the fields of the package's Acquisition, less its name.
nb::dict fields_of(jobs::AcquisitionResult const& own, jagged::Bins const& bins) {
  Spectrum spectrum{bins.edges(), {}, own.spectrum.underflow.entries, own.spectrum.overflow.entries};
  std::ranges::transform(own.spectrum.bins, std::back_inserter(spectrum.counts), &jagged::Bin::entries);
  nb::dict fields;
  fields["frames_searched"] = own.searched;
  fields["frames_unwritten"] = own.unwritten + own.zero;
  fields["frames_incomplete"] = own.incomplete;
  fields["frames_missed"] = own.missed;
  fields["clusters"] = own.clusters;
  fields["stuck_pixels"] = own.stuck_pixels;
  fields["spectrum"] = std::move(spectrum);
  return fields;
}

/// Runs the command's job. Returns the fields of the package's Result, with its texts as bytes.
nb::dict run_clusters(nb::dict const& keywords) {
  jobs::ClustersOptions job;
  options::parse_keywords([&](CLI::App& app) { options::add_clusters_options(app, job); }, keywords_of(keywords));
  job.output.command_line = "thresher.clusters.run";
  Where const where{.backend = job.execution.backend, .is_cancelled = is_cancelled};
  auto const result = call_for(where, [&] { return jobs::run_clusters(job, {.cancelled = is_cancelled}); });

  nb::list acquisitions;
  for (auto const& own : result.acquisitions) acquisitions.append(fields_of(own, result.spectrum.axes.front()));
  nb::dict fields = report_fields(result, where.backend);
  fields["acquisitions"] = acquisitions;
  fields["bytes_read"] = result.frame_bytes;
  return fields;
}

}  // namespace

void bind_clusters(nb::module_& module) {
  bind_options(module);
  bind_state(module);
  module.def("run_clusters", run_clusters);
  nb::class_<Finder>(module, "Finder")
      .def_static("make", handed_over(make_finder))
      .def("add_darks", add_host_darks)
      .def("find", find_on_host)
      .def_prop_ro("device_batch", &Finder::device_batch)
      .def("add_device_darks", add_device_darks)
      .def("search_on_device", search_on_device)
      .def("copy_found", handed_over(&Finder::copy_found))
      .def("pedestal", handed_over(&Finder::pedestal))
      .def("restore", handed_over(&Finder::restore))
      .def("spectrum", handed_over(&Finder::spectrum))
      .def("hit_map", as_row(&Finder::hit_map))
      .def("frames_since_quiet", as_row(&Finder::frames_since_quiet));
}

}  // namespace thresher::python
