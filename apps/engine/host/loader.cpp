// This file offers the engines of a folder.

#include <thresher/engine/loader.hpp>
#include <thresher/engine/offers.hpp>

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

Engine& load(std::string const& file) {
  // All symbols are bound at once. Otherwise those that are first used after PyTorch is imported would go to its
  // OpenMP runtime, and the rest to ours.
  void* const module = ::dlopen((engine_folder / file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module == nullptr ? nullptr : ::dlsym(module, "thresher_engine");
  if (entry == nullptr) throw std::runtime_error(::dlerror());
  return *reinterpret_cast<Engine* (*)()>(entry)();
}

std::vector<Offer> read_list() {
  std::ifstream list(engine_folder / "engines");
  if (!list) {
    throw std::runtime_error(
        message("cannot load an engine: ", engine_folder.string(), " lacks its list of them; install thresher again"));
  }
  std::vector<Offer> found;
  int architecture = 0;
  for (std::string backend, level, file; list >> backend >> level >> architecture >> file;) {
    if (!cpu_can_run(level)) continue;
    found.push_back({backend == "cuda" ? Backend::cuda : Backend::openmp, architecture, file,
                     [file]() -> Engine& { return load(file); }});
  }
  return found;
}

}  // namespace

void load_from(std::filesystem::path folder) { engine_folder = std::move(folder); }

std::vector<Offer> const& offers() {
  static std::vector<Offer> const listed = read_list();
  return listed;
}

}  // namespace thresher::engine
