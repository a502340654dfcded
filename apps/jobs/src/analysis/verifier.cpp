#include "analysis/verifier.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace thresher::jobs::analysis {
namespace {

/// Relative, and absolute below 1.
double difference_of(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : std::abs(a - b) / std::max(std::abs(b), 1.0);
}

/// Notes the difference in `largest` if it is within the bound.
bool is_within_bound(double difference, double& largest) {
  bool const is_within = difference <= AnalysisResult::Verified::bound;
  if (is_within) largest = std::max(largest, difference);
  return is_within;
}

/// Whether the entries that only one of two bins has can account for the difference of their sums.
bool sums_fit(jagged::Bin const& a, jagged::Bin const& b, double& largest) {
  double const variance = std::max(a.variance, b.variance);
  double const scale = std::max({std::abs(a.weight), std::abs(b.weight), std::sqrt(variance)});
  if (scale == 0) return true;
  double const weight = std::abs(a.weight - b.weight);
  double const squares = std::abs(a.variance - b.variance);
  if (a.entries == b.entries)
    return is_within_bound(std::max(weight / scale, squares == 0 ? 0 : squares / variance / 2), largest);
  // The sum of n weights is at most sqrt(n) times the root of their summed squares.
  double const bound = AnalysisResult::Verified::bound;
  auto const entries = static_cast<double>(std::abs(a.entries - b.entries));
  return weight <= std::sqrt(entries * (squares + bound * variance)) + bound * scale;
}

/// The fewest entries that can have made two histograms differ.
std::int64_t changed_entries(detail::Tally const& first, detail::Tally const& second, double& largest) {
  std::int64_t lost = 0;
  std::int64_t gained = 0;
  std::int64_t exchanged = 0;
  for (std::size_t slot = 0; slot < (first.words.size() - 1) / first.stride; ++slot) {
    jagged::Bin const a = first.bin(slot);
    jagged::Bin const b = second.bin(slot);
    (a.entries > b.entries ? lost : gained) += std::abs(a.entries - b.entries);
    if (!sums_fit(a, b, largest)) ++exchanged;
  }
  return std::max(lost, gained) + exchanged;
}

}  // namespace

template <class T>
void Verifier::compare_values(Compared& own, std::span<T const> values, bool are_offsets) {
  // Entries that only one run has put the two out of step, so this reads a margin on either side.
  std::int64_t const begin = std::clamp<std::int64_t>(own.values - allowed_ - 1, 0, own.column.size());
  std::vector<T> first(std::min(own.values + std::ssize(values) + allowed_, own.column.size()) - begin);
  if (!first.empty()) own.column.read(begin, std::span(first));
  own.values += std::ssize(values);
  // One object more changes all later offsets, but the size of only one list.
  if (are_offsets) std::adjacent_difference(first.begin(), first.end(), first.begin());
  for (T value : values) {
    if constexpr (std::is_same_v<T, std::int64_t>) value -= are_offsets ? std::exchange(own.last_offset, value) : 0;
    own.changes.add([&](std::int64_t place) {
      if (place - begin >= std::ssize(first)) return false;
      T const other = first[place - begin];
      if constexpr (std::is_floating_point_v<T>)
        return is_within_bound(difference_of(other, value), largest_difference_);
      return other == value;
    });
  }
}

void Verifier::compare(std::string const& path, NumberType type, std::span<std::byte const> values) {
  if (!columns_.contains(path))
    columns_.emplace(path, Compared{io::hdf5::Column(root_.child(path)), EditDistance(allowed_)});
  with_type(type, [&]<class T>(T /*type*/) {
    std::span const second(reinterpret_cast<T const*>(values.data()), values.size() / sizeof(T));
    compare_values(columns_.at(path), second, path.ends_with("-offsets"));
  });
}

AnalysisResult::Verified Verifier::finish(Totals const& first, Totals const& second) const {
  AnalysisResult::Verified verified{.largest_difference = largest_difference_};
  // One event can move in every result, so the worst result counts, and not their sum.
  auto const count = [&](std::int64_t changed, std::string const& result) {
    verified.changed = std::max(verified.changed, changed);
    if (changed <= allowed_) return;
    throw std::runtime_error(fmt::format("verification failed: more than {} entries of {} differ", allowed_, result));
  };
  for (auto const& [path, own] : columns_) count(own.changes.total(own.column.size()), path);
  for (std::size_t list = 0; list < first.selected.size(); ++list)
    count(std::abs(first.selected[list] - second.selected[list]), "a selection");
  for (std::size_t h = 0; h < first.tallies.size(); ++h)
    count(changed_entries(first.tallies[h], second.tallies[h], verified.largest_difference), "a histogram");
  return verified;
}

}  // namespace thresher::jobs::analysis
