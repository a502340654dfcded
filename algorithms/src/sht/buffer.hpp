#pragma once

#include <thresher/core/detail/backend.hpp>

#include <sys/mman.h>

#include <memory>
#include <string>
#include <vector>

namespace thresher::detail {

/// Asks for huge pages within new memory on the host, as NumPy does. Small ones cost more to touch for the first time,
/// and the transforms' long strides miss the TLB on each. The system may decline.
template <class Exec>
void prefer_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (!is_gpu<Exec> && std::align(huge_page, huge_page, data, bytes) != nullptr) ::madvise(data, bytes, MADV_HUGEPAGE);
}

/// A buffer owns device memory for any trivial type. Kokkos 3.4 would launch a kernel to destroy a View of structs.
template <class T, class Exec>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Exec const& exec, std::string const& name, Index size)
      : bytes_(allocate<char>(exec, "thresher::sht::" + name, size * Index{sizeof(T)})) {
    prefer_huge_pages<Exec>(bytes_.data(), bytes_.size());
  }

  /// Waits.
  Buffer(Exec const& exec, std::string const& name, std::vector<T> const& values)
      : Buffer(exec, name, std::ssize(values)) {
    if (values.empty()) return;
    Kokkos::deep_copy(exec, bytes_,
                      HostVector<char const>(reinterpret_cast<char const*>(values.data()), bytes_.size()));
    fence(exec, "thresher::sht::upload");
  }

  T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  Index size() const { return length(bytes_) / Index{sizeof(T)}; }

 private:
  Vector<char, Exec> bytes_;
};

}  // namespace thresher::detail
