#include <thresher/profile/diff.hpp>

#include <algorithm>
#include <cmath>
#include <map>

namespace thresher::profile {
namespace {

using Verdict = Change::Verdict;

Verdict judge(Kernel const& before, Kernel const& after, DiffOptions const& options) {
  double const start = before.seconds().value_or(0);
  double const change = after.seconds().value_or(0) - start;
  double const noise =
      1e-6 * options.noise_microseconds * static_cast<double>(std::min(before.launches, after.launches));
  if (std::abs(change) <= std::max(noise, 0.01 * options.threshold_percent * start)) return Verdict::same;
  return change > 0 ? Verdict::slower : Verdict::faster;
}

}  // namespace

char const* name_of(Verdict verdict) {
  return std::array{"SLOWER", "faster", "same", "added", "removed"}[static_cast<std::size_t>(verdict)];
}

std::vector<Change> compare(std::span<Kernel const> before, std::span<Kernel const> after, DiffOptions const& options) {
  std::map<std::string_view, Kernel const*> unmatched;
  for (Kernel const& kernel : before) unmatched[kernel.name] = &kernel;
  std::vector<Change> changes;
  for (Kernel const& kernel : after) {
    if (auto const match = unmatched.extract(kernel.name)) {
      changes.push_back(
          {kernel.name, match.mapped()->seconds(), kernel.seconds(), judge(*match.mapped(), kernel, options)});
    } else {
      changes.push_back({kernel.name, {}, kernel.seconds(), Verdict::added});
    }
  }
  for (auto const& [name, kernel] : unmatched)
    changes.push_back({kernel->name, kernel->seconds(), {}, Verdict::removed});
  std::ranges::stable_sort(changes, std::greater{},
                           [](Change const& c) { return std::abs(c.after.value_or(0) - c.before.value_or(0)); });
  return changes;
}

double share_in_common(std::span<Change const> changes) {
  double common = 0;
  double all = 0;
  for (Change const& change : changes) {
    all += change.before.value_or(0);
    if (change.after) common += change.before.value_or(0);
  }
  return all > 0 ? common / all : 0;
}

}  // namespace thresher::profile
