#include "clusters/pedestal_file.hpp"
#include "clusters/resume.hpp"
#include "clusters/search.hpp"
#include "clusters/sinks.hpp"

#include <thresher/io/frames/clust_writer.hpp>
#include <thresher/io/hdf5/part_files.hpp>
#include <thresher/io/output_format.hpp>
#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {
namespace {

/// Tells a batch's clusters from the maps that end an input.
bool holds_clusters(Columns const& columns) { return columns.contains("sizes"); }

/// Writes aare's format, which has a place only for the clusters.
class ClustSink : public Sink {
 public:
  ClustSink(Output const& output, std::span<std::filesystem::path const> inputs, io::frames::Rectangle const& roi)
      : file_(output.path, io::OutputFormat::clust, output.overwrite, inputs), writer_(file_), roi_(roi) {
    if (std::max(roi_.x1, roi_.y1) > 1 << 16) throw io::Error(file_.path(), "cannot hold coordinates beyond 65535");
  }

  void take(Columns const& columns) override {
    if (!holds_clusters(columns)) return;
    // The format has no place for a region, so its coordinates are those of the whole frame.
    auto const shifted = [&](char const* name, std::int64_t corner) {
      auto const values = columns.at(name).values<std::uint16_t>();
      std::vector result(values.begin(), values.end());
      for (std::uint16_t& value : result) value += corner;
      return result;
    };
    auto const x = shifted("x", roi_.x0);
    auto const y = shifted("y", roi_.y0);
    Array const& data = columns.at("data");
    std::size_t const payload_bytes = x.empty() ? 0 : data.bytes() / x.size();
    auto const numbers = columns.at("frame_number").values<std::int64_t>();
    auto const sizes = columns.at("sizes").values<std::int64_t>();
    for (std::size_t f = 0, first = 0; f < sizes.size(); first += sizes[f++]) {
      writer_.frame(numbers[f], std::span(x).subspan(first, sizes[f]), std::span(y).subspan(first, sizes[f]), data.type,
                    data.values().subspan(first * payload_bytes, sizes[f] * payload_bytes));
    }
  }

  void finish(Totals const& /*totals*/) override { writer_.close(); }
  void commit() override { file_.commit(); }

 private:
  io::OutputFile file_;
  io::frames::ClustWriter writer_;
  io::frames::Rectangle roi_;
};

/// Writes HDF5, with a group for each input if there are several.
class Hdf5ClusterSink : public Sink {
 public:
  Hdf5ClusterSink(ClustersOptions const& options, ClusterSetup const& setup)
      : options_(options), setup_(setup), file_(options.output, name_of(options.execution.backend), setup.files) {
    if (options.split == 0) return;
    parts_ =
        std::make_unique<io::hdf5::PartFiles>(file_.output(), options.split, options.payload.value_or(NumberType{}),
                                              Array::Shape{setup.finder.size, setup.finder.size});
  }

  void take(Columns const& columns) override {
    std::string const group = group_of_input(input_, options_.inputs.size()) + '/';
    if (holds_clusters(columns)) {
      file_.append_offsets(group + "clusters/offsets", columns.at("sizes"));
      for (char const* const name : {"frame_number", "x", "y"})
        file_.append(group + "clusters/" + name, columns.at(name));
      parts_ ? parts_->append(columns.at("data")) : file_.append(group + "clusters/data", columns.at("data"));
      return;
    }
    if (parts_) parts_->end_dataset(file_.writer(), group + "clusters/data");
    file_.writer().finish_appending();
    for (auto const& [name, map] : columns) write_map(group + name, map);
    ++input_;
  }

  void finish(Totals const& totals) override {
    for (std::size_t input = 0; input < options_.inputs.size(); ++input) describe_input(input, totals);
    if (parts_) parts_->close(file_.writer());
    file_.close();
  }

  /// The parts of an output that this one replaces go with it.
  void commit() override {
    auto const replaced = io::hdf5::PartFiles::only_of(options_.output.path);
    if (parts_) parts_->commit();
    file_.commit();
    if (parts_) parts_->keep();
    std::error_code ignored;
    for (auto const& part : replaced) std::filesystem::remove(part, ignored);
  }

 private:
  void write_map(std::string const& path, Array const& map) {
    file_.writer().reserve(path, map.type, map.shape.front(), map.row_shape());
    with_type(map.type, [&]<class T>(T /*type*/) { file_.writer().write(path, 0, map.values<T>()); });
  }

  void describe_input(std::size_t input, Totals const& totals) {
    io::hdf5::Writer& writer = file_.writer();
    std::string const group = group_of_input(input, options_.inputs.size());
    AcquisitionResult const result = acquisition_in(totals, input);
    describe_pedestal(writer, group + "/pedestal", setup_.finder, pedestal_place_in(totals, input), setup_.roi);
    file_.histogram("spectrum", spectrum_of(options_), result.spectrum, group);

    std::string const top = group.empty() ? "/" : group;
    writer.attribute(top, "source", options_.inputs[input]);
    write_options(writer, group, options_, setup_);
    writer.attribute(top, "frames_searched", result.searched);
    writer.attribute(top, "frames_unwritten", result.unwritten + result.zero);
    writer.attribute(top, "frames_incomplete", result.incomplete);
    if (setup_.stream) writer.attribute(top, "frames_missed", result.missed);
    writer.attribute(top, "stuck_pixels", result.stuck_pixels);
    writer.finish_appending();
  }

  ClustersOptions const& options_;
  ClusterSetup const& setup_;
  ResultFile file_;
  std::unique_ptr<io::hdf5::PartFiles> parts_;
  std::size_t input_ = 0;
};

}  // namespace

bool writes_clust(ClustersOptions const& options) {
  return io::format_named_by(options.output.path) == io::OutputFormat::clust;
}

jagged::HistogramOptions spectrum_of(ClustersOptions const& options) {
  SpectrumBins const& spectrum = options.finder.spectrum;
  return {{jagged::Bins::equal(spectrum.bins, spectrum.low, spectrum.high)}};
}

std::unique_ptr<Sink> open_clust_sink(Output const& output, std::span<std::filesystem::path const> inputs,
                                      io::frames::Rectangle const& roi) {
  return std::make_unique<ClustSink>(output, inputs, roi);
}

std::unique_ptr<Sink> open_cluster_sink(ClustersOptions const& options, ClusterSetup const& setup) {
  if (writes_clust(options)) return open_clust_sink(options.output, setup.files, setup.roi);
  return std::make_unique<Hdf5ClusterSink>(options, setup);
}

}  // namespace thresher::jobs
