#pragma once

// This header lists the quantities that a report uses, and the names that Nsight Compute gives them.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace thresher::profile {

/// Names each quantity, in the order of `all_metrics`.
enum class Metric : std::uint8_t {
  seconds,
  sm_throughput,
  memory_throughput,
  dram_throughput,
  l2_throughput,
  shared_throughput,
  l2_hit_rate,
  occupancy,
  possible_occupancy,
  instructions,
  shared_loads,
  shared_stores,
  bank_conflicts,
  local_loads,
  local_stores,
  sectors,
  needed_sectors,
  grid_size,
  block_size,
  registers,
  waves,
  multiprocessors,
  clock,
  dram_rate,
  fp32_add,
  fp32_multiply,
  fp32_fma,
  fp32_peak,
  fp64_add,
  fp64_multiply,
  fp64_fma,
  fp64_peak,
};
inline constexpr std::size_t metric_count = static_cast<std::size_t>(Metric::fp64_peak) + 1;

/// A metric's kind decides which units a value may have, and how launches combine.
enum class Kind : std::uint8_t {
  time,     // seconds; added up
  count,    // added up
  percent,  // averaged over time, as are the next three
  ratio,
  hertz,
  byte_rate,
  setting,  // a whole number, taken from the longest launch
};

/// Gives one metric's kind, and its name in each place where it appears.
struct MetricInfo {
  Metric metric;
  Kind kind;
  /// JSON uses this name.
  char const* key;
  /// Tables use this one, which is null for what only the roofline needs.
  char const* title;
  /// The raw page uses this one, and `profile run` collects the metric by it.
  char const* name;
  /// The details page, logs and older releases use these.
  std::array<char const*, 5> other_names{};
};

std::array<MetricInfo, metric_count> const& all_metrics();

inline MetricInfo const& info_of(Metric metric) { return all_metrics()[static_cast<std::size_t>(metric)]; }

/// Finds the metric that goes by this whole name, in any letter case. `unit` tells twins on the details page apart.
std::optional<Metric> find_metric(std::string_view name, std::string_view unit);

/// Holds the metrics in base units. What was not collected is empty, never 0.
struct Values {
  std::array<std::optional<double>, metric_count> entries{};

  auto& operator[](Metric metric) { return entries[static_cast<std::size_t>(metric)]; }
  auto const& operator[](Metric metric) const { return entries[static_cast<std::size_t>(metric)]; }
};

}  // namespace thresher::profile
