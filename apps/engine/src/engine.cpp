// The engine's own object is here. It starts and stops Kokkos, and hands out the workloads.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/core/detail/backend.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/engine/offers.hpp>
#include <thresher/version.hpp>

#include <array>

namespace thresher::engine {
namespace {

#ifdef KOKKOS_ENABLE_CUDA
std::string hardware_of(Kokkos::Cuda const& exec) { return exec.cuda_device_prop().name; }
#endif

[[maybe_unused]] std::string hardware_of(Kokkos::OpenMP const& exec) {
  return message(exec.concurrency(), exec.concurrency() == 1 ? " thread" : " threads");
}

/// Is the engine for the Kokkos that this file is compiled with.
class KokkosEngine final : public Engine {
 public:
  Build build() const override {
    Build build{message(kokkos_version / 10000, '.', kokkos_version / 100 % 100, '.', kokkos_version % 100), compiler};
#ifdef KOKKOS_ENABLE_CUDA
    build.cuda_version = CUDART_VERSION;
#endif
#ifdef __CUDA_ARCH_LIST__
    build.cuda_architecture = std::array{__CUDA_ARCH_LIST__}.front() / 10;
#endif
    return build;
  }

  void start(int cores, int threads, int gpu) override {
    process_cores = cores;
    owns_kokkos_ = !Kokkos::is_initialized();
    if (owns_kokkos_) initialize_kokkos(threads, gpu);
  }

  void stop() override {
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
  std::shared_ptr<void> pin(Where const& where, Array const& host) override { return pin_array(where, host); }

  Vectors& vectors() override { return vector_kernels(); }
  Events& events() override { return event_kernels(); }
  Frames& frames() override { return frame_kernels(); }
  Skies& skies() override { return sky_kernels(); }

 private:
  bool owns_kokkos_ = false;
};

Engine& the_engine() {
  static KokkosEngine engine;
  return engine;
}

}  // namespace

std::vector<Offer> const& offers() {
#define THRESHER_OFFER(Exec) Offer{is_gpu<Exec> ? Backend::cuda : Backend::openmp, 0, "linked", the_engine},
  static std::vector<Offer> const own{THRESHER_FOR_EACH_BACKEND(THRESHER_OFFER)};
#undef THRESHER_OFFER
  return own;
}

}  // namespace thresher::engine
