#pragma once

// This header has everything that differs between Kokkos 3.4 and later releases. No other file tests KOKKOS_VERSION.

#include <Kokkos_Core.hpp>

#include <cstdint>
#include <string>

namespace thresher::detail {

#if KOKKOS_VERSION >= 40000
namespace math = Kokkos;
#else
namespace math = Kokkos::Experimental;
#endif

/// Host memory that every backend of this build can read and write, and copy without staging.
#ifdef KOKKOS_ENABLE_CUDA
using PinnedSpace = Kokkos::CudaHostPinnedSpace;
#else
using PinnedSpace = Kokkos::HostSpace;
#endif

template <class T>
KOKKOS_FORCEINLINE_FUNCTION constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION constexpr T max(T a, T b) {
  return a < b ? b : a;
}

}  // namespace thresher::detail

namespace thresher {

inline constexpr int kokkos_version = KOKKOS_VERSION;

/// Waits for this instance alone. Profilers show `label`.
template <class Exec>
void fence(Exec const& exec, [[maybe_unused]] char const* label) {
#if KOKKOS_VERSION >= 40000
  exec.fence(label);
#else
  exec.fence();
#endif
}

/// Starts Kokkos without its advice on standard error. Callbacks that the program sets later add no fence.
/// With `threads` 0, OpenMP chooses; with `gpu` -1, Kokkos does.
inline void initialize_kokkos(int threads = 0, int gpu = -1) {
#if KOKKOS_VERSION >= 40000
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_request_tool_settings_callback(
      [](std::uint32_t, tools::ToolSettings* settings) { settings->requires_global_fencing = false; });
  Kokkos::InitializationSettings settings;
  if (threads > 0) settings.set_num_threads(threads);
  if (gpu >= 0) settings.set_device_id(gpu);
  Kokkos::initialize(settings.set_disable_warnings(true));
#else
  Kokkos::InitArguments arguments;
  if (threads > 0) arguments.num_threads = threads;
  arguments.device_id = gpu;
  arguments.disable_warnings = true;
  Kokkos::initialize(arguments);
#endif
}

/// Names a span of host code for profilers.
class ProfiledRegion {
 public:
  explicit ProfiledRegion(std::string const& label) { Kokkos::Profiling::pushRegion(label); }
  ProfiledRegion(ProfiledRegion const&) = delete;
  ProfiledRegion& operator=(ProfiledRegion const&) = delete;
  ~ProfiledRegion() { Kokkos::Profiling::popRegion(); }
};

}  // namespace thresher
