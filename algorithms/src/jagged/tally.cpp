#include <thresher/core/check.hpp>
#include <thresher/jagged/tally.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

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

Tally::Tally(HistogramOptions const& options) : stride(options.weighted ? weighted_stride : 1) {
  require(!options.axes.empty() && options.axes.size() <= HistogramOptions::max_axes, "a histogram has 1 to ",
          HistogramOptions::max_axes, " axes, not ", options.axes.size());
  std::int64_t bins = 1;
  for (Bins const& axis : options.axes) {
    bins *= axis.size();
    require(bins <= Bins::max_bins, "a histogram has at most ", Bins::max_bins, " bins, not ", bins);
  }
  words.resize((bins + outside) * stride + 1);
}

void Tally::add(std::span<std::int64_t const> others) {
  std::ranges::transform(words, others, words.begin(),
                         [](std::uint64_t a, std::uint64_t b) { return static_cast<std::int64_t>(a + b); });
}

Bin Tally::bin(std::size_t slot) const {
  auto const own = std::span(words).subspan(slot * stride, stride);
  if (stride == 1 || own[0] == 0) return {own[0], static_cast<double>(own[0]), static_cast<double>(own[0])};
  if (own[0] >= FixedPoint::max_terms)
    throw std::overflow_error("a weighted bin has more than the limit of 2^36 entries");
  return {own[0], FixedPoint::value(own.subspan(1, FixedPoint::limbs)), FixedPoint::value(own.last(FixedPoint::limbs))};
}

HistogramValues Tally::values() const {
  require(words.back() == 0, "a histogram refused ", words.back(),
          " entries, as they lacked a value for an axis, or their weights were ",
          stride == 1 ? "not 1, and it is not weighted" : "NaN, or 2^64 or more in magnitude");
  std::size_t const bins = (words.size() - 1) / stride - outside;
  HistogramValues values{std::vector<Bin>(bins), bin(bins), bin(bins + 1), bin(bins + 2)};
  for (std::size_t slot = 0; slot < bins; ++slot) values.bins[slot] = bin(slot);
  return values;
}

}  // namespace thresher::jagged
