#pragma once

// This header works out how many teams of a kernel fit on one multiprocessor of each NVIDIA GPU. Kokkos refuses to
// launch a kernel whose LaunchBounds promise more, so each kernel's wish is cut down to what the GPUs of this build
// have room for.

#include <algorithm>
#include <array>
#include <initializer_list>

namespace thresher::detail {

/// Says what one multiprocessor holds, from the table of compute capabilities in the CUDA programming guide.
struct GpuLimits {
  int capability;  // 86 for sm_86
  int threads;
  int teams;
  int scratch_kib;
};

inline constexpr std::array<GpuLimits, 14> gpu_limits{{{70, 2048, 32, 96},
                                                       {72, 2048, 32, 96},
                                                       {75, 1024, 16, 64},
                                                       {80, 2048, 32, 164},
                                                       {86, 1536, 16, 100},
                                                       {87, 1536, 16, 164},
                                                       {88, 1536, 16, 100},
                                                       {89, 1536, 24, 100},
                                                       {90, 2048, 32, 228},
                                                       {100, 2048, 32, 228},
                                                       {103, 2048, 32, 228},
                                                       {110, 1536, 24, 228},
                                                       {120, 1536, 24, 100},
                                                       {121, 1536, 24, 100}}};

/// Every one of them allows a team this much.
inline constexpr int max_team_threads = 1024;
inline constexpr int max_team_scratch = 48 << 10;

/// A kernel's scratch and what Kokkos adds to it, which is a double for each thread and two more.
constexpr int scratch_with_kokkos(int threads, int scratch_bytes) { return scratch_bytes + 8 * (threads + 2); }

/// At most `wanted`, and no more than fit on any GPU that runs code compiled for `capability`. Those are the GPUs of
/// the same generation with the same or a higher number. For a capability that is not listed, all must have room.
constexpr int teams_that_fit(int capability, int threads, int scratch_bytes, int wanted) {
  bool is_listed = false;
  for (GpuLimits const& gpu : gpu_limits) is_listed = is_listed || gpu.capability == capability;
  int const scratch = scratch_with_kokkos(threads, scratch_bytes);
  for (GpuLimits const& gpu : gpu_limits) {
    if (is_listed && (gpu.capability / 10 != capability / 10 || gpu.capability < capability)) continue;
    wanted = std::min({wanted, gpu.teams, gpu.threads / threads, gpu.scratch_kib * 1024 / scratch});
  }
  return wanted;
}

/// The same for all the capabilities that are being compiled. Only nvcc says which those are.
constexpr int teams_that_fit_this_build(int threads, int scratch_bytes, int wanted) {
#ifdef __CUDA_ARCH_LIST__
  for (int const arch : {__CUDA_ARCH_LIST__}) wanted = teams_that_fit(arch / 10, threads, scratch_bytes, wanted);
  return wanted;
#else
  return teams_that_fit(0, threads, scratch_bytes, wanted);
#endif
}

}  // namespace thresher::detail
