// The calls of peers/package.py, made from C++: on arrays so small that the time is that of the call.

#include "device_step.hpp"

#include <thresher/clusters/finder.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/core/timings.hpp>
#include <thresher/sht/plan.hpp>
#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/reductions.hpp>

#include <numeric>

namespace thresher::benchmarks {
namespace {

template <class Exec, class Call>
Prepared repeated(Settings const& settings, Call call) {
  return {0, [calls = settings.calls, call] {
            Stopwatch const watch;
            for (int i = 0; i < calls; ++i) call();
            fence(Exec(), "thresher::benchmark::calls");
            return watch.seconds();
          }};
}

template <class Exec>
Prepared small_add(Settings const& settings) {
  auto const x = scrambled<double, Exec>(16);
  auto const out = scrambled<double, Exec>(16);
  return repeated<Exec>(settings, [=] { vector::add(Exec(), x, x, out); });
}

template <class Exec>
Prepared small_sum(Settings const& settings) {
  auto const x = scrambled<double, Exec>(16);
  auto const total = scrambled<double, Exec>(1);
  auto const plan = std::make_shared<vector::ReductionPlan<Exec>>(Exec());
  return repeated<Exec>(settings, [=] {
    plan->sum(Exec(), x, typename vector::ReductionPlan<Exec>::template Result<double>(total.data()));
    std::ignore = to_host(Exec(), total);
  });
}

template <class Exec>
Prepared small_synthesis(Settings const& settings) {
  auto const plan = std::make_shared<sht::Plan<Exec>>(Exec(), sht::Grid::healpix(1), sht::PlanOptions{.lmax = 2});
  sht::Alm<double, Exec> const alm("thresher::benchmark::alm", 1, 6);
  sht::Maps<double, Exec> const map("thresher::benchmark::map", 1, 12);
  return repeated<Exec>(settings, [=] { plan->synthesis(alm, map); });
}

/// One frame with one photon. `find` allocates its results, which `submit` and `collect` leave in place.
template <class Exec, bool in_place>
Prepared small_search(Settings const& settings) {
  std::vector<std::uint16_t> values(48);
  std::iota(values.begin(), values.end(), 0);
  values[32 + 5] = 1000;
  auto const samples = to_device(Exec(), "thresher::benchmark::frames", values);
  auto const finder =
      std::make_shared<ClusterFinder<Exec>>(Exec(), ClusterOptions{.rows = 4, .cols = 4, .pedestal_frames = 2});
  auto const batch = std::make_shared<ClusterBatch<Exec>>(*finder, 1);
  finder->add_darks(Frames<std::uint16_t, Exec>(samples.data(), 2, 4, 4));
  return repeated<Exec>(settings, [=] {
    Frames<std::uint16_t, Exec> const frame(samples.data() + 32, 1, 4, 4);
    if (in_place) finder->submit(frame, *batch);
    std::ignore = in_place ? finder->collect(*batch) : finder->find(frame);
  });
}

}  // namespace

void add_call_steps(Steps& steps) {
  for_each_backend([&]<class Exec>(std::type_identity<Exec>) {
    steps.push_back({step_name<Exec>("python_add"), small_add<Exec>});
    steps.push_back({step_name<Exec>("python_sum"), small_sum<Exec>});
    steps.push_back({step_name<Exec>("python_synthesis"), small_synthesis<Exec>});
    steps.push_back({step_name<Exec>("python_find"), small_search<Exec, false>});
    steps.push_back({step_name<Exec>("python_submit_and_collect"), small_search<Exec, true>});
  });
}

}  // namespace thresher::benchmarks
