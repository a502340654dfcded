#pragma once

#include <thresher/core/queue.hpp>
#include <thresher/frames/detail/large_maps.hpp>

namespace thresher::detail {

/// Copies a value for each pixel to the host, and waits.
template <class T, class Exec>
std::vector<T> fetch_map(Exec const& exec, T const* map, Index pixels) {
  std::vector<T> values = zeroed_map<T>(pixels);
  Kokkos::deep_copy(exec, HostVector<T>(values.data(), pixels), Vector<T const, Exec>(map, pixels));
  fence(exec, "thresher::clusters::fetch");
  return values;
}

}  // namespace thresher::detail
