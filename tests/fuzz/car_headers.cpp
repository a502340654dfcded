// Any keys give a sound CAR grid, or std::invalid_argument. The text has a name and a value on each line.

#include "fuzz/targets.hpp"

#include <thresher/sht/grid.hpp>

#include <cmath>
#include <map>
#include <sstream>

namespace thresher::tests::fuzz {
namespace {

bool read_car_header(std::string const& text) {
  std::map<std::string, std::string> keys;
  std::istringstream words(text);
  for (std::string name; words >> name;) words >> keys[name];
  auto const number = [&](std::string const& name) {
    return keys[name].empty() ? std::nullopt : std::optional(std::strtod(keys[name].c_str(), nullptr));
  };
  auto const length = [&](char const* name) { return std::strtoll(keys[name].c_str(), nullptr, 10); };
  try {
    auto const geometry = sht::CarGeometry::of_header(length("NAXIS2"), length("NAXIS1"),
                                                      {[&](std::string const& name) { return keys[name]; }, number});
    sht::Grid const grid = sht::Grid::car(geometry);
    std::int64_t pixels = 0;
    for (sht::Ring const& ring : grid.rings()) {
      expect(ring.weight > 0 && ring.sin_theta > 0 && std::isfinite(ring.phi0 + ring.cos_theta), "a ring is unsound");
      expect(ring.first_pixel + grid.pixels_of(ring) <= grid.pixels(), "a ring lies beyond the map");
      pixels += grid.pixels_of(ring);
    }
    expect(pixels == grid.pixels(), "the rings do not hold each pixel once");
    return true;
  } catch (std::invalid_argument const&) {
    return false;
  }
}

}  // namespace

Target car_headers() {
  return {"car_headers",
          read_car_header,
          {"NAXIS1 36\nNAXIS2 19\nCTYPE1 RA---CAR\nCTYPE2 DEC--CAR\nCDELT1 -10\nCDELT2 10\nCRPIX1 18.5\nCRPIX2 "
           "10\nCRVAL1 5\n",
           "NAXIS1 7\nNAXIS2 3\nCTYPE1 GLON-CAR\nCTYPE2 GLAT-CAR\nCD1_1 0.5\nPC2_2 -1\nCDELT2 7\nCRPIX2 1.25\nLATPOLE "
           "90\n"}};
}

}  // namespace thresher::tests::fuzz
