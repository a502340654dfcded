// This file runs the sky's recipes and its stream on the backend that a caller names.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/engine/skies.hpp>
#include <thresher/sht/plan.hpp>
#include <thresher/sht/stream.hpp>

namespace thresher::engine {
namespace {

/// Passes each call on to the library, on the backend that it names.
class SkyKernels final : public Skies {
 public:
  std::shared_ptr<sht::RecipeRunner> make_runner(Where const& where, sht::Setup const& setup) override {
    return on(where, [&](auto const& exec) { return sht::make_runner(exec, setup); });
  }

  std::vector<sht::Fit> run(Where const& where, sht::RecipeRunner& runner, sht::Recipe const& recipe) override {
    return on(where, [&](auto const& /*exec*/) { return runner.run(recipe); });
  }

  void require_room(Backend backend, sht::Setup const& setup, sht::Traffic const& traffic,
                    std::int64_t more_bytes) override {
    sht::PlanOptions const options{setup.band.lmax, setup.band.mmax, setup.polarised};
    Index const sky = (traffic.input_bytes + traffic.output_bytes) * 9 / 8;  // The pipeline's buffers have some room.
    Index const on_host = std::min<Index>(traffic.end - traffic.first, 5) * sky;
    on({backend}, [&]<class Exec>(Exec const& /*exec*/) {
      Index const in_lanes = std::min<Index>(traffic.end - traffic.first, Pipeline<Exec>::lanes) * sky;
      require_memory<Exec>(sht::Plan<Exec>::bytes(setup.grid.value(), options) + more_bytes + in_lanes +
                           (is_gpu<Exec> ? 0 : on_host));
    });
    require_memory<Kokkos::OpenMP>(on_host);
  }

  void stream(Backend backend, sht::Traffic const& traffic, Timings* timings) override {
    on({backend}, [&]<class Exec>(Exec const& exec) {
      KernelTimer<Exec> kernel_timer(exec, timings);
      sht::Stream<Exec>(exec, timings).run(traffic);
      kernel_timer.finish();
    });
  }
};

}  // namespace

Skies& sky_kernels() {
  static SkyKernels kernels;
  return kernels;
}

}  // namespace thresher::engine
