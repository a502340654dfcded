#pragma once

#include <thresher/core/detail/stream.hpp>
#include <thresher/python/kernels/array.hpp>

namespace thresher::python {

/// The one instance of a backend, to which all calls go.
template <class Exec>
class Device {
 public:
  static Device& get() {
    static auto const device = keep<Device>();
    return *device;
  }

  Exec const& exec() const { return stream_.exec(); }

  /// While it lives, work comes after all that the caller's stream has been given, and before all that it will be.
  class Turn {
   public:
    explicit Turn([[maybe_unused]] Where const& where) {
#ifdef KOKKOS_ENABLE_CUDA
      if constexpr (detail::is_gpu<Exec>) {
        int const ours = device_.exec().cuda_device();
        detail::require(where.gpu < 0 || where.gpu == ours, "an array is on GPU ", where.gpu,
                        ", but this process computes on GPU ", ours);
        if (where.stream == 0) return;
        theirs_ = reinterpret_cast<cudaStream_t>(where.stream);  // NOLINT(performance-no-int-to-ptr)
        detail::check_cuda(device_.hand_over(theirs_, device_.exec().cuda_stream()));
      }
#endif
    }
    Turn(Turn const&) = delete;
    Turn& operator=(Turn const&) = delete;

    ~Turn() {
#ifdef KOKKOS_ENABLE_CUDA
      if constexpr (detail::is_gpu<Exec>) {
        if (theirs_ != nullptr) device_.hand_over(device_.exec().cuda_stream(), theirs_);
      }
#endif
    }

    Exec const& exec() const { return device_.exec(); }

   private:
    Device& device_ = get();
#ifdef KOKKOS_ENABLE_CUDA
    cudaStream_t theirs_ = nullptr;
#endif
  };

 private:
#ifdef KOKKOS_ENABLE_CUDA
  cudaError_t hand_over(cudaStream_t from, cudaStream_t to) {
    cudaError_t status = cudaSuccess;
    if (!event_) {
      cudaEvent_t event = nullptr;
      status = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
      event_.reset(event);
    }
    if (status == cudaSuccess) status = cudaEventRecord(event_.get(), from);
    return status == cudaSuccess ? cudaStreamWaitEvent(to, event_.get()) : status;
  }

  std::unique_ptr<CUevent_st, detail::CudaDeleter> event_;
#endif
  detail::Stream<Exec> stream_;
};

/// Calls `work` with the backend's instance, in its turn.
template <class Work>
auto on(Where const& where, Work const& work) {
  if (where.backend == jobs::Backend::openmp) return work(Device<Kokkos::OpenMP>::Turn(where).exec());
#ifdef KOKKOS_ENABLE_CUDA
  Device<Kokkos::Cuda>::Turn const turn(where);
  struct CheckLaunches {  // A release build of Kokkos does not.
    ~CheckLaunches() noexcept(false) {
      cudaError_t const status = cudaGetLastError();
      if (std::uncaught_exceptions() == 0) detail::check_cuda(status);
    }
  } const check;
  return work(turn.exec());
#else
  throw std::invalid_argument("this build has no CUDA backend");
#endif
}

/// All of `array` as one row.
template <class T, class Exec>
Vector<T, Exec> view_of(Exec const& /*exec*/, Array const& array) {
  return Vector<T, Exec>(static_cast<T*>(array.data), array.bytes() / sizeof(T));
}

/// Calls `use` with a float or a double, whichever the arrays hold.
template <class Use, class... Others>
auto with_real(Use const& use, Array const& first, Others const&... others) {
  detail::require(first.kind == 'f' && first.item_bytes >= 4 &&
                      ((others.kind == 'f' && others.item_bytes == first.item_bytes) && ...),
                  "the arrays must all be float32 or all be float64");
  return first.item_bytes == 4 ? use(float{}) : use(double{});
}

}  // namespace thresher::python
