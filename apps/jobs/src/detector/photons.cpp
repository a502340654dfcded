// This job fills a flat field or reads one back, and places each cluster's photon by it.

#include "detector/job.hpp"

#include <thresher/io/option_name.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {
namespace {

FlatField empty_flat(PhotonsOptions const& options) {
  FlatField flat{.kind = options.kind, .bins = options.eta_bins};
  if (options.eta_range) std::tie(flat.low, flat.high) = *options.eta_range;
  if (!options.interpolation.windows.empty()) flat.windows = options.interpolation.windows;
  return flat;
}

FlatField read_flat(io::InputName const& input) {
  auto const start = io::hdf5::Node::open(input);
  auto const group = start.is_group() ? start.try_child("flat").value_or(start) : start;
  if (!group.is_group() || !group.has_attribute("eta"))
    throw io::Error(start.where(), "has no flat field; name an output of thresher photons");
  io::SmallArray const counts = io::SmallArray::of(group.child("counts"));
  std::vector<double> const edges = io::SmallArray::of(group.child("eta_edges")).values;
  try {
    require(edges.size() > 2, "it has too few edges");
    FlatField flat{eta_named(group.text_attribute("eta")), std::ssize(edges) - 1, edges.front(), edges.back(),
                   io::SmallArray::of(group.child("energy_edges")).values};
    require(counts.shape == std::vector{flat.bins, flat.bins, std::ssize(flat.windows) - 1},
            "its counts do not fit its edges");
    for (double const count : counts.values) {
      require(count >= 0 && count <= 0x1p53 && count == std::trunc(count), "it has the count ", count);
      flat.counts.push_back(static_cast<std::int64_t>(count));
    }
    flat.check();
    require(edges == jagged::Bins::equal(flat.bins, flat.low, flat.high).edges(), "its bins of eta are not equal");
    return flat;
  } catch (std::invalid_argument const& fault) {
    throw io::Error(group.where(), fmt::format("is no flat field: {}", fault.what()));
  }
}

char const* name_of_eta(EtaKind kind) { return eta_names.at(static_cast<int>(kind)); }

FlatField flat_for(PhotonsOptions const& options) {
  if (options.flat.empty()) return empty_flat(options);
  FlatField flat = read_flat(io::InputName::parse(options.flat));
  if (options.common.given.contains("eta") && flat.kind != options.kind)
    throw io::Error(options.flat, fmt::format("is a flat field of {}, and not of {}", name_of_eta(flat.kind),
                                              name_of_eta(options.kind)));
  return flat;
}

/// This is the job of `thresher photons`.
class PhotonsJob : public DetectorJob {
 public:
  /// The flat field is read before the inputs are opened, as that may wait for a stream.
  PhotonsJob(PhotonsOptions const& options, Callbacks const& callbacks)
      : PhotonsJob(options, callbacks, flat_for(options)) {}

  PhotonsJob(PhotonsOptions const& options, Callbacks const& callbacks, FlatField start)
      : DetectorJob(options, options.only_flat ? DetectorInput::Need::clusters : DetectorInput::Need::placed_clusters,
                    callbacks),
        options_(options),
        placing_(options.interpolation) {
    placing_.flat = std::move(start);
    FlatField const& flat = placing_.flat;
    if (!options.flat.empty()) input.files.push_back(io::InputName::parse(options.flat).file);
    if (!options.only_flat) {
      placing_.rows = static_cast<int>(input.region.rows());
      placing_.cols = static_cast<int>(input.region.cols());
    }
    placing_.check();
    histogram_name_ = "eta_x";
    axis_ = jagged::Bins::equal(flat.bins, flat.low, flat.high);
  }

  void describe(ResultFile& file) const override {
    io::hdf5::Writer& writer = file.writer();
    writer.dataset("/flat/eta_edges", axis_.value().edges());
    writer.dataset("/flat/energy_edges", placing_.flat.windows);
    writer.attribute("/flat", "eta", name_of_eta(placing_.flat.kind));
    if (!options_.only_flat) describe_image(writer);
  }

 private:
  void describe_image(io::hdf5::Writer& writer) const {
    writer.dataset("/image/energy_edges", placing_.image_windows());
    writer.attribute("/image", "subpixels", std::int64_t{placing_.subpixels});
    writer.attribute("/image", "rosenblatt", std::int64_t{placing_.rosenblatt});
    writer.attribute("/image", "NX_class", "NXdata");
    writer.attribute("/image", "signal", "counts");
  }

  void compute(Pass const& pass, Emit const& emit) override {
    DetectorPass inputs(input, pass, emit, options_.flat.empty() && !options_.only_flat ? 2 : 1);
    Interpolation placing = placing_;
    FlatField& flat = placing.flat;
    if (options_.flat.empty()) {
      auto const histogram = inputs.make(flat);
      Totals totals = inputs.read({{histogram.get()}});
      Result const filled = inputs.result_of(*histogram);
      auto const counts = filled.columns.at("counts").values<std::int64_t>();
      flat.counts.assign(counts.begin(), counts.end());
      totals.add(filled.totals);
      if (options_.only_flat) emit({.totals = totals});
    }
    std::vector<std::int64_t> along_x(flat.bins + 2);
    for (std::int64_t i = 0; i < flat.size(); ++i) along_x[1 + i / (flat.size() / flat.bins)] += flat.counts[i];
    emit({{{"/flat/counts", Array::borrowing(flat.counts, {flat.bins, std::ssize(flat.windows) - 1})}},
          {.sums{{histogram_sum, along_x}}}});
    if (!options_.only_flat) place(inputs, placing, emit);
  }

  void place(DetectorPass& inputs, Interpolation const& placing, Emit const& emit) const {
    auto const stage = inputs.make(engine::PhotonRecipe{placing, options_.lists});
    auto const show = [&](ResultFile& file) {
      file.append("/image/counts", inputs.result_of(*stage).columns.at("counts"));
      describe_image(file.writer());
    };
    Totals totals = inputs.read({.stages{stage.get()}, .show = show}, [&](Result const& batch) {
      if (options_.lists) emit({with_prefix("/photons/", batch.columns)});
    });
    Result const image = inputs.result_of(*stage);
    totals.add(image.totals);
    std::int64_t const clusters = totals.count(totals.sums.contains("selected") ? "selected" : "clusters");
    std::int64_t const photons = clusters - totals.count("outside_flat") - totals.count("outside_image");
    totals.sums["photons"] = {photons};
    if (2 * photons < clusters)
      totals.notices.emplace_back("most clusters lie outside the ranges of eta or the windows of energy");
    emit({with_prefix("/image/", image.columns), totals});
  }

  PhotonsOptions const& options_;
  Interpolation placing_;
};

}  // namespace

void check_usage(PhotonsOptions const& options) {
  check_cluster_input(options);
  empty_flat(options).check();
  require(options.flat.empty() || !options.only_flat, "give either ", io::option_name("flat"), " or ",
          io::option_name("only_flat"));
  require(
      !io::frames::FrameStream::is_address(options.common.inputs.front()) || !options.flat.empty() || options.only_flat,
      "a stream can be read only once; give ", io::option_name("flat"), ", or make one with ",
      io::option_name("only_flat"));
}

DetectorReport run_job(PhotonsOptions const& options, Callbacks const& callbacks) {
  return run_as<PhotonsJob>(options, callbacks);
}

}  // namespace thresher::jobs
