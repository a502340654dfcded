// This file checks the geometry of a CAR map, and lays out its rings and their weights.

#include <thresher/core/check.hpp>
#include <thresher/core/letter_case.hpp>
#include <thresher/sht/grid.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

namespace thresher::sht {
namespace {

/// Headers print their numbers with as few as ten digits. So a count of pixels may miss a whole number by this much.
constexpr double pixel_tolerance = 1e-4;

bool is_whole_count(double pixels) { return std::abs(pixels - std::round(pixels)) <= pixel_tolerance; }

CarAxis axis_of_header(int number, std::int64_t length, HeaderKeys const& keys) {
  auto const name = [&](char const* stem) { return message(stem, number); };
  auto const element = [&](char const* stem, int column) { return keys.number(message(stem, number, '_', column)); };
  std::string const unit = keys.text(name("CUNIT"));
  require(unit.empty() || lowercase(unit).starts_with("deg"), name("CUNIT"), " is '", unit, "', but must be deg");
  require(element("PC", 3 - number).value_or(0) == 0 && element("CD", 3 - number).value_or(0) == 0 &&
              keys.number(name("CROTA")).value_or(0) == 0,
          "the map's axes are rotated against those of the sky");
  double const step = keys.number(name("CDELT")).value_or(1) * element("PC", number).value_or(1);
  return {length, keys.text(name("CTYPE")), keys.number(name("CRPIX")).value_or(0),
          keys.number(name("CRVAL")).value_or(0), element("CD", number).value_or(step)};
}

/// Places the rows of a CAR map, and gives each the area that it stands for in the quadrature.
class CarRows {
 public:
  explicit CarRows(CarAxis const& latitude) : latitude_(latitude), circle_(360 / std::abs(latitude.step)) {
    if (!is_whole_count(circle_ / 2) || !is_whole_count(2 * (90 - latitude.at(0)) / latitude.step)) return;
    circle_ = std::round(circle_);
    cosines_.resize(static_cast<std::size_t>(circle_));
    for (std::size_t k = 0; k < cosines_.size(); ++k)
      cosines_[k] = std::cos(2 * std::numbers::pi * static_cast<double>(k) / circle_);
  }

  /// Returns a row's distance from the nearer pole, in rows.
  double place(std::int64_t row) const {
    double const rows = std::max(90 - std::abs(latitude_.at(row)), 0.0) / std::abs(latitude_.step);
    return has_rule() ? std::round(2 * rows) / 2 : rows;
  }

  /// Returns the northern ring at a `place`, with the weight of a whole row.
  Ring ring_at(double place) const {
    double const step = 2 * std::numbers::pi / circle_;
    // The sums divide by the sine, so a ring on the pole is moved off it by less than the rounding of pi.
    double const sine = std::max(std::sin(place * step), 1e-16);
    double const area = std::cos(std::max(place - 0.5, 0.0) * step) - std::cos((place + 0.5) * step);
    return {std::sin((circle_ / 4 - place) * step),
            sine,
            0,
            2 * std::numbers::pi * (has_rule() ? rule(place) : area),
            -1,
            0};
  }

 private:
  /// Rows a whole number of steps from the poles have the rule of Clenshaw and Curtis, and those between have Fejer's.
  bool has_rule() const { return !cosines_.empty(); }

  double rule(double place) const {
    std::int64_t const steps = std::ssize(cosines_) / 2;
    auto const stride = static_cast<std::int64_t>(2 * place);
    long double sum = 1;
    // The term j has cos(2 j theta), and 2 theta is `stride` times the angle between the table's entries.
    for (std::int64_t j = 1, angle = 0; 2 * j <= steps; ++j) {
      angle += angle + stride < 2 * steps ? stride : stride - 2 * steps;
      sum -= (2 * j == steps ? 1 : 2) * cosines_[angle] / static_cast<double>(4 * j * j - 1);
    }
    return static_cast<double>((stride == 0 ? 1 : 2) * sum / steps);
  }

  CarAxis latitude_;
  double circle_;  // in rows
  std::vector<double> cosines_;
};

}  // namespace

CarGeometry CarGeometry::full_sky(double arcminutes) {
  double const count = 180 * 60 / arcminutes;
  require(count > 0.5 && count <= Grid::max_rings && is_whole_count(count), "a pixel of ", arcminutes,
          " arcminutes must go into 180 degrees a whole number of times, up to ", Grid::max_rings);
  double const rows = std::round(count);
  double const step = 180 / rows;
  return {{2 * std::llround(rows), "RA---CAR", rows + 0.5, step / 2, -step},
          {std::llround(rows), "DEC--CAR", (rows + 1) / 2, 0, step}};
}

CarGeometry CarGeometry::of_header(std::int64_t rows, std::int64_t columns, HeaderKeys const& keys) {
  CarGeometry const geometry{axis_of_header(1, columns, keys), axis_of_header(2, rows, keys)};
  geometry.check();
  require(keys.number("LONPOLE").value_or(0) == 0 && keys.number("LATPOLE").value_or(90) > 0,
          "LONPOLE and LATPOLE turn the map upside down or tilt it");
  return geometry;
}

void CarGeometry::check() const {
  constexpr std::array known{"RA---CAR DEC--CAR", "GLON-CAR GLAT-CAR", "ELON-CAR ELAT-CAR"};
  require(std::ranges::find(known, longitude.type + ' ' + latitude.type) != known.end(), "CTYPE1 and CTYPE2 are '",
          longitude.type, "' and '", latitude.type, "', but must be RA---CAR and DEC--CAR, or the like");
  require(latitude.reference_value == 0, "CRVAL2 is ", latitude.reference_value,
          ", but only with 0 does a CAR map have rows of equal latitude");
  double const round = 360 / std::abs(longitude.step);
  require(round > 0.5 && round < Grid::max_ring_pixels + 0.5 && is_whole_count(round), "CDELT1 is ", longitude.step,
          ", but must go into 360 degrees a whole number of times, up to ", Grid::max_ring_pixels);
  require(longitude.length >= 1 && longitude.length <= full_columns(), "the map has ", longitude.length,
          " columns, but ", full_columns(), " go round the sky");
  require(std::abs(longitude.at(0)) <= 3600, "the first column lies at the longitude ", longitude.at(0));
  double const step = std::abs(latitude.step);
  require(step <= 180 && 180 / step < Grid::max_rings + 0.5, "CDELT2 is ", latitude.step,
          ", but must go into 180 degrees from 1 to ", Grid::max_rings, " times");
  require(latitude.length >= 1, "the map has no rows");
  for (std::int64_t const row : {std::int64_t{0}, latitude.length - 1}) {
    require(std::abs(latitude.at(row)) <= 90 + pixel_tolerance * step / 2, "row ", row, " lies at the latitude ",
            latitude.at(row), ", beyond a pole");
  }
}

CarGeometry CarGeometry::in_frame(char frame) const {
  CarGeometry renamed = *this;
  if (frame != 'C' && frame != 'G' && frame != 'E') return renamed;
  renamed.longitude.type = frame == 'C' ? "RA---CAR" : message(frame, "LON-CAR");
  renamed.latitude.type = frame == 'C' ? "DEC--CAR" : message(frame, "LAT-CAR");
  return renamed;
}

int CarGeometry::full_columns() const { return static_cast<int>(std::lround(360 / std::abs(longitude.step))); }

bool CarGeometry::has_pixels_of(CarGeometry const& other) const {
  auto const agree = [](CarAxis const& a, CarAxis const& b) {
    auto const is_near = [&](std::int64_t pixel) {
      return std::abs(std::remainder(a.at(pixel) - b.at(pixel), 360)) <= 1e-3 * std::abs(a.step);
    };
    return a.length == b.length && a.type == b.type && is_near(0) && is_near(a.length - 1);
  };
  return agree(longitude, other.longitude) && agree(latitude, other.latitude);
}

Grid Grid::car(CarGeometry const& geometry) {
  geometry.check();
  auto const& [longitude, latitude] = geometry;
  CarRows const rows(latitude);
  // These are the first pixels of the northern and the southern ring at each place.
  std::map<double, std::array<std::int64_t, 2>> pairs;
  for (std::int64_t row = 0; row < latitude.length; ++row) {
    auto& pair = pairs.try_emplace(rows.place(row), std::array<std::int64_t, 2>{-1, -1}).first->second;
    pair[latitude.at(row) < 0 ? 1 : 0] = row * longitude.length;
  }
  std::vector<Ring> north;
  std::vector<Ring> south;
  for (auto const& [place, first_pixels] : pairs) {
    Ring ring = rows.ring_at(place);
    ring.pixels = geometry.full_columns();
    ring.weight /= ring.pixels;
    ring.phi0 = std::remainder(longitude.at(0), 360) * (std::numbers::pi / 180);
    bool const is_equator = ring.cos_theta == 0;
    north.emplace_back(ring).first_pixel = is_equator ? std::ranges::max(first_pixels) : first_pixels[0];
    ring.cos_theta *= -1;
    if (!is_equator) south.emplace_back(ring).first_pixel = first_pixels[1];
  }
  north.insert(north.end(), south.rbegin(), south.rend());
  return {std::move(north), geometry};
}

}  // namespace thresher::sht
