#include <thresher/io/error.hpp>
#include <thresher/io/sky/table.hpp>
#include <thresher/io/sky/weights.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::io::sky {

std::vector<double> read_weights(InputName const& input, Weights kind, std::int64_t nside) {
  Table table = Table::read(input, "weight");
  std::vector<double>& weights = table.columns.front();
  std::int64_t const size = kind == Weights::ring ? 2 * nside : (3 * nside + 1) * (nside + 1) / 4;
  if (std::ssize(weights) != size) {
    throw Error(table.where, fmt::format("has {} values, but the {} weights of nside {} are {}", weights.size(),
                                         kind == Weights::ring ? "ring" : "pixel", nside, size));
  }
  if (!std::ranges::all_of(weights, [](double w) { return w > -1 && std::isfinite(w); }) ||
      std::ranges::min(weights) > 0.5) {
    throw Error(table.where, "does not hold weights less 1, as HEALPix's files do");
  }
  return std::move(weights);
}

}  // namespace thresher::io::sky
