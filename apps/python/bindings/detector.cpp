// This file binds the stages around the cluster finder, for arrays, and their jobs, for files.

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"
#include "bindings/keywords.hpp"
#include "bindings/reports.hpp"

#include <thresher/core/name_search.hpp>
#include <thresher/engine/frames.hpp>
#include <thresher/io/frames/gain_maps.hpp>
#include <thresher/options/detector.hpp>

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace thresher::python {
namespace {

using engine::Stage;
using Interval = std::pair<double, double>;

/// Returns each column as its bytes, its type's name and its shape. They must own their values on the host.
nb::dict host_columns(engine::Columns const& columns) {
  nb::dict all;
  for (auto const& [name, column] : columns) {
    all[name.c_str()] = nb::make_tuple(row_of(static_cast<std::uint8_t*>(column.data), column.bytes(), column.owner),
                                       column.type.name(), column.shape);
  }
  return all;
}

std::shared_ptr<Stage> stage_of(Where const& where, engine::StageRecipe const& recipe) {
  return call_for(where, [&] { return keep(engine::get(where.backend).frames().make_stage(where, recipe)); });
}

/// `make(name, dtype, shape)` lends an array for each column that the stage gives, and keeps it alive. If the call
/// `is_staged`, those arrays are on the host, and the device cannot reach them.
void take_batch(Stage& stage, Where const& where, engine::Columns batch, nb::callable const& make, bool is_staged) {
  // Python keeps these alive, and the kernel thread must not be the last to hold one.
  for (auto& [name, column] : batch) column.owner.reset();
  std::vector<std::pair<Array, Array>> downloads;
  auto const room = [&](std::string const& name, NumberType type, Array::Shape const& shape) {
    Array theirs{nullptr, type, shape};
    ask_caller([&] { theirs.data = nb::cast<Array const&>(make(name, type.name(), shape)).data; });
    if (!is_staged) return theirs;
    return downloads.emplace_back(engine::get(where.backend).allocate(where, type, shape), theirs).first;
  };
  call_for(where, [&] {
    // The device's arrays must end on this thread, even if the stage throws.
    std::shared_ptr<void> const release(nullptr, [&](void* /*none*/) { downloads.clear(); });
    stage.take(where, batch, Padding::stretches, room);
    for (auto const& [device, host] : downloads) engine::get(where.backend).download(where, device, host);
  });
}

nb::tuple stage_result(Stage& stage, Where const& where) {
  engine::Result const result = call_for(where, [&] { return stage.result(where); });
  return nb::make_tuple(host_columns(result.columns), result.totals.sums);
}

void bind_cluster_stages(nb::class_<Stage>& stage) {
  stage.def_static(
      "selector",
      [](Where const& where, std::optional<Interval> energy, std::optional<std::array<std::int64_t, 4>> region,
         Values<double> const& noise, double noise_factor, int reduce) {
        auto const cols = static_cast<std::int64_t>(noise.shape(noise.ndim() - 1));
        return stage_of(where, Selection{energy, region, vector_of(noise), cols, noise_factor, reduce});
      },
      nb::arg("where"), nb::arg("energy").none(), nb::arg("region").none(), nb::arg("noise"), nb::arg("noise_factor"),
      nb::arg("reduce"));
  stage.def_static("eta", [](Where const& where, std::string const& kind) { return stage_of(where, eta_named(kind)); });
  stage.def_static("flat", [](Where const& where, FlatField const& start) { return stage_of(where, start); });
  stage.def_static("interpolator", [](Where const& where, FlatField const& flat, bool rosenblatt, int rows, int cols,
                                      int subpixels, std::vector<double> const& windows, bool lists) {
    return stage_of(where, engine::PhotonRecipe{{flat, rosenblatt, rows, cols, subpixels, windows}, lists});
  });
  stage.def_static("spectra", [](Where const& where, int rows, int cols, std::int64_t bins, Interval range,
                                 double energy, double least_photons) {
    return stage_of(where,
                    engine::SpectraRecipe{{rows, cols, bins, range.first, range.second, energy, least_photons}, true});
  });
}

void bind_frame_stages(nb::class_<Stage>& stage) {
  stage.def_static("fitter",
                   [](Where const& where, FitModel model, Values<double> const& x, bool are_counts, bool near_peak) {
                     return stage_of(where, FitOptions{model, vector_of(x), are_counts, near_peak});
                   });
  stage.def_static("corrector",
                   [](Where const& where, int rows, int cols, Values<double> const& pedestal,
                      Values<double> const& gain, Values<std::int64_t> const& map, std::string const& mode) {
                     Correction correction{rows, cols, vector_of(pedestal), vector_of(gain), vector_of(map)};
                     if (!mode.empty()) correction.common_mode = CommonMode::parse(mode);
                     return stage_of(where, engine::CorrectionRecipe{std::move(correction)});
                   });
  stage.def_static("averager", [](Where const& where, int rows, int cols) {
    return stage_of(where, engine::PedestalRecipe{rows, cols});
  });
  stage.def_static("components",
                   [](Where const& where, int rows, int cols, Values<double> const& noise, double seed, double join) {
                     return stage_of(where, ComponentOptions{rows, cols, vector_of(noise), seed, join});
                   });
}

void bind_maps(nb::module_& module) {
  nb::class_<FlatField>(module, "FlatField")
      .def(
          "__init__",
          [](FlatField* self, std::string const& kind, std::int64_t bins, std::optional<Interval> range,
             std::vector<double> const& windows, Values<std::int64_t> const& counts) {
            FlatField flat{.kind = eta_named(kind), .bins = bins, .counts = vector_of(counts)};
            if (range) std::tie(flat.low, flat.high) = *range;
            if (!windows.empty()) flat.windows = windows;
            flat.check();
            new (self) FlatField(std::move(flat));
          },
          nb::arg("kind"), nb::arg("bins"), nb::arg("range").none(), nb::arg("windows"), nb::arg("counts"))
      .def_ro("low", &FlatField::low)
      .def_ro("high", &FlatField::high)
      .def_ro("windows", &FlatField::windows);
  module.def("pixel_map", [](std::string const& name) {
    PixelMap map = PixelMap::named(name).value_or(PixelMap{});
    require(map.rows > 0, "there is no pixel map '", name, "'; there are ",
            list_names(std::vector<std::string>(PixelMap::names.begin(), PixelMap::names.end())));
    return std::pair(row_of(std::move(map.places)), map.cols);
  });
  module.def("gain_maps", [](nb::dict const& keywords, bool high_gain) {
    return row_of(io::frames::read_gain_maps(keywords_of(keywords).at("modules"), high_gain));
  });
}

nb::dict run_detector_job(std::string const& name, nb::dict const& keywords) {
  auto const commands = options::detector_commands();
  auto const& command =
      commands.at(std::ranges::find(commands, name, &options::DetectorCommand::name) - commands.begin());
  options::parse_keywords(command.declare, keywords_of(keywords));
  command.common->output.command_line = "thresher " + name + ", from Python";
  Where const where{.backend = command.common->execution.backend, .is_cancelled = is_cancelled};
  auto const report = call_for(where, [&] { return command.run({.cancelled = is_cancelled}); });
  nb::dict fields = report_fields(report, where.backend);
  fields["figures"] = report.figures;
  return fields;
}

nb::dict read_stored_clusters(nb::dict const& keywords) {
  jobs::SelectOptions job;
  options::parse_keywords([&](CLI::App& app) { options::add_read_options(app, job); }, keywords_of(keywords));
  engine::Columns clusters;
  call_for({.backend = job.common.execution.backend, .is_cancelled = is_cancelled},
           [&] { jobs::read_clusters(job, clusters, {.cancelled = is_cancelled}); });
  return host_columns(clusters);
}

}  // namespace

void bind_detector(nb::module_& module) {
  nb::enum_<FitModel>(module, "FitModel")
      .value("gaussian", FitModel::gaussian)
      .value("line", FitModel::line)
      .value("rising_s_curve", FitModel::rising_s_curve)
      .value("falling_s_curve", FitModel::falling_s_curve);
  bind_maps(module);
  nb::class_<Stage> stage(module, "Stage");
  stage.def("take", take_batch).def("result", stage_result);
  bind_cluster_stages(stage);
  bind_frame_stages(stage);
  module.def("run_detector_job", run_detector_job);
  module.def("read_clusters", read_stored_clusters);
}

}  // namespace thresher::python
