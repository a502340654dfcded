// This file chooses the GPU and the number of threads with which the engine starts.

#include <thresher/engine/runtime.hpp>

#include <omp.h>

#include <algorithm>
#include <cstdlib>

namespace thresher::engine {
namespace {

int core_sharers = 1;

/// Returns the GPU for `place`. Kokkos with CUDA needs one to start, even to run on OpenMP.
int usable_gpu(Platform const& platform, Place place) {
  if (platform.gpus.empty()) {
    throw std::runtime_error(message("this is a CUDA build, and no GPU is usable here (", platform.why_no_gpu,
                                     "); run it on a GPU node, or build with the openmp preset"));
  }
  int const number = place.number < 0 ? -1 : place.number % static_cast<int>(platform.gpus.size());
  Platform::Gpu const& gpu = platform.gpus[std::max(number, 0)];
  int const built = platform.cuda_architecture;
  if (built != 0 && (built / 10 != gpu.compute_capability / 10 || built > gpu.compute_capability)) {
    throw std::runtime_error(message("this build is for sm_", built, ", but the GPU is ", gpu.name,
                                     "; configure with -DTHRESHER_CUDA_ARCH=", gpu.compute_capability));
  }
  return number;
}

}  // namespace

Backend default_backend() { return get().has_cuda() ? Backend::cuda : Backend::openmp; }

int available_cores() { return std::max(omp_get_num_procs() / core_sharers, 1); }

bool is_out_of_memory(std::exception const& error) {
  // Kokkos throws std::runtime_error, in these words.
  std::string_view const text = error.what();
  return dynamic_cast<std::bad_alloc const*>(&error) != nullptr ||
         (text.starts_with("Kokkos") && text.find("failed to allocate") != std::string_view::npos);
}

Runtime::Runtime(Backend backend, Threads threads, Place place) {
  Engine& engine = get();
  if (backend == Backend::cuda && !engine.has_cuda()) {
    throw std::runtime_error("this build has no CUDA backend; choose openmp, or build with the cuda preset");
  }
  int const gpu = engine.has_cuda() ? usable_gpu(engine.platform(), place) : -1;
  core_sharers = place.sharers;
  int const cores = available_cores();
  bool const named = std::getenv("OMP_NUM_THREADS") != nullptr || std::getenv("KOKKOS_NUM_THREADS") != nullptr;
  engine.start(cores, named ? 0 : (cores * static_cast<int>(threads) + 3) / 4, gpu);
}

}  // namespace thresher::engine
