#include <thresher/core/check.hpp>
#include <thresher/core/detail/axis.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

namespace thresher::detail {

std::vector<double> Axis::edges() const {
  require(bins >= 1 && bins <= max_bins, "a histogram has 1 to ", max_bins, " bins, not ", bins);
  require(low < high && std::isfinite(high - low), "a histogram's range must be finite and increase, but is ", low,
          " to ", high);
  double const step = (high - low) / static_cast<double>(bins);
  std::vector<double> result(bins + 1, high);
  for (std::int64_t i = 0; i < bins; ++i) {
    double const volatile distance = static_cast<double>(i) * step;  // rounded here, whether or not the CPU has FMA
    result[i] = low + distance;
  }
  require(std::isnormal(step) && std::ranges::adjacent_find(result, std::greater_equal{}) == result.end(), "the range ",
          low, " to ", high, " is too narrow for ", bins, " bins");
  return result;
}

}  // namespace thresher::detail
