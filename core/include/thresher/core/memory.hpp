#pragma once

// These functions move small arrays between the host and the device, and check that large ones will fit.

#include <thresher/core/array.hpp>
#include <thresher/core/queue.hpp>

#include <unistd.h>

#include <iomanip>
#include <string>
#include <string_view>
#include <vector>

namespace thresher {

/// Shows all of `array`, which must lie in the memory of `Exec`, as one row of `T`.
template <class T, class Exec>
Vector<T, Exec> view_of(Exec const& /*exec*/, Array const& array) {
  return Vector<T, Exec>(static_cast<T*>(array.data), array.bytes() / sizeof(T));
}

/// Counts the bytes that the GPU has free, or the host has at all.
template <class Exec>
Index free_memory() {
#ifdef KOKKOS_ENABLE_CUDA
  if constexpr (is_gpu<Exec>) {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total));
    return static_cast<Index>(free);
  }
#endif
  return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
}

/// Throws if `bytes` are more than that.
template <class Exec>
void require_memory(Index bytes, std::string const& purpose = "this") {
  Index const available = free_memory<Exec>();
  if (bytes <= available) return;
  auto const size = [](Index count) {
    bool const is_large = count >= Index{1} << 30;
    return message(std::fixed, std::setprecision(1), static_cast<double>(count) * (is_large ? 0x1p-30 : 0x1p-20),
                   is_large ? " GiB" : " MiB");
  };
  throw TooLarge(message(purpose, " needs ", size(bytes), ", but the ", is_gpu<Exec> ? "GPU" : "host", " has ",
                         size(available), is_gpu<Exec> ? " free" : ""));
}

namespace detail {

/// Returns room for `size` values. If `storage` is too small, this waits for its users and replaces it with a quarter
/// to spare.
template <class View, class Exec>
auto* at_least(Exec const& exec, View& storage, std::string_view label, Index size) {
  if (length(storage) < size) {
    fence(exec, "thresher::grow");
    storage = {};
    storage = allocate<typename View::value_type>(exec, std::string(label), size + size / 4);
  }
  return storage.data();
}

}  // namespace detail

/// Copies a few values to the device, and waits.
template <class T, class Exec>
Vector<T, Exec> to_device(Exec const& exec, std::string const& label, std::vector<T> const& values) {
  auto view = allocate<T>(exec, label, std::ssize(values));
  if (!values.empty()) Kokkos::deep_copy(exec, view, HostVector<T const>(values.data(), values.size()));
  fence(exec, "thresher::to_device");
  return view;
}

/// Copies a small View to the host, and waits.
template <class View, class Exec>
auto to_host(Exec const& exec, View const& view) {
  using T = typename View::non_const_value_type;
  std::vector<T> values(view.size());
  if (!values.empty()) Kokkos::deep_copy(exec, HostVector<T>(values.data(), values.size()), view);
  fence(exec, "thresher::to_host");
  return values;
}

}  // namespace thresher
