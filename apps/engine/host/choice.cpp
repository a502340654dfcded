#include "cuda_driver.hpp"

#include <thresher/engine/choice.hpp>
#include <thresher/engine/offers.hpp>

#include <algorithm>
#include <atomic>

namespace thresher::engine {
namespace {

std::atomic<bool> has_fallen_back = false;

std::vector<Offer> offers_for(Backend backend) {
  std::vector<Offer> found = offers();
  std::erase_if(found, [&](Offer const& offer) { return offer.backend != backend; });
  return found;
}

std::string cuda_release(int version) { return message(version / 1000, '.', version % 1000 / 10); }

/// Code for one compute capability runs on the later ones of the same generation too.
bool runs_on(int architecture, Gpu const& gpu) {
  return architecture == 0 ||
         (architecture / 10 == gpu.compute_capability / 10 && architecture <= gpu.compute_capability);
}

std::runtime_error unsuited(std::string const& architectures, Gpu const& gpu) {
  return std::runtime_error(message("this build is for ", architectures, ", but the GPU is ", gpu.name, " (sm_",
                                    gpu.compute_capability,
                                    "); build with -DTHRESHER_CUDA_ARCH=", gpu.compute_capability));
}

Choice choose_for_cpu() {
  std::string why = "none of them suits this CPU";
  for (Offer const& offer : offers_for(Backend::openmp)) {
    try {
      return {offer.load(), offer.name};
    } catch (std::runtime_error const& error) {
      why = error.what();
    }
  }
  throw std::runtime_error("cannot load an engine: " + why);
}

Engine& load_for(Offer const& offer, Gpu const& gpu) {
  Engine* engine = nullptr;
  try {
    engine = &offer.load();
  } catch (std::runtime_error const& error) {
    throw std::runtime_error(
        message("the CUDA engine does not load (", error.what(), "); NVIDIA's libraries come with thresher[cuda]"));
  }
  Build const build = engine->build();
  if (!runs_on(build.cuda_architecture, gpu)) throw unsuited(message("sm_", build.cuda_architecture), gpu);
  if (int const needed = build.cuda_version / 1000; cuda_driver().version / 1000 < needed) {
    throw std::runtime_error(message("NVIDIA's driver is too old: it runs CUDA ", cuda_release(cuda_driver().version),
                                     ", but this build needs ", needed));
  }
  return *engine;
}

Choice choose_for_gpu(int number) {
  std::vector<Offer> const all = offers_for(Backend::cuda);
  if (all.empty()) throw std::runtime_error("this build has no CUDA backend; build with the cuda preset");
  CudaDriver const& driver = cuda_driver();
  if (driver.gpus.empty()) throw std::runtime_error("no GPU is usable: " + driver.why_no_gpu);
  Gpu const& gpu = driver.gpus[number % driver.gpus.size()];
  std::string others;
  for (Offer const& offer : all) {
    if (runs_on(offer.architecture, gpu)) return {load_for(offer, gpu), offer.name};
    others += message(others.empty() ? "sm_" : ", sm_", offer.architecture);
  }
  throw unsuited(others, gpu);
}

/// Returns the message of what `attempt` throws, or nothing.
std::string failure_of(std::function<void()> const& attempt) {
  try {
    attempt();
  } catch (std::runtime_error const& error) {
    return error.what();
  }
  return {};
}

}  // namespace

Choice choose(Backend backend, int gpu) { return backend == Backend::cuda ? choose_for_gpu(gpu) : choose_for_cpu(); }

std::string const& why_no_cuda() {
  static std::string const why = failure_of([] { choose_for_gpu(0); });
  return why;
}

Backend default_backend() {
  has_fallen_back = !why_no_cuda().empty();
  return has_fallen_back ? Backend::openmp : Backend::cuda;
}

std::string fallback_notice() {
  std::vector<Offer> const all = offers_for(Backend::cuda);
  if (!has_fallen_back || all.empty()) return {};
  return cuda_driver().version > 0 || failure_of(all.front().load).empty() ? why_no_cuda() : std::string();
}

std::vector<std::string> describe_engines() {
  Choice const cpu = choose_for_cpu();
  Build const build = cpu.engine.build();
  std::vector<std::string> lines{why_no_cuda().empty() ? "backends  cuda, openmp" : "backends  openmp",
                                 "compiler  " + build.compiler, "Kokkos    " + build.kokkos_version,
                                 "OpenMP    " + cpu.name};
  if (why_no_cuda().empty()) {
    Build const cuda = choose_for_gpu(0).engine.build();
    lines.push_back(message("CUDA      ", cuda_release(cuda.cuda_version), ", for sm_", cuda.cuda_architecture));
  } else {
    lines.push_back("CUDA      none: " + why_no_cuda());
  }
  if (offers_for(Backend::cuda).empty()) return lines;
  for (Gpu const& gpu : cuda_driver().gpus)
    lines.push_back(
        message("GPU       ", gpu.name, ", sm_", gpu.compute_capability, ", ", gpu.memory_bytes >> 30, " GiB"));
  return lines;
}

}  // namespace thresher::engine
