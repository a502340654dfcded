#pragma once

#include <thresher/core/detail/check.hpp>
#include <thresher/core/detail/stream.hpp>

#include <unistd.h>

#include <iomanip>

namespace thresher::detail {

/// Throws if `bytes` are more than the GPU has free, or the host has at all.
template <class Exec>
void require_memory(Index bytes, std::string const& purpose = "this") {
  Index available = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
#ifdef KOKKOS_ENABLE_CUDA
  if constexpr (is_gpu<Exec>) {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total));
    available = static_cast<Index>(free);
  }
#endif
  if (bytes <= available) return;
  throw TooLarge(message(std::fixed, std::setprecision(1), purpose, " needs ", 0x1p-30 * static_cast<double>(bytes),
                         " GiB, but the ", is_gpu<Exec> ? "GPU" : "host", " has ",
                         0x1p-30 * static_cast<double>(available), is_gpu<Exec> ? " GiB free" : " GiB"));
}

}  // namespace thresher::detail
