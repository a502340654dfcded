#include <thresher/jobs/result_file.hpp>
#include <thresher/version.hpp>

#include <utility>

namespace thresher::jobs {

ResultFile::ResultFile(Output const& output, std::string backend, std::span<std::filesystem::path const> inputs)
    : file_(output.path, output.overwrite, inputs),
      writer_(file_),
      command_line_(output.command_line),
      backend_(std::move(backend)) {}

void ResultFile::histogram(std::string const& name, detail::HistogramCounts const& counts, std::string const& root) {
  std::string const path = root + "/histograms/" + name;
  writer_.dataset(path + "/counts", counts.counts);
  writer_.dataset(path + "/edges", counts.edges);
  writer_.attribute(path, "underflow", counts.underflow);
  writer_.attribute(path, "overflow", counts.overflow);
  writer_.attribute(path, "nan", counts.nan);
  writer_.attribute(path, "NX_class", "NXdata");
  writer_.attribute(path, "signal", "counts");
  writer_.attribute(path, "axes", "edges");
  if (!root.empty() || std::exchange(has_histogram_, true)) return;
  writer_.attribute("/", "default", "histograms");
  writer_.attribute("/histograms", "NX_class", "NXentry");
  writer_.attribute("/histograms", "default", name);
}

std::filesystem::path const& ResultFile::close() {
  writer_.attribute("/", "thresher_format", format_version);
  writer_.attribute("/", "thresher_version", version);
  writer_.attribute("/", "command_line", command_line_);
  writer_.attribute("/", "backend", backend_);
  writer_.close();
  return file_.temporary();
}

}  // namespace thresher::jobs
