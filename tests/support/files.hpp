#pragma once

#include <thresher/io/hdf5/column.hpp>

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace thresher::tests {

/// The reference data, which CTest names in the environment.
inline std::filesystem::path data_dir() {
  char const* const named = std::getenv("THRESHER_DATA_DIR");
  return named == nullptr ? "../shared/data" : named;
}

class ScratchDir {
 public:
  ScratchDir() {
    std::string pattern = std::filesystem::temp_directory_path() / "thresher-test-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw io::Error(pattern, io::errno_text());
    path_ = pattern;
  }
  ScratchDir(ScratchDir const&) = delete;
  ScratchDir& operator=(ScratchDir const&) = delete;
  ~ScratchDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path operator/(std::string const& name) const { return path_ / name; }
  auto entries() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_;
};

template <class T>
std::vector<T> read_all(std::filesystem::path const& file, std::string const& dataset) {
  io::hdf5::Column const column(io::hdf5::Node::open({file, dataset}));
  std::vector<T> values(column.size());
  column.read(0, std::span(values));
  return values;
}

}  // namespace thresher::tests
