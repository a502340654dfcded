#pragma once

#include <thresher/io/hdf5/writer.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/jobs/job.hpp>

#include <span>
#include <string>

namespace thresher::jobs {

inline constexpr std::int64_t format_version = 1;

/// Returns the group that holds the results of one of `count` inputs: the root, as "", if it is the only one.
inline std::string group_of_input(std::size_t input, std::size_t count) {
  return count == 1 ? "" : "/inputs/" + std::to_string(input);
}

/// Returns the name of the dataset that holds the edges of one of a histogram's axes.
std::string name_of_edges(std::size_t axis, std::size_t axes);

/// Writes an HDF5 file with the attributes and histograms that all commands store alike.
class ResultFile {
 public:
  ResultFile(Output const& output, std::string backend, std::span<std::filesystem::path const> inputs = {});

  io::OutputFile const& output() const { return file_; }
  io::hdf5::Writer& writer() { return writer_; }

  /// Continues the dataset at `path`, or starts it.
  void append(std::string const& path, Array const& values);
  /// Does the same for the offsets of lists, which start with 0, from the lists' sizes in int64.
  void append_offsets(std::string const& path, Array const& sizes);

  /// The first histogram is the one that NeXus viewers show on opening the file.
  void histogram(std::string const& name, jagged::HistogramOptions const& options,
                 jagged::HistogramValues const& values, std::string const& root = "");
  /// Adds the bins once more to the histogram at `path`, now with underflow and overflow on each axis.
  void flows(std::string const& path, jagged::HistogramOptions const& options, std::vector<jagged::Bin> const& bins);

  /// Completes the file under its temporary name.
  void close();
  /// Gives the closed file its name.
  void commit() { file_.commit(); }

 private:
  io::OutputFile file_;
  io::hdf5::Writer writer_;
  std::string command_line_;
  std::string backend_;
  std::map<std::string, std::int64_t> last_offsets_;
  bool has_histogram_ = false;
};

}  // namespace thresher::jobs
