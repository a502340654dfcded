#include <thresher/core/check.hpp>
#include <thresher/frames/correction.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/photons/flat_field.hpp>

#include <algorithm>

namespace thresher {
namespace {

void check_windows(std::vector<double> const& edges) {
  require(edges.size() >= 2 && std::ssize(edges) <= FlatField::max_windows + 1, "photons: windows has ", edges.size(),
          " edges, but needs 2 to ", FlatField::max_windows + 1);
  for (std::size_t i = 1; i < edges.size(); ++i)
    require(edges[i - 1] < edges[i], "photons: the edges of windows must rise, but ", edges[i], " follows ",
            edges[i - 1]);
}

/// Turns the counts along one line of a table into their cumulative distribution.
void accumulate_line(double* line, std::int64_t bins, std::int64_t stride) {
  line[0] = 0;
  for (std::int64_t i = 1; i < bins; ++i) line[i * stride] += line[(i - 1) * stride];
  double const total = line[(bins - 1) * stride];
  for (std::int64_t i = 1; i < bins && total > 0; ++i) line[i * stride] /= total;
}

}  // namespace

EtaKind eta_named(std::string_view name) {
  auto const* const found = std::ranges::find(eta_names, name);
  require(found != eta_names.end(), "the kind of eta is '", name, "', but must be eta2, full_eta2, eta3 or cross_eta3");
  return static_cast<EtaKind>(found - eta_names.begin());
}

void FlatField::check() const {
  check_windows(windows);
  require(bins >= 2 && bins <= 4096, "photons: eta has ", bins, " bins, but must have 2 to 4096");
  require(size() <= max_bins, "photons: the flat field has ", size(), " bins, but can have at most 2^26");
  jagged::Bins::equal(bins, low, high);  // This throws unless the edges increase.
  require(counts.empty() || std::ssize(counts) == size(), "photons: the flat field has ", counts.size(),
          " counts, but needs ", size());
  require(std::ranges::none_of(counts, [](auto count) { return count < 0; }),
          "photons: the flat field has a negative count");
}

std::vector<double> FlatField::positions(bool rosenblatt) const {
  check();
  std::int64_t const depth = std::ssize(windows) - 1;
  std::vector<double> table(2 * size());
  std::vector<double> marginal(bins * depth);
  auto const marginal_of = [&](std::int64_t i) -> double& { return marginal[i / (bins * depth) * depth + i % depth]; };
  for (std::int64_t i = 0; i < std::ssize(counts); ++i)
    marginal_of(i) += table[2 * i] = table[2 * i + 1] = static_cast<double>(counts[i]);
  for (std::int64_t i = 0; rosenblatt && i < size(); ++i) table[2 * i] = marginal_of(i);
  for (std::int64_t line = 0; line < bins; ++line) {
    for (std::int64_t window = 0; window < depth; ++window) {
      accumulate_line(&table[2 * (line * depth + window)], bins, 2 * bins * depth);
      accumulate_line(&table[2 * (line * bins * depth + window) + 1], bins, 2 * depth);
    }
  }
  return table;
}

void Interpolation::check() const {
  flat.check();
  check_windows(image_windows());
  if (rows != 0 || cols != 0) check_frame_shape(rows, cols);
  require(subpixels >= 1 && subpixels <= 64, "photons: subpixels is ", subpixels, ", but must be from 1 to 64");
  require(image_size() <= max_bins, "photons: the image has ", image_size(),
          " bins, but can have at most 2^28; take fewer subpixels or windows");
}

}  // namespace thresher
