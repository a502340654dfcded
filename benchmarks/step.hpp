#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace thresher::benchmarks {

struct Settings {
  std::int64_t elements = std::int64_t{1} << 28;
  int nside = 2048;
  int calls = 1000;
  /// From `thresher simulate events --model benchmark`.
  std::string events_file;
  /// From `thresher simulate frames`. The steps that time a whole job can take their darks from another file.
  std::string frames_file;
  std::string darks_file;
};

/// A step with its data in place.
struct Prepared {
  /// What it must move through memory, each input and output counted once.
  double bytes = 0;
  /// Does the work once, and returns the seconds that took.
  std::function<double()> run;
  /// A figure from the first run's result, by which backends and peers can be seen to do the same work.
  std::function<double()> checksum{};
  /// In floating point, where they are the limit.
  double operations = 0;
  /// Of a plan.
  double device_bytes = 0;
};

struct Step {
  /// "WORK/BACKEND/IMPLEMENTATION"
  std::string name;
  std::function<Prepared(Settings const&)> prepare;
};

using Steps = std::vector<Step>;

void add_analysis_steps(Steps& steps);
void add_call_steps(Steps& steps);
void add_cluster_steps(Steps& steps);
void add_core_steps(Steps& steps);
void add_event_steps(Steps& steps);
void add_frame_file_steps(Steps& steps);
void add_root_file_steps(Steps& steps);
void add_photon_steps(Steps& steps);
void add_sht_steps(Steps& steps);
void add_vector_steps(Steps& steps);
void add_kokkos_kernels_steps(Steps& steps);
void add_vendor_steps(Steps& steps);

}  // namespace thresher::benchmarks
