#pragma once

#include <thresher/io/output_format.hpp>

#include <filesystem>
#include <span>

namespace thresher::io {

/// Makes a file appear under its name only when it is whole. Until `commit` it is a hidden neighbour, which the
/// destructor removes.
class OutputFile {
 public:
  /// Throws if `path` is one of the `inputs`, cannot be created, exists and may not be overwritten, or is the name of
  /// another format.
  OutputFile(std::filesystem::path path, OutputFormat format, bool overwrite,
             std::span<std::filesystem::path const> inputs = {});
  OutputFile(OutputFile const&) = delete;
  OutputFile& operator=(OutputFile const&) = delete;
  ~OutputFile();

  std::filesystem::path const& path() const { return path_; }
  std::filesystem::path const& temporary() const { return temporary_; }

  /// Writes at any position, from any thread.
  void write(std::int64_t position, std::span<std::byte const> bytes) const;

  bool is_committed() const { return committed_; }
  /// Puts the contents on disk, and then gives them the name.
  void commit();

 private:
  void check_target() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // what `path_` leads to, if it is a link
  std::filesystem::path temporary_;
  bool overwrite_;
  int descriptor_ = -1;
  bool committed_ = false;
};

}  // namespace thresher::io
