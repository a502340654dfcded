#pragma once

// One file takes no more than a few GB/s, however many threads write to it. So a long dataset can be dealt out, in
// stripes, to several files that are written at once. The main file shows them as one virtual dataset.

#include <thresher/core/workers.hpp>
#include <thresher/io/hdf5/writer.hpp>

#include <deque>

namespace thresher::io::hdf5 {

/// Writes the part files of one output. Their names are new each time, and nothing refers to them until the main file
/// has its name, so the whole appears at once. The destructor removes them unless `keep` was called.
class PartFiles {
 public:
  /// Each row is an array of `type` with the shape `inner`.
  PartFiles(OutputFile const& main, int count, NumberType type, Writer::Inner inner);
  PartFiles(PartFiles const&) = delete;
  PartFiles& operator=(PartFiles const&) = delete;
  ~PartFiles();

  /// Lists the parts that belong to the output which now has the name `main`, unless a copy beside it needs them.
  static std::vector<std::filesystem::path> only_of(std::filesystem::path const& main);

  /// If the rows have an owner, this returns before they are written, and a later call reports any failure.
  void append(Array const& rows);
  /// Shows the rows since the last such call as the dataset `path` of the main file.
  void end_dataset(Writer& main, std::string const& path);
  /// Completes the parts under their temporary names, and notes in the main file what they will be called.
  void close(Writer& main);
  /// Gives the parts their names.
  void commit();
  void keep() { is_kept_ = true; }

 private:
  struct Part {
    explicit Part(std::filesystem::path const& path);

    OutputFile file;
    Handle hdf5;
  };

  void complete(Part& part) const;

  NumberType type_;
  Writer::Inner inner_;
  std::int64_t row_bytes_;
  std::int64_t stripe_rows_;
  std::int64_t token_;  // which makes the names new
  std::deque<Part> parts_;
  std::int64_t rounds_ = 0;  // of one stripe for each part, that earlier datasets have taken
  std::int64_t rows_ = 0;    // of this dataset
  bool is_kept_ = false;
  Workers workers_;
};

}  // namespace thresher::io::hdf5
