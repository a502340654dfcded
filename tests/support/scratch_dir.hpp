#pragma once

#include <thresher/io/error.hpp>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace thresher::tests {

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

}  // namespace thresher::tests
