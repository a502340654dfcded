#pragma once

#include <thresher/core/queue.hpp>

#include <sys/mman.h>

namespace thresher::detail {

/// Owns host memory that can be pinned after it is filled. CUDA's own allocation clears and pins small pages on the
/// calling thread, which takes over ten times as long as pinning huge pages that other threads have touched.
template <class Exec>
class HostBuffer {
 public:
  HostBuffer() = default;
  HostBuffer(HostBuffer const&) = delete;
  HostBuffer& operator=(HostBuffer const&) = delete;
  ~HostBuffer() { release(); }

  char* data() const { return data_; }
  std::size_t size() const { return size_; }

  /// Drops the contents. No copy to or from them may be under way.
  void resize(std::size_t bytes) {
    release();
    // Linux aligns a mapping for huge pages if its size is a multiple of theirs.
    constexpr std::size_t huge_page = 2 << 20;
    if (bytes > huge_page / 2) bytes = (bytes + huge_page - 1) / huge_page * huge_page;
    void* const mapped = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    ::madvise(mapped, bytes, MADV_HUGEPAGE);
    data_ = static_cast<char*>(mapped);
    size_ = bytes;
  }

  bool needs_pinning() const { return is_gpu<Exec> && size_ > 0 && !is_pinned_; }

  void pin() {
#ifdef KOKKOS_ENABLE_CUDA
    // Otherwise a fork would copy the pinned pages, or leave the GPU with those of the child.
    ::madvise(data_, size_, MADV_DONTFORK);
    check_cuda(cudaHostRegister(data_, size_, cudaHostRegisterDefault));
    is_pinned_ = true;
#endif
  }

 private:
  void release() {
#ifdef KOKKOS_ENABLE_CUDA
    if (is_pinned_) cudaHostUnregister(data_);
#endif
    if (data_ != nullptr) ::munmap(data_, size_);
    data_ = nullptr;
    size_ = 0;
    is_pinned_ = false;
  }

  char* data_ = nullptr;
  std::size_t size_ = 0;
  bool is_pinned_ = false;
};

}  // namespace thresher::detail
