#pragma once

#include <thresher/core/detail/stream.hpp>
#include <thresher/jobs/runtime.hpp>

#include <algorithm>
#include <stdexcept>

namespace thresher::jobs {

/// Calls `work` with an instance of the backend that has a stream of its own.
template <class Work>
auto on_backend(Backend backend, Work const& work) {
  if (backend == Backend::openmp) return work(Kokkos::OpenMP());
#ifdef KOKKOS_ENABLE_CUDA
  detail::Stream<Kokkos::Cuda> const stream;
  return work(stream.exec());
#else
  throw std::invalid_argument("this build has no CUDA backend");
#endif
}

/// The cores that are left beside the kernels' threads and the one that plans.
template <class Exec>
int default_readers(Exec const& exec) {
  int const busy = 1 + (detail::is_gpu<Exec> ? 1 : exec.concurrency());
  return std::clamp(available_cores() - busy, 2, 16);
}

}  // namespace thresher::jobs
