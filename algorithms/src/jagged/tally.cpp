#include <thresher/core/check.hpp>
#include <thresher/jagged/tally.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

namespace thresher::jagged {

Bins Bins::equal(std::int64_t count, double low, double high) {
  require(count >= 1 && count <= max_bins, "a histogram has 1 to ", max_bins, " bins, not ", count);
  require(low < high && std::isfinite(high - low), "a histogram's range must be finite and increase, but is ", low,
          " to ", high);
  double const step = (high - low) / static_cast<double>(count);
  std::vector<double> result(count + 1, high);
  for (std::int64_t i = 0; i < count; ++i) {
    double const volatile distance = static_cast<double>(i) * step;  // rounded here, whether or not the CPU has FMA
    result[i] = low + distance;
  }
  require(std::isnormal(step) && std::ranges::adjacent_find(result, std::greater_equal{}) == result.end(), "the range ",
          low, " to ", high, " is too narrow for ", count, " bins");
  return {std::move(result), true};
}

Bins Bins::between(std::vector<double> edges) {
  require(edges.size() >= 2, "a histogram needs at least 2 edges, not ", edges.size());
  require(std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) &&
              std::ranges::adjacent_find(edges, std::greater_equal{}) == edges.end(),
          "a histogram's edges must be finite and increase");
  return {std::move(edges), false};
}

double FixedPoint::value(std::span<std::int64_t const> limbs) {
  std::array<std::int64_t, FixedPoint::limbs + 2> digits{};
  auto const carry_through = [&](int sign) {
    std::int64_t carry = 0;
    for (std::size_t i = 0; i < digits.size(); ++i) {
      std::int64_t const limb = i < limbs.size() ? sign * limbs[i] : 0;
      std::int64_t const low = (limb & ((1 << bits) - 1)) + carry;
      digits[i] = low & ((1 << bits) - 1);
      carry = (limb >> bits) + (low >> bits);
    }
    return carry;
  };
  int const sign = carry_through(1) < 0 ? -1 : 1;
  carry_through(sign);
  // The leading digits, with one more bit if any below them is set, round as the whole does.
  __extension__ unsigned __int128 leading = 0;
  int place = std::ssize(digits);
  while (place > 0 && leading >> 64 == 0) leading = leading << bits | static_cast<unsigned>(digits[--place]);
  if (std::any_of(digits.begin(), digits.begin() + place, [](std::int64_t digit) { return digit != 0; })) leading |= 1;
  return sign * std::ldexp(static_cast<double>(leading), bits * place + lowest);
}

std::int64_t Tally::cells_of(HistogramOptions const& options, bool has_flows) {
  require(!options.axes.empty() && options.axes.size() <= HistogramOptions::max_axes, "a histogram has 1 to ",
          HistogramOptions::max_axes, " axes, not ", options.axes.size());
  std::int64_t bins = 1;
  std::int64_t cells = 1;
  for (Bins const& axis : options.axes) {
    bins *= axis.size();
    require(bins <= Bins::max_bins, "a histogram has at most ", Bins::max_bins, " bins, not ", bins);
    cells *= has_flows ? axis.size() + outside : 1;
    require(cells <= max_cells, "with underflow, overflow and NaN on each axis, a histogram has at most ", max_cells,
            " bins");
  }
  return has_flows ? cells : bins + outside;
}

int Tally::plane_of(int limb, bool is_of_squares) {
  // Limb 9 holds the number 1.
  constexpr std::array<int, FixedPoint::limbs> ranks{14, 13, 11, 9, 7, 5, 3, 2, 1, 0, 4, 6, 8, 10, 12};
  return 1 + 2 * ranks.at(limb) + (is_of_squares ? 1 : 0);
}

Tally::Tally(HistogramOptions const& options, bool has_flows)
    : cells_(cells_of(options, has_flows)), weighted_(options.weighted) {
  // Room that is never touched costs nothing, and saves a copy for each plane.
  words.reserve((cells_ + 1) * (weighted_ ? weighted_planes : 1));
  words.resize(cells_ + 1);
  if (has_flows) std::ranges::transform(options.axes, std::back_inserter(sizes_), &Bins::size);
}

void Tally::add(std::span<std::int64_t const> others, int plane) {
  if (std::reduce(others.begin(), others.end(), std::int64_t{0}, std::bit_or{}) == 0) return;
  std::size_t const size = cells_ + 1;
  words.resize(std::max(words.size(), (plane + (others.size() + size - 1) / size) * size));
  auto const own = std::span(words).subspan(plane * size);
  std::ranges::transform(own, others, own.begin(), std::plus<std::uint64_t>{});
}

Tally::Sums Tally::sums_of(std::size_t cell) const {
  Sums sums{words[cell]};
  for (int i = 0; weighted_ && sums[0] != 0 && i < 2 * FixedPoint::limbs; ++i) {
    std::size_t const at = plane_of(i % FixedPoint::limbs, i >= FixedPoint::limbs) * (cells_ + 1) + cell;
    sums[1 + i] = at < words.size() ? words[at] : 0;
  }
  return sums;
}

Bin Tally::rounded(Sums const& sums) const {
  std::span const own(sums);
  if (!weighted_ || own[0] == 0) return {own[0], static_cast<double>(own[0]), static_cast<double>(own[0])};
  if (own[0] >= FixedPoint::max_terms)
    throw std::overflow_error("a weighted bin has more than the limit of 2^36 entries");
  return {own[0], FixedPoint::value(own.subspan(1, FixedPoint::limbs)), FixedPoint::value(own.last(FixedPoint::limbs))};
}

/// Without `keeps_flows`, all cells outside the bins end up in three after them.
std::vector<Bin> Tally::regrouped(bool keeps_flows) const {
  std::int64_t const margin = keeps_flows ? 1 : 0;
  std::int64_t size = 1;
  for (std::int64_t const bins : sizes_) size *= bins + 2 * margin;
  std::vector<Bin> all(size + (keeps_flows ? 0 : outside));
  std::map<std::int64_t, Sums> shared;
  for (std::int64_t cell = 0; cell < cells_; ++cell) {
    if (words[cell] == 0) continue;
    std::int64_t target = 0;
    unsigned flows = 0;  // a bit each for underflow, overflow and NaN
    for (std::int64_t a = std::ssize(sizes_) - 1, rest = cell, step = 1; a >= 0; --a) {
      std::int64_t const bins = sizes_[a];
      std::int64_t const place = rest % (bins + outside);
      if (place >= bins) flows |= 1U << (place - bins);
      target += step * (place < bins ? place + margin : place == bins ? 0 : bins + 1);
      rest /= bins + outside;
      step *= bins + 2 * margin;
    }
    if (flows == 0) {
      all[target] = bin(cell);
      continue;
    }
    Sums& sums = shared[keeps_flows ? target : size + ((flows & 4) != 0 ? 2 : (flows & 1) != 0 ? 0 : 1)];
    std::ranges::transform(sums, sums_of(cell), sums.begin(), std::plus<std::uint64_t>{});
  }
  for (auto const& [target, sums] : shared) all[target] = rounded(sums);
  return all;
}

HistogramValues Tally::values() const {
  require(words[cells_] == 0, "a histogram refused ", words[cells_],
          " entries, as they lacked a value for an axis, or their weights were ",
          weighted_ ? "NaN, or 2^64 or more in magnitude" : "not 1, and it is not weighted");
  std::vector<Bin> all = sizes_.empty() ? std::vector<Bin>(cells_) : regrouped(false);
  for (std::int64_t cell = 0; sizes_.empty() && cell < cells_; ++cell) all[cell] = bin(cell);
  HistogramValues values{{}, all.end()[-3], all.end()[-2], all.back()};
  all.resize(all.size() - outside);
  values.bins = std::move(all);
  return values;
}

std::vector<Bin> Tally::with_flows() const { return regrouped(true); }

}  // namespace thresher::jagged
