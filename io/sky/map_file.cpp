#include <thresher/io/array.hpp>
#include <thresher/io/events/names.hpp>
#include <thresher/io/fits/file.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/letter_case.hpp>
#include <thresher/io/pieces.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/map_file.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <regex>

namespace thresher::io::sky {
namespace {

class FitsMap : public MapFile {
 public:
  explicit FitsMap(InputName const& input) : file_(fits::File::open(input)) {
    where = file_.where();
    if (!file_.is_table()) throw Error(where, "is not a table, as a HEALPix map is");
    columns_ = file_.columns();
    nside = file_.number_key("NSIDE");
    ordering = file_.text_key("ORDERING");
    polarisation_convention = file_.text_key("POLCCONV");
    coordinates = file_.text_key("COORDSYS");
    bad_value = file_.number_key("BAD_DATA").value_or(unseen);
    std::string const scheme = lowercase(file_.text_key("INDXSCHM"));
    bool const has_pixels =
        !columns_.empty() && plain_name(columns_.front().name).starts_with("pix") && columns_.front().type == 'J';
    partial_ =
        scheme == "explicit" || (scheme.empty() && (has_pixels || lowercase(file_.text_key("OBJECT")) == "partial"));
    for (std::size_t c = partial_ ? 1 : 0; c < columns_.size(); ++c) {
      names.push_back(columns_[c].name);
      units.push_back(columns_[c].unit);
    }
    if (names.empty()) throw Error(where, "has no column of values");
    pixels = file_.rows() * columns_.front().repeat;
    if (!partial_) return;
    if (!nside || !(*nside >= 1 && *nside <= 1 << 29)) throw Error(where, "is a partial map, and needs a valid NSIDE");
    pixels = 12 * std::llround(*nside) * std::llround(*nside);
  }

  void read(std::vector<int> const& chosen, std::span<double> out, int /*threads*/) const override {
    int const skipped = partial_ ? 1 : 0;
    std::int64_t const repeat = columns_.front().repeat;
    for (int const c : chosen) {
      if (columns_[c + skipped].type != 'A' && columns_[c + skipped].repeat == repeat) continue;
      throw Error(where, fmt::format("its column '{}' does not hold one number for each pixel", names[c]));
    }
    file_.check_sum();
    if (partial_) std::ranges::fill(out, unseen);
    std::vector<bool> seen(partial_ ? pixels : 0);
    std::int64_t const stored = file_.rows() * repeat;
    std::int64_t const block = file_.rows_at_once() * repeat;
    for (std::int64_t first = 0; first < stored; first += block) {
      std::int64_t const count = std::min(block, stored - first);
      std::vector<double> const places = partial_ ? read_places(first, count, seen) : std::vector<double>();
      std::vector<double> values(places.size());
      for (std::size_t row = 0; row < chosen.size(); ++row) {
        auto const map = out.subspan(row * pixels, pixels);
        file_.read(chosen[row] + skipped, first, partial_ ? values : map.subspan(first, count), unseen);
        for (std::size_t i = 0; i < places.size(); ++i) map[static_cast<std::size_t>(places[i])] = values[i];
      }
    }
  }

 private:
  std::vector<double> read_places(std::int64_t first, std::int64_t count, std::vector<bool>& seen) const {
    std::vector<double> places(count);
    file_.read(0, first, places, -1);
    for (double const place : places) {
      if (!(place >= 0 && place < static_cast<double>(pixels)) || place != std::trunc(place)) {
        throw Error(where, fmt::format("lists the pixel {}, but nside {} has {}", place, nside.value(), pixels));
      }
      if (seen[static_cast<std::size_t>(place)]) throw Error(where, fmt::format("lists the pixel {} twice", place));
      seen[static_cast<std::size_t>(place)] = true;
    }
    return places;
  }

  fits::File file_;
  std::vector<fits::Column> columns_;
  bool partial_ = false;
};

/// [pixels], [components, pixels] or [pixels, components].
class Hdf5Map : public MapFile {
 public:
  explicit Hdf5Map(hdf5::Node const& dataset) {
    where = dataset.where();
    auto const shape = dataset.shape();
    auto const delivery = hdf5::delivery_of(dataset);
    if (!delivery)
      throw Error(where, fmt::format("holds {} values, but a map has plain numbers", hdf5::type_name(dataset)));
    if (shape.empty() || shape.size() > 2 || std::ranges::min(shape) < 1 ||
        (shape.size() == 2 && std::ranges::min(shape) > 1024)) {
      throw Error(where, fmt::format("has the shape [{}], but a map has [components, pixels]", fmt::join(shape, ", ")));
    }
    type_ = delivery->type;
    storage_ = hdf5::Storage::open(dataset, *delivery);
    pixels = std::ranges::max(shape);
    by_pixel_ = shape.size() == 1 || shape[0] > shape[1];
    std::int64_t const count = shape.size() == 1 ? 1 : std::ranges::min(shape);
    std::vector<std::string> const usual{"T", "Q", "U"};
    for (std::int64_t c = 0; c < count; ++c)
      names.push_back(count <= 3 ? usual[c + (count == 2 ? 1 : 0)] : std::to_string(c));
    units.assign(count, text_about(dataset, "units"));
    if (auto const stated = integer_about(dataset, "nside")) nside = *stated;
    ordering = text_about(dataset, "ordering");
    polarisation_convention = text_about(dataset, "polcconv");
    coordinates = text_about(dataset, "coordsys");
    bad_value = number_about(dataset, "bad_data").value_or(unseen);
  }

  void read(std::vector<int> const& chosen, std::span<double> out, int threads) const override {
    constexpr std::int64_t at_once = 1 << 20;
    std::int64_t const columns = std::ssize(names);
    if (by_pixel_ && columns > 1) {
      return in_pieces(pixels, at_once / columns, threads, [&](std::int64_t first, std::int64_t count) {
        std::vector<double> values(count * columns);
        read_values(first * columns, values);
        for (std::size_t row = 0; row < chosen.size(); ++row) {
          for (std::int64_t p = 0; p < count; ++p) out[row * pixels + first + p] = values[p * columns + chosen[row]];
        }
      });
    }
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      in_pieces(pixels, std::max(at_once, storage_->grain()), threads, [&](std::int64_t first, std::int64_t count) {
        read_values(chosen[row] * pixels + first, out.subspan(row * pixels + first, count));
      });
    }
  }

 private:
  void read_values(std::int64_t first, std::span<double> out) const {
    if (type_ == NumberType::of<double>()) return storage_->read(first, std::as_writable_bytes(out));
    auto const stored = std::make_unique_for_overwrite<std::byte[]>(out.size() * type_.bytes);
    storage_->read(first, {stored.get(), out.size() * type_.bytes});
    convert(type_, stored.get(), out);
  }

  NumberType type_;
  std::unique_ptr<hdf5::Storage> storage_;
  bool by_pixel_ = false;
};

bool is_stokes(std::string const& name, char letter) {
  return plain_name(name.substr(0, name.find('_'))) == std::string{letter} ||
         std::regex_match(plain_name(name), std::regex(fmt::format("(stokes|map)?{}(stokes|map|pol[a-z]*)?", letter)));
}

}  // namespace

std::unique_ptr<MapFile> MapFile::open(InputName const& input) {
  Format const format = format_of(input.file);
  if (format == Format::fits) return std::make_unique<FitsMap>(input);
  if (format == Format::hdf5) return std::make_unique<Hdf5Map>(find_dataset(input, "map"));
  throw Error(input.file, "is neither FITS nor HDF5");
}

std::vector<int> MapFile::choose(std::vector<std::string> const& wanted) const {
  std::vector<int> chosen;
  for (std::string const& name : wanted) {
    auto column = events::find_one(
        names, [&](std::string const& own) { return lowercase(own) == lowercase(name); }, where, "the column " + name);
    for (std::size_t c = 0; c < names.size() && !column; ++c)
      column = name == std::to_string(c) ? std::optional(c) : std::nullopt;
    if (!column)
      throw Error(where,
                  fmt::format("has no column '{}'; from number 0 on, it has {}", name, events::list_names(names)));
    chosen.push_back(static_cast<int>(*column));
  }
  if (chosen.size() == 2 && (is_stokes(names[chosen[0]], 'i') || is_stokes(names[chosen[0]], 't') ||
                             plain_name(names[chosen[0]]) == "temperature"))
    throw Error(where, fmt::format("two columns must be Q and U, but the first is '{}'", names[chosen[0]]));
  if (!chosen.empty()) return chosen;
  auto const has_pair_at = [&](std::size_t c) {
    return c + 1 < names.size() && is_stokes(names[c], 'q') && is_stokes(names[c + 1], 'u');
  };
  if (has_pair_at(1)) return {0, 1, 2};
  return has_pair_at(0) ? std::vector{0, 1} : std::vector{0};
}

}  // namespace thresher::io::sky
