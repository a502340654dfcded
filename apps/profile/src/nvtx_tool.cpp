// This Kokkos tool opens an NVTX range for each kernel and region, so that Nsight shows their labels. It uses only the
// tools' C interface, so it serves any Kokkos program from release 3 on.

#include <nvtx3/nvToolsExt.h>

#include <cstdint>

namespace {

/// Mirrors the first member of Kokkos's settings, which is all that this tool sets.
struct ToolSettings {
  bool requires_global_fencing;
};

void begin_kernel(char const* label, std::uint64_t* id) {
  *id = 0;
  nvtxRangePushA(label);
}

}  // namespace

extern "C" {

void kokkosp_request_tool_settings(std::uint32_t /*count*/, ToolSettings* settings) {
  settings->requires_global_fencing = false;
}

void kokkosp_begin_parallel_for(char const* label, std::uint32_t, std::uint64_t* id) { begin_kernel(label, id); }
void kokkosp_begin_parallel_reduce(char const* label, std::uint32_t, std::uint64_t* id) { begin_kernel(label, id); }
void kokkosp_begin_parallel_scan(char const* label, std::uint32_t, std::uint64_t* id) { begin_kernel(label, id); }
void kokkosp_end_parallel_for(std::uint64_t) { nvtxRangePop(); }
void kokkosp_end_parallel_reduce(std::uint64_t) { nvtxRangePop(); }
void kokkosp_end_parallel_scan(std::uint64_t) { nvtxRangePop(); }

void kokkosp_push_profile_region(char const* label) { nvtxRangePushA(label); }
void kokkosp_pop_profile_region() { nvtxRangePop(); }
void kokkosp_profile_event(char const* label) { nvtxMarkA(label); }
}
