// The ceilings, and the launch helpers that have no public function of their own.

#include "device_step.hpp"

#include <thresher/core/detail/compact.hpp>
#include <thresher/core/detail/scan.hpp>
#include <thresher/jagged/histogram.hpp>

namespace thresher::benchmarks {
namespace {

/// The runtime's own copy: cudaMemcpyAsync on a GPU, and Kokkos's threaded one on the host.
template <class Exec>
Prepared copy(Settings const& settings) {
  auto const from = scrambled<float, Exec>(settings.elements);
  auto const to = scrambled<float, Exec>(settings.elements, 2);
  return {8.0 * static_cast<double>(settings.elements),
          timed<Exec>([=](Exec const& exec) { Kokkos::deep_copy(exec, to, from); })};
}

template <class Exec>
Prepared upload(Settings const& settings) {
  auto const from = allocate_pinned<float, Exec>("thresher::benchmark::pinned", settings.elements);
  auto const to = scrambled<float, Exec>(settings.elements);
  Kokkos::deep_copy(from, to);
  return {4.0 * static_cast<double>(settings.elements),
          timed<Exec>([=](Exec const& exec) { Kokkos::deep_copy(exec, to, from); })};
}

template <class Exec>
Prepared scan(Settings const& settings) {
  Index const size = settings.elements;
  auto const counts = scrambled<std::uint32_t, Exec>(size);
  auto const offsets = scrambled<std::uint32_t, Exec>(size + 1);
  auto const storage = std::make_shared<detail::ChainStorage<Exec>>(Exec(), "thresher::benchmark::chain", size);
  return {8.0 * static_cast<double>(size), timed<Exec>([=](Exec const& exec) {
            detail::exclusive_scan(exec, "thresher::benchmark::scan", *storage, counts, offsets);
          }),
          [=] { return element_of(offsets, size - 1); }};
}

/// Keeps a quarter.
template <class Exec>
Prepared compact(Settings const& settings) {
  Index const size = settings.elements;
  auto const in = scrambled<float, Exec>(size);
  auto const out = scrambled<float, Exec>(size);
  auto const count = scrambled<Index, Exec>(1);
  auto const storage = std::make_shared<detail::ChainStorage<Exec>>(Exec(), "thresher::benchmark::chain", size);
  return {5.0 * static_cast<double>(size), timed<Exec>([=](Exec const& exec) {
            detail::compact(exec, "thresher::benchmark::compact", *storage, in.data(), size, IsBelowFour{}, out.data(),
                            count.data());
          }),
          [=] { return static_cast<double>(element_of(count, 0)); }};
}

template <class Exec>
Prepared histogram(Settings const& settings) {
  Vector<double const, Exec> const values = scrambled<double, Exec>(settings.elements);
  auto const histogram = std::make_shared<jagged::Histogram<Exec>>(
      Exec(), jagged::HistogramOptions{{jagged::Bins::equal(100, -0.51, 16)}});
  return {8.0 * static_cast<double>(settings.elements),
          timed<Exec>([=](Exec const& exec) { histogram->count(exec, values); })};
}

}  // namespace

void add_core_steps(Steps& steps) {
  for_each_backend([&](auto backend) {
    using Exec = typename decltype(backend)::type;
    steps.push_back({step_name<Exec>("copy", "ceiling"), copy<Exec>});
    if (is_gpu<Exec>) steps.push_back({step_name<Exec>("upload", "ceiling"), upload<Exec>});
    steps.push_back({step_name<Exec>("scan_u32"), scan<Exec>});
    steps.push_back({step_name<Exec>("compact_f32"), compact<Exec>});
    steps.push_back({step_name<Exec>("histogram_f64"), histogram<Exec>});
  });
}

}  // namespace thresher::benchmarks
