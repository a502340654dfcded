#pragma once

#include <thresher/core/detail/compat.hpp>

#include <string>
#include <vector>

namespace thresher::tests {

/// Records, as a Kokkos tool, the kernels and allocations made while it lives.
class ToolLog {
 public:
  static inline std::vector<std::string> kernels;
  static inline std::vector<std::string> allocations;

  ToolLog() {
    kernels.clear();
    allocations.clear();
    Kokkos::Tools::Experimental::set_begin_parallel_for_callback(
        [](char const* label, std::uint32_t, std::uint64_t*) { kernels.emplace_back(label); });
    // Kokkos 4 reports an allocation of no bytes for each launch of teams, which takes no memory.
    Kokkos::Tools::Experimental::set_allocate_data_callback(
        [](Kokkos_Profiling_SpaceHandle, char const* label, void const*, std::uint64_t bytes) {
          if (bytes > 0) allocations.emplace_back(label);
        });
  }
  ToolLog(ToolLog const&) = delete;
  ToolLog& operator=(ToolLog const&) = delete;
  ~ToolLog() { Kokkos::Tools::Experimental::set_callbacks(previous_); }

 private:
  Kokkos::Tools::Experimental::EventSet previous_ = Kokkos::Tools::Experimental::get_callbacks();
};

}  // namespace thresher::tests
