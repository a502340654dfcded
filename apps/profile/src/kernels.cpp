#include <thresher/profile/kernels.hpp>

#include <algorithm>
#include <map>

namespace thresher::profile {
namespace {

using Group = std::vector<Kernel const*>;

std::optional<double> total(Group const& group, Metric metric) {
  std::optional<double> sum;
  for (Kernel const* const launch : group) {
    if (auto const value = launch->values[metric]) sum = sum.value_or(0) + *value;
  }
  return sum;
}

bool all_have_times(Group const& group) {
  return std::ranges::all_of(group, [](Kernel const* launch) { return launch->values[Metric::seconds].has_value(); });
}

/// Launches count equally unless all have a time.
std::optional<double> average(Group const& group, Metric metric) {
  bool const timed = all_have_times(group) && total(group, Metric::seconds) > 0.0;
  double mean = 0;
  double weights = 0;
  for (Kernel const* const launch : group) {
    auto const value = launch->values[metric];
    double const weight = timed ? launch->values[Metric::seconds].value_or(0) : 1;
    if (!value || weight == 0) continue;
    weights += weight;
    mean += (*value - mean) * (weight / weights);
  }
  return weights > 0 ? std::optional(mean) : std::nullopt;
}

Kernel combine(Group const& group) {
  Kernel const& longest = *std::ranges::max(group, {}, [](Kernel const* l) { return l->values[Metric::seconds]; });
  Kernel kernel{longest.name, std::ssize(group), longest.values, longest.mentions_local_memory, all_have_times(group)};
  for (MetricInfo const& info : all_metrics()) {
    if (info.kind == Kind::setting) continue;
    bool const adds_up = info.kind == Kind::time || info.kind == Kind::count;
    kernel.values[info.metric] = adds_up ? total(group, info.metric) : average(group, info.metric);
  }
  return kernel;
}

}  // namespace

std::vector<Kernel> rank_kernels(std::span<Kernel const> launches) {
  std::vector<Group> groups;
  std::map<std::string_view, std::size_t> places;
  for (Kernel const& launch : launches) {
    auto const [place, is_new] = places.emplace(launch.name, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&launch);
  }
  std::vector<Kernel> kernels(groups.size());
  std::ranges::transform(groups, kernels.begin(), combine);
  std::ranges::stable_sort(kernels, std::greater{}, &Kernel::seconds);
  return kernels;
}

}  // namespace thresher::profile
