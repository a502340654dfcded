#pragma once

#include "support/expect.hpp"

#include <thresher/core/queue.hpp>

#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <vector>

namespace thresher::tests {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

#ifdef KOKKOS_ENABLE_CUDA
using Backends = testing::Types<Kokkos::OpenMP, Kokkos::Cuda>;
#else
using Backends = testing::Types<Kokkos::OpenMP>;
#endif

struct BackendName {
  template <class Exec>
  static std::string GetName(int /*index*/) {  // NOLINT(readability-identifier-naming): GoogleTest's name
    return is_gpu<Exec> ? "cuda" : "openmp";
  }
};

/// Declares a suite whose tests run on every backend.
#define THRESHER_SUITE(Name)              \
  template <class Exec>                   \
  class Name : public OnBackend<Exec> {}; \
  TYPED_TEST_SUITE(Name, Backends, BackendName)

/// Its instance has a stream of its own, so work that strays to the default one is likely to be seen too late.
template <class Exec>
class OnBackend : public testing::Test {
 public:
  Exec const& exec() const { return stream_.exec(); }

  /// `shift` moves the View that many elements off the start of its allocation.
  template <class T>
  Vector<T, Exec> to_device(std::vector<T> const& values, Index shift = 0) const {
    Index const end = shift + std::ssize(values);
    auto view = slice(allocate<T>(exec(), "test::input", end), shift, end);
    Kokkos::deep_copy(exec(), view, HostVector<T const>(values.data(), values.size()));
    exec().fence();
    return view;
  }

  template <class View>
  auto to_host(View const& view) const {
    std::vector<typename View::non_const_value_type> values(view.size());
    Kokkos::deep_copy(exec(), HostVector<typename View::non_const_value_type>(values.data(), values.size()), view);
    exec().fence();
    return values;
  }

 private:
  Queue<Exec> stream_;
};

/// The same helpers, for use beside another backend.
class OnHost : public OnBackend<Kokkos::OpenMP> {
  void TestBody() override {}
};

/// Around the sizes of packs, warps, teams and tiles.
inline std::vector<Index> const awkward_sizes{0,    1,    2,    3,    5,    31,    33,    1023,  1024,
                                              1025, 4096, 8191, 8192, 8193, 16384, 16385, 100003};

template <class T>
std::vector<T> random_values(Index size, T low, T high, std::uint64_t seed = 1) {
  using Uniform = std::conditional_t<std::is_integral_v<T>, std::uniform_int_distribution<std::int64_t>,
                                     std::uniform_real_distribution<double>>;
  std::mt19937_64 engine(seed);
  Uniform uniform(low, high);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(uniform(engine));
  return values;
}

}  // namespace thresher::tests
