#include <thresher/jagged/histogram.hpp>
#include <thresher/jagged/objects.hpp>
#include <thresher/jagged/reduce.hpp>

#include <iostream>
#include <vector>

using Exec = Kokkos::DefaultExecutionSpace;
namespace jagged = thresher::jagged;
using jagged::Index;

template <class T>
thresher::Vector<T, Exec> to_device(std::vector<T> const& values) {
  thresher::Vector<T, Exec> view("example::input", values.size());
  Kokkos::deep_copy(view, Kokkos::View<T const*, Kokkos::HostSpace>(values.data(), values.size()));
  return view;
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard const kokkos(argc, argv);
  Exec const exec;

  // Three events, with three, no and four jets.
  jagged::Lists<Exec> const jets{to_device<Index>({0, 3, 3, 7}), 7};
  auto const pt = to_device<float>({80, 20, 45, 120, 35, 110, 60});
  jagged::Workspace<Exec> work(exec, jets.objects);

  // A kernel of our own corrects each jet's pt.
  Kokkos::parallel_for(
      "example::correct", Kokkos::RangePolicy<Exec>(exec, 0, jets.objects),
      KOKKOS_LAMBDA(Index jet) { pt(jet) = 1.02F * pt(jet) + 1.5F; });

  // The jets above 30 GeV.
  jagged::Selection<Exec> const hard(exec, jets);
  jagged::filter(exec, work, jets, KOKKOS_LAMBDA(Index, Index jet) { return pt(jet) > 30; }, hard);

  // The difference in pt of each event's best balanced pair.
  jagged::Histogram<Exec> const histogram(exec, {.axes = {jagged::Bins::equal(4, 0, 40)}});
  auto const fill = histogram.filler();
  auto const imbalance = KOKKOS_LAMBDA(Index, Index a, Index b) {
    return fabsf(pt(hard.index(a)) - pt(hard.index(b)));
  };
  jagged::reduce(
      exec, work, pairs(hard.lists()), jagged::ArgMin(), imbalance, KOKKOS_LAMBDA(Index, jagged::Best<2> best) {
        if (best.found()) fill(best.value);
      });

  for (jagged::Bin const& bin : histogram.values(exec).bins) std::cout << bin.entries << ' ';
  std::cout << "pairs\n";
}
