#include <thresher/profile/diagnosis.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::profile {
namespace {

using enum Metric;

// NVIDIA's rule, in percent of a unit's peak.
constexpr double saturated = 80;
constexpr double busy = 60;

/// Gives a kernel's metrics with NaN for what is missing, so that any test on one fails.
class Facts {
 public:
  explicit Facts(Kernel const& kernel) : kernel_(kernel) {}

  double operator[](Metric metric) const { return kernel_.values[metric].value_or(NAN); }
  bool has(Metric metric) const { return kernel_.values[metric].has_value(); }
  /// Adds those that are known.
  double sum(Metric a, Metric b) const {
    return has(a) && has(b) ? (*this)[a] + (*this)[b] : std::fmax((*this)[a], (*this)[b]);
  }

  double busiest_memory() const {
    return std::fmax((*this)[memory_throughput], std::fmax((*this)[dram_throughput], (*this)[l2_throughput]));
  }
  double warps() const { return static_cast<double>(kernel_.launches) * (*this)[grid_size] * (*this)[block_size] / 32; }
  double sm_cycles() const { return (*this)[seconds] * (*this)[clock] * (*this)[multiprocessors]; }
  bool mentions_local_memory() const { return kernel_.mentions_local_memory; }

  Bound bound() const {
    double const memory = busiest_memory();
    double const compute = (*this)[sm_throughput];
    double const highest = std::fmax(memory, compute);
    if (std::isnan(memory + compute) && !(highest >= saturated)) return Bound::unknown;
    if (highest < busy) return Bound::latency;
    return highest == memory ? Bound::memory : Bound::compute;
  }

  bool fills_the_gpu() const { return std::fmax(busiest_memory(), (*this)[sm_throughput]) >= saturated; }
  bool is_at_a_ceiling() const { return std::fmax((*this)[dram_throughput], (*this)[sm_throughput]) >= saturated; }

 private:
  Kernel const& kernel_;
};

using Found = std::optional<Finding>;

Found uncoalesced(Facts const& facts) {
  double const share = 1 - facts[needed_sectors] / facts[sectors];
  if (!(share >= 0.25) || facts.bound() == Bound::compute) return {};
  return Finding{"uncoalesced", fmt::format("{:.0f}% of the sectors that it moves are not needed", 100 * share),
                 "Let neighbouring threads touch neighbouring elements: use LayoutLeft with the parallel index first, "
                 "a View for each field instead of a View of structs, or ThreadVectorRange on the contiguous index."};
}

Found conflicts_in_banks(Facts const& facts) {
  double const per_access = facts[bank_conflicts] / facts.sum(shared_loads, shared_stores);
  bool const negligible = facts[bank_conflicts] < 0.05 * facts.sm_cycles() || facts[dram_throughput] >= saturated;
  if (!(per_access >= 0.5) || std::isinf(per_access) || negligible) return {};
  return Finding{"bank_conflicts",
                 fmt::format("a shared-memory access takes {:.1f} passes instead of 1", 1 + per_access),
                 "Pad the rows of the team_scratch(0) View by one element, or index it so that neighbouring threads "
                 "touch neighbouring words."};
}

Found local_memory(Facts const& facts) {
  double const accesses = facts.sum(local_loads, local_stores);
  std::string evidence;
  if (accesses > 0) {
    if (facts.has(instructions) ? accesses < 0.02 * facts[instructions] : accesses < facts.warps()) return {};
    evidence = fmt::format("{:.0f} loads and stores go to local memory", accesses);
  } else if (std::isnan(accesses) && facts.mentions_local_memory() && facts.bound() == Bound::memory &&
             !facts.is_at_a_ceiling()) {
    evidence = "its caches are busy, and ncu saw local-memory accesses; the raw page counts them";
  } else {
    return {};
  }
  return Finding{"local_memory", evidence,
                 "An array indexed at run time, or too many variables, leave the registers. Index it with constants in "
                 "unrolled loops, move it to team_scratch(0), or ask Kokkos::LaunchBounds for fewer resident teams."};
}

Found small_grid(Facts const& facts) {
  bool const idle_multiprocessors = facts[grid_size] < facts[multiprocessors];
  if (facts.fills_the_gpu() || !(idle_multiprocessors || facts[waves] < 0.5)) return {};
  std::string const what = facts.has(grid_size) ? fmt::format("a grid of {:.0f}", facts[grid_size]) : "its grid";
  return Finding{"small_grid",
                 what + (idle_multiprocessors ? " leaves multiprocessors idle" : " fills under half of the GPU"),
                 "Raise the league size or the range: spread inner loops over teams, fuse loops with MDRangePolicy, or "
                 "batch small problems into one launch."};
}

Found low_occupancy(Facts const& facts) {
  if (!(facts[occupancy] < 50) || facts.fills_the_gpu() || small_grid(facts)) return {};
  bool const capped = facts[possible_occupancy] < 50;
  return Finding{"low_occupancy", fmt::format("only {:.0f}% of the warp slots are in use", facts[occupancy]),
                 capped ? "Registers or scratch cap it: ask for less in set_scratch_size, or for more resident teams "
                          "with Kokkos::LaunchBounds."
                        : "Use a TeamPolicy with 128 to 256 threads a team, and give each thread more work, so that "
                          "teams live longer than they take to start."};
}

Found shared_memory_traffic(Facts const& facts) {
  double const accesses = facts.sum(shared_loads, shared_stores);
  std::string evidence = fmt::format("shared memory runs at {:.0f}% of its peak", facts[shared_throughput]);
  bool heavy = facts[shared_throughput] >= busy;
  if (!facts.has(shared_throughput)) {
    double const passes = accesses + (facts.has(bank_conflicts) ? facts[bank_conflicts] : 0);
    heavy = std::isnan(facts.sm_cycles()) ? accesses >= 1e6 : 100 * passes >= busy * facts.sm_cycles();
    evidence = fmt::format("it makes {:.0f} shared-memory accesses", accesses);
  }
  if (!heavy || facts.is_at_a_ceiling()) return {};
  return Finding{"shared_memory_traffic", evidence,
                 "Keep what a thread reuses in registers, and read the team_scratch(0) View once for several results."};
}

Found low_sm_throughput(Facts const& facts) {
  if (facts.bound() != Bound::latency) return {};
  return Finding{"low_sm_throughput",
                 fmt::format("the SMs run at {:.0f}% of their peak, with memory not busy either", facts[sm_throughput]),
                 "Threads are waiting. Give each one several independent loads of 16 bytes, as "
                 "thresher::vector::transform does, and use fewer team_barrier calls."};
}

Found dram_bound(Facts const& facts) {
  if (!(facts[dram_throughput] >= busy) || facts.bound() == Bound::compute) return {};
  return Finding{"dram_bound", fmt::format("DRAM runs at {:.0f}% of its peak", facts[dram_throughput]),
                 "Move fewer bytes: fuse the parallel_for calls that share Views, or store narrower types."};
}

Found low_l2_hit_rate(Facts const& facts) {
  if (!(facts[l2_hit_rate] < 50) || !dram_bound(facts)) return {};
  return Finding{"low_l2_hit_rate", fmt::format("{:.0f}% of its L2 accesses hit", facts[l2_hit_rate]),
                 "If elements are read more than once, tile the loops with MDRangePolicy or stage them in "
                 "team_scratch(0), so that the second read comes soon."};
}

std::string verdict_on(Facts const& facts, Bound bound) {
  switch (bound) {
    case Bound::compute:
      return fmt::format("the SMs run at {:.0f}% of their peak", facts[sm_throughput]);
    case Bound::memory:
      if (facts[dram_throughput] >= facts.busiest_memory() - 5) {
        return fmt::format("DRAM runs at {:.0f}% of its peak", facts[dram_throughput]);
      }
      return fmt::format("the busiest part of the memory system runs at {:.0f}% of its peak", facts.busiest_memory());
    case Bound::latency:
      return fmt::format("neither the SMs ({:.0f}%) nor memory ({:.0f}%) are busy", facts[sm_throughput],
                         facts.busiest_memory());
    default:
      return "SM and memory throughput were not both collected";
  }
}

}  // namespace

char const* name_of(Bound bound) {
  return std::array{"memory", "compute", "latency", "unknown"}[static_cast<std::size_t>(bound)];
}

Diagnosis diagnose(Kernel const& kernel) {
  Facts const facts(kernel);
  Diagnosis diagnosis{facts.bound(), false, verdict_on(facts, facts.bound()), {}};
  auto const look_for = [&](std::initializer_list<Found (*)(Facts const&)> rules) {
    for (auto const rule : rules) {
      if (Found found = rule(facts)) diagnosis.findings.push_back(std::move(*found));
    }
  };
  look_for({uncoalesced, conflicts_in_banks, local_memory, small_grid, low_occupancy, shared_memory_traffic});
  diagnosis.healthy = diagnosis.findings.empty() && facts.is_at_a_ceiling();
  if (!diagnosis.healthy) look_for({low_sm_throughput, dram_bound, low_l2_hit_rate});
  return diagnosis;
}

}  // namespace thresher::profile
