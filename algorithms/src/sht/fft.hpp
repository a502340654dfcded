#pragma once

// These classes wrap ducc's FFT and cuFFT, for batches of complex transforms in place.

#include "sht/host_fft.hpp"
#include "sht/modes.hpp"

#include <memory>
#include <new>
#include <vector>

#ifdef KOKKOS_ENABLE_CUDA
#include <cufft.h>
#endif

namespace thresher::detail {

/// A turn is the sign of the exponent. Neither direction is normalised.
enum class Turn : std::int8_t { forward = -1, backward = 1 };

/// On a CPU, a transform runs on the calling thread. Each of the instance's workers has scratch of its own.
template <class Exec>
class Fft {
 public:
  Fft(Exec const& exec, int length, int batch)
      : plan_(length), batch_(batch), scratch_(plan_.scratch_size() * exec.concurrency()) {}

  void operator()(Complex* data, Turn turn, int worker) const {
    plan_.run(reinterpret_cast<double*>(data), batch_, turn == Turn::forward,
              scratch_.data() + worker * plan_.scratch_size());
  }

 private:
  HostFft plan_;
  int batch_;
  mutable std::vector<double> scratch_;
};

#ifdef KOKKOS_ENABLE_CUDA

/// cuFFT enqueues on the instance.
template <>
class Fft<Kokkos::Cuda> {
 public:
  Fft(Kokkos::Cuda const& exec, int length, int batch) {
    cufftHandle handle = 0;
    check(cufftCreate(&handle));
    plan_.reset(new cufftHandle(handle));
    long long size = length;
    std::size_t workspace = 0;
    check(cufftMakePlanMany64(handle, 1, &size, nullptr, 1, size, nullptr, 1, size, CUFFT_Z2Z, batch, &workspace));
    check(cufftSetStream(handle, exec.cuda_stream()));
  }

  void operator()(Complex* data, Turn turn) const {
    auto* const values = reinterpret_cast<cufftDoubleComplex*>(data);
    check(cufftExecZ2Z(*plan_, values, values, static_cast<int>(turn)));
  }

 private:
  struct Destroy {
    void operator()(cufftHandle const* handle) const {
      cufftDestroy(*handle);
      delete handle;
    }
  };

  static void check(cufftResult status) {
    if (status == CUFFT_SUCCESS) return;
    if (!is_for_lack_of_memory(status)) throw std::runtime_error(message("cuFFT: error ", status));
    cudaGetLastError();  // This clears the failure, which the next launch would otherwise be blamed for.
    throw std::bad_alloc();
  }

  /// cuFFT names the cause only for its workspace. Without room for its kernels or tables, it reports one of its
  /// general failures, which therefore count as a lack of memory on a GPU that is nearly full.
  static bool is_for_lack_of_memory(cufftResult status) {
    if (status == CUFFT_ALLOC_FAILED) return true;
    if (status != CUFFT_INTERNAL_ERROR && status != CUFFT_SETUP_FAILED && status != CUFFT_EXEC_FAILED) return false;
    constexpr std::size_t nearly_full = std::size_t{256} << 20;
    std::size_t free = 0;
    std::size_t total = 0;
    cudaError_t const asked = cudaMemGetInfo(&free, &total);
    return asked == cudaErrorMemoryAllocation || (asked == cudaSuccess && free < nearly_full);
  }

  std::unique_ptr<cufftHandle, Destroy> plan_;
};

#endif

}  // namespace thresher::detail
