#pragma once

// What all jobs share. A job goes from files to a file, and never prints.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>

namespace thresher::jobs {

enum class Backend : std::uint8_t { openmp, cuda };

inline char const* name_of(Backend backend) { return backend == Backend::cuda ? "cuda" : "openmp"; }

struct Output {
  std::filesystem::path path;
  bool overwrite = false;
  std::string command_line{};
};

struct Execution {
  Backend backend = Backend::openmp;
  bool verify = false;
  bool timings = false;
};

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("interrupted; nothing was written") {}
};

/// Both are called on the thread that runs the job.
struct Callbacks {
  std::function<void(std::int64_t done, std::int64_t total)> progress{};
  std::function<bool()> cancelled{};

  /// Throws Cancelled if the caller wants that.
  void report(std::int64_t done, std::int64_t total) const {
    if (cancelled && cancelled()) throw Cancelled();
    if (progress) progress(done, total);
  }
};

}  // namespace thresher::jobs
