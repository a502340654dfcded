#include <thresher/jobs/result_file.hpp>
#include <thresher/version.hpp>

#include <algorithm>
#include <utility>

namespace thresher::jobs {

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
  bool const is_flat = options.axes.size() == 1;
  auto const write = [&](char const* dataset, auto member) {
    std::vector<std::decay_t<decltype(Bin().*member)>> all(values.bins.size());
    std::ranges::transform(values.bins, all.begin(), member);
    writer_.dataset(path + dataset, all,
                    is_flat ? io::hdf5::Writer::Inner{} : io::hdf5::Writer::Inner{options.axes.back().size()});
  };
  write(options.weighted ? "/entries" : "/counts", &Bin::entries);
  if (options.weighted) {
    write("/counts", &Bin::weight);
    write("/variances", &Bin::variance);
  }
  for (auto const& [attribute, bin] :
       {std::pair{"underflow", values.underflow}, {"overflow", values.overflow}, {"nan", values.nan}}) {
    options.weighted ? writer_.attribute(path, attribute, bin.weight) : writer_.attribute(path, attribute, bin.entries);
    if (options.weighted) writer_.attribute(path, (attribute + std::string("_variance")).c_str(), bin.variance);
  }
  std::vector<std::string> const axes =
      is_flat ? std::vector<std::string>{"edges"} : std::vector<std::string>{"x_edges", "y_edges"};
  for (std::size_t a = 0; a < axes.size(); ++a) writer_.dataset(path + '/' + axes[a], options.axes[a].edges());
  is_flat ? writer_.attribute(path, "axes", axes.front()) : writer_.texts_attribute(path, "axes", axes);

  writer_.attribute(path, "NX_class", "NXdata");
  writer_.attribute(path, "signal", "counts");
  if (!root.empty() || std::exchange(has_histogram_, true)) return;
  writer_.attribute("/", "default", "histograms");
  writer_.attribute("/histograms", "NX_class", "NXentry");
  writer_.attribute("/histograms", "default", name);
}

void ResultFile::close() {
  writer_.attribute("/", "thresher_format", format_version);
  writer_.attribute("/", "thresher_version", version);
  writer_.attribute("/", "command_line", command_line_);
  writer_.attribute("/", "backend", backend_);
  writer_.close();
}

}  // namespace thresher::jobs
