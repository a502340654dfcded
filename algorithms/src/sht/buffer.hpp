#pragma once

#include <thresher/core/detail/backend.hpp>

#include <string>
#include <vector>

namespace thresher::detail {

/// A buffer owns device memory for any trivial type. Kokkos 3.4 would launch a kernel to destroy a View of structs.
template <class T, class Exec>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Exec const& exec, std::string const& name, Index size)
      : bytes_(allocate<char>(exec, "thresher::sht::" + name, size * Index{sizeof(T)})) {}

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
