#include "sht/map_reader.hpp"
#include "sht/map_sums.hpp"

#include <thresher/io/pieces.hpp>
#include <thresher/sht/healpix.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <numbers>

namespace thresher::jobs {
namespace {

/// Adds up a term for each pixel, on all cores and in an order that does not depend on their number.
template <class Term>
long double sum_over(std::int64_t pixels, Term const& term) {
  constexpr std::int64_t piece = 1 << 20;
  std::vector<long double> sums(pixels / piece + 1);
  io::in_pieces(pixels, piece, map_reading_threads(), [&](std::int64_t first, std::int64_t count) {
    long double sum = 0;
    for (std::int64_t p = first; p < first + count; ++p) sum += term(p);
    sums[first / piece] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0L);
}

/// The maps have the same type, and may be the same.
template <class T>
double sky_fraction(std::span<T> first, sht::Preparation first_rule, sht::Recipe::Input const& second_input, int row,
                    std::span<double const> mask, PixelAreas const& areas) {
  auto const second = second_input.maps.values<T>();
  sht::Preparation const second_rule = second_input.preparation;
  std::int64_t const pixels = second_input.maps.shape.back();
  int const order = std::countr_zero(static_cast<unsigned>(sht::nside_of(pixels)));
  std::int64_t const start = row * pixels;
  long double const sum = sum_over(pixels, [&](std::int64_t p) {
    std::int64_t const ring =
        first_rule.nested == second_rule.nested ? p : sht::ring_from_nested(order, static_cast<int>(p));
    double const weight = mask.empty() ? 1 : mask[first_rule.nested ? p : ring];
    bool const is_hidden = first_rule.hides(row, first[start + (first_rule.nested ? p : ring)], weight) ||
                           (second.data() != first.data() &&
                            second_rule.hides(row, second[start + (second_rule.nested ? p : ring)], weight));
    return is_hidden ? 0 : weight * weight * areas(p);
  });
  return static_cast<double>(sum / pixels);
}

}  // namespace

PixelAreas::PixelAreas(sht::Grid const& grid) {
  if (!grid.geometry()) return;
  columns_ = grid.geometry().value().longitude.length;
  of_rows_.resize(grid.pixels() / columns_);
  for (sht::Ring const& ring : grid.rings()) {
    if (ring.first_pixel >= 0)
      of_rows_[ring.first_pixel / columns_] = ring.weight * static_cast<double>(grid.pixels()) / (4 * std::numbers::pi);
  }
  covers_ = std::reduce(of_rows_.begin(), of_rows_.end()) > (1 - 1e-12) * static_cast<double>(of_rows_.size());
}

sht::OddPixels odd_pixels_of(sht::Recipe::Input const& input) {
  std::atomic<std::int64_t> marked = 0;
  std::atomic<std::int64_t> not_finite = 0;
  io::sky::with_pixels(input.maps, [&, rule = input.preparation](auto values) {
    io::in_pieces(std::ssize(values), 1 << 20, map_reading_threads(), [&](std::int64_t first, std::int64_t count) {
      sht::OddPixels odd{};
      for (double const value : values.subspan(first, count)) rule.count(odd, value);
      marked += odd.marked;
      not_finite += odd.not_finite;
    });
  });
  return {marked, not_finite};
}

double monopole_of(sht::Recipe::Input const& input, std::span<double const> mask, PixelAreas const& areas) {
  return io::sky::with_pixels(input.maps, [&, rule = input.preparation](auto values) {
    auto const sum_of = [&](bool only_weights) {
      return sum_over(input.maps.shape.back(), [&](std::int64_t p) {
        double const weight = (mask.empty() ? 1 : mask[p]) * areas(p);
        return rule.hides(0, values[p], weight) ? 0 : only_weights ? weight : weight * values[p];
      });
    };
    long double const weights = sum_of(true);
    return static_cast<double>(weights == 0 ? 0 : sum_of(false) / weights);
  });
}

std::vector<double> sky_fractions(std::vector<sht::Recipe::Input> const& inputs, std::span<double const> mask,
                                  PixelAreas const& areas) {
  auto const is_whole = [](auto const& input) {
    return input.odd_pixels.value().marked + input.odd_pixels.value().not_finite == 0;
  };
  if (mask.empty() && areas.cover_the_sky() && std::ranges::all_of(inputs, is_whole)) return {};
  sht::Recipe::Input const& first = inputs.front();
  std::vector<double> fractions(std::min<std::int64_t>(first.maps.shape.front(), 2));
  io::sky::with_pixels(first.maps, [&](auto values) {
    for (int row = 0; row < std::ssize(fractions); ++row)
      fractions[row] = sky_fraction(values, first.preparation, inputs.back(), row, mask, areas);
  });
  return fractions;
}

}  // namespace thresher::jobs
