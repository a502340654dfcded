#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>
#include <thresher/vector/transform.hpp>

#include <cstdio>

using Exec = Kokkos::DefaultExecutionSpace;

struct InsideCircle {
  KOKKOS_FUNCTION float operator()(float x, float y) const { return x * x + y * y < 1 ? 1 : 0; }
};

int main(int argc, char** argv) {
  Kokkos::ScopeGuard const kokkos(argc, argv);
  namespace vector = thresher::vector;
  Exec const exec;
  thresher::Vector<float, Exec> const x("example::x", 1 << 24);
  thresher::Vector<float, Exec> const y("example::y", 1 << 24);

  vector::fill_uniform(exec, x, {.seed = 1, .stream = 0});
  vector::fill_uniform(exec, y, {.seed = 1, .stream = 1});
  vector::transform(exec, x, y, x, InsideCircle{}, {.label = "example::inside"});
  std::printf("pi is about %.2f\n", 4 * vector::moments(exec, x).mean);
}
