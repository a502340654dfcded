#include <thresher/events/dilepton.hpp>

#include <iostream>
#include <numbers>
#include <vector>

using Exec = Kokkos::DefaultExecutionSpace;

template <class T>
thresher::Vector<T, Exec> to_device(std::vector<T> const& values) {
  thresher::Vector<T, Exec> view("example::input", values.size());
  Kokkos::deep_copy(view, Kokkos::View<T const*, Kokkos::HostSpace>(values.data(), values.size()));
  return view;
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard const kokkos(argc, argv);
  constexpr double pi = std::numbers::pi;

  // Three events, with two, one and three muons. The last muon is too soft to count.
  thresher::Leptons<double, Exec> const muons{.offsets = to_device<std::int64_t>({0, 2, 3, 6}),
                                              .pt = to_device<double>({45, 45, 70, 40, 90, 8}),
                                              .eta = to_device<double>({0, 0, 1, 0.5, 0.5, 2}),
                                              .phi = to_device<double>({0, pi, 2, -pi / 2, pi / 2, 1})};
  auto const pairs = thresher::dilepton(Exec(), muons, {.cuts = thresher::muon_cuts});

  auto const event = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), pairs.event);
  auto const mass = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), pairs.mass);
  for (std::size_t i = 0; i < mass.size(); ++i) std::cout << "event " << event(i) << ": " << mass(i) << " GeV\n";
}
