// This file reads HEALPix and CAR maps from HDF5 datasets.

#include "sky/map_readers.hpp"

#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/numbers.hpp>
#include <thresher/io/pieces.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/units.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace thresher::io::sky {
namespace {

/// Reads a dataset of [pixels], [components, pixels] or [pixels, components], or one with the keys of a CAR map.
class Hdf5Map : public MapFile {
 public:
  explicit Hdf5Map(hdf5::Node const& dataset) {
    where = dataset.where();
    auto const shape = dataset.shape();
    auto const delivery = hdf5::delivery_of(dataset);
    if (!delivery)
      throw Error(where, fmt::format("holds {} values, but a map has plain numbers", hdf5::type_name(dataset)));
    coordinates = text_about(dataset, "coordsys");
    sht::HeaderKeys const keys{[&](std::string const& name) { return text_about(dataset, name); },
                               [&](std::string const& name) { return number_about(dataset, name); }};
    std::int64_t const count =
        keys.text("CTYPE1").empty() ? place_healpix_map(shape) : place_car_map(*this, shape, keys);
    type_ = delivery->type;
    storage_ = hdf5::Storage::open(dataset, *delivery);
    names = component_names(count);
    units = units_about(dataset, count);
    fit_float.assign(count, type_.fits_float());
    if (auto const stated = integer_about(dataset, "nside")) nside = *stated;
    ordering = text_about(dataset, "ordering");
    polarisation_convention = text_about(dataset, "polcconv");
    bad_value = number_about(dataset, "bad_data").value_or(sht::unseen);
  }

  void read(std::vector<int> const& chosen, Array const& out, int threads) const override {
    with_pixels(out, [&](auto values) { read_rows(chosen, values, out.type == type_, threads); });
  }

  std::optional<NumberType> stored_type(std::vector<int> const& /*chosen*/) const override { return type_; }

 private:
  /// Returns the number of components.
  std::int64_t place_healpix_map(std::vector<std::int64_t> const& shape) {
    if (shape.empty() || shape.size() > 2 || std::ranges::min(shape) < 1 ||
        (shape.size() == 2 && std::ranges::min(shape) > 1024)) {
      throw Error(where, fmt::format("has the shape [{}], but a map has [components, pixels]", fmt::join(shape, ", ")));
    }
    pixels = std::ranges::max(shape);
    by_pixel_ = shape.size() == 1 || shape[0] > shape[1];
    return shape.size() == 1 ? 1 : std::ranges::min(shape);
  }

  template <class T>
  void read_rows(std::vector<int> const& chosen, std::span<T> out, bool as_stored, int threads) const {
    constexpr std::int64_t at_once = 1 << 20;
    std::int64_t const columns = std::ssize(names);
    if (by_pixel_ && columns > 1) {
      return in_pieces(pixels, at_once / columns, threads, [&](std::int64_t first, std::int64_t count) {
        std::vector<T> values(count * columns);
        read_values(first * columns, std::span(values), as_stored);
        for (std::size_t row = 0; row < chosen.size(); ++row) {
          for (std::int64_t p = 0; p < count; ++p) out[row * pixels + first + p] = values[p * columns + chosen[row]];
        }
      });
    }
    // A grain is a row of a CAR map, and HDF5 itself can read only whole ones.
    std::int64_t const piece = std::max<std::int64_t>(at_once / storage_->grain(), 1) * storage_->grain();
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      in_pieces(pixels, piece, threads, [&](std::int64_t first, std::int64_t count) {
        read_values(chosen[row] * pixels + first, out.subspan(row * pixels + first, count), as_stored);
      });
    }
  }

  template <class T>
  void read_values(std::int64_t first, std::span<T> out, bool as_stored) const {
    if (as_stored) return storage_->read(first, std::as_writable_bytes(out));
    auto const stored = std::make_unique_for_overwrite<std::byte[]>(out.size() * type_.bytes);
    storage_->read(first, {stored.get(), out.size() * type_.bytes});
    convert(type_, stored.get(), out);
  }

  NumberType type_;
  std::unique_ptr<hdf5::Storage> storage_;
  bool by_pixel_ = false;
};

}  // namespace

std::unique_ptr<MapFile> open_hdf5_map(InputName const& input) {
  return std::make_unique<Hdf5Map>(find_dataset(input, "map"));
}

}  // namespace thresher::io::sky
