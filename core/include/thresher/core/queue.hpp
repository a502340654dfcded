#pragma once

// These classes wrap CUDA's streams and events. OpenMP finishes its work before a launch returns, so its twins have
// nothing to order.

#include <thresher/core/detail/backend.hpp>

#include <chrono>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

namespace thresher {

/// Owns an instance whose work overlaps with that of every other.
template <class Exec>
class Queue {
 public:
  Exec const& exec() const { return exec_; }

 private:
  Exec exec_;
};

/// Marks a point in an instance's queue.
template <class Exec>
class Marker {
 public:
  explicit Marker(bool /*timed*/ = false) {}
  void record(Exec const& /*exec*/) { time_ = std::chrono::steady_clock::now(); }
  /// Holds back the work that `exec` is given from now on until this point is reached.
  void precede(Exec const& /*exec*/) const {}
  bool reached() const { return true; }
  void wait() const {}
  /// Both events must be timed, and reached.
  double seconds_since(Marker const& start) const { return std::chrono::duration<double>(time_ - start.time_).count(); }

 private:
  std::chrono::steady_clock::time_point time_;
};

/// How many teams run side by side, if each fills a core or a multiprocessor.
inline int compute_units(Kokkos::OpenMP const& exec) { return exec.concurrency(); }

#ifdef KOKKOS_ENABLE_CUDA

inline int compute_units(Kokkos::Cuda const& exec) { return exec.cuda_device_prop().multiProcessorCount; }

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise a later launch reports this error as its own.
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// Lets a unique_ptr own a stream or an event.
struct CudaDeleter {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};

template <>
class Queue<Kokkos::Cuda> {
 public:
  Kokkos::Cuda const& exec() const { return exec_; }

 private:
  static cudaStream_t create() {
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
  }

  std::unique_ptr<CUstream_st, CudaDeleter> stream_{create()};
  Kokkos::Cuda exec_{stream_.get()};
};

template <>
class Marker<Kokkos::Cuda> {
 public:
  explicit Marker(bool timed = false) {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming));
    event_.reset(event);
  }

  void record(Kokkos::Cuda const& exec) {
    check_cuda(cudaGetLastError());  // A release build of Kokkos does not check its launches.
    check_cuda(cudaEventRecord(event_.get(), exec.cuda_stream()));
  }

  void precede(Kokkos::Cuda const& exec) const { check_cuda(cudaStreamWaitEvent(exec.cuda_stream(), event_.get())); }

  bool reached() const {
    cudaError_t const status = cudaEventQuery(event_.get());
    if (status != cudaErrorNotReady) check_cuda(status);
    return status == cudaSuccess;
  }

  void wait() const { check_cuda(cudaEventSynchronize(event_.get())); }

  double seconds_since(Marker const& start) const {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start.event_.get(), event_.get()));
    return 1e-3 * milliseconds;
  }

 private:
  std::unique_ptr<CUevent_st, CudaDeleter> event_;
};

#endif

}  // namespace thresher
