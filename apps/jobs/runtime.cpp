#include <thresher/core/detail/check.hpp>
#include <thresher/core/detail/memory.hpp>
#include <thresher/core/detail/stream.hpp>
#include <thresher/jobs/runtime.hpp>
#include <thresher/version.hpp>

#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace thresher::jobs {
namespace {

using detail::message;

#ifdef KOKKOS_ENABLE_CUDA
constexpr bool has_cuda = true;

void add_cuda(Platform& platform) {
  platform.cuda_version = message(CUDART_VERSION / 1000, '.', CUDART_VERSION % 1000 / 10);
#ifdef __CUDA_ARCH_LIST__
  platform.cuda_architecture = std::array{__CUDA_ARCH_LIST__}.front() / 10;
#endif
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  for (int i = 0; i < count && status == cudaSuccess; ++i) {
    cudaDeviceProp properties{};
    status = cudaGetDeviceProperties(&properties, i);
    if (status != cudaSuccess) break;
    platform.devices.push_back({properties.name, 10 * properties.major + properties.minor,
                                static_cast<std::int64_t>(properties.totalGlobalMem)});
  }
  if (platform.devices.empty()) platform.why_no_device = cudaGetErrorString(status);
}

std::string gpu_name() { return Kokkos::Cuda().cuda_device_prop().name; }

void require_gpu_memory(std::int64_t bytes) { detail::require_memory<Kokkos::Cuda>(bytes); }
#else
constexpr bool has_cuda = false;
void add_cuda(Platform& platform) { platform.why_no_device = "this build has no CUDA"; }
std::string gpu_name() { return {}; }
void require_gpu_memory(std::int64_t /*bytes*/) {}
#endif

/// Kokkos with CUDA needs a GPU to start, even to run on OpenMP.
void require_usable_gpu() {
  Platform const platform = Platform::query();
  if (platform.devices.empty()) {
    throw std::runtime_error(message("this is a CUDA build, and no GPU is usable here (", platform.why_no_device,
                                     "); run it on a GPU node, or build with the openmp preset"));
  }
  Device const& device = platform.devices.front();
  int const built = platform.cuda_architecture;
  if (built != 0 && (built / 10 != device.compute_capability / 10 || built > device.compute_capability)) {
    throw std::runtime_error(message("this build is for sm_", built, ", but the GPU is ", device.name,
                                     "; configure with -DTHRESHER_CUDA_ARCH=", device.compute_capability));
  }
}

}  // namespace

Platform Platform::query() {
  Platform platform;
  int const version = detail::kokkos_version;
  platform.kokkos_version = message(version / 10000, '.', version / 100 % 100, '.', version % 100);
  platform.compiler = detail::compiler;
  add_cuda(platform);
  return platform;
}

Backend default_backend() { return has_cuda ? Backend::cuda : Backend::openmp; }

int available_cores() { return std::max(omp_get_num_procs(), 1); }

Runtime::Runtime(Backend backend, int threads) : owns_kokkos_(!Kokkos::is_initialized()) {
  if (backend == Backend::cuda && !has_cuda) {
    throw std::runtime_error("this build has no CUDA backend; use --backend openmp, or build with the cuda preset");
  }
  if (!owns_kokkos_) return;
  if (has_cuda) require_usable_gpu();
  bool const named = std::getenv("OMP_NUM_THREADS") != nullptr || std::getenv("KOKKOS_NUM_THREADS") != nullptr;
  detail::initialize_kokkos(named ? 0 : threads);
}

Runtime::~Runtime() {
  if (owns_kokkos_) Kokkos::finalize();
}

void require_memory(Backend backend, std::int64_t bytes) {
  backend == Backend::cuda ? require_gpu_memory(bytes) : detail::require_memory<Kokkos::OpenMP>(bytes);
}

std::string describe_hardware(Backend backend) {
  if (backend == Backend::cuda) return gpu_name();
  int const threads = Kokkos::OpenMP().concurrency();
  return message(threads, threads == 1 ? " thread" : " threads");
}

}  // namespace thresher::jobs
