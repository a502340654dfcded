#pragma once

// Copies of small arrays between the host and the device. Both wait.

#include <thresher/core/detail/backend.hpp>

#include <vector>

namespace thresher::detail {

template <class T, class Exec>
Vector<T, Exec> to_device(Exec const& exec, std::string const& label, std::vector<T> const& values) {
  auto view = allocate<T>(exec, label, std::ssize(values));
  if (!values.empty()) Kokkos::deep_copy(exec, view, HostVector<T const>(values.data(), values.size()));
  fence(exec, "thresher::to_device");
  return view;
}

template <class View, class Exec>
auto to_host(Exec const& exec, View const& view) {
  using T = typename View::non_const_value_type;
  std::vector<T> values(view.size());
  if (!values.empty()) Kokkos::deep_copy(exec, HostVector<T>(values.data(), values.size()), view);
  fence(exec, "thresher::to_host");
  return values;
}

}  // namespace thresher::detail
