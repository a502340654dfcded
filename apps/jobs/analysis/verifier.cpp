#include <thresher/jobs/analysis/verifier.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs::analysis {
namespace {

/// Relative, and absolute below 1.
double difference_of(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : std::abs(a - b) / std::max(std::abs(b), 1.0);
}

void note(double difference, std::int64_t& changed, double& largest) {
  difference <= AnalysisResult::Verified::bound ? void(largest = std::max(largest, difference)) : void(++changed);
}

}  // namespace

void Verifier::compare(std::string const& path, io::NumberType type, std::span<std::byte const> values) {
  if (!columns_.contains(path)) columns_.emplace(path, Compared{io::hdf5::Column(root_.child(path))});
  Compared& own = columns_.at(path);
  io::with_type(type, [&]<class T>(T /*type*/) {
    std::span const second(reinterpret_cast<T const*>(values.data()), values.size() / sizeof(T));
    std::vector<T> first(std::clamp<std::int64_t>(own.column.size() - own.values, 0, std::ssize(second)));
    if (!first.empty()) own.column.read(own.values, std::span(first));
    own.values += std::ssize(second);
    for (std::size_t i = 0; i < first.size(); ++i) {
      if constexpr (std::is_floating_point_v<T>)
        note(difference_of(first[i], second[i]), own.changed, own.largest_difference);
      if constexpr (std::is_integral_v<T>) own.changed += first[i] == second[i] ? 0 : 1;
    }
  });
}

AnalysisResult::Verified Verifier::finish(Totals const& first, Totals const& second, std::int64_t allowed) const {
  AnalysisResult::Verified verified;
  // One event can move in every result, so the worst result counts, and not their sum.
  auto const count = [&](std::int64_t changed) { verified.changed = std::max(verified.changed, changed); };
  for (std::size_t list = 0; list < first.selected.size(); ++list)
    count(std::abs(first.selected[list] - second.selected[list]));
  for (auto const& [path, own] : columns_) {
    // After a row that only one run has, the others are out of step.
    if (own.values != own.column.size()) continue;
    count(own.changed);
    verified.largest_difference = std::max(verified.largest_difference, own.largest_difference);
  }
  for (std::size_t h = 0; h < first.tallies.size(); ++h) {
    std::int64_t changed = 0;
    for (std::size_t slot = 0; slot < (first.tallies[h].words.size() - 1) / first.tallies[h].stride; ++slot) {
      jagged::Bin const a = first.tallies[h].bin(slot);
      jagged::Bin const b = second.tallies[h].bin(slot);
      changed += std::abs(a.entries - b.entries);
      if (a.entries == b.entries && a.variance > 0)
        note(std::abs(a.weight - b.weight) / std::max(std::abs(a.weight), std::sqrt(a.variance)), changed,
             verified.largest_difference);
    }
    count((changed + 1) / 2);
  }
  if (verified.changed <= allowed) return verified;
  throw std::runtime_error(fmt::format("verification failed: {} entries of one result differ, and at most {} may",
                                       verified.changed, allowed));
}

}  // namespace thresher::jobs::analysis
