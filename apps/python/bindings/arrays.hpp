#pragma once

// These functions convert between vectors and NumPy's arrays on the host.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

namespace thresher::python {

template <class T>
using Values = nanobind::ndarray<T const, nanobind::c_contig, nanobind::device::cpu>;

template <class T>
using NumpyRow = nanobind::ndarray<nanobind::numpy, T, nanobind::ndim<1>>;

template <class T>
std::vector<T> vector_of(Values<T> const& values) {
  return {values.data(), values.data() + values.size()};
}

template <class T>
NumpyRow<T> row_of(T* data, std::size_t size, std::shared_ptr<void> owner) {
  using Owner = std::shared_ptr<void>;
  nanobind::capsule const capsule(new Owner(std::move(owner)),
                                  [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return {data, {size}, capsule};
}

template <class T>
NumpyRow<T> row_of(std::vector<T> values) {
  auto const owner = std::make_shared<std::vector<T>>(std::move(values));
  return row_of(owner->data(), owner->size(), owner);
}

}  // namespace thresher::python
