#include <thresher/jobs/result_file.hpp>
#include <thresher/version.hpp>

#include <algorithm>
#include <utility>

namespace thresher::jobs {
namespace {

/// Each axis has `margin` more bins than its edges give.
template <class T>
void write_member(io::hdf5::Writer& writer, std::string const& path, jagged::HistogramOptions const& options,
                  std::vector<jagged::Bin> const& bins, int margin, T jagged::Bin::* member) {
  std::vector<T> all(bins.size());
  std::ranges::transform(bins, all.begin(), member);
  io::hdf5::Writer::Inner inner;
  for (jagged::Bins const& axis : std::span(options.axes).subspan(1)) inner.push_back(axis.size() + margin);
  writer.dataset(path, all, inner);
}

void write_bins(io::hdf5::Writer& writer, std::string const& path, std::string const& ending,
                jagged::HistogramOptions const& options, std::vector<jagged::Bin> const& bins, int margin) {
  using jagged::Bin;
  if (!options.weighted) return write_member(writer, path + "/counts" + ending, options, bins, margin, &Bin::entries);
  write_member(writer, path + "/counts" + ending, options, bins, margin, &Bin::weight);
  write_member(writer, path + "/variances" + ending, options, bins, margin, &Bin::variance);
}

}  // namespace

std::string name_of_edges(std::size_t axis, std::size_t axes) {
  return axes == 1 ? "edges" : axes == 2 ? (axis == 0 ? "x_edges" : "y_edges") : "edges_" + std::to_string(axis);
}

ResultFile::ResultFile(Output const& output, std::string backend, std::span<std::filesystem::path const> inputs)
    : file_(output.path, io::OutputFormat::hdf5, output.overwrite, inputs),
      writer_(file_),
      command_line_(output.command_line),
      backend_(std::move(backend)) {}

void ResultFile::append(std::string const& path, Array const& values) {
  writer_.append_bytes(path, values.type, values.values(), values.row_shape());
}

void ResultFile::append_offsets(std::string const& path, Array const& sizes) {
  auto const [last, is_new] = last_offsets_.try_emplace(path, 0);
  std::vector<std::int64_t> offsets(is_new ? 1 : 0);
  for (std::int64_t const size : sizes.values<std::int64_t>()) offsets.push_back(last->second += size);
  append(path, Array::borrowing(offsets));
}

void ResultFile::histogram(std::string const& name, jagged::HistogramOptions const& options,
                           jagged::HistogramValues const& values, std::string const& root) {
  using jagged::Bin;
  std::string const path = root + "/histograms/" + name;
  write_bins(writer_, path, "", options, values.bins, 0);
  if (options.weighted) write_member(writer_, path + "/entries", options, values.bins, 0, &Bin::entries);
  for (auto const& [attribute, bin] :
       {std::pair{"underflow", values.underflow}, {"overflow", values.overflow}, {"nan", values.nan}}) {
    options.weighted ? writer_.attribute(path, attribute, bin.weight) : writer_.attribute(path, attribute, bin.entries);
    if (options.weighted) writer_.attribute(path, (attribute + std::string("_variance")).c_str(), bin.variance);
  }
  std::vector<std::string> axes;
  for (jagged::Bins const& axis : options.axes)
    writer_.dataset(path + '/' + axes.emplace_back(name_of_edges(axes.size(), options.axes.size())), axis.edges());
  axes.size() == 1 ? writer_.attribute(path, "axes", axes.front()) : writer_.texts_attribute(path, "axes", axes);

  writer_.attribute(path, "NX_class", "NXdata");
  writer_.attribute(path, "signal", "counts");
  if (!root.empty() || std::exchange(has_histogram_, true)) return;
  writer_.attribute("/", "default", "histograms");
  writer_.attribute("/histograms", "NX_class", "NXentry");
  writer_.attribute("/histograms", "default", name);
}

void ResultFile::flows(std::string const& path, jagged::HistogramOptions const& options,
                       std::vector<jagged::Bin> const& bins) {
  write_bins(writer_, path, "_with_flow", options, bins, 2);
}

void ResultFile::close() {
  writer_.attribute("/", "thresher_format", format_version);
  writer_.attribute("/", "thresher_version", version);
  writer_.attribute("/", "command_line", command_line_);
  writer_.attribute("/", "backend", backend_);
  writer_.close();
}

}  // namespace thresher::jobs
