// Hands the steps to Google Benchmark. Each reports `bytes`, `cold_seconds` for its first run, the page faults of that
// run and of a warm one, and a `checksum` where it has one.

#include "step.hpp"

#include <thresher/engine/runtime.hpp>

#include <CLI/CLI.hpp>
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <iostream>

namespace {

using namespace thresher;
using namespace thresher::benchmarks;

double page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_minflt + usage.ru_majflt);
}

/// Keeps one step's data between the calls that Google Benchmark makes for it.
class Runner {
 public:
  explicit Runner(Settings settings) : settings_(std::move(settings)) {}

  bool failed() const { return failed_; }

  void operator()(benchmark::State& state, Step const& step) {
    try {
      if (current_ != &step) prepare(step);
      measure(state);
    } catch (std::exception const& error) {
      failed_ = true;
      std::cerr << step.name << ": " << error.what() << '\n';
      state.SkipWithError(error.what());
    }
  }

 private:
  void prepare(Step const& step) {
    prepared_ = {};
    prepared_ = step.prepare(settings_);
    double const before = page_faults();
    cold_seconds_ = prepared_.run();
    cold_faults_ = page_faults() - before;
    if (prepared_.checksum) checksum_ = prepared_.checksum();
    current_ = &step;
  }

  void measure(benchmark::State& state) const {
    double const before = page_faults();
    while (state.KeepRunning()) state.SetIterationTime(prepared_.run());
    state.counters["faults"] = {page_faults() - before, benchmark::Counter::kAvgIterations};
    state.counters["bytes"] = prepared_.bytes;
    state.counters["bytes_a_second"] = {prepared_.bytes, benchmark::Counter::kIsIterationInvariantRate};
    state.counters["operations"] = prepared_.operations;
    state.counters["device_bytes"] = prepared_.device_bytes;
    state.counters["cold_seconds"] = cold_seconds_;
    state.counters["cold_faults"] = cold_faults_;
    if (prepared_.checksum) state.counters["checksum"] = checksum_;
  }

  Settings settings_;
  Step const* current_ = nullptr;
  Prepared prepared_;
  double cold_seconds_ = 0;
  double cold_faults_ = 0;
  double checksum_ = 0;
  bool failed_ = false;
};

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, [] {
    std::cout << "thresher_benchmarks [--elements N] [--nside N] [--events-file FILE] [--frames-file FILE]\n"
                 "[--darks-file FILE] [--calls N]. "
                 "--streaming leaves most cores to the readers, as the commands do. It also takes the options of\n";
    benchmark::PrintDefaultHelp();
  });
  Settings settings;
  CLI::App app;
  app.add_option("--elements", settings.elements)->check(CLI::PositiveNumber);
  app.add_option("--nside", settings.nside)->check(CLI::PositiveNumber);
  app.add_option("--calls", settings.calls)->check(CLI::PositiveNumber);
  app.add_option("--events-file", settings.events_file)->check(CLI::ExistingFile);
  app.add_option("--frames-file", settings.frames_file)->check(CLI::ExistingFile);
  app.add_option("--darks-file", settings.darks_file)->check(CLI::ExistingFile);
  bool streaming = false;
  app.add_flag("--streaming", streaming);
  CLI11_PARSE(app, argc, argv);

  engine::Runtime const runtime(engine::default_backend(), streaming ? engine::Threads::few : engine::Threads::all);
  Steps steps;
  add_core_steps(steps);
  add_event_steps(steps);
  add_analysis_steps(steps);
  add_root_file_steps(steps);
  add_vector_steps(steps);
#ifdef THRESHER_KOKKOS_KERNELS_STEPS
  add_kokkos_kernels_steps(steps);
#endif
#ifdef THRESHER_VENDOR_STEPS
  add_vendor_steps(steps);
#endif
  add_cluster_steps(steps);
  add_photon_steps(steps);
  add_frame_file_steps(steps);
  add_sht_steps(steps);
  add_call_steps(steps);
  Runner runner(settings);
  for (Step const& step : steps) {
    benchmark::RegisterBenchmark(step.name.c_str(), [&runner, &step](benchmark::State& state) { runner(state, step); })
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runner.failed() ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (std::exception const& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
