#include "device.hpp"
#include "sht/worker.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/io/error.hpp>
#include <thresher/sht/analysis.hpp>
#include <thresher/sht/detail/sky_stream.hpp>
#include <thresher/sht/ordering.hpp>
#include <thresher/sht/spectra.hpp>

namespace thresher::jobs {
namespace {

template <class Exec>
class WorkerOn : public SkyWorker {
 public:
  WorkerOn(SkyTask const& task, Timings* timings)
      : task_(task),
        timings_(timings),
        fields_(task.components == 1 ? sht::Fields::scalar : sht::Fields::tqu),
        plan_(make_plan()),
        alm_(allocate<double>(exec(), "thresher::sht::alm", 2 * task.band.size() * task.components * task.maps)),
        spare_(allocate<double>(exec(), "thresher::sht::reordered", spare_size())),
        filter_(to_device(exec(), "thresher::sht::filter", task.filter)),
        skies_(exec(), {.timings = timings}),
        fits_(task.skies.size()) {
    if (reads_maps(task.operation))
      analysis_.emplace(plan_, sht::AnalysisOptions{fields_, task.ring_weights, task.pixel_weights});
  }

  void run(Index first, Index end, SkyHandlers const& handlers) override {
    KernelTimer<Exec> kernel_timer(exec(), timings_);
    skies_.run({.first = first,
                .end = end,
                .input_bytes = 8 * task_.input_size(),
                .output_bytes = 8 * task_.output_size(),
                .read =
                    [&](Index sky, std::span<std::byte> input) {
                      handlers.read(sky, {reinterpret_cast<double*>(input.data()), input.size() / 8});
                    },
                .work =
                    [&](Index sky, void const* input, void* output) {
                      detail::PlanAccess::transformer(plan_).before_pass = std::bind_front(handlers.progress, sky);
                      try {
                        work(sky, static_cast<double const*>(input), static_cast<double*>(output));
                      } catch (sht::Diverged const& fault) {
                        // Each map before the one that failed has left its fit.
                        throw io::Error(handlers.name(sky, static_cast<int>(fits_[sky].size())), fault.what());
                      }
                    },
                .write = [&](Index sky, Bytes output) { handlers.write(sky, values_in<double>(output), fits_[sky]); }});
    kernel_timer.finish();
  }

 private:
  using Maps = sht::Maps<double, Exec>;
  using ConstMaps = sht::Maps<double const, Exec>;
  using Alm = sht::Alm<double, Exec>;

  Exec const& exec() const { return stream_.exec(); }

  Index spare_size() const {
    auto const reorders = [](SkyTask::Orderings const& sky) {
      return sky.nested_output || std::ranges::count(sky.nested_inputs, true) > 0;
    };
    return std::ranges::any_of(task_.skies, reorders) ? task_.components * task_.pixels() : 0;
  }

  sht::Plan<Exec> make_plan() const {
    Stopwatch const watch(timings_, "make the plan");
    sht::Grid const grid = sht::Grid::healpix(task_.nside);
    sht::PlanOptions const options{task_.band.lmax, task_.band.mmax, task_.components == 3};
    Index const alm = 2 * task_.band.size() * task_.components;
    Index const analysis = reads_maps(task_.operation) ? 2 * task_.pixels() * task_.components + 3 * alm : 0;
    Index const sky = (task_.input_size() + task_.output_size()) * 9 / 8;
    Index const on_host = std::min<Index>(std::ssize(task_.skies), 5) * sky;
    Index const in_lanes = std::min<Index>(std::ssize(task_.skies), Pipeline<Exec>::lanes) * sky;
    require_memory<Exec>(sht::Plan<Exec>::bytes(grid, options) +
                         8 * (analysis + task_.maps * alm + spare_size() + in_lanes + (is_gpu<Exec> ? 0 : on_host)));
    require_memory<Kokkos::OpenMP>(8 * on_host);
    return {exec(), grid, options};
  }

  Alm alm_at(double* data) const {
    return Alm(reinterpret_cast<Kokkos::complex<double>*>(data), task_.components, task_.band.size());
  }
  Maps spare() const { return Maps(spare_.data(), task_.components, task_.pixels()); }

  sht::Fit analyse(ConstMaps maps, bool nested, Alm const& alm) {
    if (nested) sht::nested_to_ring(exec(), std::exchange(maps, spare()), spare());
    if (task_.least_squares) return analysis_.value().least_squares(maps, alm, *task_.least_squares).front();
    analysis_.value().iterate(maps, alm, task_.iterations);
    return {analysis_.value().residuals(maps, alm).front(), task_.iterations};
  }

  void work(Index sky, double const* input, double* output) {
    Index const degrees = task_.band.lmax + 1;
    Alm const alm = alm_at(task_.operation == SkyOperation::map2alm ? output : alm_.data());
    Alm const second = task_.maps == 2 ? alm_at(alm_.data() + 2 * alm.size()) : alm;
    if (reads_maps(task_.operation)) {
      fits_[sky].clear();
      for (int i = 0; i < task_.maps; ++i) {
        ConstMaps const maps(input + task_.pixels() * task_.components * i, task_.components, task_.pixels());
        fits_[sky].push_back(analyse(maps, task_.skies[sky].nested_inputs[i], i == 0 ? alm : second));
      }
    } else if (task_.operation == SkyOperation::alm2map) {
      Kokkos::deep_copy(exec(), alm_, Vector<double const, Exec>(input, alm_.size()));
    } else {
      sht::random_alm(exec(), task_.band, ConstMaps(input, task_.input_size() / degrees, degrees), alm,
                      {task_.seed, static_cast<std::uint64_t>(sky)});
    }
    if (filter_.size() > 0) sht::filter(exec(), task_.band, Maps(filter_.data(), task_.components, degrees), alm);
    sht::cross_spectra(exec(), task_.band, alm, second, Maps(output + task_.values_size(), task_.spectra(), degrees));
    if (!writes_maps(task_.operation)) return;
    Maps const maps(output, task_.components, task_.pixels());
    plan_.synthesis(alm, task_.skies[sky].nested_output ? spare() : maps, fields_);
    if (task_.skies[sky].nested_output) sht::ring_to_nested(exec(), spare(), maps);
  }

  Queue<Exec> stream_;
  SkyTask const& task_;
  Timings* timings_;
  sht::Fields fields_;
  sht::Plan<Exec> plan_;
  std::optional<sht::Analysis<Exec>> analysis_;
  Vector<double, Exec> alm_;
  Vector<double, Exec> spare_;
  Vector<double, Exec> filter_;
  detail::SkyStream<Exec> skies_;
  std::vector<std::vector<sht::Fit>> fits_;
};

}  // namespace

std::unique_ptr<SkyWorker> SkyWorker::make(Backend backend, SkyTask const& task, Timings* timings) {
  return engine::on({backend}, [&]<class Exec>(Exec const& /*exec*/) -> std::unique_ptr<SkyWorker> {
    return std::make_unique<WorkerOn<Exec>>(task, timings);
  });
}

}  // namespace thresher::jobs
