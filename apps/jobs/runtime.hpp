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

/// The cores that this process may use, or its part of them once a Runtime knows that others do too.
int available_cores();

/// The quarters of those cores that OpenMP gets. Its threads spin between kernels, so the readers of files need others.
enum class Threads : std::uint8_t { few = 1, most = 3, all = 4 };

/// A process among the others on its node.
struct Place {
  /// Chooses its GPU. With -1, Kokkos does.
  int number = -1;
  /// Those that may run on its cores, with itself.
  int sharers = 1;
};

/// Whether Kokkos or the C++ library threw `error` for lack of memory.
bool is_out_of_memory(std::exception const& error);

/// Keeps Kokkos running, unless the program already does. Jobs run on the thread that made it.
class Runtime {
 public:
  /// Throws, instead of letting Kokkos abort, where this build cannot run `backend` on this machine.
  /// A number in the environment overrides `threads`.
  explicit Runtime(Backend backend, Threads threads = Threads::all, Place place = {});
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
