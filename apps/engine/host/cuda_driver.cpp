#include "cuda_driver.hpp"

#include <thresher/core/check.hpp>

#include <dlfcn.h>

#include <array>

namespace thresher::engine {
namespace {

/// Calls a function of cuda.h, and throws the driver's words if that fails.
template <class... Arguments>
void ask(void* library, char const* function, Arguments... arguments) {
  void* const address = ::dlsym(library, function);
  if (address == nullptr) throw std::runtime_error(message("NVIDIA's driver lacks ", function));
  int const status = reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
  if (status == 0) return;
  char const* words = nullptr;
  if (void* const explain = ::dlsym(library, "cuGetErrorString"))
    reinterpret_cast<int (*)(int, char const**)>(explain)(status, &words);
  throw std::runtime_error(words == nullptr ? message("NVIDIA's driver gives error ", status) : words);
}

Gpu describe_gpu(void* library, int number) {
  constexpr int major_attribute = 75;
  constexpr int minor_attribute = 76;
  int device = 0;
  int major = 0;
  int minor = 0;
  std::size_t bytes = 0;
  std::array<char, 256> name{};
  ask(library, "cuDeviceGet", &device, number);
  ask(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
  ask(library, "cuDeviceGetAttribute", &major, major_attribute, device);
  ask(library, "cuDeviceGetAttribute", &minor, minor_attribute, device);
  ask(library, "cuDeviceTotalMem_v2", &bytes, device);
  return {name.data(), 10 * major + minor, bytes};
}

CudaDriver ask_driver() {
  void* const library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {0, {}, "this machine has no NVIDIA driver"};
  CudaDriver driver{0, {}, "NVIDIA's driver sees no GPU"};
  try {
    int count = 0;
    ask(library, "cuDriverGetVersion", &driver.version);
    ask(library, "cuInit", 0U);
    ask(library, "cuDeviceGetCount", &count);
    for (int number = 0; number < count; ++number) driver.gpus.push_back(describe_gpu(library, number));
  } catch (std::runtime_error const& error) {
    driver.why_no_gpu = error.what();
  }
  return driver;
}

}  // namespace

CudaDriver const& cuda_driver() {
  static CudaDriver const driver = ask_driver();
  return driver;
}

void wake_gpu(int number) try {
  void* const library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  int device = 0;
  void* context = nullptr;
  ask(library, "cuDeviceGet", &device, number);
  ask(library, "cuDevicePrimaryCtxRetain", &context, device);
} catch (std::runtime_error const&) {
  return;
}

}  // namespace thresher::engine
