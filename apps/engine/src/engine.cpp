// The engine's own object is here. It starts and stops Kokkos, and hands out the workloads.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/version.hpp>

#include <array>

namespace thresher::engine {
namespace {

#ifdef KOKKOS_ENABLE_CUDA
constexpr bool built_with_cuda = true;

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
    platform.gpus.push_back({properties.name, 10 * properties.major + properties.minor,
                             static_cast<std::int64_t>(properties.totalGlobalMem)});
  }
  if (platform.gpus.empty()) platform.why_no_gpu = cudaGetErrorString(status);
}

std::string hardware_of(Kokkos::Cuda const& exec) { return exec.cuda_device_prop().name; }
#else
constexpr bool built_with_cuda = false;
void add_cuda(Platform& platform) { platform.why_no_gpu = "this build has no CUDA"; }
#endif

std::string hardware_of(Kokkos::OpenMP const& exec) {
  return message(exec.concurrency(), exec.concurrency() == 1 ? " thread" : " threads");
}

/// Is the engine for the Kokkos that this file is compiled with.
class KokkosEngine final : public Engine {
 public:
  bool has_cuda() const override { return built_with_cuda; }

  Platform platform() const override {
    Platform platform;
    platform.kokkos_version =
        message(kokkos_version / 10000, '.', kokkos_version / 100 % 100, '.', kokkos_version % 100);
    platform.compiler = compiler;
    add_cuda(platform);
    return platform;
  }

  void start(int cores, int threads, int gpu) override {
    if (starts_ == 0) {
      process_cores = cores;
      owns_kokkos_ = !Kokkos::is_initialized();
      if (owns_kokkos_) initialize_kokkos(threads, gpu);
    }
    ++starts_;
  }

  void stop() override {
    if (--starts_ > 0) return;
    while (!kept_until_stop.empty()) kept_until_stop.pop_back();
    if (owns_kokkos_) Kokkos::finalize();
  }

  std::string describe_hardware(Backend backend) const override {
    return on({backend}, [](auto const& exec) { return hardware_of(exec); });
  }

  void require_memory(Backend backend, std::int64_t bytes) const override {
    on({backend}, [&]<class Exec>(Exec const& /*exec*/) { thresher::require_memory<Exec>(bytes); });
  }

  Array allocate(Where const& where, NumberType type, Array::Shape const& shape) override {
    return allocate_array(where, type, shape);
  }
  void upload(Where const& where, Array const& host, Array const& device) override {
    transfer(where, host, device, true);
  }
  void download(Where const& where, Array const& device, Array const& host) override {
    transfer(where, host, device, false);
  }

  Vectors& vectors() override { return vector_kernels(); }
  Events& events() override { return event_kernels(); }
  Frames& frames() override { return frame_kernels(); }
  Skies& skies() override { return sky_kernels(); }

 private:
  int starts_ = 0;  // that have had no stop yet
  bool owns_kokkos_ = false;
};

}  // namespace

Engine& get() {
  static KokkosEngine engine;
  return engine;
}

}  // namespace thresher::engine
