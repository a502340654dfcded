// This file chooses the GPU and the number of threads with which the engines start.

#include "cuda_driver.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/engine/runtime.hpp>

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <future>

namespace thresher::engine {
namespace {

int runtimes = 0;
// These two are the outermost Runtime's.
int core_sharers = 1;
Threads thread_share = Threads::all;
// Both may be the same engine.
Engine* for_cpu = nullptr;
Engine* for_gpu = nullptr;
// These belong to a Runtime whose engine starts on its first use.
int later_gpu = -1;
std::future<void> waking;
double waited_seconds = 0;

/// Returns the backend's engine, which the first call starts. With `gpu` -1, Kokkos chooses one.
Engine& started(Backend backend, int gpu) {
  Engine*& running = backend == Backend::cuda ? for_gpu : for_cpu;
  if (running != nullptr) return *running;
  Engine& engine = choose(backend, std::max(gpu, 0)).engine;
  if (&engine == for_cpu || &engine == for_gpu) return *(running = &engine);

  bool const has_cuda = engine.build().cuda_version != 0;
  if (has_cuda && backend == Backend::openmp && !why_no_cuda().empty()) {
    throw std::runtime_error(message("this build needs a GPU even for OpenMP (", why_no_cuda(),
                                     "); run it on a GPU node, or build with the openmp preset"));
  }
  Stopwatch const watch;
  if (waking.valid()) waking.get();
  int const cores = available_cores();
  bool const named = std::getenv("OMP_NUM_THREADS") != nullptr || std::getenv("KOKKOS_NUM_THREADS") != nullptr;
  engine.start(cores, named ? 0 : (cores * static_cast<int>(thread_share) + 3) / 4,
               has_cuda && gpu >= 0 ? gpu % static_cast<int>(cuda_driver().gpus.size()) : -1);
  waited_seconds += watch.seconds();
  return *(running = &engine);
}

}  // namespace

int available_cores() { return std::max(omp_get_num_procs() / core_sharers, 1); }

bool is_out_of_memory(std::exception const& error) {
  // Kokkos throws std::runtime_error, in these words. It quotes CUDA if the GPU is too full for it to start.
  std::string_view const text = error.what();
  return dynamic_cast<std::bad_alloc const*>(&error) != nullptr ||
         (text.starts_with("Kokkos") && text.find("failed to allocate") != std::string_view::npos) ||
         text.find("error( cudaErrorMemoryAllocation)") != std::string_view::npos;
}

Runtime::Runtime(Backend backend, Threads threads, Place place, Start start) {
  if (runtimes == 0) {
    core_sharers = place.sharers;
    thread_share = threads;
  }
  // Among several GPUs, only Kokkos knows which it will choose.
  if (start == Start::meanwhile && backend == Backend::cuda && for_gpu == nullptr && why_no_cuda().empty() &&
      (place.number >= 0 || cuda_driver().gpus.size() == 1)) {
    later_gpu = place.number;
    waking = std::async(std::launch::async, wake_gpu, std::max(later_gpu, 0) % std::ssize(cuda_driver().gpus));
  } else {
    started(backend, place.number);
  }
  ++runtimes;
}

Runtime::~Runtime() {
  if (--runtimes > 0) return;
  waking = {};
  later_gpu = -1;
  if (for_cpu != nullptr && for_cpu != for_gpu) for_cpu->stop();
  if (for_gpu != nullptr) for_gpu->stop();
  for_cpu = for_gpu = nullptr;
}

Engine& get(Backend backend) {
  if (runtimes == 0) throw std::logic_error("a job needs an engine::Runtime");
  return started(backend, later_gpu);
}

double seconds_spent_starting() { return waited_seconds; }

std::string describe_hardware(Backend backend) {
  std::string const notice = fallback_notice();
  return get(backend).describe_hardware(backend) + (notice.empty() ? "" : ", as " + notice);
}

}  // namespace thresher::engine
