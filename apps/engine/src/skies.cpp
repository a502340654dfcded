// This file runs the sky's recipes, its masks and its stream on the backend that a caller names.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/engine/skies.hpp>
#include <thresher/sht/masks.hpp>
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

  std::int64_t runner_bytes(Where const& where, sht::Setup const& setup, sht::Fields fields,
                            std::int64_t rows) override {
    return on(where, [&]<class Exec>(Exec const& /*exec*/) { return sht::runner_bytes<Exec>(setup, fields, rows); });
  }

  std::int64_t memory_bytes([[maybe_unused]] Where const& where) override {
#ifdef KOKKOS_ENABLE_CUDA
    if (where.backend == Backend::cuda) {
      std::size_t free = 0;
      std::size_t total = 0;
      check_cuda(cudaMemGetInfo(&free, &total));
      return static_cast<Index>(total);
    }
#endif
    return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  }

  void apodise(Where const& where, Array const& mask, Array const& out, sht::Apodisation const& apodisation) override {
    on(where, [&](auto const& exec) { sht::apodise(exec, mask, out, apodisation); });
  }

  void coupling_matrix(Where const& where, std::vector<double> const& mask_spectrum, std::array<int, 2> spins,
                       Array const& out) override {
    on(where, [&](auto const& exec) { sht::coupling_matrix(exec, mask_spectrum, spins, out); });
  }

  std::shared_ptr<sht::Decoupler> make_decoupler(Where const& where, sht::Workspace workspace,
                                                 std::span<Array const> masks,
                                                 sht::DecouplerOptions const& options) override {
    return on(where, [&](auto const& exec) { return sht::make_decoupler(exec, std::move(workspace), masks, options); });
  }

  std::shared_ptr<sht::Intake> make_intake(Where const& where, sht::Grid const& grid) override {
    return on(where, [&](auto const& exec) { return sht::make_intake(exec, grid); });
  }

  void in_turn(Where const& where, std::function<void()> const& work) override {
    on(where, [&](auto const& /*exec*/) { work(); });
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
