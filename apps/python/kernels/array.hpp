#pragma once

#include <thresher/core/detail/check.hpp>
#include <thresher/python/kernel_thread.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

namespace thresher::python {

/// Contiguous numbers in this machine's byte order, on the host or the device.
struct Array {
  void* data = nullptr;
  /// NumPy's: f, c, i or u.
  char kind = 'f';
  std::int64_t item_bytes = 8;
  std::vector<std::int64_t> shape;
  std::shared_ptr<void> owner;

  /// Of all axes but the last `inner`.
  std::int64_t size(int inner = 0) const {
    detail::require(std::ssize(shape) >= inner, "an array has ", shape.size(), " axes, but needs ", inner);
    return std::accumulate(shape.begin(), shape.end() - inner, std::int64_t{1}, std::multiplies{});
  }
  std::int64_t bytes() const { return size() * item_bytes; }
};

// These, and all else in this folder, are for the kernel thread.

/// Uninitialised, in the memory of the backend.
Array allocate(Where const& where, char kind, std::int64_t item_bytes, std::vector<std::int64_t> const& shape);
/// Both wait.
void upload(Where const& where, Array const& host, Array const& device);
void download(Where const& where, Array const& device, Array const& host);

}  // namespace thresher::python
