#pragma once

// All parts of the engine share what is here: one instance of each backend, and the choice between them.

#include <thresher/core/memory.hpp>
#include <thresher/engine/engine.hpp>

#include <algorithm>

namespace thresher::engine {

/// These are the cores that this process may use.
inline int process_cores = 1;
/// The engine destroys these as it stops, newest first. A process that exits before that must leave them alone.
inline auto& kept_until_stop = *new std::vector<std::shared_ptr<void>>;

/// Returns the engine's one `T`, which the first call after a start makes from the arguments.
template <class T, class... Arguments>
T& kept(Arguments const&... arguments) {
  // A program with a Kokkos of its own may start the engine again, so the pointer must not outlive a stop.
  static T* object = nullptr;
  if (object == nullptr) {
    std::shared_ptr<T> const made(new T(arguments...), [](T* own) {
      object = nullptr;
      delete own;
    });
    kept_until_stop.push_back(made);
    object = made.get();
  }
  return *object;
}

/// Counts the cores that are left for readers beside the kernels' threads and the one that plans.
template <class Exec>
int default_readers(Exec const& exec) {
  int const busy = 1 + (is_gpu<Exec> ? 1 : exec.concurrency());
  return std::clamp(process_cores - busy, 2, 16);
}

/// Owns the one instance of a backend, to which all calls go.
template <class Exec>
class Device {
 public:
  Exec const& exec() const { return queue_.exec(); }

  /// While it lives, work comes after all that the caller's stream has been given, and before all that it will be.
  class Turn {
   public:
    explicit Turn([[maybe_unused]] Where const& where) {
#ifdef KOKKOS_ENABLE_CUDA
      if constexpr (is_gpu<Exec>) {
        int const ours = device_.exec().cuda_device();
        require(where.gpu < 0 || where.gpu == ours, "an array is on GPU ", where.gpu,
                ", but this process computes on GPU ", ours);
        if (where.stream == 0) return;
        theirs_ = reinterpret_cast<cudaStream_t>(where.stream);  // NOLINT(performance-no-int-to-ptr)
        check_cuda(device_.hand_over(theirs_, device_.exec().cuda_stream()));
      }
#endif
    }
    Turn(Turn const&) = delete;
    Turn& operator=(Turn const&) = delete;

    ~Turn() {
#ifdef KOKKOS_ENABLE_CUDA
      if constexpr (is_gpu<Exec>) {
        if (theirs_ != nullptr) device_.hand_over(device_.exec().cuda_stream(), theirs_);
      }
#endif
    }

    Exec const& exec() const { return device_.exec(); }

   private:
    Device& device_ = kept<Device>();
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

  std::unique_ptr<CUevent_st, CudaDeleter> event_;
#endif
  Queue<Exec> queue_;
};

#ifdef KOKKOS_ENABLE_CUDA
/// Calls `work` on the GPU, and checks its launches, which a release build of Kokkos does not.
template <class Work>
auto on_gpu(Where const& where, Work const& work) {
  Device<Kokkos::Cuda>::Turn const turn(where);
  // std::uncaught_exceptions would miss those of the caller's code, which in a wheel has another C++ runtime.
  bool has_thrown = false;
  struct CheckLaunches {
    bool const& has_thrown;
    ~CheckLaunches() noexcept(false) {
      cudaError_t const status = cudaGetLastError();
      if (!has_thrown) check_cuda(status);
    }
  } const check{has_thrown};
  try {
    return work(turn.exec());
  } catch (...) {
    has_thrown = true;
    throw;
  }
}
#endif

/// Calls `work` with the backend's instance, in its turn. The engine is only given backends that it offers.
template <class Work>
auto on(Where const& where, Work const& work) {
#ifdef THRESHER_GPU_ONLY
  return on_gpu(where, work);
#else
#ifdef KOKKOS_ENABLE_CUDA
  if (where.backend == Backend::cuda) return on_gpu(where, work);
#endif
  return work(Device<Kokkos::OpenMP>::Turn(where).exec());
#endif
}

}  // namespace thresher::engine
