#pragma once

#include <thresher/jobs/job.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace thresher::jobs {

struct Device {
  std::string name;
  int compute_capability = 0;  // such as 90
  std::int64_t memory_bytes = 0;
};

/// The build and the machine, found without starting Kokkos.
struct Platform {
  std::string kokkos_version;
  std::string compiler;
  std::string cuda_version;  // empty in a build without CUDA
  int cuda_architecture = 0;
  std::vector<Device> devices;
  std::string why_no_device;

  static Platform query();
};

/// CUDA where it is built.
Backend default_backend();

/// The cores that this process may use.
int available_cores();

/// OpenMP threads for a job that streams from files. They spin between kernels, and a reader is several times slower
/// than a kernel, so most cores are better left to the readers.
inline int streaming_threads() { return (available_cores() + 3) / 4; }

/// Keeps Kokkos running, unless the program already does. Jobs run on the thread that made it.
class Runtime {
 public:
  /// Throws, instead of letting Kokkos abort, where this build cannot run `backend` on this machine.
  /// `threads` is for OpenMP, unless it is 0 or the environment names a number.
  explicit Runtime(Backend backend, int threads = 0);
  Runtime(Runtime const&) = delete;
  Runtime& operator=(Runtime const&) = delete;
  ~Runtime();

 private:
  bool owns_kokkos_;
};

/// Throws if `bytes` are more than the GPU has free, or the host has at all. Needs a Runtime.
void require_memory(Backend backend, std::int64_t bytes);

/// The GPU's name, or the number of threads. Needs a Runtime.
std::string describe_hardware(Backend backend);

}  // namespace thresher::jobs
