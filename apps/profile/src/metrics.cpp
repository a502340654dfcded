#include "exports/text.hpp"

#include <thresher/profile/metrics.hpp>

#include <algorithm>
#include <string>
#include <unordered_map>

namespace thresher::profile {
namespace {

using enum Kind;

// clang-format off
constexpr std::array<MetricInfo, metric_count> table{{
    {Metric::seconds, time, "seconds", nullptr, "gpu__time_duration.sum", {"Duration", "gpu__time_duration"}},
    {Metric::sm_throughput, percent, "sm_throughput_percent", "SM throughput",
     "sm__throughput.avg.pct_of_peak_sustained_elapsed",
     {"Compute (SM) Throughput", "Compute (SM) [%]", "SM [%]", "SOL SM", "sm__sol_pct"}},
    {Metric::memory_throughput, percent, "memory_throughput_percent", "memory throughput",
     "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
     {"Memory Throughput", "Memory [%]", "SOL Memory", "gpu__compute_memory_sol_pct"}},
    {Metric::dram_throughput, percent, "dram_throughput_percent", "DRAM throughput",
     "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
     {"DRAM Throughput", "dram__throughput.avg.pct_of_peak_sustained_elapsed", "SOL DRAM", "SOL FB", "fbpa__sol_pct"}},
    {Metric::l2_throughput, percent, "l2_throughput_percent", "L2 throughput",
     "lts__throughput.avg.pct_of_peak_sustained_elapsed", {"L2 Cache Throughput", "SOL L2 Cache", "SOL L2", "ltc__sol_pct"}},
    {Metric::shared_throughput, percent, "shared_throughput_percent", "shared throughput",
     "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum.pct_of_peak_sustained_elapsed"},
    {Metric::l2_hit_rate, percent, "l2_hit_rate_percent", "L2 hit rate",
     "lts__t_sector_hit_rate.pct", {"L2 Hit Rate", "l2__hit_rate.pct"}},
    {Metric::occupancy, percent, "occupancy_percent", "occupancy",
     "sm__warps_active.avg.pct_of_peak_sustained_active", {"Achieved Occupancy", "sm__active_warps_avg_per_active_cycle_pct"}},
    {Metric::possible_occupancy, percent, "possible_occupancy_percent", "possible occupancy",
     "sm__maximum_warps_per_active_cycle_pct", {"Theoretical Occupancy"}},
    {Metric::instructions, count, "instructions", "instructions", "smsp__inst_executed.sum", {"Executed Instructions"}},
    {Metric::shared_loads, count, "shared_loads", "shared loads",
     "smsp__sass_inst_executed_op_shared_ld.sum", {"sass__inst_executed_op_shared_ld.sum"}},
    {Metric::shared_stores, count, "shared_stores", "shared stores",
     "smsp__sass_inst_executed_op_shared_st.sum", {"sass__inst_executed_op_shared_st.sum"}},
    {Metric::bank_conflicts, count, "bank_conflicts", "bank conflicts",
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
    {Metric::local_loads, count, "local_loads", "local loads",
     "smsp__sass_inst_executed_op_local_ld.sum", {"sass__inst_executed_op_local_ld.sum"}},
    {Metric::local_stores, count, "local_stores", "local stores",
     "smsp__sass_inst_executed_op_local_st.sum", {"sass__inst_executed_op_local_st.sum"}},
    {Metric::sectors, count, "sectors", "sectors", "memory_l2_theoretical_sectors_global"},
    {Metric::needed_sectors, count, "needed_sectors", "needed sectors", "memory_l2_theoretical_sectors_global_ideal"},
    {Metric::grid_size, setting, "grid_size", "grid size", "launch__grid_size", {"Grid Size"}},
    {Metric::block_size, setting, "block_size", "block size", "launch__block_size", {"Block Size"}},
    {Metric::registers, setting, "registers_per_thread", "registers",
     "launch__registers_per_thread", {"Registers Per Thread"}},
    {Metric::waves, ratio, "waves_per_multiprocessor", "waves", "launch__waves_per_multiprocessor", {"Waves Per SM"}},
    {Metric::multiprocessors, setting, "multiprocessors", nullptr, "launch__sm_count", {"# SMs"}},
    {Metric::clock, hertz, "clock_hertz", nullptr, "gpc__cycles_elapsed.avg.per_second", {"SM Frequency", "gpc__frequency"}},
    {Metric::dram_rate, byte_rate, "dram_bytes_per_second", "DRAM rate", "dram__bytes.sum.per_second",
     {"dram__bytes_per_sec"}},
    {Metric::fp32_add, ratio, "fp32_adds_per_cycle", nullptr,
     "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum.per_cycle_elapsed"},
    {Metric::fp32_multiply, ratio, "fp32_multiplies_per_cycle", nullptr,
     "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum.per_cycle_elapsed"},
    {Metric::fp32_fma, ratio, "fp32_fmas_per_cycle", nullptr,
     "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum.per_cycle_elapsed"},
    {Metric::fp32_peak, ratio, "fp32_peak_fmas_per_cycle", nullptr,
     "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained"},
    {Metric::fp64_add, ratio, "fp64_adds_per_cycle", nullptr,
     "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum.per_cycle_elapsed"},
    {Metric::fp64_multiply, ratio, "fp64_multiplies_per_cycle", nullptr,
     "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum.per_cycle_elapsed"},
    {Metric::fp64_fma, ratio, "fp64_fmas_per_cycle", nullptr,
     "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum.per_cycle_elapsed"},
    {Metric::fp64_peak, ratio, "fp64_peak_fmas_per_cycle", nullptr,
     "sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained"},
}};
// clang-format on
static_assert(std::ranges::adjacent_find(table, std::greater_equal{}, &MetricInfo::metric) == table.end());

/// Logs write "avg_pct" for "avg.pct".
std::string spelling_of(std::string_view name) {
  std::string spelling = lowercase(name);
  if (auto const at = spelling.find("avg_pct"); at != std::string::npos) spelling[at + 3] = '.';
  return spelling;
}

}  // namespace

std::array<MetricInfo, metric_count> const& all_metrics() { return table; }

std::optional<Metric> find_metric(std::string_view name, std::string_view unit) {
  static auto const by_name = [] {
    std::unordered_map<std::string, Metric> names;
    for (MetricInfo const& info : table) {
      names.emplace(spelling_of(info.name), info.metric);
      for (char const* const known : info.other_names) {
        if (known != nullptr) names.emplace(spelling_of(known), info.metric);
      }
    }
    return names;
  }();
  auto const found = by_name.find(spelling_of(name));
  if (found == by_name.end()) return std::nullopt;
  if (found->second == Metric::memory_throughput && unit.find('/') != std::string_view::npos) return Metric::dram_rate;
  return found->second;
}

}  // namespace thresher::profile
