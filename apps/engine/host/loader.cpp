// This file chooses an engine from a folder, and loads it.

#include <thresher/engine/engine.hpp>
#include <thresher/engine/loader.hpp>

#include <dlfcn.h>

#include <fstream>

namespace thresher::engine {
namespace {

std::filesystem::path engine_folder;

/// Only the standard levels can be tested. Any other was chosen by someone who built for this machine.
bool cpu_can_run([[maybe_unused]] std::string const& level) {
#ifdef __x86_64__
  if (level == "x86-64-v2") return __builtin_cpu_supports("x86-64-v2") != 0;
  if (level == "x86-64-v3") return __builtin_cpu_supports("x86-64-v3") != 0;
  if (level == "x86-64-v4") return __builtin_cpu_supports("x86-64-v4") != 0;
#endif
  return true;
}

Engine& load_best() {
  std::ifstream list(engine_folder / "engines");
  std::string why = list ? "none of them suits this CPU" : "its list of them is missing; install thresher again";
  Engine* engine = nullptr;
  for (std::string file, level; list >> file >> level;) {
    if (!cpu_can_run(level)) continue;
    // Asking for GPUs starts the driver, which takes time, so it is only done where there is another choice.
    if (engine != nullptr && (!engine->has_cuda() || !engine->platform().gpus.empty())) break;
    void* const module = ::dlopen((engine_folder / file).c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* const entry = module == nullptr ? nullptr : ::dlsym(module, "thresher_engine");
    if (entry == nullptr) {
      why = ::dlerror();
    } else {
      engine = reinterpret_cast<Engine* (*)()>(entry)();
    }
  }
  if (engine != nullptr) return *engine;
  throw std::runtime_error(message("cannot load an engine from ", engine_folder.string(), ": ", why));
}

}  // namespace

void load_from(std::filesystem::path folder) { engine_folder = std::move(folder); }

Engine& get() {
  static Engine& engine = load_best();
  return engine;
}

}  // namespace thresher::engine
