#include "sky/map_readers.hpp"

#include <thresher/io/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace thresher::io::sky {
namespace {

/// Reads a FITS image as pixell writes it, with a plane for each component.
class CarImage : public MapFile {
 public:
  explicit CarImage(fits::File file) : file_(std::move(file)) {
    where = file_.where();
    if (file_.text_key("CTYPE1").empty())
      throw Error(where,
                  "is neither a table, as a HEALPix map is, nor an image with the keys of a CAR map; FILE:/1 picks an "
                  "extension");
    coordinates = file_.text_key("COORDSYS");
    std::int64_t const planes =
        place_car_map(*this, file_.image_shape(),
                      {[&](std::string const& name) { return file_.text_key(name.c_str()); },
                       [&](std::string const& name) { return file_.number_key(name.c_str()); }});
    names = component_names(planes);
    for (std::int64_t plane = 1; plane <= planes; ++plane) {
      std::string const own = file_.text_key(fmt::format("UNIT{}", plane).c_str());
      units.push_back(own.empty() ? file_.text_key("BUNIT") : own);
    }
    fit_float.assign(planes, file_.number_key("BITPIX") == -32 && file_.number_key("BSCALE").value_or(1) == 1 &&
                                 file_.number_key("BZERO").value_or(0) == 0);
    bad_value = file_.number_key("BAD_DATA").value_or(sht::unseen);
    // FITS defines the planes of a STOKES axis by the IAU's convention, and pixell reads them so.
    polarisation_convention = file_.text_key("POLCCONV");
    if (polarisation_convention.empty()) polarisation_convention = file_.text_key("POLCONV");
    if (polarisation_convention.empty() && file_.text_key("CTYPE3") == "STOKES") polarisation_convention = "IAU";
  }

  void read(std::vector<int> const& chosen, Array const& out, int threads) const override {
    file_.check_sum(threads);
    with_pixels(out, [&](auto values) {
      for (std::size_t row = 0; row < chosen.size(); ++row) {
        auto const map = values.subspan(row * pixels, pixels);
        auto const plane = file_.plain_image(chosen[row] * pixels, pixels);
        plane ? plane->read({map.data(), out.type, {pixels}}, threads)
              : file_.read_image(chosen[row] * pixels, map, sht::unseen);
      }
    });
  }

  std::optional<NumberType> stored_type(std::vector<int> const& /*chosen*/) const override {
    auto const plane = file_.plain_image(0, pixels);
    return plane ? plane->stored_type() : std::nullopt;
  }

 private:
  fits::File file_;
};

}  // namespace

std::int64_t place_car_map(MapFile& map, std::vector<std::int64_t> const& shape, sht::HeaderKeys const& keys) {
  double planes = 1;
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) planes *= static_cast<double>(shape[axis]);
  if (shape.size() < 2 || planes < 1 || planes > 1024) {
    throw Error(map.where, fmt::format("has the shape [{}], but a CAR map has [components, rows, columns]",
                                       fmt::join(shape, ", ")));
  }
  try {
    auto const& geometry = map.geometry.emplace(sht::CarGeometry::of_header(shape.end()[-2], shape.back(), keys));
    map.pixels = geometry.latitude.length * geometry.longitude.length;
    if (map.coordinates.empty()) map.coordinates = std::string{geometry.frame()};
  } catch (std::invalid_argument const& fault) {
    throw Error(map.where, fmt::format("cannot be taken as a CAR map: {}", fault.what()));
  }
  return static_cast<std::int64_t>(planes);
}

std::vector<std::string> component_names(std::int64_t count) {
  std::vector<std::string> names(count);
  for (std::int64_t c = 0; c < count; ++c)
    names[c] = count <= 3 ? std::string{"TQU"[c + (count == 2 ? 1 : 0)]} : std::to_string(c);
  return names;
}

std::unique_ptr<MapFile> open_car_image(fits::File file) { return std::make_unique<CarImage>(std::move(file)); }

}  // namespace thresher::io::sky
