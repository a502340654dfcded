#pragma once

#include <thresher/io/output_file.hpp>

#include <cstddef>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace thresher::io {

/// Keeps records in a hidden file beside an output, for this process or another of the same build to read. The
/// destructor removes it.
class Spool {
 public:
  /// A record has fields of any length.
  using Record = std::span<std::span<std::byte const> const>;

  explicit Spool(std::filesystem::path const& output);

  /// Returns the place in the file at which the record's last field ends.
  std::int64_t add(Record record);
  /// Returns the file's path.
  std::filesystem::path close();

  /// Visits the records of the spool `name` beside `output`, in order. Their fields are aligned for any number.
  static void replay(std::filesystem::path const& output, std::string const& name,
                     std::function<void(std::span<std::vector<std::byte>>)> const& visit);

 private:
  void check();

  OutputFile place_;
  std::ofstream file_;
};

}  // namespace thresher::io
