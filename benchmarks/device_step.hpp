#pragma once

#include "step.hpp"

#include <thresher/core/detail/team.hpp>
#include <thresher/core/queue.hpp>

#include <memory>
#include <utility>

namespace thresher::benchmarks {

/// Calls `add` with an instance's type for each backend of this build.
template <class Add>
void for_each_backend(Add const& add) {
#define THRESHER_ADD(Exec) add(std::type_identity<Exec>{});
  THRESHER_FOR_EACH_BACKEND(THRESHER_ADD)
#undef THRESHER_ADD
}

template <class Exec>
std::string step_name(std::string const& work, char const* implementation = "thresher") {
  return work + (is_gpu<Exec> ? "/cuda/" : "/openmp/") + implementation;
}

template <class Real>
std::string typed(char const* work) {
  return work + std::string(sizeof(Real) == 4 ? "_f32" : "_f64");
}

/// Times `work` between two events in the queue of the default instance.
template <class Exec, class Work>
std::function<double()> timed(Work work) {
  auto const events = std::make_shared<std::pair<Marker<Exec>, Marker<Exec>>>(true, true);
  return [work = std::move(work), events]() mutable {
    Exec const exec;
    events->first.record(exec);
    work(exec);
    events->second.record(exec);
    events->second.wait();
    return events->second.seconds_since(events->first);
  };
}

template <class View>
auto element_of(View const& view, Index i) {
  typename View::non_const_value_type value{};
  Kokkos::deep_copy(value, Kokkos::subview(view, i));
  return value;
}

/// Scrambled whole numbers in [0, 16), which any type holds.
template <class T>
struct Scramble {
  T* values;
  std::uint64_t seed;
  KOKKOS_FUNCTION void operator()(Index i) const {
    std::uint64_t const mixed = (static_cast<std::uint64_t>(i) + seed) * 0x9E3779B97F4A7C15;
    values[i] = static_cast<T>((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 >> 60);
  }
};

template <class T, class Exec>
Vector<T, Exec> scrambled(Index size, std::uint64_t seed = 1) {
  Exec const exec;
  auto values = allocate<T>(exec, "thresher::benchmark::input", size);
  Kokkos::parallel_for("thresher::benchmark::scramble", Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(0, size),
                       Scramble<T>{values.data(), seed << 40});
  fence(exec, "thresher::benchmark::scramble");
  return values;
}

/// Keeps a quarter of the values that `scrambled` gives.
struct IsBelowFour {
  KOKKOS_FUNCTION bool operator()(float value) const { return value < 4; }
};

}  // namespace thresher::benchmarks
