#pragma once

// The data that every implementation of a vector step works on.

#include "device_step.hpp"

#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>

namespace thresher::benchmarks {

template <class Real, class Exec>
struct VectorData {
  explicit VectorData(Index size) : x(draw(size, 1)), y(draw(size, 2)), out(draw(size, 3)) {}

  /// With a mean of 1, so that a sum which rounds differently is still nearly the same.
  static Vector<Real, Exec> draw(Index size, std::uint64_t stream) {
    auto values = allocate<Real>(Exec(), "thresher::benchmark::input", size);
    vector::fill_normal(Exec(), values, {.stream = stream, .mean = 1});
    return values;
  }

  Vector<Real const, Exec> x;
  Vector<Real const, Exec> y;
  Vector<Real, Exec> out;
  // A reduction leaves its result in one of these.
  Kokkos::View<Real, typename Exec::memory_space> narrow{"thresher::benchmark::result"};
  Kokkos::View<double, typename Exec::memory_space> wide{"thresher::benchmark::result"};
};

/// Adds steps that move `streams` vectors through memory.
template <class Real, class Exec>
struct VectorSteps {
  using Data = VectorData<Real, Exec>;
  using Work = std::function<void(Exec const&, Data const&)>;

  Steps& steps;
  char const* implementation;

  void writing(char const* name, int streams, Work const& work) const {
    add(name, streams, work, [](Data const& data) { return vector::sum(Exec(), data.out); });
  }

  void reducing(char const* name, int streams, Work const& work) const {
    add(name, streams, work, [](Data const& data) {
      Real narrow = 0;
      double wide = 0;
      Kokkos::deep_copy(narrow, data.narrow);
      Kokkos::deep_copy(wide, data.wide);
      return narrow + wide;
    });
  }

  void add(char const* name, int streams, Work const& work, double (*checksum)(Data const&)) const {
    auto const prepare = [=](Settings const& settings) -> Prepared {
      Data const data(settings.elements);
      Kokkos::fence();
      return {static_cast<double>(streams * sizeof(Real) * settings.elements),
              timed<Exec>([=](Exec const& exec) { work(exec, data); }), [=] { return checksum(data); }};
    };
    steps.push_back({step_name<Exec>(typed<Real>(name), implementation), prepare});
  }
};

}  // namespace thresher::benchmarks
