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

int core_sharers = 1;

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

/// Kokkos with CUDA needs a GPU to start, even to run on OpenMP. Returns the one for `place`.
int usable_gpu(Place place) {
  Platform const platform = Platform::query();
  if (platform.devices.empty()) {
    throw std::runtime_error(message("this is a CUDA build, and no GPU is usable here (", platform.why_no_device,
                                     "); run it on a GPU node, or build with the openmp preset"));
  }
  int const gpu = place.number < 0 ? -1 : place.number % static_cast<int>(platform.devices.size());
  Device const& device = platform.devices[std::max(gpu, 0)];
  int const built = platform.cuda_architecture;
  if (built != 0 && (built / 10 != device.compute_capability / 10 || built > device.compute_capability)) {
    throw std::runtime_error(message("this build is for sm_", built, ", but the GPU is ", device.name,
                                     "; configure with -DTHRESHER_CUDA_ARCH=", device.compute_capability));
  }
  return gpu;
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

int available_cores() { return std::max(omp_get_num_procs() / core_sharers, 1); }

bool is_out_of_memory(std::exception const& error) {
  // Kokkos throws std::runtime_error, in these words.
  std::string_view const text = error.what();
  return dynamic_cast<std::bad_alloc const*>(&error) != nullptr ||
         (text.starts_with("Kokkos") && text.find("failed to allocate") != std::string_view::npos);
}

Runtime::Runtime(Backend backend, Threads threads, Place place) : owns_kokkos_(!Kokkos::is_initialized()) {
  if (backend == Backend::cuda && !has_cuda) {
    throw std::runtime_error("this build has no CUDA backend; use --backend openmp, or build with the cuda preset");
  }
  if (!owns_kokkos_) return;
  int const gpu = has_cuda ? usable_gpu(place) : -1;
  core_sharers = place.sharers;
  bool const named = std::getenv("OMP_NUM_THREADS") != nullptr || std::getenv("KOKKOS_NUM_THREADS") != nullptr;
  detail::initialize_kokkos(named ? 0 : (available_cores() * static_cast<int>(threads) + 3) / 4, gpu);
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
